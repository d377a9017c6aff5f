"""`nd.save` and `nd.load`."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax._core.context import Context, cpu
from gluonjax._core.errors import MXNetError, without_place
from gluonjax._core.numpy_mode import is_np_shape
from gluonjax._formats.arrays import read_arrays, write_arrays
from gluonjax._formats.files import Path, Unreadable, Writer, blaming, path_of, reading, write_files
from gluonjax._formats.stored import Contents, Sparse, Stored
from gluonjax._runtime.handle import stored_parts
from gluonjax.ndarray import _sparse_creation as sparse
from gluonjax.ndarray.ndarray import NDArray, _from_numpy


def to_stored(array: NDArray) -> Stored:
    if array.stype == "default":
        return array.asnumpy()
    *indices, values = stored_parts(array)
    if array.stype == "csr":
        indices[0] = np.searchsorted(indices[0], np.arange(array.shape[0] + 1))
    return Sparse(array.stype, array.shape, values, tuple(indices))


def from_stored(stored: Stored, ctx: Context) -> NDArray:
    """An array that takes over the memory of what was read."""
    if not isinstance(stored, Sparse):
        return _from_numpy(stored, ctx)
    stype, shape, values, indices = stored
    try:
        if not values.size:
            return sparse.zeros(stype, shape, ctx, values.dtype)
        make = sparse.csr_matrix if stype == "csr" else sparse.row_sparse_array
        return make((values, *reversed(indices)), shape, ctx)
    except (MXNetError, TypeError) as error:
        raise Unreadable(without_place(error).rstrip(".")) from None


def _arrays(contents: Contents) -> Any:
    if isinstance(contents, dict):
        return {name: from_stored(each, cpu()) for name, each in contents.items()}
    return [from_stored(each, cpu()) for each in contents]


def array_writer(data: NDArray | Sequence[NDArray] | Mapping[str, NDArray]) -> Writer:
    listed = [data] if isinstance(data, NDArray) else data
    if not isinstance(listed, Mapping | list | tuple):
        kind = type(data).__name__
        raise ValueError(f"save takes an NDArray, or a list or a dict of them, not a {kind}.")
    names, arrays = (list(listed), list(listed.values())) if isinstance(listed, Mapping) else ([], listed)
    if not all(isinstance(name, str) for name in names):
        raise TypeError("save takes a dict only if its keys are strings.")
    for array in arrays:
        if not isinstance(array, NDArray):
            raise TypeError(f"save takes NDArrays, not a {type(array).__name__}. Convert it with nd.array().")
    numpy_mode = is_np_shape() or any(array._flavour for array in arrays)
    return lambda stream: write_arrays(stream, map(to_stored, arrays), len(arrays), names, numpy_mode)


def save(fname: Path, data: NDArray | Sequence[NDArray] | Mapping[str, NDArray]) -> None:
    """Write an array, or a list or a dict of arrays, in MXNet's format. A failure changes no file."""
    write_files({path_of(fname): array_writer(data)})


def load(fname: Path) -> Any:
    """The list or dict of arrays in a file of any MXNet release, on the CPU."""
    with reading(fname) as stream:
        return _arrays(read_arrays(stream))


def load_frombuffer(buf: bytes) -> Any:
    """Like `load`, from the bytes of a file."""
    with blaming("the buffer"):
        return _arrays(read_arrays(io.BytesIO(buf)))


def load_named(fname: Path) -> dict[str, NDArray]:
    """`load`, for a file of parameters."""
    loaded = load(fname)
    if loaded and not isinstance(loaded, dict):
        raise MXNetError(f"Cannot load '{path_of(fname)}': its arrays have no names. Read it with nd.load().")
    return loaded or {}
