"""Planning a campaign without running anything, and running it in workers."""
