"""Making a graph in MXNet's format refuse the shapes that it does not hold for.

The format has no word for a size. So a block that read a shape is traced again with symbols for its inputs'
sizes. A size that the graph then does without stays open, and each other one gets a check.
"""

import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import jax

from gluonjax._core.sizes import is_open
from gluonjax._core.spec import Spec
from gluonjax._formats.portable_indexing import Emitter
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import REQUIRES, Entry, Graph, Node, variable
from gluonjax._ops import OPERATORS
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._tracing.traced import Traced
from gluonjax.gluon._exporting.functional import placeholder

Axis = tuple[int, int]
"""An axis and its size. It stands for that axis of all inputs that have that size there."""
_RESHAPES = {"Reshape": "shape", "_np_reshape": "newshape"}


def _without_symbols(traced: Traced, arrays: Sequence[Handle]) -> Traced | None:
    """The trace with codes for the open sizes in its reshapes, unless anything else holds such a size."""
    facts = infer(traced.graph, list(map(spec_of, traced.inputs(arrays, spec_of(arrays[0]).ctx))))

    def rule(node: Node, old: Node) -> Node | None:
        name = _RESHAPES.get(node.op.name) if node.op else None
        if name is None or not is_open(node.attrs[name]):
            return None
        before = dict(enumerate(facts[old.inputs[0]].shape or ())) if name == "shape" else {}
        after = enumerate(facts[Entry(old)].shape or ())
        codes = [size if not is_open(size) else 0 if before.get(at) == size else -1 for at, size in after]
        return node.replace(given={name: tuple(codes)}) if codes and codes.count(-1) < 2 else None

    graph = traced.graph.rewrite(rule)
    holds_one = any(node.op and is_open(tuple(node.attrs.values())) for node in graph.all_nodes())
    return None if holds_one else replace(traced, graph=graph)


def with_open_axes(
    traced: Traced, specs: Sequence[Spec], trace: Callable[[Sequence[Handle]], Traced]
) -> tuple[Traced, set[Axis]]:
    """A trace that holds for any size of as many axes as possible, and those axes."""

    def attempt(axes: Collection[Axis]) -> Traced | None:
        scope = jax.export.SymbolicScope()
        symbols = {axis: jax.export.symbolic_shape(f"n{at}", scope=scope)[0] for at, axis in enumerate(axes)}
        shapes = [[symbols.get(axis, axis[1]) for axis in enumerate(spec.shape)] for spec in specs]
        arrays = [placeholder(shape, spec.dtype, spec.ctx) for shape, spec in zip(shapes, specs, strict=True)]
        with contextlib.suppress(Exception):  # however the code fails on a symbol, it needs that size
            return _without_symbols(trace(arrays), arrays)
        return None

    every = sorted({axis for spec in specs for axis in enumerate(spec.shape)})
    if every and (found := attempt(every)) is not None:
        return found, set(every)
    opened: set[Axis] = set()
    for axis in every if len(every) > 1 else ():
        if (found := attempt({*opened, axis})) is not None:
            traced, opened = found, {*opened, axis}
    return traced, opened


def _check(name: str, purpose: str, *inputs: Entry, **attrs: Any) -> Entry:
    """An operator that fails unless `purpose` holds. Errors quote that, and it is in the name too."""
    op = OPERATORS[name]
    return Entry(
        Node(
            op,
            inputs,
            op.parse(attrs),
            f"{name}_as_{purpose}".replace(" ", "_"),
            annotations={REQUIRES: purpose},
        )
    )


def with_checks(
    graph: Graph, inputs: Sequence[tuple[Node, Spec]], opened: Collection[Axis] | None, dtype: Any
) -> Graph:
    """`graph`, failing for other ranks and, unless `opened` is None, for other sizes of the other axes.

    `dtype` is that of its last output.
    """
    checked: dict[Node, Entry] = {}
    firsts: dict[Axis, Entry] = {}
    unread: list[Entry] = []
    for node, spec in inputs:
        is_read, rank = node in graph.variables, len(spec.shape)
        fixed = [] if opened is None else [axis for axis in enumerate(spec.shape) if axis not in opened]
        if not rank or not (is_read or fixed):
            continue
        entry = _check("transpose", f"{node.name} has rank {rank}", Entry(node), axes=range(rank))
        for at, size in enumerate(spec.shape) if opened is not None else ():
            if (at, size) in fixed:
                # A smaller axis fails the slice, and a larger the reshape. MXNet's `Reshape` checks nothing.
                purpose = f"axis {at} of {node.name} has size {size}"
                part = _check("slice_axis", purpose, entry, axis=at, begin=0, end=size)
                entry = _check("reshape_like", purpose, entry, part)
            elif (first := firsts.setdefault((at, size), Entry(node))).node is not node:
                ends = {"lhs_begin": at, "lhs_end": at + 1, "rhs_begin": at, "rhs_end": at + 1}
                purpose = f"axis {at} of {node.name} matches {first.node.name}"
                entry = _check("reshape_like", purpose, entry, first, **ends)
        checked[node] = entry
        unread += [entry] * (not is_read)
    *others, last = graph.substitute(checked)
    for entry in unread:  # only its shape was read, and a file has only what an output depends on
        emit = Emitter(entry.node)
        zero = emit("Cast", emit("sum", emit("zeros_like", entry)), dtype=dtype)
        last = emit("reshape_like", emit("broadcast_sub", last, zero), last)
    return Graph([*others, last])


def argument_variables(traced: Traced, count: int) -> list[Node]:
    """The variable of each argument, whether or not the graph reads it."""
    known = {b.source: node for node, b in zip(traced.graph.inputs, traced.bindings, strict=True)}
    return [known.get(at) or variable("data" if count == 1 else f"data{at}") for at in range(count)]
