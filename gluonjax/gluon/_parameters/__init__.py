"""Parameters, their dictionaries, and loading their values."""
