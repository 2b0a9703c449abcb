"""The only code that touches pydml: loading it, registering with it, repairing it."""
