"""Registering with pydml, and repairing it."""
