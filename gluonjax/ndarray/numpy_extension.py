"""`F.npx` in a block that runs imperatively, which is `mx.npx` itself."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("gluonjax.numpy_extension")
