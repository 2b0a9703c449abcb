"""Kernels, and maps on their values against landmarks."""
