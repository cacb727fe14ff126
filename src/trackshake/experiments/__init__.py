"""Audits, tracking runs and training: the packages below, joined into work that is done once."""
