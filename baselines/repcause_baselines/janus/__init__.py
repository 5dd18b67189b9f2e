"""Janus: the same statistics looking both ways, and a small model of their differences."""
