"""Defences: each filters frames, wraps the embedder or wraps the tracker."""
