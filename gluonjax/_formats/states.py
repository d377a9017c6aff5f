"""Trainer states: plain data and arrays, in the container of `nd.save`.

The first array is JSON text, in which the others are referred to by position.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from gluonjax._formats.arrays import read_arrays, write_arrays
from gluonjax._formats.files import Unreadable
from gluonjax._formats.stored import Stored

VERSION = 1
_HEADER = "gluonjax.trainer"


@dataclass
class Instance:
    """An object, as the name of its class and its attributes. Reading one runs no code."""

    kind: str
    fields: dict[str, Any] = field(default_factory=dict)


@dataclass
class Omitted:
    """Stands for code, such as a function, which the program that loads must supply again."""

    kind: str


@dataclass
class Device:
    """An NDArray. When writing, `value` is a function that fetches it."""

    value: Any


def _encode(value: Any, arrays: list[Callable[[], Stored]]) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(each, arrays) for each in value]
        case tuple():
            return {"tuple": _encode(list(value), arrays)}
        case dict():
            return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
        case Instance():
            return {"class": value.kind, "fields": _encode(value.fields, arrays)}
        case Omitted():
            return {"omitted": value.kind}
    arrays.append(value.value if isinstance(value, Device) else lambda: value)
    return {"array" if isinstance(value, Device) else "numpy": len(arrays) - 1}


def _decode(value: Any, arrays: dict[str, Stored]) -> Any:
    match value:
        case list():
            return [_decode(each, arrays) for each in value]
        case {"tuple": [*items]}:
            return tuple(_decode(items, arrays))
        case {"dict": [*pairs]}:
            return dict(_decode(pairs, arrays))
        case {"class": str(kind), "fields": {"dict": _} as fields}:
            return Instance(kind, _decode(fields, arrays))
        case {"omitted": str(kind)}:
            return Omitted(kind)
        case {"array": position}:
            return Device(arrays[str(position)])
        case {"numpy": position}:
            return arrays[str(position)]
        case dict():
            raise ValueError
    return value


def write_states(
    stream: BinaryIO, states: Any, optimizer: Instance, parameters: list[str], run: Any = None
) -> None:
    arrays: list[Callable[[], Stored]] = []
    header = {"version": VERSION, "states": _encode(states, arrays), "optimizer": _encode(optimizer, arrays)}
    header["parameters"] = parameters
    if run:
        header["run"] = _encode(run, arrays)
    names = [_HEADER, *map(str, range(len(arrays)))]
    arrays.insert(0, lambda: np.frombuffer(json.dumps(header).encode(), "uint8"))
    write_arrays(stream, (fetch() for fetch in arrays), len(arrays), names)


def read_states(stream: BinaryIO) -> tuple[Any, Any, list[str], Any]:
    """The states by position, the optimizer, the names of the parameters, and what else the run had."""
    arrays = read_arrays(stream)
    if not isinstance(arrays, dict) or not isinstance(text := arrays.get(_HEADER), np.ndarray):
        raise Unreadable("it holds arrays, and no trainer's states. Parameters are read by load_parameters()")
    try:
        header = json.loads(text.tobytes())
        if header["version"] != VERSION:
            versions = f"version {header['version']!r:.20}, and this gluonjax reads {VERSION}"
            raise Unreadable(f"its format has {versions}. Upgrade gluonjax")
        states, optimizer = _decode([header["states"], header["optimizer"]], arrays)
        return states, optimizer, list(map(str, header["parameters"])), _decode(header.get("run"), arrays)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise Unreadable("its description of the states is damaged") from None
