"""One or several RecordIO files, read as if they were joined."""

import bisect
import os
import re
from itertools import accumulate

from gluonjax import recordio
from gluonjax._core.errors import MXNetError


def _matches(pattern: str, name: str) -> bool:
    try:
        return re.fullmatch(pattern, name) is not None
    except re.error:  # it was meant as a plain name
        return False


def _files(path: str) -> list[str]:
    """A file, the files of a folder, or those whose names match the last part as a regular expression."""
    folder, pattern = (path, ".*") if os.path.isdir(path) else os.path.split(path)
    if os.path.isfile(path) or not os.path.isdir(folder or "."):
        return [path]
    names = [name for name in sorted(os.listdir(folder or ".")) if _matches(pattern, name)]
    found = [os.path.join(folder, n) for n in names if n[0] != "." and not n.endswith((".idx", ".lst"))]
    if not (found := list(filter(os.path.isfile, found))) and os.path.isdir(path):
        raise MXNetError(f"The folder '{path}' has no record files.")
    return found or [path]


class RecordFiles:
    """`paths` are separated by semicolons. An offset counts from the start of the first file."""

    def __init__(self, paths: str) -> None:
        listed = [paths] if os.path.exists(paths) else [each for each in paths.split(";") if each] or [paths]
        self._files = [recordio.MXRecordIO(path, "r") for each in listed for path in _files(each)]
        self._starts = list(accumulate((os.path.getsize(each.uri) for each in self._files[:-1]), initial=0))

    def offsets(self) -> list[int]:
        return [
            start + at
            for start, file in zip(self._starts, self._files, strict=True)
            for at in file._offsets()
        ]

    def read(self, offset: int) -> tuple[bytes, str]:
        """A record, and words for its place. Threads may share this."""
        part = max(bisect.bisect_right(self._starts, offset) - 1, 0)
        file, at = self._files[part], offset - self._starts[part]
        return file._read_at(at), f"the record at byte {at} of '{file.uri}'"
