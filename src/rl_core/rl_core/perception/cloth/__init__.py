"""Finds cloth with a small network, and measures its height above the table's own surface."""
