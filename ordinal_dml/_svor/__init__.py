"""Support vector ordinal regression: the estimators' base, and its solvers."""
