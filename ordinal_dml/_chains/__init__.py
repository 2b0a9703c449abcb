"""The solvers of ordered chains. Arrays in, arrays out."""
