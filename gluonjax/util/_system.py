"""Devices, the environment and folders."""

import os
from collections.abc import Callable
from typing import TypeVar

from gluonjax._core.context import Context, device_of, gpu_memory_info, num_gpus

__all__ = [
    "get_cuda_compute_capability",
    "get_gpu_count",
    "get_gpu_memory",
    "getenv",
    "makedirs",
    "set_module",
    "setenv",
]
_T = TypeVar("_T")


def get_gpu_count() -> int:
    """The number of GPUs that JAX has."""
    return num_gpus()


def get_gpu_memory(gpu_dev_id: int) -> tuple[int, int]:
    """The free and the total bytes of the memory that JAX may use on the GPU `gpu_dev_id`."""
    return gpu_memory_info(gpu_dev_id)


def get_cuda_compute_capability(ctx: Context) -> int:
    """The compute capability of the GPU `ctx`, with 70 for 7.0."""
    if ctx.device_type != "gpu":
        raise ValueError(f"Only a GPU has a compute capability, and {ctx} is none.")
    return int(device_of(ctx).compute_capability.replace(".", ""))


def getenv(name: str) -> str | None:
    """The value of the environment variable `name`, or None."""
    return os.environ.get(name)


def setenv(name: str, value: str | None) -> None:
    """Set the environment variable `name`, or remove it if `value` is None."""
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def makedirs(d: str) -> None:
    """Make the folder `d` and its parents, unless they exist."""
    os.makedirs(os.path.expanduser(d), exist_ok=True)


def set_module(module: str | None) -> Callable[[_T], _T]:
    """A decorator that sets `__module__` to `module`, unless that is None."""

    def decorate(func: _T) -> _T:
        if module is not None:
            func.__module__ = module
        return func

    return decorate
