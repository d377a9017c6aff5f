"""Files in the safetensors format, through its library.

The format has no order, no lists and no shared arrays, so a note in the file's metadata has those.
"""

import json
import os
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from gluonjax._core.dtypes import CODES
from gluonjax._core.errors import MXNetError
from gluonjax._formats.files import Unreadable
from gluonjax._formats.stored import WIDER, Contents, in_known_dtype

_NOTE = "gluonjax"


def is_safetensors(path: str) -> bool:
    return path.lower().endswith(".safetensors")


def _library() -> Any:
    try:
        import safetensors.numpy
    except ImportError as error:
        raise MXNetError("This format needs its library: pip install 'gluonjax[safetensors]'.") from error
    return safetensors


def write_safetensors(stream: BinaryIO, arrays: Mapping[str, np.ndarray], is_list: bool = False) -> None:
    """An array that comes under several names is written under the first."""
    library, firsts = _library(), dict[int, str]()
    stored_as = {name: firsts.setdefault(id(array), name) for name, array in arrays.items()}
    tensors = {name: np.asarray(arrays[name], order="C") for name in firsts.values()}
    metadata = {_NOTE: json.dumps({"names": stored_as, "is_list": is_list})}
    if "__metadata__" in tensors:
        raise MXNetError("The name '__metadata__' is safetensors' own. Give that array another.")
    if not os.path.isfile(stream.name):
        stream.write(library.numpy.save(tensors, metadata))
        return
    mode = os.stat(stream.name).st_mode
    try:  # only by its path does the library write a file with no copy of the arrays
        library.numpy.save_file(tensors, stream.name, metadata)
    except library.SafetensorError as error:
        raise OSError(str(error)) from error
    os.chmod(stream.name, mode)
    with open(stream.name, "rb") as written:
        os.fsync(written.fileno())


def read_safetensors(path: str) -> Contents:
    library = _library()
    try:
        with library.safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
            note = json.loads((file.metadata() or {}).get(_NOTE, "{}"))
        names = note.get("names") or {name: name for name in arrays}
        contents = {name: arrays[own] if own == name else arrays[own].copy() for name, own in names.items()}
    except (library.SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise Unreadable(
            f"it is no safetensors file, is damaged, or has a dtype that is not supported ({error})"
        ) from None
    for name, array in contents.items():
        if array.dtype not in CODES and array.dtype not in WIDER:
            raise Unreadable(f"the dtype of {name!r}, {array.dtype}, is not supported")
    contents = {name: in_known_dtype(array) for name, array in contents.items()}
    return list(contents.values()) if note.get("is_list") else contents
