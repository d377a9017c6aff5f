"""The operator table, with a file for each family. Pure JAX: it knows no NDArray or Symbol."""

import importlib
import pkgutil

from gluonjax._ops.numpy.aliases import enter_aliases
from gluonjax._ops.table import OPERATORS, Operator, lookup

__all__ = ["OPERATORS", "Operator", "lookup"]

for _family in pkgutil.iter_modules(__path__):  # importing a family enters it in the table
    importlib.import_module(f"{__name__}.{_family.name}")
enter_aliases()
