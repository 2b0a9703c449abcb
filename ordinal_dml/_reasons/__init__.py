"""Build the record of an explanation from a classifier's votes."""
