"""Opening files so that every failure names the file, and replacing them atomically."""

import contextlib
import hashlib
import io
import os
import platform
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO

from gluonjax._core.errors import MXNetError
from gluonjax._core.interrupts import held

Path = str | os.PathLike[str]
Writer = Callable[[BinaryIO], Any]

MAX_RANK = 32
ARRAY_FILE_MAGIC = b"\x12\x01\0\0\0\0\0\0"
ZIP_MAGIC, NPY_MAGIC = b"PK", b"\x93NUMPY"

_SIGNATURES = {
    b"version https://git-lfs": "a Git LFS pointer, which `git lfs pull` replaces with the real file",
    ARRAY_FILE_MAGIC: "a file of arrays. The symbol file comes first, then the parameters",
    b"PK\x03\x04": "a zip archive, such as MXNet 2's parameters. Check the order of the files, or unpack it",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\x89HDF": "an HDF5 file",
    b"\x80": "a Python pickle",
    b"<": "a web page or XML, as a failed download leaves",
    b"{": "JSON. The symbol file comes first, then the parameters",
}


class Unreadable(Exception):
    """The cause of a failed read, to which `blaming` adds the file's name."""


def path_of(path: Path) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"A file name must be a string or a path, not a {type(path).__name__}.")
    return os.fsdecode(path)


def foreign(start: bytes, wanted: str) -> Unreadable:
    """Says what a file with these first bytes is, when it is not what was wanted."""
    if not start.strip():
        return Unreadable("it is empty")
    if start[4:10] == b'\0\0\0\0{"':
        return Unreadable(f"it is not {wanted}, but safetensors. Give it a name that ends in .safetensors")
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    kind = next((kind for magic, kind in _SIGNATURES.items() if text.startswith(magic)), None)
    return Unreadable(
        f"it is not {wanted}" + (f", but {kind}" if kind else f": it starts with {start[:12]!r}")
    )


@contextlib.contextmanager
def blaming(source: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise MXNetError(f"Cannot load {source}: {error}.") from None
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 10]
        raise MXNetError(
            f"Cannot load {source}: it is not UTF-8 text, near {near!r}. Unpack it, or save it as UTF-8."
        ) from None
    except OSError as error:
        raise MXNetError(f"Cannot load {source}: {error.strerror or error}.") from error


@contextlib.contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """The file, open and seekable."""
    name = path_of(path)
    with blaming(f"'{name}'"), open(name, "rb") as stream:
        yield stream if stream.seekable() else io.BytesIO(stream.read())


def _claim(draft: str, locks: contextlib.ExitStack) -> bool:
    """Make an empty file and lock it. One that nobody locks was left by a killed save, and is replaced."""
    import fcntl

    for flags in (os.O_RDWR, os.O_RDWR | os.O_CREAT | os.O_EXCL):
        try:
            descriptor = os.open(draft, flags | os.O_NOFOLLOW, 0o666)
        except FileNotFoundError:
            continue
        locks.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if flags & os.O_CREAT and not isinstance(error, BlockingIOError):  # this file system has no locks
                os.remove(draft)
            return False
        if not os.path.samestat(os.fstat(descriptor), os.stat(draft)):  # another save was sooner
            return False
        if flags & os.O_CREAT:
            return True
        os.remove(draft)
    return False


def _draft_for(target: str, locks: contextlib.ExitStack) -> str:
    """A new, empty file beside the target. It has the same name on every save, unless two overlap."""
    folder, name = os.path.split(target)
    owner = hashlib.sha256(os.fsencode(f"{platform.node()}/{name}"))  # a lock may not reach other hosts
    usual = os.path.join(folder, f".{owner.hexdigest()[:16]}.part")
    with contextlib.suppress(OSError, ImportError):
        if _claim(usual, locks):
            return usual
    with open(os.path.join(folder, f".{secrets.token_hex(8)}.part"), "xb") as stream:
        return stream.name


def write_files(writers: Mapping[Any, Writer]) -> None:
    """Write each file beside its target, and put them in place only once all are on the disk."""
    drafts: dict[str, str] = {}
    name, locks = "", contextlib.ExitStack()
    try:
        for path, write in writers.items():
            name = path_of(path)
            if os.path.exists(name) and not os.path.isfile(name):  # a pipe cannot be replaced
                with open(name, "wb") as stream:
                    write(stream)
                continue
            target = os.path.realpath(name)
            with held:
                drafts[draft := _draft_for(target, locks)] = target
            with open(draft, "wb") as stream:
                if os.path.exists(target):
                    shutil.copymode(target, draft)
                write(stream)
                stream.flush()
                os.fsync(stream.fileno())
        with held:
            for draft, name in list(drafts.items()):
                os.replace(draft, name)
                del drafts[draft]
    except OSError as error:
        raise MXNetError(f"Cannot save '{name}': {error.strerror or error}.") from error
    finally:
        for draft in drafts:
            with contextlib.suppress(OSError):
                os.remove(draft)
        locks.close()
