"""The surroundings of a test: context, environment, retries."""

import functools
import os
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gluonjax._core import context
from gluonjax.io import DataIter
from gluonjax.util import setenv

__all__ = [
    "DummyIter",
    "default_context",
    "default_device",
    "default_dtype",
    "discard_stderr",
    "environment",
    "get_im2rec_path",
    "has_tvm_ops",
    "is_aarch64_run",
    "is_cd_run",
    "is_op_runnable",
    "list_gpus",
    "retry",
    "set_default_context",
    "set_default_device",
]


def default_context() -> context.Context:
    """This thread's present context."""
    return context.current_context()


def set_default_context(ctx: context.Context) -> None:
    """Make `ctx` this thread's present context."""
    context._defaults.stack = (*context._defaults.stack[:-1], ctx)


default_device, set_default_device = default_context, set_default_context


def default_dtype() -> type:
    """The dtype that tests use unless they say otherwise: float32."""
    return np.float32


def list_gpus() -> range:
    """The ids of the GPUs, as a range."""
    return range(context.num_gpus())


def retry(n: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that runs a test up to `n` times, until it raises no AssertionError."""
    if n < 1:
        raise AssertionError(f"A test must be tried at least once, not {n} times.")

    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def retried(*args: Any, **kwargs: Any) -> Any:
            for _ in range(n - 1):
                try:
                    return test(*args, **kwargs)
                except AssertionError as error:
                    print(error)
            return test(*args, **kwargs)

        return retried

    return decorate


@contextmanager
def environment(*args: Any) -> Iterator[None]:
    """Set variables for a `with` block. `args` are a name and a value, or a dict. None removes one."""
    values = dict([args]) if len(args) == 2 else dict(*args)
    before = {name: os.environ.get(name) for name in values}
    try:
        for pair in values.items():
            setenv(*pair)
        yield
    finally:
        for pair in before.items():
            setenv(*pair)


@contextmanager
def discard_stderr() -> Iterator[None]:
    """Drop what is written to the process's standard error, by native code too."""
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(original, 2)
        os.close(original)


class DummyIter(DataIter):
    """Gives the first batch of the iterator `real_iter` for ever, to measure speed without loading."""

    def __init__(self, real_iter: Any) -> None:
        super().__init__(real_iter.batch_size)
        self.real_iter, self.the_batch = real_iter, next(real_iter)
        self.provide_data, self.provide_label = real_iter.provide_data, real_iter.provide_label

    def next(self) -> Any:
        return self.the_batch


def get_im2rec_path(home_env: str = "MXNET_HOME") -> str:
    """The path of MXNet's `tools/im2rec.py`, under the folder that the variable `home_env` names."""
    path = os.path.join(os.environ.get(home_env, ""), "tools", "im2rec.py")
    if not os.path.isfile(path):
        raise FileNotFoundError(f"gluonjax has no im2rec.py. Set {home_env} to a folder of MXNet's source.")
    return path


def is_cd_run() -> bool:
    """Whether the environment variable `CD_JOB` is 1."""
    return os.environ.get("CD_JOB") == "1"


def is_aarch64_run() -> bool:
    """Whether this machine calls itself aarch64."""
    return platform.machine() == "aarch64"


def has_tvm_ops() -> bool:
    """False: no operator here comes from TVM."""
    return False


def is_op_runnable() -> bool:
    """True: no operator here depends on a build option."""
    return True
