"""One rule for each tensor operation, by family."""
