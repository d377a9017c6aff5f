"""`mx.npx` on Symbols, which is `F.npx` in a hybridized block."""

import importlib

__getattr__ = importlib.import_module("gluonjax.numpy._symbol").symbolic_twin("gluonjax.numpy_extension")
