"""The binary arrays in which MNIST and its relatives come."""

import gzip
import math
import zlib

import numpy as np

from gluonjax._core.errors import MXNetError
from gluonjax._formats.files import Path, Unreadable, foreign, reading


def _read(path: Path, rank: int, wanted: str) -> np.ndarray:
    with reading(path) as stream:
        data = stream.read()
        if data.startswith(b"\x1f\x8b"):
            try:
                data = gzip.decompress(data)
            except (OSError, EOFError, zlib.error) as error:
                raise Unreadable(f"it is damaged ({error}). Delete it, and fetch it again") from error
        start = 4 + 4 * rank
        if data[:4] != bytes([0, 0, 8, rank]) or len(data) < start:
            raise foreign(data[:64], f"an IDX file of {wanted}")
        shape = np.frombuffer(data, ">u4", rank, 4).tolist()
        if len(data) - start != math.prod(shape):
            raise Unreadable(f"its header promises {shape} {wanted}, but {len(data) - start} bytes follow")
        return np.frombuffer(data, "uint8", offset=start).reshape(shape).copy()


def read_mnist(images: Path, labels: Path) -> tuple[np.ndarray, np.ndarray]:
    """Bytes of shape (count, height, width), and a label for each. The files may be gzipped."""
    pixels, classes = _read(images, 3, "images"), _read(labels, 1, "labels")
    if len(pixels) != len(classes):
        raise MXNetError(f"'{images}' has {len(pixels)} images, but '{labels}' has {len(classes)} labels.")
    return pixels, classes
