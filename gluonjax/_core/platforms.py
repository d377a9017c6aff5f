"""The kind of device that operators are being lowered for, where one form does not suit all."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax


class _Lowering(threading.local):
    """JAX's caches do not know of it, so read it outside any function that `jax.jit` wraps."""

    platform = "cpu"
    """`cpu`, `gpu`, `tpu`, or `accelerator` for an export that must suit several."""
    allows_tf32 = False
    in_numpy = False


lowering = _Lowering()


@contextmanager
def lowering_for(platform: str, allows_tf32: bool, in_numpy: bool = False) -> Iterator[None]:
    before = lowering.platform, lowering.allows_tf32, lowering.in_numpy
    try:
        lowering.platform, lowering.allows_tf32, lowering.in_numpy = platform, allows_tf32, in_numpy
        yield
    finally:
        lowering.platform, lowering.allows_tf32, lowering.in_numpy = before


def for_accelerator() -> bool:
    """If so, a branch or a loop that depends on data makes the host wait for the device."""
    return lowering.platform != "cpu"


def for_each(function: Callable[[Any], Any], batch: Any) -> Any:
    """`function` of each row. A CPU takes them in turn, so that each inner loop ends when it can."""
    return jax.vmap(function)(batch) if for_accelerator() else jax.lax.map(function, batch)
