"""Reads launchers and layers again, with their options set in other ways."""
