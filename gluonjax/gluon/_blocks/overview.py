"""How a block looks in a notebook. It reads what earlier calls left, and runs nothing."""

from __future__ import annotations

import bisect
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from gluonjax._compiler.cost import FlopCounter
from gluonjax._core.spec import Spec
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
from gluonjax._graph.ir import Graph, Node
from gluonjax._ops.facts import Fact, show_shape
from gluonjax._tracing.calls import BlockCall
from gluonjax._tracing.traced import Traced
from gluonjax.gluon._blocks.attributes import Holder
from gluonjax.gluon._parameters.parameter import Parameter
from gluonjax.gluon._parameters.table import fact_of, parameter_note, size_of

_ENGINE_NOTES = {
    "NumPy": "Its newest shape runs in NumPy, until compiling pays.",
    "XLA": "Its newest program was compiled by XLA.",
}


class Shown(Holder, Protocol):
    """What the view reads of a block."""

    _traced_by: weakref.WeakSet[Any]
    _latest_specs: Any

    @property
    def name(self) -> str: ...

    def _descendants(self) -> Iterator[Shown]: ...

    def _uses_of_weights(self, data: Spec, output: Spec) -> int | None: ...


def _is_layer(block: Shown) -> bool:
    """Whether it is best seen as one thing, as a Dense is with its activation."""
    built_in = type(block).__module__.startswith("gluonjax.") and bool(block._reg_params)
    return built_in or not (block._children or getattr(block, "_is_container", False))


