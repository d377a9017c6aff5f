"""NumPy's `.npy` and `.npz`, which MXNet 2 writes. `numpy.load` would trust their sizes."""

import tokenize
import warnings
import zipfile
import zlib
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from gluonjax._core.dtypes import CODES
from gluonjax._formats.files import Unreadable
from gluonjax._formats.stored import (
    WIDER,
    Reader,
    Sparse,
    Stored,
    checked_shape,
    checked_sparse,
    in_known_dtype,
)

_GREATEST_EXPANSION = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}
_ZIP_FAILURES = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)
_HEADER_FAILURES = (ValueError, TypeError, SyntaxError, IndexError, RecursionError, tokenize.TokenError)
_INDEX_PARTS = {"row_sparse": ("indices",), "csr": ("indptr", "indices")}


def read_npy(reader: Reader) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="ignore"):  # of old spellings in the header
            version = npy.read_magic(reader)
            read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
            shape, transposed, dtype = read_header(reader)
    except _HEADER_FAILURES:
        raise Unreadable("its NumPy header is damaged") from None
    native = dtype.newbyteorder("=")
    if native not in CODES and native not in WIDER:
        raise Unreadable(f"its dtype, {dtype}, is not supported")
    values = reader.array(shape[::-1], dtype).T if transposed else reader.array(shape, dtype)
    return in_known_dtype(np.asarray(values, native, order="C"))


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, length: int) -> np.ndarray:
    if not member.filename.endswith(".npy"):
        raise Unreadable(f"it is a zip archive that holds {member.filename!r}, not arrays. Unpack it first")
    expansion = _GREATEST_EXPANSION.get(member.compress_type, 0)
    if member.compress_size > length or member.file_size > member.compress_size * expansion:
        raise Unreadable(f"{member.filename!r} is damaged, or compressed in a way that is not supported")
    try:
        with archive.open(member) as stream:
            if member.filename.endswith("/format.npy"):  # a word, after a header that MXNet garbles
                return np.frombuffer(stream.read(1024).rpartition(b"\n")[2], "uint8")
            return read_npy(Reader(stream, member.file_size))
    except Unreadable as error:
        raise Unreadable(f"in {member.filename!r}, {error}") from None


def _join_sparse(arrays: dict[str, np.ndarray], name: str) -> Sparse:
    """A sparse array is a folder of its parts, as in SciPy's files."""
    stype = arrays.pop(f"{name}/format").tobytes().rstrip(b"\0").decode(errors="replace")
    try:
        shape = checked_shape(arrays.pop(f"{name}/shape").astype("int64").reshape(-1).tolist())
        indices = tuple(arrays.pop(f"{name}/{part}") for part in _INDEX_PARTS[stype])
        return checked_sparse(Sparse(stype, shape, arrays.pop(f"{name}/data"), indices))
    except KeyError:
        raise Unreadable(f"{name!r} is not a whole row_sparse or csr array") from None


def read_npz(stream: BinaryIO) -> dict[str, Stored]:
    length = Reader(stream).left
    try:
        with zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
            if sum(member.compress_size for member in members) > length:
                raise zipfile.BadZipFile("its members are larger than the file")
            arrays = {each.filename[:-4]: _read_member(archive, each, length) for each in members}
    except _ZIP_FAILURES as error:
        raise Unreadable(f"the zip archive is truncated or damaged ({error})") from None
    folders = [name.removesuffix("/format") for name in arrays if name.endswith("/format")]
    sparse = {name: _join_sparse(arrays, name) for name in folders}
    return {**arrays, **sparse}
