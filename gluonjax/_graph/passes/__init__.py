"""The passes that need no device. Each is a function from graph to graph."""
