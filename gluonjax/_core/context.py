"""Contexts, MXNet's names for devices, and the JAX devices behind them."""

from __future__ import annotations

import operator
import threading
import warnings
from typing import Any, ClassVar

import jax

from gluonjax._core import heap
from gluonjax._core.errors import MXNetError, located


class _WithDefault(type):
    @property
    def default_ctx(cls) -> Context:
        """This thread's `current_context()`. It can be set."""
        return _defaults.stack[-1]

    @default_ctx.setter
    def default_ctx(cls, ctx: Context) -> None:
        _defaults.stack = (*_defaults.stack[:-1], Context(ctx))


class Context(metaclass=_WithDefault):
    """A device, such as `cpu(0)` or `gpu(1)`. In a `with` block it is the default for new arrays.

    Any context can be named; using one whose device is absent raises an `MXNetError`.

    Args:
        device_type: "cpu", "gpu", "tpu", "cpu_pinned" or "cpu_shared", or a Context to copy.
        device_id: the device's number among those of its type, from 0.
    """

    devtype2str: ClassVar = {1: "cpu", 2: "gpu", 3: "cpu_pinned", 5: "cpu_shared", 7: "tpu"}
    devstr2type: ClassVar = {name: code for code, name in devtype2str.items()}

    def __init__(self, device_type: str | Context, device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id, device_type = device_type.device_id, device_type.device_type
        if device_type not in self.devstr2type:
            known = ", ".join(self.devstr2type)
            raise KeyError(f"Unknown device type {device_type!r}. Use one of: {known}.")
        self.device_typeid: int = self.devstr2type[device_type]
        self.device_id: int = operator.index(device_id)

    @property
    def device_type(self) -> str:
        """The kind of device, such as "cpu" or "gpu"."""
        return self.devtype2str[self.device_typeid]

    @property
    def default_ctx(self) -> Context:
        """This thread's `current_context()`. On the class, it can be set."""
        return _defaults.stack[-1]

    def empty_cache(self) -> None:
        """Give the system the host's memory that is kept for reuse. On an accelerator, JAX keeps its pool."""
        heap.release_free_pages()

    def __hash__(self) -> int:
        return self.device_id * 8 + self.device_typeid

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Context)
            and self.device_typeid == other.device_typeid
            and self.device_id == other.device_id
        )

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __enter__(self) -> Context:
        _defaults.stack = (*_defaults.stack, self)
        return self

    def __exit__(self, *exception: object) -> None:
        _defaults.stack = _defaults.stack[:-1]


class _Defaults(threading.local):
    stack: tuple[Context, ...] = (Context("cpu"),)


_defaults = _Defaults()


def cpu(device_id: int = 0) -> Context:
    """A CPU context. Every `device_id` is valid: those beyond JAX's CPU devices share them."""
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """The CPU context `device_id`, under MXNet's name for page-locked memory."""
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """The GPU with the number `device_id` among those of this process."""
    return Context("gpu", device_id)


def tpu(device_id: int = 0) -> Context:
    """The TPU device with the number `device_id` among those of this process."""
    return Context("tpu", device_id)


def current_context() -> Context:
    """The context of the innermost `with ctx:` block, or `cpu(0)`."""
    return _defaults.stack[-1]


def num_gpus() -> int:
    """How many GPUs JAX gives this process. If CUDA is installed and fails to start, a warning says why."""
    count = len(_local_devices("gpu"))
    if not count and (reason := _failure_of("gpu")):
        warnings.warn(f"There is no GPU to use. {reason}", stacklevel=2)
    return count


def num_tpus() -> int:
    """How many TPU devices JAX gives this process."""
    return len(_local_devices("tpu"))


def gpu_memory_info(device_id: int = 0) -> tuple[int, int]:
    """The free and the total bytes of the memory that JAX may use on the GPU `device_id`."""
    stats = device_of(gpu(device_id)).memory_stats()
    return stats["bytes_limit"] - stats["bytes_in_use"], stats["bytes_limit"]


def _local_devices(platform: str) -> list[Any]:
    try:
        return list(jax.local_devices(backend=platform))
    except RuntimeError:  # JAX's way to say that the back end is not installed
        return []


def _failure_of(platform: str) -> str:
    """Why a back end that is installed did not start. JAX says so only when it is asked by its own name."""
    for name in ("cuda", "rocm") if platform == "gpu" else (platform,):
        try:
            jax.local_devices(backend=name)
        except RuntimeError as error:
            if "failed to initialize" in str(error):
                return str(error)
    return ""


def is_accelerator(ctx: Context) -> bool:
    return ctx.device_typeid in (2, 7)


def if_present(ctx: Context | None) -> Context:
    """Where an array that was stored from `ctx` comes back: on that accelerator, or else on the CPU."""
    if ctx is not None and is_accelerator(ctx) and 0 <= ctx.device_id < len(_local_devices(platform_of(ctx))):
        return ctx
    return cpu()


def platform_of(ctx: Context) -> str:
    """`cpu`, `gpu` or `tpu`."""
    return ctx.device_type[:3]


def device_of(ctx: Context) -> Any:
    """The JAX device that holds the arrays of `ctx`."""
    platform = platform_of(ctx)
    if platform == "cpu":
        devices = jax.local_devices(backend="cpu")
        return devices[ctx.device_id % len(devices)]
    devices = _local_devices(platform)
    if 0 <= ctx.device_id < len(devices):
        return devices[ctx.device_id]
    reason = "" if devices else _failure_of(platform)
    extra = "cuda12" if platform == "gpu" else "tpu"
    advice = "Use a lower id" if devices else f"Install jax[{extra}] on a machine that has one"
    found = f"JAX finds {len(devices)} {platform.upper()} device(s)"
    raise MXNetError(located(f"There is no {ctx}: {found}. {advice}, or use cpu(). {reason}".strip()))


def usable_context(ctx: Context | None) -> Context:
    """`ctx` or the default, checked to exist. Naming a CPU starts no back end."""
    if ctx is None:
        ctx = _defaults.stack[-1]
    elif not isinstance(ctx, Context):
        raise MXNetError(located(f"Expected a context such as cpu() or gpu(0), got {ctx!r}."))
    if platform_of(ctx) != "cpu":
        device_of(ctx)
    return ctx
