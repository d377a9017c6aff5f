"""The pickles of MXNet's `Trainer.save_states`, read without importing or calling what they name."""

import io
import pickle
import pickletools
from collections.abc import Container
from typing import Any, BinaryIO

import numpy as np

from gluonjax._core.text import printable
from gluonjax._formats.arrays import read_array
from gluonjax._formats.files import Unreadable
from gluonjax._formats.states import Device, Instance
from gluonjax._formats.stored import Reader

PICKLE_MAGIC = b"\x80"
_MAX_DEPTH = 32
_FAILURES = (
    pickle.UnpicklingError,
    EOFError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
)


class _Pickled:
    """Takes the place of an object of any admitted class, and keeps what it is given."""

    kind = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _admitted(module: str, name: str, classes: Container[str]) -> str | None:
    if module.startswith(("mxnet.ndarray", "mxnet.numpy")) and name.lower().endswith("ndarray"):
        return "NDArray"
    if module.partition(".")[0] == "numpy" and name in ("scalar", "dtype"):
        return name
    if (module, name) == ("builtins", "bytearray"):
        return name
    return name if name in classes else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, classes: Container[str]) -> None:
        super().__init__(io.BytesIO(data))
        self._classes = classes

    def find_class(self, module: str, name: str) -> type:
        if (kind := _admitted(module, name, self._classes)) is None:
            raise Unreadable(
                f"it is a pickle of {printable(module)}.{printable(name)}, "
                "which is no known optimizer, scheduler or array"
            )
        return type(name, (_Pickled,), {"kind": kind})


def _check_sizes(data: bytes) -> None:
    """The unpickler would allocate whatever a length, or a position in its memo, asks for."""
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name in ("PUT", "LONG_BINPUT", "FRAME") and int(argument or 0) > len(data):
            raise ValueError


class _Converter:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        """Parts that are shared could otherwise multiply beyond any memory."""

    def __call__(self, value: Any, depth: int = 0) -> Any:
        self._budget -= 1
        if depth > _MAX_DEPTH or self._budget < 0:
            raise ValueError
        match value:
            case None | bool() | int() | float() | str():
                return value
            case list() | tuple():
                return type(value)(self(each, depth + 1) for each in value)
            case dict():
                return {self(key, depth + 1): self(each, depth + 1) for key, each in value.items()}
            case _Pickled(kind="NDArray", state={"handle": handle}):
                raw = handle.arguments[0] if isinstance(handle, _Pickled) else handle
                self._budget -= len(raw) // 2
                return Device(read_array(Reader(io.BytesIO(raw))))
            case _Pickled(kind="scalar", arguments=(_Pickled(arguments=(str(code), *_)), bytes(raw))):
                return np.frombuffer(raw, code).item() if code[0] in "biuf" and code[1:].isdigit() else None
            case _Pickled(state=dict()):
                return Instance(value.kind, self(value.state, depth + 1))
        raise ValueError


def unpickle_states(stream: BinaryIO, classes: Container[str]) -> Any:
    """The pickle as plain data. `classes` names the optimizers and schedulers."""
    data = stream.read()
    try:
        _check_sizes(data)
        return _Converter(len(data))(_Unpickler(data, classes).load())
    except _FAILURES:
        raise Unreadable("it is a pickle that is truncated, damaged, or not of a trainer's states") from None
