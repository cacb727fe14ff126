"""The compiled parts of a step: `motion`, `candidates`, `association`, then `life`.

They are written as plain loops, which Numba compiles far sooner than array expressions.
"""
