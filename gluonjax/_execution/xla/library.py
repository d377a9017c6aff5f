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


def _compiled(unit: ffi.Unit, compiler: tuple[str, ...], path: Path) -> bytes:
    command = [*compiler, *_OPTIONS, "-I", jax.ffi.include_dir(), str(unit.source), "-o", str(path)]
    # Outside this process's group, Ctrl-C does not reach the compiler, where it would count as a failure.
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True, process_group=0)
    return path.read_bytes()


def _loaded(unit: ffi.Unit, compiler: tuple[str, ...]) -> ctypes.CDLL:
    sources = [path.read_bytes() for path in (*sorted(unit.source.parent.glob("*.h")), unit.source)]
    name = hashlib.sha256(repr((sources, compiler, _OPTIONS, jax.lib.__version__)).encode()).hexdigest()
    with tempfile.TemporaryDirectory(prefix="gluonjax-") as folder:
        path = Path(folder, "lowerings.so")
        path.write_bytes(archive.kept(name, "library", lambda: _compiled(unit, compiler, path)))
        return ctypes.CDLL(str(path))


@functools.lru_cache
def _registered(unit: ffi.Unit) -> ctypes.CDLL | None:
    if not (compiler := c_compiler()):
        return None
    try:
        library = _loaded(unit, compiler)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "stderr", b"").decode(errors="replace").strip()[:500] or error
        warnings.warn(
            f"{compiler[0]} could not build gluonjax's C lowerings, so some layers will be slower. "
            "That takes GCC or Clang, a processor with AVX2, and a TMPDIR from which programs may run. "
            f"Set CC=none to do without them. The cause: {cause}",
            stacklevel=user_stacklevel(),
        )
        return None
    for target in unit.targets:
        jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(library[target]), platform="cpu")
    return library


def lanes() -> int:
    """The floats in a vector of the C lowerings, or 0 on a machine that cannot have them."""
    with _lock:
        Library.was_needed = True
        library = _registered(ffi.LAYERS)
    return 0 if library is None else ctypes.c_int.in_dll(library, "gluonjax_lanes").value


def has_rows() -> bool:
    """Whether this machine can have the loops over a table's rows."""
    with _lock:
        return _registered(ffi.ROWS) is not None


def has_blanks() -> bool:
    """Whether this machine can make arrays without writing them."""
    with _lock:
        return _registered(ffi.BLANKS) is not None


def can_run(program: bytes) -> bool:
    """For a serialized program, which another process may have made. Its `lanes` are known to be ours."""
    return not any(target.encode() in program for target in ffi.ROWS.targets) or has_rows()
