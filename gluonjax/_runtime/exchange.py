"""Arrays that cross to and from JAX. What the other side can see is never overwritten."""

from typing import Any, TypeVar

import jax
import numpy as np

from gluonjax._core.context import Context, device_of
from gluonjax._core.dtypes import as_dtype, is_wide
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.sparse import Sparse
from gluonjax._core.spec import Spec
from gluonjax._runtime.cell import Cell
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle, cell_of

Kind = TypeVar("Kind", bound=Handle)


def to_jax(handle: Handle) -> Any:
    if is_traced(handle):
        raise MXNetError(located("An array has no value to hand over while a block or a step is traced."))
    cell = cell_of(handle)
    cell.verify()
    cell.upload()  # first, since a large array that has just been moved is the cell's alone
    cell.owned = False
    return cell.upload()


def _context_of(array: Any) -> Context:
    device = min(array.sharding.addressable_devices, key=lambda each: each.id)
    return Context(device.platform, jax.local_devices(backend=device.platform).index(device))


def from_jax(array: Any, kind: type[Kind]) -> Kind:
    values = array.values if isinstance(array, Sparse) else array
    if isinstance(values, jax.core.Tracer):
        problem = "from_jax needs a value, and inside jit, grad or vmap there is none"
        raise MXNetError(located(f"{problem}. Use gluonjax.functional(net) there."))
    if not isinstance(values, jax.Array):
        raise TypeError(f"from_jax takes a jax.Array, not a {type(array).__name__}. Use nd.array().")
    dtype, ctx = as_dtype(array.dtype), _context_of(values)
    with jax.ensure_compile_time_eval(), jax.enable_x64(is_wide(dtype)):
        if values.weak_type or not array.shape:
            array = jax.tree.map(lambda part: np.array(part, ndmin=1), array)
        value = jax.device_put(array, device_of(ctx))
    return kind._wrap(Cell(value, Spec.of(value, ctx), owned=False))
