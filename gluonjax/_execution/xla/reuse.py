"""Writing a program's saved activations into those of an earlier call.

XLA runs a program on any of several threads, and the C library keeps freed memory for each thread apart. New
buffers in every step would take the activations' memory twice or more, and large ones fault page by page.
So the program takes a spare for each, which is donated. Results that users can see are never reused.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from gluonjax._compiler.cpu import ffi
from gluonjax._core import jaxprs
from gluonjax._core.spares import Borrowed, Spares
from gluonjax._execution.xla import library
from gluonjax._execution.xla.target import Target

_LARGE = 128 << 10
_WORTH_REUSING = 16 << 20


class Reuse:
    """For the results at `positions`, of a program whose last arguments are their spares."""

    def __init__(self, target: Target, shapes: dict[int, jax.ShapeDtypeStruct]) -> None:
        self.positions, self._spares = list(shapes), Spares()
        blanks = jax.ffi.ffi_call(ffi.BLANKS.targets[0], list(shapes.values()))
        self._blanks = target.compile(target.lower(lambda: blanks(), []), tiny=True)

    def call(self, run: Callable[..., Sequence[Any]], *arguments: Any) -> Borrowed:
        spares = self._spares.take()
        results = run(*arguments, *(spares if spares and _are_sound(spares) else self._blanks()))
        return Borrowed(results, self._spares.lend([results[at] for at in self.positions]))


def _are_sound(spares: Sequence[jax.Array]) -> bool:
    """The results of a call that failed would fail every call that took them."""
    try:
        spares[0].block_until_ready()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def _worth_reusing(results: Sequence[Any], visible: int) -> dict[int, jax.ShapeDtypeStruct]:
    shapes = {
        at: jax.ShapeDtypeStruct(each.shape, each.dtype)
        for at, each in enumerate(results[visible:], visible)
        if jax.dtypes.issubdtype(each.dtype, np.number) and each.dtype.itemsize * each.size >= _LARGE
    }
    total = sum(each.dtype.itemsize * each.size for each in shapes.values())
    return shapes if total >= _WORTH_REUSING else {}


def lower_with_reuse(
    target: Target,
    function: Callable[..., Any],
    arguments: Sequence[Any],
    donated: Sequence[int],
    visible: int,
) -> tuple[jax.stages.Lowered, Reuse | None]:
    """`Target.lower`, for a function of which only the first `visible` results reach users."""
    traced = target.trace(function, arguments, donated)
    shapes = _worth_reusing(traced.out_info, visible) if target.tuned else {}
    if not shapes or not library.has_blanks():
        return target.lower_traced(traced), None

    def program(*given: Any) -> Any:
        results = jaxprs.jaxpr_as_fun(traced.jaxpr)(*jax.tree.leaves(given[: len(arguments)]))
        return jax.tree.unflatten(jax.tree.structure(traced.out_info), results)

    longer = [*arguments, *shapes.values()]
    taken = [*donated, *range(len(arguments), len(longer))]
    return target.lower_traced(target.trace(program, longer, taken, keep_unused=True)), Reuse(target, shapes)
