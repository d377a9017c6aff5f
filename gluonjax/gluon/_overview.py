"""How a block and a ParameterDict look in a notebook. It reads what earlier calls left, and runs nothing."""

from __future__ import annotations

import bisect
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from gluonjax._compiler.cost import FlopCounter
from gluonjax._core.dtypes import as_dtype
from gluonjax._display.drawing import draw
from gluonjax._display.folding import MOST_BOXES, Box, at_most, box_of
from gluonjax._display.operators import (
    MANY_NODES,
    SHORT_TABLE,
    flops_note,
    graph_html,
    shapes_of,
    symbol_html,
)
from gluonjax._display.tables import Table, panel, show_count, total
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import Node
from gluonjax._ops.facts import Fact, product, show_shape
from gluonjax.gluon import nn, rnn
from gluonjax.gluon._block import Block
from gluonjax.gluon._calls import Call
from gluonjax.gluon._parameter import Parameter
from gluonjax.gluon._symbol_block import SymbolBlock
from gluonjax.gluon._tracing import Traced


def _fact(param: Parameter) -> Fact:
    shape = None if param._shape is None else tuple(size if size > 0 else None for size in param._shape)
    return Fact(shape, as_dtype(param.dtype))


def _size(params: Iterable[Parameter]) -> int | None:
    shapes = [_fact(param).shape for param in params]
    return total([None if shape is None else product(shape) for shape in shapes])


def _parameter_note(params: set[Parameter]) -> str:
    trained = _size(param for param in params if param.grad_req != "null")
    note = f"Parameters: {show_count(_size(params))}, of which {show_count(trained)} are trained"
    waiting = sum(param._data is None for param in params)
    return note + f". Arrays that have no value yet: {waiting:,}" * bool(waiting)


def parameters_html(title: str, params: Sequence[Parameter]) -> str:
    def row(param: Parameter) -> tuple[str, ...]:
        fact, waits = _fact(param), "deferred" if param._deferred_init else "not initialized"
        place = waits if param._data is None else ", ".join(map(str, param._ctx_list))
        dtype = f"{fact.dtype} {param._stype}".removesuffix(" default")
        gradient = f"{param.grad_req} {param._grad_stype}".removesuffix(" default")
        return param.name, show_shape(fact.shape), dtype, gradient, place, show_count(_size([param]))

    table = Table(("Name", "Shape", "Type", "Gradient", "Context", "Size"), list(map(row, params)), 5)
    whole = table if len(params) > SHORT_TABLE else None
    return panel(title, [_parameter_note(set(params))], [table.shortened(SHORT_TABLE).html()], whole)


def _is_layer(block: Block) -> bool:
    """Whether it is best seen as one thing, as a Dense is with its activation."""
    built_in = type(block).__module__.startswith("gluonjax.") and bool(block._reg_params)
    return built_in or not (block._children or getattr(block, "_is_container", False))


class _Traced:
    """The part of a graph that a block's calls made, with the facts of that graph's latest inputs."""

    def __init__(self, root: Block, traced: Traced, arguments: dict[int, Any], is_whole: bool) -> None:
        self.graph = traced.graph
        pairs = list(zip(self.graph.inputs, traced.bindings, strict=True))
        self.inputs = [node for node, binding in pairs if binding.owner is None]
        self.facts = infer(
            self.graph,
            [
                _fact(binding.owner)
                if binding.owner is not None
                else arguments.get(binding.source) or Fact(node.attrs["shape"], node.attrs["dtype"])  # type: ignore[arg-type]
                for node, binding in pairs
            ],
        )
        self._operators = sorted((node for node in self.graph.nodes if node.op), key=lambda node: node.serial)
        self._serials = [node.serial for node in self._operators]
        self._count_flops = FlopCounter(self.facts)
        self.calls: dict[Block | None, list[Call]] = defaultdict(list)
        for call in traced.calls:
            self.calls[call.block()].append(call)
        if is_whole:
            outputs = self.graph.outputs[: len(self.graph.outputs) - len(traced.written)]
            self.calls[root] = [Call(lambda: root, -1, max(self._serials, default=0) + 1, list(outputs))]  # type: ignore[arg-type]

    def nodes(self, call: Call) -> list[Node]:
        return self._operators[
            bisect.bisect(self._serials, call.start) : bisect.bisect(self._serials, call.end)
        ]

    def describe(self, block: Block) -> tuple[str, int | None]:
        """The output shapes and the FLOPs of all of a block's calls."""
        calls = self.calls.get(block, [])
        if not calls and block._children:  # a container that only holds what its parent calls
            return "", total([self.describe(child)[1] for child in dict.fromkeys(block._children.values())])
        flops = total([self._count_flops(node) for call in calls for node in self.nodes(call)])
        return shapes_of(self.facts, (entry for call in calls for entry in call.outputs)), flops

    def _opened(self, call: Call) -> list[Call | Node]:
        """The outermost calls within `call`, and the nodes that it made itself, in order."""
        inner = (c for calls in self.calls.values() for c in calls if call.start < c.start < call.end)
        parts: list[tuple[int, Call | Node]] = [(each.start, each) for each in inner if self.nodes(each)]
        parts += [(node.serial, node) for node in self.nodes(call)]
        found, reached = [], -1
        for serial, part in sorted(parts, key=lambda pair: pair[0]):
            if serial >= reached:
                found.append(part)
                reached = part.end if isinstance(part, Call) else serial
        return found

    def boxes(self, root: Block) -> list[Box]:
        """Blocks are opened a level at a time, for as long as the drawing stays short."""

        def opens(part: Call | Node) -> bool:
            return isinstance(part, Call) and (block := part.block()) is not None and not _is_layer(block)

        def box(part: Call | Node) -> Box:
            if isinstance(part, Node):
                return box_of([part])
            block = part.block()
            return Box(paths.get(block, ""), type(block).__name__, self.nodes(part))

        paths: dict[Block | None, str] = {
            row.block: row.block.name if row.path.isdigit() else row.path for row in _rows(root)
        }
        call = self.calls[root][0]
        parts, inside = self._opened(call), set(self.nodes(call))
        read = dict.fromkeys(entry.node for node in self.nodes(call) for entry in node.inputs)
        sources = [node for node in read if node not in inside and (node.op or node in self.inputs)]
        while len(parts) <= MOST_BOXES and any(map(opens, parts)):
            finer = [each for part in parts for each in (self._opened(part) if opens(part) else [part])]  # type: ignore[arg-type]
            if len(finer) + len(sources) > MOST_BOXES and len(parts) > 3:
                break
            parts = finer
        return at_most([*(Box(node.name, "input", [node]) for node in sources), *map(box, parts)])


