"""Valid calls of the code that launches kernels, made from its source."""
