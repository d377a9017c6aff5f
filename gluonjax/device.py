"""Contexts under MXNet 2's names, and its `device=` argument."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from gluonjax._core.context import (
    Context,
    cpu,
    cpu_pinned,
    current_context,
    gpu,
    gpu_memory_info,
    num_gpus,
    num_tpus,
    tpu,
)

__all__ = [
    "Device",
    "cpu",
    "cpu_pinned",
    "current_device",
    "gpu",
    "gpu_memory_info",
    "num_gpus",
    "num_tpus",
    "tpu",
]

Device, current_device = Context, current_context
_Result = TypeVar("_Result")


def _takes_device(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Let a function that has `ctx` take it as `device=` too."""

    @wraps(function)
    def with_device(*args: Any, **kwargs: Any) -> _Result:
        if (device := kwargs.pop("device", None)) is not None:
            if kwargs.get("ctx") is not None:
                raise TypeError(f"{function.__name__}() takes ctx or device, not both.")
            kwargs["ctx"] = device
        return function(*args, **kwargs)

    return with_device
