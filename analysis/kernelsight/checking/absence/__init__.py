"""Values that are None, and names that are unbound, under some options of an entry."""
