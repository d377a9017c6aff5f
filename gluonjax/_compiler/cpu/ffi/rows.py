"""Gathers and scatters of a table's whole rows, by `rows.h`.

They are found in a jaxpr that has been differentiated already. So they need no gradients, and serve every
operator that reads rows: lookups, sparse products, their gradients and lazy updates.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.lax import GatherScatterMode as Mode

from gluonjax._compiler.cpu.ffi.calls import call
from gluonjax._compiler.nesting import CALLS, opened, with_equations, with_inner_jaxprs

MANY_IDS = 1 << 10
_FLOATS_IN_LINE, _LINES_FOR_A_THREAD = 16, 1 << 14


def threads_for(rows: int, width: int) -> int:
    return max(rows * math.ceil(width / _FLOATS_IN_LINE) // _LINES_FOR_A_THREAD, 1)


def _is_by_rows(eqn: Any) -> bool:
    """Whether the equation reads, replaces or adds to many whole rows of float32."""
    name, params = eqn.primitive.name, eqn.params
    if name not in ("gather", "scatter", "scatter-add"):
        return False
    table, ids = (atom.aval for atom in eqn.invars[:2])
    if (table.dtype, ids.dtype, ids.shape[-1]) != (np.float32, np.int32, 1):
        return False
    if table.size == 0 or table.size < _FLOATS_IN_LINE * table.shape[0]:  # on short rows XLA is as fast
        return False
    rows = (eqn.outvars[0] if name == "gather" else eqn.invars[2]).aval
    # The fields of a gather's numbers and of a scatter's have other names, and the same order.
    by_rows = (tuple(range(ids.ndim - 1, rows.ndim)), (0,), (0,), (), ())
    is_whole = rows.shape == (*ids.shape[:-1], *table.shape[1:])
    return is_whole and tuple(params["dimension_numbers"]) == by_rows and ids.size >= MANY_IDS


def _in_c(eqn: Any, table: Array, ids: Array, *rows: Array) -> Array:
    name, mode, width = eqn.primitive.name, eqn.params["mode"], math.prod(table.shape[1:])
    # Where ids were promised to be in bounds, XLA clips those of a gather and drops those of a scatter.
    clips = mode == Mode.CLIP or (mode == Mode.PROMISE_IN_BOUNDS and name == "gather")
    plan = [threads_for(ids.size, width), ids.size, len(table), width, clips, name == "scatter-add"]
    if rows:
        return call("rows_put", [table.shape], [table, ids, *rows], plan, in_place=1, ids_at=(1,))[0]
    fill = 0 if clips else eqn.params["fill_value"]
    return call("rows_take", [eqn.outvars[0].aval.shape], [table, ids], plan, [fill], ids_at=(1,))[0]


def with_rows_in_c(jaxpr: Any, is_built: Callable[[], bool]) -> Any:
    """An equivalent jaxpr. `is_built` builds `tables.c`, and so is called only if there is work for that."""
    known: dict[Any, Any] = {}

    def equation(eqn: Any) -> Any:
        if _is_by_rows(eqn) and is_built():
            (new,) = jax.make_jaxpr(jax.jit(partial(_in_c, eqn)))(*(atom.aval for atom in eqn.invars)).eqns
            return new.replace(invars=eqn.invars, outvars=eqn.outvars, source_info=eqn.source_info)
        return with_inner_jaxprs(eqn, shared) if eqn.primitive.name in CALLS else eqn

    def shared(jaxpr: Any) -> Any:
        """JAX lowers a function once for all its calls, provided that they share one jaxpr."""
        if jaxpr not in known:
            known[jaxpr] = with_equations(jaxpr, list(map(equation, opened(jaxpr).eqns)))
        return known[jaxpr]

    return shared(jaxpr)
