"""How a compiled program reports a bad index or matrix, and then writes nothing.

The report is one more result, the *flag*: the number of the first check that failed, counted from 1, and the
value at fault. It is zero if all is well. A program that writes may also take the flag of an earlier one.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.errors import Origin
from gluonjax._core.platforms import for_accelerator
from gluonjax._core.sparse import RowSparse, converted, dense
from gluonjax._graph.ir import Graph, Node
from gluonjax._ops.requirements import Requirement, threaded, tracing, tracing_with

FLAG = jax.ShapeDtypeStruct((2,), "float32")


class Check(NamedTuple):
    operator: str
    requirement: Requirement
    origin: Origin | None


def may_check(graph: Graph, has_sparse: bool) -> bool:
    """Whether the graph's operators may report. What they require can depend on a storage type too."""
    traits = ((node.op.checks, node.attrs) for node in graph.all_nodes() if node.op and node.op.checks)
    return any(has_sparse or not callable(checks) or checks(attrs) for checks, attrs in traits)


class Watch:
    """Collects one program's `checks` while it is traced. `earlier` is the flag that it is given."""

    def __init__(self, checks: list[Check], inputs: Sequence[Any] = (), earlier: Array | None = None) -> None:
        self.checks = checks
        checks.clear()  # a program may be traced more than once
        self._earlier, self._inputs = earlier, inputs
        self._already_guarded: list[Any] = []

    def run(self, compute: Callable[[], list[Any]], listens: bool) -> list[Any]:
        """The program's results, and then its flag if it checks anything."""
        with self.over(None):
            flag, results = threaded(compute)(jnp.zeros_like(FLAG) if listens else None)
        return [*results, flag] if self.checks else results

    def over(self, node: Node | None) -> AbstractContextManager[None]:
        """What is required within the `with` block is this node's requirement, or a backward pass's."""
        return tracing_with(listener=partial(self._note, node))

    def _note(
        self, node: Node | None, flag: Array, requirement: Requirement, broken: Array, values: Array
    ) -> Array:
        name = "backward" if node is None or node.op is None or node.op.name == "_vjp" else node.op.name
        self.checks.append(Check(name, requirement, None if node is None else node.origin))
        bad = jnp.where(broken, lax.stop_gradient(values).astype("float32"), -np.inf)
        # A maximum would put a choice by platform into each sparse step, where it reads as a branch.
        worst = bad.ravel()[bad.argmax()] if for_accelerator() else bad.max()
        return jnp.where(
            broken.any() & (flag[0] == 0), jnp.stack([jnp.float32(len(self.checks)), worst]), flag
        )

    def _may_write(self) -> Array | None:
        flags = [each for each in (tracing.flag if self.checks else None, self._earlier) if each is not None]
        return jnp.equal(sum(flag[0] for flag in flags), 0) if flags else None

    def guard_rows(self, node: Node, values: list[Any]) -> list[Any] | None:
        """The inputs of an update by rows, whose gradient has no rows after a fault. None for other nodes.

        To choose between the old table and the new one would cost what the whole table does.
        """
        if node.op is None or node.op.lazy is None:
            return None
        grad = values[at := node.op.inputs.index("grad")]
        if not (isinstance(grad, RowSparse) and node.op.lazy(node.attrs, values[0])):
            return None
        if (allowed := self._may_write()) is None or not any(values[0] is each for each in self._inputs):
            return None
        guarded = RowSparse(jnp.where(allowed, grad.ids, grad.shape[0]), grad.values, grad.shape)
        return [*values[:at], guarded, *values[at + 1 :]]

    def trust(self, results: Sequence[Any]) -> None:
        """These came from `guard_rows`."""
        self._already_guarded += results

    def guard(self, new: Any, old: Any) -> Any:
        """What to write over an input: its old value, after a fault."""
        if (allowed := self._may_write()) is None or any(new is each for each in self._already_guarded):
            return new
        if jax.tree.map(jnp.shape, new) != jax.tree.map(jnp.shape, old):  # sparse, and of another capacity
            whole = jnp.where(allowed, dense(new), dense(old))
            is_whole = isinstance(new, RowSparse) and new.indices is None
            return RowSparse.whole(whole) if is_whole else converted(whole, new.stype)
        return jax.tree.map(partial(jnp.where, allowed), new, old)
