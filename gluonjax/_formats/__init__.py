"""Files: MXNet's arrays, graphs and pickled states, to and from graphs and NumPy arrays."""
