"""Classifiers that vote with training rows: the cases, the votes and their record."""
