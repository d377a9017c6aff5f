"""The bytes of RecordIO files.

A record is one or more parts, each a magic number, a word of kind and length, and bytes padded to a
multiple of 4. A payload is cut wherever it holds the magic number at such a multiple.
"""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

from gluonjax._formats.files import Unreadable, foreign

MAGIC = struct.pack("<I", 0xCED7230A)
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)
_LENGTH_BITS = 29


def encode_record(payload: bytes) -> bytes:
    if len(payload) >> _LENGTH_BITS:
        raise ValueError(f"A record must be under 512 MiB, but this one has {len(payload)} bytes.")
    parts, start, at = [], 0, payload.find(MAGIC)
    while at >= 0:
        if at % 4 == 0:
            parts.append(payload[start:at])
            start = at + 4
        at = payload.find(MAGIC, at + 1)
    kinds = [_FIRST, *[_MIDDLE] * (len(parts) - 1), _LAST] if parts else [_WHOLE]
    return b"".join(
        MAGIC + struct.pack("<I", kind << _LENGTH_BITS | len(part)) + part + bytes(-len(part) % 4)
        for kind, part in zip(kinds, [*parts, payload[start:]], strict=True)
    )


def _part_lengths(stream: BinaryIO) -> Iterator[int]:
    """For each part of the next record, its length, with the stream at its first byte."""
    start = at = stream.tell()
    size = os.fstat(stream.fileno()).st_size
    expected = (_WHOLE, _FIRST)
    while start != size:
        head = stream.read(8)
        kind, length = divmod(int.from_bytes(head[4:], "little"), 1 << _LENGTH_BITS)
        if len(head) == 8 and (head[:4] != MAGIC or kind not in expected):
            if at == 0:
                raise foreign(head + stream.read(32), "a RecordIO file")
            raise Unreadable(f"no record starts at byte {at}. The file is damaged, or the index is another's")
        at += 8 + length + -length % 4
        if at > size:
            raise Unreadable(f"the record at byte {start} is cut short, since the file ends at byte {size}")
        yield length
        stream.seek(at)
        if kind in (_WHOLE, _LAST):
            return
        expected = (_MIDDLE, _LAST)


def read_record(stream: BinaryIO) -> bytes | None:
    """The next record, or None at the end of the file."""
    parts = [stream.read(length) for length in _part_lengths(stream)]
    return MAGIC.join(parts) if parts else None


def record_offsets(stream: BinaryIO) -> list[int]:
    """Where each record starts, found without reading the payloads."""
    offsets = [stream.seek(0)]
    while list(_part_lengths(stream)):
        offsets.append(stream.tell())
    return offsets[:-1]
