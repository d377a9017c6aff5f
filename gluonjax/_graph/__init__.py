"""The immutable graph, its names, and shape and dtype inference."""
