"""Graphs and nodes as values, and the checks of edits to them."""
