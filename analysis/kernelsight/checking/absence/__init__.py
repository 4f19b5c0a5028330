"""What is None, unbound or never set where code needs it, and calls that do not fit."""
