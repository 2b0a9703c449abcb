"""Neighbour queries and the votes they cast. Arrays in, arrays out."""
