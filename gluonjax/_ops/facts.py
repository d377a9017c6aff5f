"""What inference knows about a value, and the rules that many operators share.

A rule is `rule(attrs, inputs, outputs)`. It reads facts and states what follows with `has_shape`
and `has_dtype`, in whichever direction it can. Unknown shapes, sizes and dtypes are `None`.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

PartialShape = tuple[int | None, ...]
Attrs = Mapping[str, Any]


class Conflict(ValueError):
    """A value cannot be both what it is and what a rule needs."""

    def __init__(self, fact: "Fact", problem: str) -> None:
        super().__init__(problem)
        self.fact = fact


def show_shape(shape: PartialShape | None) -> str:
    return "unknown" if shape is None else str(shape).replace("None", "?")


class Fact:
    """The shape and dtype of one value in a graph, as far as they are known."""

    __slots__ = ("dtype", "shape")

    def __init__(self, shape: PartialShape | None = None, dtype: np.dtype | None = None) -> None:
        self.shape = shape
        self.dtype = dtype

    @property
    def complete(self) -> bool:
        """Whether every size is known."""
        return self.shape is not None and all(size is not None for size in self.shape)

    def has_shape(self, shape: Sequence[int | None] | None) -> None:
        if shape is None:
            return
        new, old = tuple(shape), self.shape
        if old is None or old == new:
            self.shape = new
            return
        pairs = list(zip(old, new, strict=False))
        if len(old) != len(new) or any(a is not None and b is not None and a != b for a, b in pairs):
            raise Conflict(self, f"has shape {show_shape(old)}, but {show_shape(new)} is needed")
        self.shape = tuple(b if a is None else a for a, b in pairs)

    def has_dtype(self, dtype: np.dtype | None) -> None:
        if self.dtype is None:
            self.dtype = dtype
        elif dtype is not None and dtype != self.dtype:
            problem = f"is {self.dtype}, but {dtype} is needed. Convert with astype() or cast()"
            raise Conflict(self, problem)


Facts = Sequence[Fact]
InferenceRule = Callable[[Attrs, Facts, Facts], None]


def tie_shapes(facts: Facts) -> None:
    """All of `facts` have one shape."""
    merged = Fact()
    for fact in facts:
        fact.has_shape(merged.shape)
        merged.shape = fact.shape
    for fact in facts:
        fact.shape = merged.shape


def tie_dtypes(facts: Facts) -> None:
    """All of `facts` have one dtype."""
    known = next((fact.dtype for fact in facts if fact.dtype is not None), None)
    for fact in facts:
        fact.has_dtype(known)


def same_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """Every input and output has one shape."""
    tie_shapes([*inputs, *outputs])


def shape_of_first(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """The first output has the first input's shape."""
    tie_shapes([inputs[0], outputs[0]])


def shapes_in_pairs(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """Each output has the shape of the input at its position."""
    for pair in zip(inputs, outputs, strict=False):
        tie_shapes(pair)


def dtypes_in_pairs(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """Each output has the dtype of the input at its position."""
    for pair in zip(inputs, outputs, strict=False):
        tie_dtypes(pair)


def product(sizes: Iterable[int | None]) -> int | None:
    """The product of `sizes`, unknown if any of them is."""
    listed = list(sizes)
    known = [size for size in listed if size is not None]
    return math.prod(known) if len(known) == len(listed) else None


def axis_of(axis: int, rank: int) -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range for an array of {rank} dimension(s)")
    return axis % rank


def replaced(shape: Sequence[Any], axis: int, size: Any) -> tuple[Any, ...]:
    """`shape` with another size on one axis."""
    sizes = list(shape)
    sizes[axis_of(axis, len(sizes))] = size
    return tuple(sizes)
