"""Measure how well a multi-object tracker keeps identities when a few frames are perturbed."""
