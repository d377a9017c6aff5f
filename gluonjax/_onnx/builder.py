"""An ONNX graph under construction: its nodes, its constants, and the sizes that are open."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

from gluonjax._core.sizes import is_open

_SIZE_OPERATORS = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.Pow: "Pow"}
_SIZE_FUNCTIONS = {"max": "Max", "min": "Min", "mod": "Mod"}


class Inexpressible(Exception):
    """ONNX has no form for something, which the message names."""


class Value(NamedTuple):
    name: str
    shape: tuple[Any, ...]
    dtype: np.dtype


def element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def described(value: Value, with_sizes: bool = True) -> onnx.ValueInfoProto:
    sizes = [str(size) if is_open(size) else size for size in value.shape]
    shape = sizes if with_sizes else [None] * len(sizes)
    return helper.make_tensor_value_info(value.name, element_type(value.dtype), shape)


class Builder:
    """Its methods add nodes, and give the names of their results."""

    def __init__(self, inputs: Sequence[Value], least: Mapping[str, int]) -> None:
        self._least = least
        """The smallest value of each symbol for which the model holds."""
        self.constants: dict[str, np.ndarray] = {}
        self.label = ""
        """The layer that is being translated, after which new values are named."""
        self._inputs, self._numbers = inputs, itertools.count()
        self._nodes: list[onnx.NodeProto] = []
        self._prelude: list[onnx.NodeProto] = []
        """The nodes that work out open sizes. They come first, so that every subgraph sees them."""
        self._known: dict[Any, str] = {}

    def name(self, stem: str) -> str:
        return f"{self.label}/{stem}_{next(self._numbers)}"

    def several(self, kind: str, count: int, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [self.name(kind) for _ in range(count)]
        self._nodes.append(helper.make_node(kind, inputs, outputs, outputs[0], **attributes))
        return outputs

    def __call__(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.several(kind, 1, *inputs, **attributes)[0]

    def constant(self, value: Any, dtype: Any = None) -> str:
        array = np.asarray(value, dtype)
        key = (array.dtype, array.shape, array.tobytes()) if array.size <= 16 else next(self._numbers)
        if key not in self._known:
            self._known[key] = name = f"constant_{next(self._numbers)}"
            self.constants[name] = array
        return self._known[key]

    def cast(self, name: str, dtype: Any) -> str:
        return self("Cast", name, to=element_type(dtype))

    def sizes(self, sizes: Sequence[Any]) -> str:
        """A vector of int64, whose elements may be symbols."""
        if not is_open(tuple(sizes)):
            return self.constant([int(size) for size in sizes], "int64")
        key = tuple(map(str, sizes))
        if key not in self._known:
            with self._adding_to(self._prelude):
                parts = [self._size(ast.parse(text.replace("^", "**"), mode="eval").body) for text in key]
                self._known[key] = self("Concat", *parts, axis=0)
        return self._known[key]

    def size(self, size: Any) -> str:
        """An int64 with no axes."""
        return self("Squeeze", self.sizes([size])) if is_open(size) else self.constant(size, "int64")

    def _size(self, part: ast.expr) -> str:
        """JAX writes a symbolic size as Python would."""
        match part:
            case ast.Constant(value):
                return self.constant([value], "int64")
            case ast.Name(symbol):
                return self._checked(self._symbol(symbol), self._least.get(symbol, 1))
            case ast.UnaryOp(ast.USub(), operand):
                return self("Neg", self._size(operand))
            case ast.BinOp(left, operation, right):
                return self(_SIZE_OPERATORS[type(operation)], self._size(left), self._size(right))
            case ast.Call(ast.Name("floordiv"), [left, right]):  # ONNX's Div rounds towards zero
                dividend, divisor = self._size(left), self._size(right)
                return self("Div", self("Sub", dividend, self("Mod", dividend, divisor)), divisor)
            case ast.Call(ast.Name(function), arguments) if function in _SIZE_FUNCTIONS:
                return self(_SIZE_FUNCTIONS[function], *map(self._size, arguments))
        raise Inexpressible(f"the size {ast.unparse(part)}")

    def _checked(self, size: str, least: int) -> str:
        """ONNX has no assertion, so for a smaller size this reads out of bounds."""
        if least == 1:
            return size
        outer, self.label, zero = self.label, f"size_must_be_at_least_{least}", self.sizes([0])
        shortfall = self("Max", self("Sub", self.sizes([least]), size), zero)
        checked, self.label = self("Add", size, self("Gather", zero, shortfall)), outer
        return checked

    def _symbol(self, symbol: str) -> str:
        for value in self._inputs:
            for axis, size in enumerate(value.shape):
                factor, _, name = str(size).rpartition("*")
                if name == symbol:
                    found = self("Shape", value.name, start=axis, end=axis + 1)
                    return self("Div", found, self.constant([int(factor)], "int64")) if factor else found
        raise Inexpressible(f"the size {symbol}, which no input has")

    def reshape(self, name: str, shape: Sequence[Any]) -> str:
        opened = [size for size in shape if is_open(size)]
        if len(opened) == 1 and 0 not in shape:  # a runtime knows more of a shape that is constant
            shape = [-1 if is_open(size) else size for size in shape]
        return self("Reshape", name, self.sizes(shape), allowzero=int(0 in shape))

    def transpose(self, name: str, order: Sequence[int]) -> str:
        return name if list(order) == sorted(order) else self("Transpose", name, perm=list(map(int, order)))

    @contextmanager
    def _adding_to(self, nodes: list[onnx.NodeProto]) -> Iterator[None]:
        outer, self._nodes = self._nodes, nodes
        try:
            yield
        finally:
            self._nodes = outer

    def subgraph(self, inputs: Sequence[Value], build: Any) -> onnx.GraphProto:
        """The body of a loop or a branch. `build` adds its nodes, and gives its outputs."""
        nodes: list[onnx.NodeProto] = []
        with self._adding_to(nodes):
            outputs = [each._replace(name=self("Identity", each.name)) for each in build()]
        given, made = ([described(each, with_sizes=False) for each in own] for own in (inputs, outputs))
        return helper.make_graph(_needed(nodes, outputs)[0], self.name("body"), given, made)

    def finished(
        self, outputs: Sequence[Value], names: Sequence[str]
    ) -> tuple[onnx.GraphProto, dict[str, Any]]:
        """The graph without its initializers, and the constants that it reads."""
        for value, name in zip(outputs, names, strict=True):
            self._nodes.append(helper.make_node("Identity", [value.name], [name], f"{name}/Identity"))
        outputs = [value._replace(name=name) for value, name in zip(outputs, names, strict=True)]
        nodes, read = _needed([*self._prelude, *self._nodes], outputs)
        graph = helper.make_graph(
            nodes, "main", list(map(described, self._inputs)), list(map(described, outputs))
        )
        return graph, {name: array for name, array in self.constants.items() if name in read}


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)


def _needed(
    nodes: Sequence[onnx.NodeProto], outputs: Sequence[Value]
) -> tuple[list[onnx.NodeProto], set[str]]:
    wanted, kept = {each.name for each in outputs}, []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.output):
            wanted.update(_reads(node))
            kept.append(node)
    return kept[::-1], wanted
