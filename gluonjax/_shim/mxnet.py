"""What a spawned process finds as `mxnet`. It installs the alias, which then takes its place."""

import importlib
import sys

import gluonjax.compat

del sys.modules[__name__]
gluonjax.compat.install()
importlib.import_module(__name__)
