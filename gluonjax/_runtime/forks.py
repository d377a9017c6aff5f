"""Keeping a forked child away from XLA. This leans on XLA's thread names, and on how its client ends."""

import contextlib
import ctypes
import os
from pathlib import Path
from typing import Any

import jax

from gluonjax._core.process import Process
from gluonjax._runtime.cell import wait_for_all


def _has_xla_threads() -> bool:
    """Asking JAX for its devices starts them too, and no public function tells. Linux lists them."""
    for name in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):  # the thread has just ended
            if b"XLA" in name.read_bytes():
                return True
    return False


def _before_fork() -> None:
    wait_for_all()  # so that the child can read every array
    Process.uses_xla = Process.uses_xla or _has_xla_threads()
    if Process.uses_xla and not Process.is_forked:
        for backend in ("cpu", None):  # the default one is an accelerator's, if there is one
            with contextlib.suppress(RuntimeError):  # JAX was told to leave the CPU out
                _clients.add(jax.local_devices(backend=backend)[0].client)


def _in_the_child() -> None:
    Process.is_forked = Process.uses_xla
    for client in _clients:  # never freed: at exit it would wait for threads that are not there
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(client))


_clients: set[Any] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_the_child)
