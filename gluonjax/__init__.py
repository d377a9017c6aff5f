"""Gluon, compiled by JAX. The modules are MXNet's: `import gluonjax as mx`."""

import gc as _gc
import importlib as _importlib
from typing import Any as _Any

# Importing makes many objects and no garbage, so the collector's passes over them would be wasted.
_was_collecting = _gc.isenabled()
_gc.disable()
try:
    from gluonjax import (
        amp,
        attribute,
        autograd,
        backends,
        base,
        compat,
        context,
        contrib,
        device,
        executor,
        gluon,
        initializer,
        interop,
        lr_scheduler,
        metric,
        model,
        name,
        ndarray,
        optimizer,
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
    from gluonjax.attribute import AttrScope
    from gluonjax.base import MXNetError
    from gluonjax.context import Context, cpu, cpu_pinned, current_context, gpu, num_gpus, num_tpus, tpu
    from gluonjax.device import Device, current_device
    from gluonjax.gluon._functional import functional
    from gluonjax.ndarray._exchange import from_jax
finally:
    if _was_collecting:
        _gc.enable()

__version__ = "0.1.0"

nd, sym, init, rnd = ndarray, symbol, initializer, random

# Loaded on first use, to keep `import gluonjax` quick. A short name maps to its module.
_ON_DEMAND = {
    **{name: name for name in ("callback", "engine", "image", "io", "module", "numpy", "numpy_extension")},
    **{name: name for name in ("monitor", "operator", "recordio", "registry", "test_utils", "util")},
    **{name: name for name in ("distributed", "kvstore", "profiler", "visualization")},
    "img": "image",
    "kv": "kvstore",
    "mod": "module",
    "mon": "monitor",
    "np": "numpy",
    "npx": "numpy_extension",
    "viz": "visualization",
}


def __getattr__(name: str) -> _Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module 'gluonjax' has no attribute {name!r}")
    globals()[name] = _importlib.import_module(f"gluonjax.{_ON_DEMAND[name]}")
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_ON_DEMAND})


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
