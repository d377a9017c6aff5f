"""Compiling the C lowerings for this processor, and handing them to XLA."""

import ctypes
import functools
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import warnings
from pathlib import Path

import jax

from gluonjax._compiler.cpu import ffi
from gluonjax._core.errors import user_stacklevel
from gluonjax._execution.xla import archive

_OPTIONS = ("-O2", "-march=native", "-std=gnu11", "-shared", "-fPIC")
_lock = threading.Lock()


def _compiled(compiler: list[str], path: Path) -> bytes:
    command = [*compiler, *_OPTIONS, "-I", jax.ffi.include_dir(), str(ffi.SOURCE), "-o", str(path)]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return path.read_bytes()


def _loaded(compiler: list[str]) -> ctypes.CDLL:
    sources = [path.read_bytes() for path in sorted(ffi.SOURCE.parent.glob("*.[ch]"))]
    name = hashlib.sha256(repr((sources, compiler, _OPTIONS, jax.lib.__version__)).encode()).hexdigest()
    with tempfile.TemporaryDirectory(prefix="gluonjax-") as folder:
        path = Path(folder, "lowerings.so")
        path.write_bytes(archive.kept(name, "library", lambda: _compiled(compiler, path)))
        return ctypes.CDLL(str(path))


def c_compiler() -> list[str] | None:
    """Its command, on a machine of the kind that the C lowerings are written for."""
    command = shlex.split(os.environ.get("CC", "")) or ["cc"]
    is_suitable = sys.platform == "linux" and platform.machine() == "x86_64"
    return command if is_suitable and shutil.which(command[0]) else None


@functools.cache
def _registered() -> int:
    if (compiler := c_compiler()) is None:
        return 0
    try:
        library = _loaded(compiler)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = str(getattr(error, "stderr", None) or error).strip()[:500]
        warnings.warn(
            f"{compiler[0]} could not build gluonjax's C lowerings, so convolutions will be slower. "
            f"Set CC to GCC or Clang, and TMPDIR to a folder from which programs may run. The cause: {cause}",
            stacklevel=user_stacklevel(),
        )
        return 0
    for target in ffi.TARGETS:
        jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(library[target]), platform="cpu")
    return ctypes.c_int.in_dll(library, "gluonjax_lanes").value


def lanes() -> int:
    """The floats in a vector of the C lowerings, or 0 on a machine that cannot have them."""
    with _lock:
        return _registered()
