"""Image operators applied straight to NumPy arrays: on a small image, dispatch costs more than they do."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gluonjax._core.context import Context
from gluonjax._core.errors import MXNetError, located
from gluonjax._ops import OPERATORS
from gluonjax._ops.draws import HostKey
from gluonjax._ops.facts import Fact
from gluonjax._runtime import rng

Operation = tuple[str, tuple[tuple[str, Any], ...]]
"""The name of an operator of one input, and its parsed attributes. A transform's pickle holds it."""


def step(name: str, **attrs: Any) -> Operation:
    return name, tuple(OPERATORS[name].parse(attrs).items())


@lru_cache(maxsize=1024)
def _checked(step: Operation, shape: tuple[int, ...], dtype: np.dtype) -> tuple[Any, dict[str, Any], Any]:
    """The operator, all its attributes and its result's dtype, if it takes such an input."""
    name, given = step
    op, facts = OPERATORS[name], ([Fact(shape, dtype)], [Fact()])
    attrs = op.with_defaults(dict(given))
    try:
        if op.shape is not None:
            op.shape(attrs, *facts)
        op.infer_dtypes(attrs, *facts)
    except ValueError as error:
        raise MXNetError(located(f"{op.name}, on an input of shape {shape}: {error}.")) from None
    return op, attrs, facts[1][0].dtype


def on_image(steps: Sequence[Operation], pixels: np.ndarray, ctx: Context) -> np.ndarray:
    """What the operators give, with the same random numbers. It may be a view of `pixels`."""
    for each in steps:
        op, attrs, dtype = _checked(each, pixels.shape, pixels.dtype)
        if op.random:
            attrs = {**attrs, "key": HostKey.after(rng.next_seed(ctx), 0)}
        pixels = op.function(pixels, **attrs).astype(dtype, copy=False)
    return pixels


def on_batch(steps: Sequence[Operation], batch: np.ndarray, ctx: Context) -> np.ndarray:
    """`on_image` for each image. The steps after the last random one take the batch in one piece."""
    split = max((at + 1 for at, (name, _) in enumerate(steps) if OPERATORS[name].random), default=0)
    if split:
        batch = np.array([on_image(steps[:split], pixels, ctx) for pixels in batch])
    return on_image(steps[split:], batch, ctx)
