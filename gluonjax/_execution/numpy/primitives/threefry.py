"""The Threefry-2x32 cipher of twenty rounds. A key, a block and its result are each one uint64."""

from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.values import BLOCK

_PARITY = 0x1BD11BDA
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
# Up to this many blocks, Python's long integers beat a hundred calls of NumPy.
_FEW = 128


def words(x: Any) -> tuple[Any, Any]:
    return (x >> 32).astype(np.uint32), x.astype(np.uint32)


def joined(high: Any, low: Any) -> Any:
    return high.astype(np.uint64) << 32 | low


def _encrypt_few(keys: Any, blocks: Any) -> Any:
    """Each word has 64 bits of one long integer, so carries and shifts never reach its neighbours."""
    ones = int.from_bytes(b"\1\0\0\0\0\0\0\0" * blocks.size, "little")
    mask = ones * 0xFFFFFFFF
    key = int.from_bytes(keys.tobytes(), "little") if keys.ndim else int(keys) * ones
    block = int.from_bytes(blocks.tobytes(), "little")
    high, low = key >> 32 & mask, key & mask
    schedule = (high, low, high ^ low ^ _PARITY * ones)
    x, y = (block >> 32 & mask) + high, (block & mask) + low & mask
    for group in range(5):
        for bits in _ROTATIONS[group % 2]:
            x += y
            y = ((y << bits | y >> 32 - bits) ^ x) & mask
        x += schedule[(group + 1) % 3]
        y = y + schedule[(group + 2) % 3] + (group + 1) * ones & mask
    return np.frombuffer(bytearray(((x & mask) << 32 | y).to_bytes(8 * blocks.size, "little")), np.uint64)


def _encrypt_many(keys: Any, blocks: Any) -> Any:
    (high, low), (x, y) = words(keys), words(blocks)
    schedule = (high, low, high ^ low ^ _PARITY)
    x += high
    y += low
    carried = np.empty_like(y)
    for group in range(5):
        for bits in _ROTATIONS[group % 2]:
            x += y
            np.right_shift(y, 32 - bits, carried)
            y <<= bits
            y |= carried
            y ^= x
        x += schedule[(group + 1) % 3]
        y += schedule[(group + 2) % 3] + (group + 1)
    return joined(x, y)


def encrypt(keys: Any, blocks: Any) -> Any:
    """The keys and the blocks broadcast together."""
    if keys.ndim and keys.shape != blocks.shape:
        keys, blocks = np.broadcast_arrays(keys, blocks)
    if blocks.size <= _FEW:
        return _encrypt_few(keys, blocks).reshape(blocks.shape)
    result = np.empty(blocks.shape, np.uint64)
    keys, blocks = keys.reshape(-1) if keys.ndim else keys, blocks.reshape(-1)
    for first in range(0, blocks.size, BLOCK):
        part = slice(first, first + BLOCK)
        result.reshape(-1)[part] = _encrypt_many(keys[part] if keys.ndim else keys, blocks[part])
    return result
