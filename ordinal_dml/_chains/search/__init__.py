"""The default search for a map with many chains. Arrays and callables in, arrays out.

It needs only NumPy and SciPy, and runs on Python 3.9. The caller supplies
the count and the neighbours.
"""
