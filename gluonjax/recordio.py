"""RecordIO files (`.rec`), their indices (`.idx`), and the records that hold an image and its label."""

import numbers
import os
import struct
import threading
from collections import namedtuple
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from gluonjax._core.errors import MXNetError
from gluonjax._formats import images as _images
from gluonjax._formats.files import Path, Unreadable, blaming, path_of
from gluonjax._formats.records import encode_record, read_record, record_offsets
from gluonjax._formats.text_tables import read_record_index

__all__ = ["IRHeader", "MXIndexedRecordIO", "MXRecordIO", "pack", "pack_img", "unpack", "unpack_img"]


def _open(path: str, mode: str, **options: Any) -> Any:
    try:
        return open(path, mode, **options)
    except OSError as error:
        raise MXNetError(f"Cannot open '{path}': {error.strerror or error}.") from error


class MXRecordIO:
    """Reads or writes a file of byte strings, in order. It can be used in a `with` block.

    A reader can be pickled, and used after a fork: the copy starts at the first record.

    Args:
        uri: the path of the `.rec` file.
        flag: "r" to read, or "w" to write a new file.
    """

    _stream: Any = None

    def __init__(self, uri: Path, flag: str) -> None:
        if flag not in ("r", "w"):
            raise ValueError(f"Invalid flag {flag!r}. Use 'r' to read or 'w' to write.")
        self.uri, self.flag, self.writable, self.is_open = path_of(uri), flag, flag == "w", False
        self.open()

    def open(self) -> None:
        """Open the file at its start. For a writer, that empties it."""
        self.close()
        self._open_stream()

    def _open_stream(self) -> None:
        # A reader has no buffer, and a writer flushes its own, so that a fork inherits none.
        self._stream = _open(self.uri, "wb") if self.writable else _open(self.uri, "rb", buffering=0)
        self.pid, self._lock, self.is_open = os.getpid(), threading.RLock(), True

    def close(self) -> None:
        """Close the file. Closing it twice does no harm."""
        if self._stream is not None:
            self._stream.close()
        self._stream, self.is_open = None, False

    def reset(self) -> None:
        """Close the file and open it again."""
        self.open()

    def __del__(self) -> None:
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        if self.writable and self.is_open:
            raise TypeError(f"'{self.uri}' is open for writing, and a copy would overwrite it. Close it.")
        return {key: value for key, value in vars(self).items() if key not in ("_stream", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.is_open:
            self._open_stream()

    def _ready(self, writing: bool) -> Any:
        """The lock under which the stream may be used."""
        if not self.is_open:
            raise MXNetError(f"'{self.uri}' is closed. Call open() first.")
        if writing != self.writable:
            raise AssertionError(
                f"'{self.uri}' is open for {'writing' if self.writable else 'reading'} only."
            )
        if self.pid != os.getpid():
            if writing:
                raise RuntimeError(f"Only the process that opened '{self.uri}' can write to it.")
            self._stream.close()  # its position is shared with the parent
            self._open_stream()
        return self._lock

    def write(self, buf: bytes) -> None:
        """Append the bytes `buf` as one record."""
        if isinstance(buf, str):
            raise TypeError("A record is bytes, not a str. Call encode() on it.")
        with self._ready(writing=True):
            self._stream.write(encode_record(bytes(memoryview(buf))))
            self._stream.flush()

    def read(self) -> bytes | None:
        """The next record, or None at the end."""
        with self._ready(writing=False), blaming(f"'{self.uri}'"):
            return read_record(self._stream)

    def _read_at(self, offset: int) -> bytes:
        """Threads may share this."""
        with self._ready(writing=False), blaming(f"'{self.uri}'"):
            self._stream.seek(offset)
            if (record := read_record(self._stream)) is None:
                raise Unreadable(f"it ends at byte {offset}, where its index has a record")
            return record

    def _offsets(self) -> list[int]:
        with self._ready(writing=False), blaming(f"'{self.uri}'"):
            return record_offsets(self._stream)


class MXIndexedRecordIO(MXRecordIO):
    """Records that are found by key. `keys` lists them, and `idx` gives each one's offset.

    Args:
        idx_path: the path of the `.idx` file, which has a line with the key and the offset of each record.
        uri, flag: as for MXRecordIO.
        key_type: makes a key of its text, such as `int` or `str`.
    """

    fidx: Any = None

    def __init__(self, idx_path: Path, uri: Path, flag: str, key_type: Callable[[Any], Any] = int) -> None:
        self.idx_path, self.key_type = path_of(idx_path), key_type
        super().__init__(uri, flag)

    def open(self) -> None:
        super().open()
        entries = [] if self.writable else read_record_index(self.idx_path, self.key_type)
        self.idx, self.keys = dict(entries), [key for key, _ in entries]
        if self.writable:
            self.fidx = _open(self.idx_path, "w", encoding="utf-8", newline="\n", buffering=1)
        elif not self.idx and os.path.getsize(self.uri):
            raise MXNetError(f"'{self.idx_path}' is empty, but '{self.uri}' is not. Was its writer closed?")

    def close(self) -> None:
        super().close()
        if self.fidx is not None:
            self.fidx.close()
            self.fidx = None

    def _offset(self, key: Any) -> int:
        if key not in self.idx:
            raise KeyError(f"'{self.idx_path}' has no key {key!r}.")
        return self.idx[key]

    def seek(self, idx: Any) -> None:
        """Make the record with the key `idx` the next that `read` gives."""
        with self._ready(writing=False):
            self._stream.seek(self._offset(idx))

    def tell(self) -> int:
        """The offset at which the next record will be written."""
        with self._ready(writing=True):
            return self._stream.tell()

    def read_idx(self, idx: Any) -> bytes:
        """The record with the key `idx`."""
        return self._read_at(self._offset(idx))

    def write_idx(self, idx: Any, buf: bytes) -> None:
        """Append the bytes `buf` as a record with the key `idx`."""
        key = self.key_type(idx)
        if any(each in str(key) for each in "\t\r\n") or str(key).lstrip().startswith(("# ", '"')):
            raise ValueError(f"The key {key!r} has a tab or a line break, or starts with a quote or '# '.")
        with self._ready(writing=True):
            offset = self.tell()
            self.write(buf)
            self.fidx.write(f"{key}\t{offset}\n")
            self.idx[key] = offset
            self.keys.append(key)


IRHeader = namedtuple("IRHeader", ["flag", "label", "id", "id2"])
IRHeader.__doc__ = """What a record says about its image.

Args:
    flag: `pack` replaces it by the length of the label's vector, or by 0 for a number.
    label: a number, or a vector of them.
    id, id2: two whole numbers, of which the first usually identifies the image.
"""

_HEADER = struct.Struct("<IfQQ")


def pack(header: Any, s: bytes) -> bytes:
    """One record, as bytes, of the IRHeader `header` and the bytes `s`."""
    _, label, first_id, second_id = header
    if isinstance(label, numbers.Number):
        return _HEADER.pack(0, label, first_id, second_id) + s
    labels = np.asarray(label, "<f4")
    return _HEADER.pack(labels.size, 0, first_id, second_id) + labels.tobytes() + s


def _unpack(record: bytes) -> tuple[IRHeader, bytes]:
    end = _HEADER.size + 4 * int.from_bytes(record[:4], "little")
    if len(record) < end:
        raise Unreadable(f"it has {len(record)} bytes, but its header and labels need {end}")
    header = IRHeader(*_HEADER.unpack_from(record))
    if header.flag:
        header = header._replace(label=np.frombuffer(record, "<f4", header.flag, _HEADER.size).copy())
    return header, record[end:]


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """The header and the bytes that `pack` joined into the record `s`."""
    with blaming("the record"):
        return _unpack(s)


def pack_img(header: Any, img: Any, quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """One record, as bytes, of a header and an encoded image.

    Args:
        header: an IRHeader.
        img: (height, width) for gray, or (height, width, channels) in OpenCV's order: blue, green, red.
        quality: that of a JPEG, up to 100, or the compression level of a PNG.
        img_fmt: the extension of the format, such as ".jpg" or ".png".
    """
    pixels = np.asarray(img)
    if pixels.ndim not in (2, 3) or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"An image is (height, width) or (height, width, 1, 3 or 4), not {pixels.shape}.")
    return pack(
        header, _images.encode_image(_images.swap_red_and_blue(np.atleast_3d(pixels)), img_fmt, quality)
    )


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, np.ndarray]:
    """The header and the image of the record `s`, as `pack_img` takes them.

    `iscolor` is 1 for three channels, 0 for gray, or -1 for the image as it is stored.
    """
    if iscolor not in (-1, 0, 1):
        raise ValueError(f"iscolor must be 1, 0 or -1, not {iscolor!r}.")
    header, data = unpack(s)
    with blaming(f"the record with id {header.id}"):
        pixels = _images.decode_image(data, iscolor)
    return header, pixels[..., 0] if pixels.shape[2] == 1 else _images.swap_red_and_blue(pixels)
