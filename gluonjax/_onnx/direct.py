"""Calling one of ONNX's operators from a JAX function that is only ever traced."""

from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive

DIRECT = Primitive("onnx")
DIRECT.multiple_results = True
DIRECT.def_abstract_eval(lambda *inputs, results, **rest: list(results))


def several(kind: str, likes: Any, *inputs: Any, **attributes: Any) -> list[jax.Array]:
    """The outputs, which have the shapes and dtypes of `likes`. An input that is left out is None."""
    results = tuple(jax.core.ShapedArray(tuple(each.shape), np.dtype(each.dtype)) for each in likes)
    settings = tuple(
        (name, tuple(each) if isinstance(each, list) else each) for name, each in attributes.items()
    )
    given, present = [each for each in inputs if each is not None], tuple(each is not None for each in inputs)
    return DIRECT.bind(*given, kind=kind, results=results, present=present, attributes=settings)


def direct(kind: str, like: Any, *inputs: Any, **attributes: Any) -> jax.Array:
    return several(kind, [like], *inputs, **attributes)[0]
