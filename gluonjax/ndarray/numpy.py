"""`F.np` in a block that runs imperatively, which is `mx.np` itself."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("gluonjax.numpy")
