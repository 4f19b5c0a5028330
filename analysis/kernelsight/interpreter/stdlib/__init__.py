"""Rules for built-in functions and the standard library."""
