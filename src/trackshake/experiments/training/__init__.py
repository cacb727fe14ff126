"""Fitting Faster R-CNN or FoveaBox to the first halves of labelled sequences."""
