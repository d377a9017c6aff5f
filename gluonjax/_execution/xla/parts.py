"""Giving a program's results in parts, where one list of them would be slow.

JAX gives each result the first free donated array of its shape. A loss that is as long as a bias would take
that one's memory, and XLA would then copy weights to make room. So the written arrays come first.

To fetch a flag from a GPU takes longer than a small step does. So the program writes a copy to the host.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from gluonjax._core.context import device_of
from gluonjax._execution.xla.target import Target, replaying


class Parts(NamedTuple):
    written: Any
    outputs: Any
    others: Any
    """What the backward pass needs, and the flag."""
    on_host: Any

    def joined(self) -> list[Any]:
        """In the order of `Kernel.run`. A flag's copy makes a pair with it."""
        results = [*self.outputs, *self.written, *self.others]
        if self.on_host is not None:
            results[-1] = (results[-1], self.on_host)
        return results


def _kinds(arrays: Any) -> set[Any]:
    return {(each.shape, each.dtype) for each in jax.tree.leaves(arrays)}


def in_parts(
    target: Target,
    traced: jax.stages.Traced,
    arguments: Sequence[Any],
    donated: Sequence[int],
    counts: tuple[int, int],
    has_flag: bool,
) -> jax.stages.Traced:
    """The same program, which gives `Parts` if that helps. It has `counts` outputs and written arrays."""
    outputs, end = counts[0], sum(counts)
    copies_flag = has_flag and target.platform == "gpu"
    if not copies_flag and _kinds(traced.out_info[:outputs]).isdisjoint(
        _kinds([arguments[at] for at in donated])
    ):
        return traced

    def program(*given: Any) -> Parts:
        results = replaying(traced)(*given)
        return Parts(
            results[outputs:end], results[:outputs], results[end:], results[-1] if copies_flag else None
        )

    there = jax.sharding.make_single_device_sharding(device_of(target.ctx))
    places = Parts(there, there, there, there.with_memory_kind("pinned_host") if copies_flag else None)
    return target.trace(program, arguments, donated, places=places)


def as_list(results: Any) -> Any:
    return results.joined() if type(results) is Parts else results
