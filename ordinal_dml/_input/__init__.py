"""Check what an estimator is given: rows, labels, weights and other estimators."""
