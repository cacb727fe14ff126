"""Fitting detectors and embedders to labelled sequences."""
