"""Plumbing that knows nothing of labels or models."""
