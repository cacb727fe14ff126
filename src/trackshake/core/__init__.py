"""Named arrays, box geometry, protocols and the error type. Imports neither torch nor Numba."""
