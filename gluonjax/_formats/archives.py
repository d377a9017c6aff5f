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


@contextmanager
def _members(archive: str) -> Iterator[dict[str, _Opener]]:
    """The files of an archive by name."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            files = [each for each in zipped.infolist() if not each.is_dir()]
            yield {each.filename: partial(zipped.open, each) for each in files}
        return
    if not tarfile.is_tarfile(archive):
        raise Unreadable("it is no zip or tar archive")
    with tarfile.open(archive) as tarred:
        if odd := [each.name for each in tarred if not (each.isfile() or each.isdir())]:
            raise Unreadable(f"'{odd[0]}' is a link or a device")
        yield {each.name: partial(tarred.extractfile, each) for each in tarred if each.isfile()}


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
    except (Unreadable, OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        raise MXNetError(f"Cannot unpack '{name}': {error}.") from error
    return list(targets.values())
