"""Moving a large array from NumPy's memory to XLA's on a CPU, without ever holding all of it twice."""

import ctypes
import functools
from contextlib import suppress
from typing import Any

import jax
import numpy as np

from gluonjax._core import heap
from gluonjax._core.dtypes import is_wide
from gluonjax._core.spec import Shape

_PIECES = 16


@functools.lru_cache(maxsize=32)
def _allocator(shape: Shape, dtype: np.dtype, device: Any) -> jax.stages.Compiled:
    """On a CPU even `lax.empty` writes zeros, but a callback is free to leave its result alone."""
    from jax.experimental.buffer_callback import buffer_callback

    untouched = buffer_callback(lambda context, result: None, jax.ShapeDtypeStruct(shape, dtype))
    return (
        jax.jit(untouched, out_shardings=jax.sharding.make_single_device_sharding(device)).lower().compile()
    )


def blank(shape: Shape, dtype: np.dtype, device: Any) -> jax.Array:
    """An array that takes no memory until `drain` fills it. Nothing may read it before that."""
    with jax.enable_x64(is_wide(dtype)), jax.debug_nans(False), jax.debug_infs(False):
        array: jax.Array = _allocator(shape, dtype, device)().block_until_ready()
    heap.prefer_huge_pages(array)
    return array


def drain(box: list[np.ndarray], array: jax.Array) -> None:
    """Take the one array out of `box`, and copy it into a `blank` one, from its end to its start.

    The source shrinks on the way. NumPy refuses that while anything else refers to it, and then it is only
    copied. It comes in a box so that the caller need not keep a reference.
    """
    memory: Any = (ctypes.c_char * array.nbytes).from_address(array.unsafe_buffer_pointer())
    target, source = np.frombuffer(memory, array.dtype).reshape(array.shape), box.pop()
    can_shrink, step = source.flags.c_contiguous, -(-len(target) // _PIECES)
    for start in reversed(range(0, len(target), step)):
        target[start : start + step] = source[start : start + step]
        if can_shrink:
            with suppress(ValueError):
                source.resize((start, *target.shape[1:]), refcheck=True)
