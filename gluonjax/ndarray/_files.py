"""`nd.save` and `nd.load`."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from gluonjax._core.context import Context, gpu, if_present
from gluonjax._core.errors import MXNetError, without_place
from gluonjax._core.numpy_mode import is_np_shape
from gluonjax._formats.arrays import read_arrays, write_arrays
from gluonjax._formats.files import Path, Unreadable, Writer, blaming, path_of, reading, write_files
from gluonjax._formats.safetensors_files import is_safetensors, read_safetensors, write_safetensors
from gluonjax._formats.stored import Contents, Sparse, Stored
from gluonjax._runtime.handle import offset_of, spec_of, storage_of, stored_parts
from gluonjax.ndarray import _sparse_creation as sparse
from gluonjax.ndarray._host import peek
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


def _arrays(contents: Contents, gpus: Mapping[int, int]) -> Any:
    def array(stored: Stored) -> NDArray:
        return from_stored(stored, if_present(gpu(gpus[id(stored)]) if id(stored) in gpus else None))

    if isinstance(contents, dict):
        return {name: array(each) for name, each in contents.items()}
    return list(map(array, contents))


def _from_stream(stream: BinaryIO, keeps_gpus: bool) -> Any:
    gpus: dict[int, int] = {}
    return _arrays(read_arrays(stream, gpus if keeps_gpus else None), gpus)


def _from_file(fname: Path, keeps_gpus: bool) -> Any:
    with reading(fname) as stream:
        if is_safetensors(path_of(fname)):
            return _arrays(read_safetensors(path_of(fname)), {})
        return _from_stream(stream, keeps_gpus)


def _safetensors_writer(names: Sequence[str], arrays: Sequence[NDArray]) -> Writer:
    if others := [array.stype for array in arrays if array.stype != "default"]:
        raise MXNetError(
            f"safetensors has no {others[0]} arrays. Convert with tostype('default'), or use .params."
        )
    values: dict[Any, np.ndarray] = {}
    keys = [(storage_of(array), offset_of(array), spec_of(array)) for array in arrays]
    listed = [values.setdefault(key, peek(array)) for key, array in zip(keys, arrays, strict=True)]
    named = dict(zip(names or map(str, range(len(arrays))), listed, strict=True))
    return lambda stream: write_safetensors(stream, named, is_list=bool(arrays) and not names)


def array_writer(
    data: NDArray | Sequence[NDArray] | Mapping[str, NDArray], path: str = "", keeps_gpus: bool = False
) -> Writer:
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
    if is_safetensors(path):
        return _safetensors_writer(names, arrays)
    numpy_mode = is_np_shape() or any(array._flavour for array in arrays)
    contexts = enumerate(array.context for array in arrays if keeps_gpus)
    gpus = {at: ctx.device_id for at, ctx in contexts if ctx.device_type == "gpu"}
    return lambda stream: write_arrays(stream, map(to_stored, arrays), len(arrays), names, numpy_mode, gpus)


def save(fname: Path, data: NDArray | Sequence[NDArray] | Mapping[str, NDArray]) -> None:
    """Write an array, or a list or a dict of arrays, in MXNet's format. A failure changes no file.

    A name that ends in `.safetensors` gives that format instead.

    Args:
        fname: the path of the file.
        data: what to write. `load` gives a dict back as a dict, and anything else as a list.
    """
    write_files({path_of(fname): array_writer(data, path_of(fname), keeps_gpus=True)})


def save_named(fname: Path, arrays: Mapping[str, NDArray]) -> None:
    """`save`, for a file of parameters, which names no GPU."""
    write_files({path_of(fname): array_writer(arrays, path_of(fname))})


def load(fname: Path) -> Any:
    """The list or dict of arrays in a file of any MXNet release or in a `.safetensors`.

    An array that was saved from a GPU is loaded there, if this machine has it, and any other on the CPU.

    Args:
        fname: the path of the file.
    """
    return _from_file(fname, keeps_gpus=True)


def load_frombuffer(buf: bytes) -> Any:
    """Like `load`, from the bytes of a file.

    Args:
        buf: the whole contents of a file in MXNet's format.
    """
    with blaming("the buffer"):
        return _from_stream(io.BytesIO(buf), keeps_gpus=True)


def load_named(fname: Path) -> dict[str, NDArray]:
    """`load`, for a file of parameters, onto the CPU."""
    loaded = _from_file(fname, keeps_gpus=False)
    if loaded and not isinstance(loaded, dict):
        raise MXNetError(f"Cannot load '{path_of(fname)}': its arrays have no names. Read it with nd.load().")
    return loaded or {}
