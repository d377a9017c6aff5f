"""An optimizer's elementwise rule on the rows that a gradient stores, by `lazy_updates.h`.

The rule stays the operator's own function. It is traced on single elements, and C follows the steps.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._compiler.cpu.ffi.calls import call
from gluonjax._core import jaxprs
from gluonjax._core.sparse import dense
from gluonjax._ops.updates.common import stored_like

_OPERATIONS = (
    "add",
    "sub",
    "mul",
    "div",
    "square",
    "sqrt",
    "neg",
    "abs",
    "sign",
    "gt",
    "lt",
    "le",
    "select_n",
)
_ELEMENT = jax.ShapeDtypeStruct((), np.float32)


class _Register(NamedTuple):
    place: int


class _Steps:
    """A rule as C takes it. What depends on no array is left to XLA, and arrives among the `numbers`."""

    def __init__(self, arrays: int) -> None:
        self._arrays = arrays
        self.steps: list[list[int]] = []
        self.numbers: list[Array] = []

    def place_of(self, value: Any) -> int:
        if isinstance(value, _Register):
            return value.place
        self.numbers.append(jnp.asarray(value, np.float32))
        return -len(self.numbers)

    def follow(self, closed: Any, arguments: Sequence[Any]) -> list[Any]:
        jaxpr = closed.jaxpr
        known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*closed.consts, *arguments], strict=True))

        def read(atoms: Sequence[Any]) -> list[Any]:
            return [atom.val if isinstance(atom, jaxprs.Literal) else known[atom] for atom in atoms]

        for eqn in jaxpr.eqns:
            known.update(zip(eqn.outvars, self._results(eqn, read(eqn.invars)), strict=True))
        return read(jaxpr.outvars)

    def _results(self, eqn: Any, operands: list[Any]) -> list[Any]:
        if eqn.primitive.name == "jit":
            return self.follow(eqn.params["jaxpr"], operands)
        if not any(isinstance(each, _Register) for each in operands):
            return [eqn.primitive.bind(*operands, **eqn.params)]
        places = [*map(self.place_of, operands), 0, 0][:3]
        self.steps.append([_OPERATIONS.index(eqn.primitive.name), *places])
        return [_Register(self._arrays + len(self.steps) - 1)]


def update_in_c(rule: Callable[[list[Array]], list[Array]], arrays: Sequence[Any]) -> list[Any]:
    """The new weight and states, from the weight, the gradient and the states. It has no gradient."""
    weight, grad, *states = arrays
    tables = [dense(each) for each in (weight, *states)]
    traced, found = jax.make_jaxpr(rule)([_ELEMENT] * len(arrays)), _Steps(len(arrays))
    inputs = [_Register(place) for place in (0, len(tables), *range(1, len(tables)))]
    results = list(map(found.place_of, found.follow(traced, inputs)))
    sizes = [grad.capacity, weight.shape[0], math.prod(weight.shape[1:]), len(tables)]
    plan = [*sizes, len(found.numbers), len(found.steps), *results, *np.ravel(found.steps)]
    operands = [*tables, grad.indices, grad.values, jnp.stack(found.numbers)]
    shapes = [weight.shape] * len(tables)
    new = call("lazy_update", shapes, operands, plan, in_place=len(tables), ids_at=(len(tables),))
    return [stored_like(*pair) for pair in zip((weight, *states), new, strict=True)]
