"""Solvers for support vector ordinal regression. Arrays in, arrays out.

They need only NumPy and SciPy, and run on Python 3.9. Throughout, rows are sorted by
class, and a *term* is the hinge loss of one row against one threshold.
"""
