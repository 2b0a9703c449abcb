"""From what users pass to checked arrays: labels, features, weights and tables."""
