"""Write the names of the MXNet that runs this to `gluonjax/_alias/`. Run it on 1.9.1 and on 2.0.0b1."""

import gzip
import importlib
import inspect
import json
import pkgutil
import sys
from pathlib import Path

import mxnet as mx
import numpy


def described(module, name, value):
    """Where an imported name comes from, a class's own members, or None."""
    if inspect.ismodule(value):
        return value.__name__
    home = getattr(value, "__module__", None) if callable(value) else None
    own_name = getattr(value, "__name__", name).replace("<lambda>", name)
    if not str(home).startswith("mxnet") and vars(mx.base).get(name, module) is value:
        home, own_name = "mxnet.base", name
    home = "mxnet.gluon.parameter" if name == "tensor_types" else home
    if module is mx.base and not str(home).startswith("mxnet."):
        return None
    if home in sys.modules and home != module.__name__ and vars(sys.modules[home]).get(own_name) is value:
        return f"{home}:{own_name}"
    if inspect.isclass(value):
        return sorted(member for member in vars(value) if not member.startswith("__"))
    return home if home and not home.startswith("mxnet") else None


def is_kept(entry):
    return not isinstance(entry, str) or entry.startswith("mxnet")


if __name__ == "__main__":
    paths = [each.name for each in pkgutil.walk_packages(mx.__path__, "mxnet.", onerror=lambda name: None)]
    names = {}
    for path in ["mxnet", *paths]:
        if not any(part in path for part in (".tools", ".setup", ".libmxnet")):
            try:
                module = importlib.import_module(path)
            except ImportError:  # it needs a package that is not installed
                continue
            found = {
                n: described(module, n, v) for n, v in list(vars(module).items()) if not n.startswith("__")
            }
            names[path] = {name: entry for name, entry in found.items() if is_kept(entry)}
    names["numpy"] = dict.fromkeys(
        name for name in [*dir(numpy), *numpy.__deprecated_attrs__] if name[0] != "_"
    )
    target = Path(__file__).parents[2] / "gluonjax" / "_alias" / f"mxnet{mx.__version__[0]}-names.json.gz"
    target.write_bytes(gzip.compress(json.dumps(names, sort_keys=True).encode(), mtime=0))
