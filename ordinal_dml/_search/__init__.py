"""The exact neighbour search, and the search for equal rows."""
