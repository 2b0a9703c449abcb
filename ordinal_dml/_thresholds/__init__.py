"""What the plugin adds to the threshold solvers: kernels, limits and probabilities."""
