"""The exception types, and how an error finds the block and the user's line."""

import contextlib
import linecache
import os
import sys
from types import FrameType
from typing import NamedTuple

import jax
import numpy as np

from gluonjax._core.modes import modes
from gluonjax._core.text import printable, printable_lines

NOT_USER_CODE = (
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.dirname(jax.__file__) + os.sep,  # an operator can fail while JAX traces it
    contextlib.__file__,
    np.errstate.__call__.__code__.co_filename,  # it wraps the NumPy engine's calls
)


class MXNetError(RuntimeError):
    """An operator, a graph or a file was given something that it cannot work with."""

    def __str__(self) -> str:
        return printable_lines(super().__str__())  # it may quote a name from a file


class BadShape(MXNetError, ValueError):
    """For mistakes that MXNet reports as either type, depending on where it notices them."""


class BadIndex(MXNetError, IndexError):
    """An operator was given an index that is out of range."""


class BadArgument(ValueError, AssertionError):
    """For mistakes that MXNet catches with `assert`, and that its users therefore expect as such."""


class NotImplementedForSymbol(MXNetError):
    """A Symbol was asked for something that takes an array's value."""


class NotSupportedForSparseNDArray(MXNetError):
    """A sparse array was asked for something that only a dense one can do."""


class Origin(NamedTuple):
    """Where an operation was asked for: the innermost block, and the user's line."""

    block: str | None
    filename: str
    line: int
    function: str
    prefix: str = ""
    """That of the block."""

    def place(self) -> str:
        """`model.py:41, in Encoder.forward: h = self.project(h)`."""
        source = linecache.getline(self.filename, self.line).strip()
        where = f"{os.path.basename(self.filename)}:{self.line}, in {self.function}"
        return f"{where}: {source}" if source else where


def _user_frame() -> tuple[FrameType, int]:
    frame, depth = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(NOT_USER_CODE):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def user_stacklevel() -> int:
    """The `stacklevel` at which the caller's warning points to the user's line."""
    return _user_frame()[1] - 1


def current_origin() -> Origin:
    """The block that is running, and the nearest line on the stack outside this package."""
    frame, _ = _user_frame()
    block = modes.block
    label = None if block is None else f"{type(block).__name__} '{block.prefix}'"
    return Origin(
        label,
        frame.f_code.co_filename,
        frame.f_lineno,
        frame.f_code.co_qualname,
        getattr(block, "prefix", ""),
    )


def located(message: str, origin: Origin | None = None) -> str:
    """`message`, followed by the block and the user's line. The default origin is the present."""
    origin = origin or current_origin()
    block = f"\n  in {printable(origin.block)}" if origin.block else ""
    return f"{printable_lines(message)}{block}\n  at {origin.place()}"


def without_place(error: Exception) -> str:
    """The message less what `located` added, for when the mistake is in a file and not in code."""
    places = ("  in ", "  at ", "  called at ")
    return "\n".join(line for line in str(error).splitlines() if not line.startswith(places))
