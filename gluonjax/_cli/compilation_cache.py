"""Keeping lowered and compiled programs in the user's cache folder."""

import hashlib
import importlib
import os
import platform
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import jax

from gluonjax._execution.xla.archive import Archive, read_entry, write_entry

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


def _is_exposed(status: os.stat_result, may_be_sticky: bool = False) -> bool:
    """Whether a user other than this one and root can change the file, or what the folder holds."""
    if sys.platform == "win32":  # its modes say nothing of other users
        return False
    # In a sticky folder such as /tmp, nobody can replace what another user has made.
    is_guarded = stat.S_ISLNK(status.st_mode) or (may_be_sticky and status.st_mode & stat.S_ISVTX)
    is_writable = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not is_guarded
    return status.st_uid not in (0, os.geteuid()) or bool(is_writable)


def _make_route(route: Path) -> None:
    for step in (*reversed(route.parents), route):
        if not os.path.lexists(step):
            step.mkdir(mode=0o700, exist_ok=True)
        if _is_exposed(step.lstat(), may_be_sticky=step not in (route, route.parent)):
            raise PermissionError(f"another user owns {step} or can write to it")


def _make_private(place: Path) -> Path:
    """Make the folder, and return its real path. Raises OSError if anyone else could put code into it."""
    _make_route(place.absolute())
    _make_route(real := Path(os.path.realpath(place)))  # links may lead through other folders
    if not os.access(real, os.W_OK):
        raise PermissionError(f"{real} cannot be written")
    return real


def trim(root: Path, most_bytes: int = MOST_BYTES) -> None:
    """Remove the programs that were used least recently, and any that another user could have written.

    JAX's own bound lists them all at each write.
    """
    entries = []
    for path in list(root.glob("*/**/*")):  # a GPU keeps what it has tuned in folders of its own
        with suppress(OSError):  # another process is trimming too
            status = path.lstat()
            if stat.S_ISLNK(status.st_mode) or _is_exposed(status):
                shutil.rmtree(path) if stat.S_ISDIR(status.st_mode) else path.unlink()
            elif not stat.S_ISDIR(status.st_mode):
                entries.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    for _, size, path in sorted(entries, reverse=True):
        most_bytes -= size
        if most_bytes < 0:
            with suppress(OSError):
                path.unlink()


class _CheckedEntries:
    """A store for JAX's cache whose entries appear whole, and count as missing if their checksum is wrong.

    JAX's own store writes in place, and never replaces an entry.
    """

    def __init__(self, place: Path) -> None:
        self._path = place

    def get(self, key: str) -> bytes | None:
        return read_entry(self._path / f"{key}-cache")

    def put(self, key: str, value: bytes) -> None:
        write_entry(self._path / f"{key}-cache", value)


def _give_jax_a_store(place: Path) -> None:
    """JAX has no public way to choose the store. A folder that the program sets later gets JAX's own."""
    cache: Any = importlib.import_module("jax._src.compilation_cache")
    usual = getattr(cache, "get_file_cache", None)
    if usual is None:
        raise OSError(f"the cache of jax {jax.__version__} is not supported")
    cache.get_file_cache = lambda path: (_CheckedEntries(place), path) if path == str(place) else usual(path)


@contextmanager
def keeping_programs() -> Iterator[None]:
    """Keep what is compiled for the next run, unless the user has given JAX a cache of their own."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        yield
        return
    root = folder()
    try:
        place = _make_private(root / _processor())
        _give_jax_a_store(place)
    except OSError as error:
        advice = "Set XDG_CACHE_HOME to a folder that only you can write, or pass --no-cache."
        print(f"gluonjax: cannot keep compiled programs in {root}: {error}. {advice}", file=sys.stderr)
        yield
        return
    jax.config.update("jax_compilation_cache_dir", str(place))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # there are many small ones
    trim(root)  # the last run may have been killed
    Archive.open(place)
    try:
        yield
    finally:
        trim(root)