class _GraphPart:
    """The part of a graph that a block's calls made, with the facts of that graph's latest inputs."""

    def __init__(self, root: Shown, traced: Traced, arguments: dict[int, Any], is_whole: bool) -> None:
        self.graph = traced.graph
        pairs = list(zip(self.graph.inputs, traced.bindings, strict=True))
        self.inputs = [node for node, binding in pairs if binding.owner is None]
        self.facts = infer(
            self.graph,
            [
                fact_of(binding.owner)
                if binding.owner is not None
                else arguments.get(binding.source) or Fact(node.attrs["shape"], node.attrs["dtype"])  # type: ignore[arg-type]
                for node, binding in pairs
            ],
        )
        self._operators = sorted((node for node in self.graph.nodes if node.op), key=lambda node: node.serial)
        self._serials = [node.serial for node in self._operators]
        self._count_flops = FlopCounter(self.facts)
        self.calls: dict[Shown | None, list[BlockCall]] = defaultdict(list)
        for call in traced.calls:
            self.calls[call.block()].append(call)
        if is_whole:
            outputs = self.graph.outputs[: len(self.graph.outputs) - len(traced.written)]
            self.calls[root] = [BlockCall(lambda: root, -1, max(self._serials, default=0) + 1, list(outputs))]  # type: ignore[arg-type]

    def nodes(self, call: BlockCall) -> list[Node]:
        return self._operators[
            bisect.bisect(self._serials, call.start) : bisect.bisect(self._serials, call.end)
        ]

    def describe(self, block: Shown) -> tuple[str, int | None]:
        """The output shapes and the FLOPs of all of a block's calls."""
        calls = self.calls.get(block, [])
        if not calls and block._children:  # a container that only holds what its parent calls
            return "", total([self.describe(child)[1] for child in dict.fromkeys(block._children.values())])
        flops = total([self._count_flops(node) for call in calls for node in self.nodes(call)])
        return shapes_of(self.facts, (entry for call in calls for entry in call.outputs)), flops

    def _opened(self, call: BlockCall) -> list[BlockCall | Node]:
        """The outermost calls within `call`, and the nodes that it made itself, in order."""
        inner = (c for calls in self.calls.values() for c in calls if call.start < c.start < call.end)
        parts: list[tuple[int, BlockCall | Node]] = [(each.start, each) for each in inner if self.nodes(each)]
        parts += [(node.serial, node) for node in self.nodes(call)]
        found, reached = [], -1
        for serial, part in sorted(parts, key=lambda pair: pair[0]):
            if serial >= reached:
                found.append(part)
                reached = part.end if isinstance(part, BlockCall) else serial
        return found

    def boxes(self, root: Shown) -> list[Box]:
        """Blocks are opened a level at a time, for as long as the drawing stays short."""

        def opens(part: BlockCall | Node) -> bool:
            return (
                isinstance(part, BlockCall) and (block := part.block()) is not None and not _is_layer(block)
            )

        def box(part: BlockCall | Node) -> Box:
            if isinstance(part, Node):
                return box_of([part])
            block = part.block()
            return Box(paths.get(block, ""), type(block).__name__, self.nodes(part))

        paths: dict[Shown | None, str] = {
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


def _latest_trace(root: Shown) -> _GraphPart | None:
    """From the block's own latest call, or else from that of a net or a step that it is part of."""
    own = getattr(root, "_cache", None)
    for cache in sorted(root._traced_by, key=lambda cache: (cache is not own, cache.latest is None)):
        latest = (
            cache.history.latest
            if cache.latest is None
            else (cache.latest.traced, dict(enumerate(cache.latest.specs)))
        )
        if latest is not None and len(latest[0].graph.nodes) <= MANY_NODES:
            found = _GraphPart(root, latest[0], latest[1], is_whole=cache is own)
            if root in found.calls:
                return found
    return None


def _imperative(block: Shown) -> tuple[str, int | None]:
    """Without a graph, FLOPs are known for the built-in layers, which say how often they use a weight."""
    specs = block._latest_specs
    shape = "" if specs is None else show_shape(specs[1].shape)
    if not _is_layer(block):
        return shape, total([_imperative(child)[1] for child in dict.fromkeys(block._children.values())])
    weights = size_of(param for name, param in block._reg_params.items() if name.endswith("weight"))
    if not type(block).__module__.startswith("gluonjax.") or specs is None or weights is None:
        return shape, None
    uses = block._uses_of_weights(*specs) if weights else 0
    return shape, None if uses is None else 2 * weights * uses


class _Row(NamedTuple):
    depth: int
    path: str
    block: Shown


def _rows(block: Shown, depth: int = 0, above: str = "") -> Iterator[_Row]:
    for key, child in block._children.items():
        yield _Row(depth, above + key, child)
        if not _is_layer(child):
            yield from _rows(child, depth + 1, f"{above}{key}.")


def _parameters(block: Shown) -> set[Parameter]:
    return {param for each in block._descendants() for param in each._params.values()}


def _engine_note(root: Shown) -> list[str]:
    """Which engine has the newest program of the block's own."""
    cache = getattr(root, "_cache", None)
    engines = [record.engine for record, _ in list(cache.history.records) if record.engine] if cache else []
    return [_ENGINE_NOTES[engine] for engine in engines[-1:]]


def symbol_block_html(root: Shown, graph: Graph) -> str:
    title, traced = f"{type(root).__name__} {root.name}", _latest_trace(root)
    if traced is not None:
        return graph_html(title, traced.graph, traced.inputs, traced.facts)
    return symbol_html(title, graph, {name: fact_of(param) for name, param in root._params.items()})


def block_html(root: Shown) -> str:
    title, traced = f"{type(root).__name__} {root.name}", _latest_trace(root)
    cache = getattr(root, "_cache", None)
    if traced is not None and cache and cache.latest and cache.chain:
        return graph_html(title, traced.graph, traced.inputs, traced.facts)  # it has operators, not layers
    describe = _imperative if traced is None else traced.describe

    def table(rows: Sequence[_Row]) -> Table:
        lines = []
        for depth, path, block in rows:
            shape, flops = describe(block)
            counts = show_count(size_of(_parameters(block))), show_count(flops)
            lines.append(("   " * depth + path, type(block).__name__, shape, *counts))
        return Table(("Layer", "Type", "Output shape", "Parameters", "FLOPs"), lines, numbers_from=3)

    rows = [_Row(0, root.name, root)] if _is_layer(root) else list(_rows(root))
    depth = len(rows)
    if len(rows) > SHORT_TABLE:  # the deepest level that fits whole
        depth = max(sorted(row.depth for row in rows)[SHORT_TABLE], 1)
    short = table([row for row in rows if row.depth < depth]).shortened(SHORT_TABLE)
    notes = [parameter_note(_parameters(root)), flops_note(describe(root)[1])]
    parts = [short.html()]
    if traced is not None:
        parts.append(draw(traced.boxes(root), traced.facts))
        notes += _engine_note(root)
    elif not root._traced_by and cache is not None:
        notes.append("For the graph, and every shape and count, hybridize the block and call it.")
    return panel(title, notes, parts, table(rows) if len(rows) > SHORT_TABLE else None)
