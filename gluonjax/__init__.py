"""Gluon, compiled by JAX. The modules are MXNet's: `import gluonjax as mx`."""

import gc as _gc
import importlib as _importlib
import typing as _typing
from typing import Any as _Any

# JAX is imported with the collector on: its later passes over JAX's objects are then quicker.
_importlib.import_module("jax")

# Importing makes many objects and no garbage, so the collector's passes over them would be wasted.
_was_collecting = _gc.isenabled()
_gc.disable()
try:
    from gluonjax import (
        _old_pickles,  # noqa: F401
        attribute,
        autograd,
        backends,
        base,
        compat,
        context,
        device,
        executor,
        initializer,
        interop,
        name,
        ndarray,
        random,
        runtime,
        symbol,
    )
    from gluonjax._core.numpy_mode import (
        is_np_array,
        is_np_default_dtype,
        is_np_shape,
        np_array,
        np_shape,
        set_np_shape,
        use_np,
        use_np_array,
        use_np_shape,
    )
    from gluonjax._core.public import publish as _publish
    from gluonjax._runtime.handle import numpy_loaders as _numpy_loaders
    from gluonjax.attribute import AttrScope
    from gluonjax.base import MXNetError
    from gluonjax.context import Context, cpu, cpu_pinned, current_context, gpu, num_gpus, num_tpus, tpu
    from gluonjax.device import Device, current_device
    from gluonjax.interop import jax_op
    from gluonjax.ndarray._exchange import from_jax
finally:
    if _was_collecting:
        _gc.enable()

__version__ = "0.2.0"

# One to a line, or pyright would not take `nd.NDArray` for a type.
nd = ndarray
sym = symbol
init = initializer
rnd = random

# A pickle names a class or a function by the first of these modules that exports it. Those that are loaded
# on first use publish their own.
_publish(*map(vars, (attribute, base, context, name, executor, backends, interop)))
_publish(*map(vars, (ndarray, ndarray.sparse, symbol)))

# Loaded on first use, to keep `import gluonjax` quick. A short name maps to its module.
_ON_DEMAND = {
    **{name: name for name in ("amp", "contrib", "gluon", "lr_scheduler", "metric", "model")},
    **{name: name for name in ("callback", "engine", "image", "io", "module", "numpy", "numpy_extension")},
    **{name: name for name in ("monitor", "operator", "recordio", "registry", "test_utils", "util")},
    **{name: name for name in ("debug", "distributed", "kvstore", "optimizer", "profiler", "visualization")},
    **{name: name for name in ("error", "executor_manager", "log", "misc", "notebook", "onnx", "rnn")},
    "img": "image",
    "kv": "kvstore",
    "mod": "module",
    "mon": "monitor",
    "np": "numpy",
    "npx": "numpy_extension",
    "viz": "visualization",
}

if _typing.TYPE_CHECKING:  # so that checkers find their stubs
    from gluonjax import (
        amp,
        contrib,
        gluon,
        lr_scheduler,
        metric,
        model,
        numpy,
        numpy_extension,
        optimizer,
    )
    from gluonjax.gluon._exporting.functional import functional

    np = numpy
    npx = numpy_extension


def __getattr__(name: str) -> _Any:
    if name == "functional":
        return _importlib.import_module("gluonjax.gluon._exporting.functional").functional
    if name not in _ON_DEMAND:
        raise AttributeError(f"module 'gluonjax' has no attribute {name!r}")
    globals()[name] = _importlib.import_module(f"gluonjax.{_ON_DEMAND[name]}")
    return globals()[name]


_numpy_loaders.append(lambda: __getattr__("numpy"))


def __dir__() -> list[str]:
    return sorted({*globals(), *_ON_DEMAND, "functional"})


__all__ = [
    "AttrScope",
    "Context",
    "Device",
    "MXNetError",
    "amp",
    "attribute",
    "autograd",
    "backends",
    "base",
    "compat",
    "context",
    "contrib",
    "cpu",
    "cpu_pinned",
    "current_context",
    "current_device",
    "device",
    "executor",
    "from_jax",
    "functional",
    "gluon",
    "gpu",
    "init",
    "initializer",
    "interop",
    "is_np_array",
    "is_np_default_dtype",
    "is_np_shape",
    "jax_op",
    "lr_scheduler",
    "metric",
    "model",
    "name",
    "nd",
    "ndarray",
    "np_array",
    "np_shape",
    "num_gpus",
    "num_tpus",
    "optimizer",
    "random",
    "rnd",
    "runtime",
    "set_np_shape",
    "sym",
    "symbol",
    "tpu",
    "use_np",
    "use_np_array",
    "use_np_shape",
]
