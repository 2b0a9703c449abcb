"""Kernels, how one is learned, and the ridge regressions on them."""
