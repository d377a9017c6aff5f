"""The engine that runs a program in NumPy, and compiles nothing."""
