"""Generating, running and shrinking random graphs of aten operators."""
