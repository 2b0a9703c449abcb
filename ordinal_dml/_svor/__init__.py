"""Solvers for support vector ordinal regression. Arrays in, arrays out.

Throughout, rows are sorted by class, and a *term* is the hinge loss of one row
against one threshold.
"""
