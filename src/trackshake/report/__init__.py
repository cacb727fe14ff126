"""A run folder as something to look at."""
