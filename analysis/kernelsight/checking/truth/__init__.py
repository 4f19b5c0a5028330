"""Tests that cannot mean what they say, or that make the host wait for a tensor."""
