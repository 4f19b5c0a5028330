"""What a pass owes to its base class and to the code that runs it."""
