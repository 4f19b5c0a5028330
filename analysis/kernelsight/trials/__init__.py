"""Plays the caller: concrete calls that meet everything that an entry states."""
