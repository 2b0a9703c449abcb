"""The chain count and the searches that maximise it. Arrays in, arrays out."""