def _latest_trace(root: Block) -> _Traced | None:
    """From the block's own latest call, or else from that of a net or a step that it is part of."""
    own = getattr(root, "_cache", None)
    for cache in sorted(root._traced_by, key=lambda cache: (cache is not own, cache.latest is None)):
        latest = (
            cache.history.latest
            if cache.latest is None
            else (cache.latest[0], dict(enumerate(cache.latest[2])))
        )
        if latest is not None and len(latest[0].graph.nodes) <= MANY_NODES:
            found = _Traced(root, latest[0], latest[1], is_whole=cache is own)
            if root in found.calls:
                return found
    return None


def _imperative(block: Block) -> tuple[str, int | None]:
    """Without a graph, FLOPs are known for the built-in layers: each weight is used once at each position."""
    specs = block._latest_specs
    shape = "" if specs is None else show_shape(specs[1].shape)
    if not _is_layer(block):
        return shape, total([_imperative(child)[1] for child in dict.fromkeys(block._children.values())])
    weights = _size(param for name, param in block._reg_params.items() if name.endswith("weight"))
    if not type(block).__module__.startswith("gluonjax.") or specs is None or weights is None:
        return shape, None
    if isinstance(block, rnn.RNN | rnn.LSTM | rnn.GRU):
        return shape, 2 * weights * math.prod(specs[0].shape[:2])
    if isinstance(block, nn.Dense) or type(block).__module__ == nn.Conv2D.__module__:
        spec = specs[not type(block).__name__.endswith("Transpose")]
        return shape, 2 * weights * math.prod(spec.shape) // block.weight.shape[0]  # type: ignore[attr-defined]
    return shape, None if weights and not isinstance(block, nn.Embedding) else 0


class _Row(NamedTuple):
    depth: int
    path: str
    block: Block


def _rows(block: Block, depth: int = 0, above: str = "") -> Iterator[_Row]:
    for key, child in block._children.items():
        yield _Row(depth, above + key, child)
        if not _is_layer(child):
            yield from _rows(child, depth + 1, f"{above}{key}.")


def _parameters(block: Block) -> set[Parameter]:
    return {param for each in block._descendants() for param in each._params.values()}


def block_html(root: Block) -> str:
    title, traced = f"{type(root).__name__} {root.name}", _latest_trace(root)
    cache = getattr(root, "_cache", None)
    if traced is not None and (isinstance(root, SymbolBlock) or (cache and cache.latest and cache.chain)):
        return graph_html(title, traced.graph, traced.inputs, traced.facts)  # it has operators, not layers
    if isinstance(root, SymbolBlock):
        shapes = {name: _fact(param) for name, param in root._params.items()}
        return symbol_html(title, root._symbol._graph(), shapes)
    describe = _imperative if traced is None else traced.describe

    def table(rows: Sequence[_Row]) -> Table:
        lines = []
        for depth, path, block in rows:
            shape, flops = describe(block)
            counts = show_count(_size(_parameters(block))), show_count(flops)
            lines.append(("   " * depth + path, type(block).__name__, shape, *counts))
        return Table(("Layer", "Type", "Output shape", "Parameters", "FLOPs"), lines, numbers_from=3)

    rows = [_Row(0, root.name, root)] if _is_layer(root) else list(_rows(root))
    depth = len(rows)
    if len(rows) > SHORT_TABLE:  # the deepest level that fits whole
        depth = max(sorted(row.depth for row in rows)[SHORT_TABLE], 1)
    short = table([row for row in rows if row.depth < depth]).shortened(SHORT_TABLE)
    notes = [_parameter_note(_parameters(root)), flops_note(describe(root)[1])]
    parts = [short.html()]
    if traced is not None:
        parts.append(draw(traced.boxes(root), traced.facts))
    elif not root._traced_by and cache is not None:
        notes.append("For the graph, and every shape and count, hybridize the block and call it.")
    return panel(title, notes, parts, table(rows) if len(rows) > SHORT_TABLE else None)
