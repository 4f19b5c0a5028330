"""The Triton language: its reading of Python's syntax, its operations and its releases."""
