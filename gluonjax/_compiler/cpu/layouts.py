"""A graph under construction, in which a value may have its channels last."""

import math
from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

from gluonjax._compiler.cpu import operators, planes
from gluonjax._core.dtypes import FLOAT32
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.convolution import split_layout


def is_op(node: Node, *names: str) -> bool:
    return node.op is not None and node.op.name in names


def is_relu(node: Node) -> bool:
    return is_op(node, "relu", "_npx_relu") or (
        is_op(node, "Activation") and node.attrs["act_type"] == "relu"
    )


def add(like: Node, op: Operator | str, inputs: Sequence[Entry], hoist: bool = False, **attrs: Any) -> Entry:
    """A new node that does part of the work of `like`. With `hoist`, its result is worth caching."""
    op = OPERATORS[op] if isinstance(op, str) else op
    annotations = {"hoist": ""} if hoist else {}
    return Entry(Node(op, inputs, attrs, like.name, annotations=annotations, origin=like.origin))


def with_bias(like: Node, result: Entry, biases: Sequence[Entry]) -> Entry:
    for bias in biases:
        result = add(like, "broadcast_add", [result, bias])
    return result


def _moved_last(like: Node, image: Entry, shape: Any) -> Entry:
    if planes.collide(shape):
        return add(like, operators.TO_LAST, [image])
    return add(like, "transpose", [image], axes=(0, *range(2, len(shape)), 1))


def _moved_first(like: Node, image: Entry, shape: Any) -> Entry:
    """`shape` is the result's."""
    if planes.collide(shape):
        return add(like, operators.TO_FIRST, [image])
    image = add(like, operators.STORE, [image])  # or it is not vectorized
    return add(like, "transpose", [image], axes=(0, len(shape) - 1, *range(1, len(shape) - 1)))


def has_residual(node: Node) -> bool:
    return node.op is operators.PREDICT and "residual" in node.attrs["has"]


def _rotated_first(like: Node, image: Entry, shape: Any) -> Entry:
    """`_moved_first` in C. A convolution that writes much more than it reads does it on the way."""
    source = image.node
    if source.op in (operators.PREDICT, operators.CONVOLVE_IN_C) and not has_residual(source):
        geometry = source.attrs["geometry"]
        if math.prod(shape[1:]) >= 4 * geometry.channels * math.prod(geometry.sizes("size")):
            return Entry(source.replace(given={**source.given, "in_planes": True}))
    return add(like, operators.ROTATED, [image], cut=len(shape) - 1)


class Layouts:
    """Maps each old entry to a new one: in its own layout, with the channels last, or both.

    `already` says, wherever it is an argument, that the entry's own layout has the channels last.
    """

    def __init__(
        self, graph: Graph, facts: Inference, steady: Container[Node], for_gradient: bool, lanes: int
    ) -> None:
        self.facts, self.steady, self.for_gradient, self.lanes = facts, steady, for_gradient, lanes
        self.uses = Counter([*graph.outputs, *(entry for node in graph.nodes for entry in node.inputs)])
        self.outputs = set(graph.outputs)
        self.born_last: set[Entry] = set()
        self._original: dict[Entry, Entry] = {}
        self._last: dict[Entry, Entry] = {}

    def shape(self, entry: Entry) -> Any:
        return self.facts[entry].shape

    def image_shape(self, node: Node, entry: Entry | None = None) -> tuple[int, int, Any]:
        """The batch, the channels and the sizes of a convolution's data, or of `entry` in its layout."""
        shape = self.shape(node.inputs[0] if entry is None else entry)
        return split_layout(shape, node.attrs["layout"], len(node.attrs["kernel"]))

    def is_like(self, entry: Entry, other: Entry) -> bool:
        return self.shape(entry) == self.shape(other) and self.facts[entry].dtype == self.facts[other].dtype

    def lanes_for(self, entry: Entry) -> int:
        """It is 0 unless the lowerings in C can give this value."""
        return self.lanes if self.facts[entry].dtype == FLOAT32 else 0

    def original(self, entry: Entry) -> Entry:
        if entry not in self._original:
            move = _rotated_first if self.lanes_for(entry) else _moved_first
            self._original[entry] = move(entry.node, self._last[entry], self.shape(entry))
        return self._original[entry]

    def originals(self, entries: Sequence[Entry]) -> list[Entry]:
        return [self.original(entry) for entry in entries]

    def channels_last(self, entry: Entry, already: bool = False) -> Entry:
        if already:
            return self.original(entry)
        if entry not in self._last:
            image = self.original(entry)
            self._last[entry] = (
                add(entry.node, operators.ROTATED, [image], cut=2)
                if self.lanes_for(entry)
                else _moved_last(entry.node, image, self.shape(entry))
            )
        return self._last[entry]

    def put(self, entry: Entry, result: Entry) -> None:
        """`result` has the entry's own layout."""
        self._original[entry] = result

    def put_outputs(self, old: Node, new: Node) -> None:
        for output in range(len(old.outputs) + len(old.state_positions)):
            self.put(Entry(old, output), Entry(new, output))

    def put_states(self, old: Node, new: Node) -> None:
        """The new states of `old` are the outputs of `new` that follow the first."""
        for state in range(1, len(new.outputs)):
            self.put(Entry(old, state), Entry(new, state))

    def put_last(self, entry: Entry, result: Entry, already: bool = False) -> None:
        """`result` has the channels last."""
        if self.uses[entry] > 1:
            result = add(entry.node, operators.STORE, [result])
        if already:
            self.put(entry, result)
        else:
            self._last[entry] = result
            self.born_last.add(entry)

    def only_feeds(self, entry: Entry, name: str) -> bool:
        """Whether `entry` comes from a tuned operator of this name, and has no other use."""
        return is_op(entry.node, name) and entry in self.born_last and self.uses[entry] == 1
