"""Keeping lowered and compiled programs in the user's cache folder."""

import hashlib
import importlib
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import jax

from gluonjax._compiler.archive import Archive

MOST_BYTES = 1 << 30


def folder() -> Path:
    usual = {"darwin": "~/Library/Caches", "win32": "~/AppData/Local"}.get(sys.platform, "~/.cache")
    return Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or usual), "gluonjax", "compiled")


def _processor() -> str:
    """A name for this kind of CPU. Machines that share a home folder cannot run each other's code."""
    features = platform.processor() if sys.platform != "linux" else ""
    with suppress(OSError):
        features += "".join(re.findall(r"(?m)^(?:flags|Features).*", Path("/proc/cpuinfo").read_text())[:1])
    return f"{platform.machine()}-{hashlib.sha256(features.encode()).hexdigest()[:8]}"


def trim(root: Path, most_bytes: int = MOST_BYTES) -> None:
    """Remove the programs that were used least recently. JAX's own bound lists them all at each write."""
    entries = []
    for path in root.glob("*/*"):
        with suppress(OSError):  # another process is trimming too
            status = path.stat()
            entries.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    for _, size, path in sorted(entries, reverse=True):
        most_bytes -= size
        if most_bytes < 0:
            with suppress(OSError):
                path.unlink()


def _silence_false_alarms() -> None:
    """Before 0.10.2, jaxlib logs of each program that it loads that it is for another kind of CPU."""
    level_is_jax_default = os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "1"
    if jax.lib.__version__ in ("0.10.0", "0.10.1") and level_is_jax_default:
        importlib.import_module("jaxlib.utils").absl_set_min_log_level(3)


@contextmanager
def keeping_programs() -> Iterator[None]:
    """Keep what is compiled for the next run, unless the user has given JAX a cache of their own."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        yield
        return
    root = folder()
    place = root / _processor()
    with suppress(OSError):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        place.mkdir(exist_ok=True)
    if not os.access(place, os.W_OK):
        advice = "Set XDG_CACHE_HOME to another folder, or pass --no-cache."
        print(f"gluonjax: cannot keep compiled programs in {root}. {advice}", file=sys.stderr)
        yield
        return
    jax.config.update("jax_compilation_cache_dir", str(place))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # there are many small ones
    _silence_false_alarms()
    trim(root)  # the last run may have been killed
    Archive.open(place)
    try:
        yield
    finally:
        trim(root)
