"""Writing a program's activations and gradients into those of an earlier call.

XLA runs a program on any of several threads, and the C library keeps freed memory for each thread apart. New
buffers in every step would take their memory twice or more, and large ones fault page by page. So the program
takes a spare for each such result, which is donated.

Saved activations are hidden from users, and are spare once no tape holds them. A gradient is spare once the
runtime has recycled it.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import numpy as np

from gluonjax._compiler.cpu import ffi
from gluonjax._core.spares import SMALLEST, Borrowed, Shelf, Spares
from gluonjax._execution.xla import library
from gluonjax._execution.xla.target import Target, replaying

Shapes = dict[int, jax.ShapeDtypeStruct]
"""Some of a program's results, by their positions."""

_WORTH_REUSING = 16 << 20


class Reuse:
    """Calls a program whose last `count` arguments are spares: for gradients, then for activations."""

    def __init__(self, target: Target, gradients: Shapes, hidden: Shapes) -> None:
        kinds = [(each.shape, each.dtype, target.ctx) for each in gradients.values()]
        counts = Counter(kinds)
        self._shelves = [Shelf.of(kind, counts[kind]) for kind in kinds]
        self._hidden, self._activations = list(hidden), Spares()
        self.count = len(gradients) + len(hidden)
        blanks = jax.ffi.ffi_call(ffi.BLANKS.targets[0], [*gradients.values(), *hidden.values()])
        self._blanks = target.compile(target.lower(blanks, []), tiny=True)

    def call(self, run: Callable[..., Sequence[Any]], *arguments: Any) -> Sequence[Any]:
        results = run(*arguments, *self._spares())
        if not self._hidden:
            return results
        return Borrowed(results, self._activations.lend([results[at] for at in self._hidden]))

    def _spares(self) -> list[Any]:
        spares = [shelf.take() for shelf in self._shelves]
        if self._hidden:
            spares += self._activations.take() or [None] * len(self._hidden)
        if all(usable := list(map(_is_usable, spares))):
            return spares
        return [old if keep else new for old, new, keep in zip(spares, self._blanks(), usable, strict=True)]


def _is_usable(spare: jax.Array | None) -> bool:
    """The result of a call that failed would fail every call that took it."""
    try:
        return spare is not None and spare.block_until_ready() is spare
    except jax.errors.JaxRuntimeError:
        return False


def _bytes(array: Any) -> int:
    is_plain = isinstance(array, jax.ShapeDtypeStruct) and jax.dtypes.issubdtype(array.dtype, np.number)
    return array.size * array.dtype.itemsize if is_plain else 0


def _worth_reusing(results: Sequence[Any], positions: Iterable[int]) -> Shapes:
    large = {at: results[at] for at in positions if _bytes(results[at]) >= SMALLEST}
    if sum(map(_bytes, large.values())) < _WORTH_REUSING:
        return {}
    return {at: jax.ShapeDtypeStruct(each.shape, each.dtype) for at, each in large.items()}


def with_reuse(
    target: Target,
    traced: jax.stages.Traced,
    arguments: Sequence[Any],
    donated: Sequence[int],
    recycled: Sequence[int],
    visible: int,
) -> tuple[jax.stages.Traced, Reuse | None]:
    """Only the first `visible` results reach cells, and those at `recycled` come back."""
    results = traced.out_info
    gradients = _worth_reusing(results, recycled)
    hidden = _worth_reusing(results, range(visible, len(results)))
    if not (target.tuned and (gradients or hidden) and library.has_blanks()):
        return traced, None

    def program(*given: Any) -> Any:
        return replaying(traced)(*given[: len(arguments)])

    longer = [*arguments, *gradients.values(), *hidden.values()]
    with_spares = target.trace(
        program, longer, [*donated, *range(len(arguments), len(longer))], keep_unused=True
    )
    return with_spares, Reuse(target, gradients, hidden)
