"""Unpacking zip and tar archives."""

import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

from gluonjax._core.errors import MXNetError
from gluonjax._formats.files import Path, Unreadable, path_of, write_files

_Opener = Callable[[], Any]
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError)


def _check_end(tarred: Any) -> None:
    """`tarfile` takes a cut or a damaged header for the end, and stops before gzip's checksum."""
    tarred.fileobj.seek(tarred.offset)
    if tarred.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise Unreadable(f"it is cut short or damaged after {len(tarred.getmembers())} member(s)")
    while rest := tarred.fileobj.read(1 << 20):
        if rest.strip(b"\0"):
            raise Unreadable("it has data after its end, so it is damaged or several archives in one")


@contextmanager
def _members(archive: str) -> Iterator[dict[str, _Opener]]:
    """The files of an archive by name."""
    if tarfile.is_tarfile(archive):  # first, since one whose last member is a zip file passes for that
        with tarfile.open(archive) as tarred:
            if odd := [each.name for each in tarred if not (each.isfile() or each.isdir())]:
                raise Unreadable(f"'{odd[0]}' is a link or a device")
            _check_end(tarred)
            yield {each.name: partial(tarred.extractfile, each) for each in tarred if each.isfile()}
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            files = [each for each in zipped.infolist() if not each.is_dir()]
            yield {each.filename: partial(zipped.open, each) for each in files}
    else:
        raise Unreadable("it is no zip or tar archive, or is cut short")


def _copy(opener: _Opener, stream: BinaryIO) -> None:
    with opener() as source:
        shutil.copyfileobj(source, stream)


def unpack(archive: Path, folder: Path) -> list[str]:
    """Write the files of a zip or tar archive under `folder`, and return their paths.

    Nothing is written if one of them would land outside it, is a link or is damaged.
    """
    name, root = path_of(archive), os.path.realpath(path_of(folder))
    try:
        with _members(name) as members:
            targets = {member: os.path.realpath(os.path.join(root, member)) for member in members}
            for member, target in targets.items():
                if not target.startswith(os.path.join(root, "")):
                    raise Unreadable(f"'{member}' would land outside '{root}'")
            for target in targets.values():
                os.makedirs(os.path.dirname(target), exist_ok=True)
            write_files({targets[member]: partial(_copy, opener) for member, opener in members.items()})
    except (Unreadable, *_DAMAGE) as error:
        raise MXNetError(f"Cannot unpack '{name}': {error}.") from error
    return list(targets.values())
