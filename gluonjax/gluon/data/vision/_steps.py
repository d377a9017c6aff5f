"""Image operators applied straight to NumPy arrays: on a small image, dispatch costs more than they do."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gluonjax._core.context import Context
from gluonjax._core.errors import MXNetError, located
from gluonjax._ops import OPERATORS
from gluonjax._ops.draws import HostKey
from gluonjax._ops.facts import Fact
from gluonjax._runtime import rng


class Step(NamedTuple):
    """An operator of one input, and its parsed attributes."""

    name: str
    attrs: tuple[tuple[str, Any], ...]


def step(name: str, **attrs: Any) -> Step:
    return Step(name, tuple(OPERATORS[name].parse(attrs).items()))


@lru_cache(maxsize=1024)
def _checked(step: Step, shape: tuple[int, ...], dtype: np.dtype) -> tuple[Any, dict[str, Any], Any]:
    """The operator, all its attributes and its result's dtype, if it takes such an input."""
    op, facts = OPERATORS[step.name], ([Fact(shape, dtype)], [Fact()])
    attrs = op.with_defaults(dict(step.attrs))
    try:
        if op.shape is not None:
            op.shape(attrs, *facts)
        op.infer_dtypes(attrs, *facts)
    except ValueError as error:
        raise MXNetError(located(f"{op.name}, on an input of shape {shape}: {error}.")) from None
    return op, attrs, facts[1][0].dtype


def on_image(steps: Sequence[Step], pixels: np.ndarray, ctx: Context) -> np.ndarray:
    """What the operators give, with the same random numbers. It may be a view of `pixels`."""
    for each in steps:
        op, attrs, dtype = _checked(each, pixels.shape, pixels.dtype)
        if op.random:
            attrs = {**attrs, "key": HostKey(*rng.next_seed(ctx).tolist()).fold_in(1)}
        pixels = op.function(pixels, **attrs).astype(dtype, copy=False)
    return pixels


def on_batch(steps: Sequence[Step], batch: np.ndarray, ctx: Context) -> np.ndarray:
    """`on_image` for each image. The steps after the last random one take the batch in one piece."""
    split = max((at + 1 for at, each in enumerate(steps) if OPERATORS[each.name].random), default=0)
    if split:
        batch = np.array([on_image(steps[:split], pixels, ctx) for pixels in batch])
    return on_image(steps[split:], batch, ctx)
