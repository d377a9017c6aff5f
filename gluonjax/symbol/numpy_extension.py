"""`mx.npx` on Symbols, which is `F.npx` in a hybridized block."""

import importlib
import sys

__getattr__ = importlib.import_module("gluonjax.numpy._symbol").symbolic_twin(
    importlib.import_module("gluonjax.numpy_extension")
)
sys.modules.update({f"{__name__}.{name}": __getattr__(name) for name in ("image", "random")})
__path__: list[str] = []
