"""Gluon, compiled by JAX. The modules are MXNet's: `import gluonjax as mx`."""

from gluonjax import (
    amp,
    attribute,
    autograd,
    backends,
    base,
    compat,
    context,
    contrib,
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
from gluonjax.attribute import AttrScope
from gluonjax.base import MXNetError
from gluonjax.context import Context, cpu, cpu_pinned, current_context, gpu, num_gpus, num_tpus, tpu
from gluonjax.gluon._functional import functional
from gluonjax.ndarray._exchange import from_jax

__version__ = "0.1.0"

nd, sym, init, rnd = ndarray, symbol, initializer, random

__all__ = [
    "AttrScope",
    "Context",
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
    "executor",
    "from_jax",
    "functional",
    "gluon",
    "gpu",
    "init",
    "initializer",
    "interop",
    "lr_scheduler",
    "metric",
    "model",
    "name",
    "nd",
    "ndarray",
    "num_gpus",
    "num_tpus",
    "optimizer",
    "random",
    "rnd",
    "runtime",
    "sym",
    "symbol",
    "tpu",
]
