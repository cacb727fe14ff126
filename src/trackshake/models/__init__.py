"""Detectors, embedders and their weights. Only `catalog` and `weights` import without torch."""
