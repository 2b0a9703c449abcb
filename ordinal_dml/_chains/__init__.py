"""Ordered chains: the count, the searches, and the base of CMOML and KCMOML."""
