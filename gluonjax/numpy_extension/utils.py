"""Arrays of `mx.np` to and from files and other libraries."""

import zipfile
from typing import Any

import numpy as np

from gluonjax import ndarray as nd
from gluonjax._core.context import cpu
from gluonjax._core.numpy_mode import np_shape
from gluonjax._core.settings import Release
from gluonjax._formats.files import NPY_MAGIC, Path, path_of, reading, write_files
from gluonjax._runtime.handle import NUMPY, in_flavour
from gluonjax.ndarray import NDArray, to_dlpack_for_read, to_dlpack_for_write
from gluonjax.numpy import _creation
from gluonjax.numpy._calls import new_array, supported

__all__ = ["from_dlpack", "from_numpy", "load", "save", "savez", "to_dlpack_for_read", "to_dlpack_for_write"]


def save(file: Path, arr: Any) -> None:
    """Write an array, or a list or a dict of arrays, as MXNet 1.9 does. A failure changes no file.

    Under MXNet 2's rules, one array is written as a `.npy`, so that `load` gives the array and no list.

    Args:
        file: the path of the file.
        arr: what to write. `load` gives a dict back as a dict, and a list as a list.
    """
    if (
        Release.major == 2
        and isinstance(arr, NDArray)
        and arr.stype == "default"
        and np.dtype(arr.dtype).kind != "V"
    ):
        write_files({path_of(file): lambda stream: np.lib.format.write_array(stream, arr.asnumpy())})
        return
    with np_shape():
        nd.save(file, arr)


def savez(file: Path, *args: Any, **kwds: Any) -> None:
    """Write arrays as a NumPy `.npz`, under exactly this name. Those without keywords are `arr_0`, ...

    Args:
        file: the path of the file.
        *args: dense arrays, which are named by their positions.
        **kwds: dense arrays, which are named by their keywords.
    """
    arrays = {f"arr_{at}": each for at, each in enumerate(args)}
    if clash := arrays.keys() & kwds.keys():
        raise ValueError(f"savez gives the name {min(clash)!r} to an array without a keyword.")
    arrays |= kwds
    for name, array in arrays.items():
        if not isinstance(array, NDArray) or array.stype != "default" or np.dtype(array.dtype).kind == "V":
            raise TypeError(f"savez takes dense arrays in NumPy's dtypes, and {name!r} is none. Use save().")

    def write(stream: Any) -> None:
        # `numpy.savez` would take an array that is named "file" for an argument of its own.
        with zipfile.ZipFile(stream, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=array.size >= 1 << 27) as member:
                    np.lib.format.write_array(member, array.asnumpy(), allow_pickle=False)

    write_files({path_of(file): write})


def load(file: Path) -> Any:
    """The list or dict of arrays in a file of any MXNet release, or the one array of a `.npy`.

    Args:
        file: the path of the file.
    """
    loaded = nd.load(file)
    if isinstance(loaded, dict):
        return {name: in_flavour(each, NUMPY) for name, each in loaded.items()}
    arrays = [in_flavour(each, NUMPY) for each in loaded]
    with reading(file) as stream:
        return arrays[0] if stream.read(len(NPY_MAGIC)) == NPY_MAGIC else arrays


def from_numpy(ndarray: np.ndarray, zero_copy: bool = True) -> Any:
    """A copy of a NumPy array on the CPU, in its dtype. `zero_copy` is a hint, and changes nothing.

    Args:
        ndarray: the NumPy array.
        zero_copy: accepted as in MXNet, and without effect.
    """
    return new_array(supported(ndarray), cpu())


def from_dlpack(dlpack: Any) -> Any:
    """A copy of any array that has `__dlpack__`, or of a DLPack capsule of an array on the CPU.

    Args:
        dlpack: the other library's array, such as a PyTorch tensor, or its capsule.
    """
    return _creation.from_dlpack(dlpack)
