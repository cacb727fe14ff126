"""Searching a tracker's settings and the defences for the best worst case."""
