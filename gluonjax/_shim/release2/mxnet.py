"""What a spawned process finds as `mxnet` under MXNet 2's rules. It installs the alias in its place."""

import importlib
import sys

import gluonjax.compat

del sys.modules[__name__]
gluonjax.compat.install(mxnet=2)
importlib.import_module(__name__)
