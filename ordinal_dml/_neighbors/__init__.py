"""The one neighbour search, and its vector code."""
