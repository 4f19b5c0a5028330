"""What the numbers in a launch's blocks may be: their range, their width, and where bad ones end up."""
