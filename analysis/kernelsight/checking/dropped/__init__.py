"""Values and options that the code computes or accepts, and that then have no effect."""
