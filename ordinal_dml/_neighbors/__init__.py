"""The one neighbour search, its vector code, and the votes that neighbours cast."""
