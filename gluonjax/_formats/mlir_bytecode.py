"""Filling the tensors of a serialized StableHLO module, without a copy of what fills them.

The layout is that of https://mlir.llvm.org/docs/BytecodeFormat/. Nothing in it refers to a place in the file,
so an attribute can grow if its own size and that of its section are corrected.
"""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError

Pieces = list[Any]
"""Bytes and arrays, which are written one after the other."""
_MAGIC_BYTES, _ENTRIES, _ENTRY_SIZES = 4, b"\x02", b"\x03"


def _number(value: int) -> bytes:
    """The trailing zero bits of the first byte say how many bytes follow."""
    size = max(1, -(-value.bit_length() // 7))
    return ((2 * value + 1) << (size - 1)).to_bytes(size, "little")


def _read_number(stream: io.BytesIO) -> int:
    first = stream.read(1)
    size = (first[0] & -first[0]).bit_length()
    return int.from_bytes(first + stream.read(size - 1), "little") >> size


def size_of(pieces: Pieces) -> int:
    return sum(len(each) if isinstance(each, bytes) else each.nbytes for each in pieces)


def _sections(module: bytes) -> tuple[bytes, dict[bytes, bytes]]:
    """The header, which ends with its producer's name, and the sections by their codes."""
    stream, sections = io.BytesIO(module), {}
    header = stream.read(module.index(0, _MAGIC_BYTES) + 1)
    while code := stream.read(1):
        sections[code] = stream.read(_read_number(stream))
    return header, sections


def _entries(sections: Mapping[bytes, bytes]) -> tuple[list[int], dict[int, bytes]]:
    """The numbers in the table of sizes, and each attribute and type by the place of its size among them.

    The table counts the attributes and the types. Then it has runs, each of a dialect, a count and sizes.
    """
    table, data = io.BytesIO(sections[_ENTRY_SIZES]), io.BytesIO(sections[_ENTRIES])
    numbers, entries = [_read_number(table), _read_number(table)], dict[int, bytes]()
    while len(entries) < numbers[0] + numbers[1]:
        numbers += [_read_number(table), _read_number(table)]
        for _ in range(numbers[-1]):
            numbers.append(_read_number(table))
            entries[len(numbers) - 1] = data.read(numbers[-1] >> 1)  # the lowest bit is a flag
    return numbers, entries


def filled(module: bytes, arrays: Mapping[bytes, np.ndarray]) -> Pieces:
    """The module, with each array in place of the tensor of its shape that repeats the element of its key."""
    header, sections = _sections(module)
    numbers, entries = _entries(sections)
    types, missing = list(entries.values())[numbers[0] :], dict(arrays)
    parts: Pieces = []
    for at, entry in entries.items():
        pieces: Pieces = [entry]
        # A tensor is a code, the index of its type, and its bytes. A type is a code, then its shape.
        for size in (2, 4, 8):
            if (array := missing.get(entry[-size:])) is not None:
                shape = b"".join(map(_number, [array.ndim, *(2 * each for each in array.shape)]))
                fitting = (_number(index) for index, each in enumerate(types) if each.startswith(shape, 1))
                if entry[1:] in (index + _number(size) + entry[-size:] for index in fitting):
                    pieces = [entry[: -size - 1], _number(array.nbytes), missing.pop(entry[-size:])]
                    numbers[at] = size_of(pieces) << 1 | numbers[at] & 1
        parts += pieces
    if missing:
        advice = "Export with external_weights=True"
        raise MXNetError(
            f"This release of JAX stores tensors in a way that gluonjax does not know. {advice}."
        )
    changed = {_ENTRIES: parts, _ENTRY_SIZES: list(map(_number, numbers))}
    result = [header]
    for code, section in sections.items():
        pieces = changed.get(code, [section])
        result += [code, _number(size_of(pieces)), *pieces]
    return result
