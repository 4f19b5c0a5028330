"""Automatic mixed precision: where it is on, and what it does to the operands of each operation."""
