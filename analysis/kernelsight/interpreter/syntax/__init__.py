"""How Python's statements and expressions are read."""
