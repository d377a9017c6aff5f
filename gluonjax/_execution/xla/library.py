"""Compiling the C lowerings for this processor, and handing them to XLA."""

import ctypes
import functools
import hashlib
import subprocess
import tempfile
import threading
import warnings
from pathlib import Path

import jax

from gluonjax._compiler.cpu import ffi
from gluonjax._core.errors import user_stacklevel
from gluonjax._execution.xla import archive
from gluonjax._execution.xla.toolchain import Library, c_compiler

_OPTIONS = ("-O2", "-march=native", "-std=gnu11", "-shared", "-fPIC")
_lock = threading.Lock()


def _compiled(compiler: tuple[str, ...], path: Path) -> bytes:
    command = [*compiler, *_OPTIONS, "-I", jax.ffi.include_dir(), str(ffi.SOURCE), "-o", str(path)]
    # Outside this process's group, Ctrl-C does not reach the compiler, where it would count as a failure.
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True, process_group=0)
    return path.read_bytes()


def _loaded(compiler: tuple[str, ...]) -> ctypes.CDLL:
    sources = [path.read_bytes() for path in sorted(ffi.SOURCE.parent.glob("*.[ch]"))]
    name = hashlib.sha256(repr((sources, compiler, _OPTIONS, jax.lib.__version__)).encode()).hexdigest()
    with tempfile.TemporaryDirectory(prefix="gluonjax-") as folder:
        path = Path(folder, "lowerings.so")
        path.write_bytes(archive.kept(name, "library", lambda: _compiled(compiler, path)))
        return ctypes.CDLL(str(path))


@functools.cache
def _registered() -> int:
    if not (compiler := c_compiler()):
        return 0
    try:
        library = _loaded(compiler)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "stderr", b"").decode(errors="replace").strip()[:500] or error
        warnings.warn(
            f"{compiler[0]} could not build gluonjax's C lowerings, so some layers will be slower. "
            "That takes GCC or Clang, a processor with AVX2, and a TMPDIR from which programs may run. "
            f"Set CC=none to do without them. The cause: {cause}",
            stacklevel=user_stacklevel(),
        )
        return 0
    for target in ffi.TARGETS:
        jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(library[target]), platform="cpu")
    return ctypes.c_int.in_dll(library, "gluonjax_lanes").value


def lanes() -> int:
    """The floats in a vector of the C lowerings, or 0 on a machine that cannot have them."""
    with _lock:
        Library.was_needed = True
        return _registered()
