"""The ordinal triplet loss of LODML and its minimisation. Arrays in, arrays out."""
