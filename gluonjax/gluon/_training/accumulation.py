"""Cutting a batch into parts, and putting their results together as the whole batch would give them."""

import enum
import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from gluonjax import ndarray
from gluonjax._core.errors import BadShape, MXNetError, located
from gluonjax._graph.inference import Inference, infer
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._graph.passes.structure import numbers_in
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._tracing.arguments import flatten, unflatten
from gluonjax._tracing.traced import Traced

_SUMS, _MEANS = {"sum", "_np_sum", "nansum"}, {"mean", "_npi_mean"}
_KEEPS = {
    "Reshape",
    "_np_reshape",
    "Cast",
    "_copy",
    "_np_copy",
    "BlockGrad",
    "negative",
    "_npi_negative",
    "_after",
}
_SCALES = {"_mul_scalar", "_div_scalar", "_npi_multiply_scalar", "_npi_true_divide_scalar"}
_PRODUCTS = {"elemwise_mul", "broadcast_mul", "_npi_multiply"}
_ADDS = {
    "elemwise_add",
    "elemwise_sub",
    "broadcast_add",
    "broadcast_sub",
    "add_n",
    "_npi_add",
    "_npi_subtract",
}
_SHIFTS = {"_plus_scalar", "_minus_scalar", "_rminus_scalar", "_npi_add_scalar", "_npi_subtract_scalar"}
_REDUCES = {"max", "min", "prod", "norm", "moments", "_np_max", "_np_min", "_npi_std", "_npi_var"}
_CONTRACTS = {"dot", "_matmul", "_np_dot", "_npi_matmul", "_npi_einsum"}
_ALONG_AN_AXIS = {
    "softmax",
    "log_softmax",
    "softmin",
    "sort",
    "argsort",
    "topk",
    "cumsum",
    "_np_cumsum",
    "_npi_cumsum",
}


class Sized(NamedTuple):
    """A graph, with its shapes for one length of the batch."""

    graph: Graph
    facts: Inference


class Extent(enum.Enum):
    """How a value for the whole batch follows from those for its parts."""

    FIXED = enum.auto()
    """It does not depend on the batch."""
    ROWS = enum.auto()
    SUM = enum.auto()
    MEAN = enum.auto()
    UNKNOWN = enum.auto()


def cut_batch(arguments: Any, count: int) -> list[tuple[Any, int]]:
    """Up to `count` parts of `(args, kwargs)`, with their lengths. Arrays as long as the first are cut.

    No part is longer than the first.
    """
    arrays: list[Any] = []
    nest = flatten(arguments, arrays)
    if not arrays or not spec_of(arrays[0]).shape or not len(arrays[0]):
        raise BadShape(located("A step that accumulates takes the batch as its first array."))
    size, parts = len(arrays[0]), []
    count = min(count, size)
    for start, stop in itertools.pairwise(-(-size * at // count) for at in range(count + 1)):
        own = [each[start:stop] if each.shape[:1] == (size,) else each for each in arrays]
        parts.append((unflatten(nest, own), stop - start))
    return parts


def _reduces_samples(node: Node) -> bool:
    axes = node.attrs["axis"]
    return not axes or (0 in axes) != node.attrs.get("exclude", False)


class _Comparison:
    """What changes in a part's graph when the batch has another length. It may have nothing to go by."""

    def __init__(self, graph: Graph, facts: Inference, other: Sized | None) -> None:
        self._facts = self._other_facts = facts
        self._twins: dict[Node, Node] = {}
        if other is not None and [n.op for n in graph.nodes] == [n.op for n in other.graph.nodes]:
            self._twins = dict(zip(graph.nodes, other.graph.nodes, strict=True))
            self._other_facts = other.facts

    def sample_axes(self, entry: Entry) -> set[int] | None:
        """The axes that grow with the batch, if that is known."""
        if entry.node not in self._twins:
            return None
        own = self._facts[entry].shape
        other = self._other_facts[Entry(self._twins[entry.node], entry.output)].shape
        if own is None or other is None or len(own) != len(other) or None in (*own, *other):
            return None
        return {axis for axis in range(len(own)) if own[axis] != other[axis]}

    def loses_samples(self, node: Node) -> bool:
        return any(map(self.sample_axes, node.inputs)) and self.sample_axes(Entry(node)) == set()

    def mixes_samples(self, node: Node, name: str) -> bool:
        if name in _REDUCES | _CONTRACTS and self.loses_samples(node):
            return True
        if name == "RNN" or name in _ALONG_AN_AXIS:
            axis, rank = node.attrs.get("axis", 0), len(self._facts[node.inputs[0]].shape or ())
            return any(axis in (None, at, at - rank) for at in self.sample_axes(node.inputs[0]) or ())
        return len(self.sample_axes(Entry(node)) or ()) > 1

    def uses_the_length(self, node: Node, name: str) -> bool:
        return name in _SCALES | _SHIFTS and numbers_in(node) != numbers_in(self._twins.get(node, node))


def _extent(
    node: Node, given: Sequence[Extent], facts: Inference, length: int, read_shapes: bool, seen: _Comparison
) -> Extent:
    name = node.op.name if node.op else ""
    kinds = set(given[:1] if name == "_after" else given)
    varying, shape = kinds - {Extent.FIXED}, facts[Entry(node)].shape
    is_single = shape is not None and None not in shape and math.prod(shape) == 1  # type: ignore[arg-type]
    if len(varying) != 1:
        return Extent.UNKNOWN if varying else Extent.FIXED
    (kind,) = varying
    if (read_shapes and seen.uses_the_length(node, name)) or seen.mixes_samples(node, name):
        return Extent.UNKNOWN
    if kind is Extent.ROWS:
        if name in _SUMS | _MEANS and (
            seen.loses_samples(node) or (is_single and (length > 1 or _reduces_samples(node)))
        ):
            return Extent.MEAN if name in _MEANS else Extent.SUM
        return Extent.UNKNOWN if is_single and length > 1 else Extent.ROWS
    # A sum that is scaled may have been divided by the size of the part.
    scales = (name in _SCALES or (name in _PRODUCTS and len(kinds) == 2)) and not (
        read_shapes and kind is Extent.SUM
    )
    adds = name in _ADDS | _SHIFTS and (kind is Extent.MEAN or (kinds == {kind} and name in _ADDS))
    is_linear = scales or adds or name in _KEEPS | _SUMS | _MEANS
    return kind if is_linear and (is_single or seen.sample_axes(Entry(node)) == set()) else Extent.UNKNOWN


def sized(traced: Traced, inputs: Sequence[Handle]) -> Sized:
    return Sized(traced.graph, infer(traced.graph, list(map(spec_of, inputs))))


def extents_of(traced: Traced, inputs: Sequence[Handle], length: int, other: Sized | None) -> list[Extent]:
    """That of each array that the function returns for a part of this length. It raises if one has none.

    `other` is the function's graph for a batch of another length, which shows where the samples lie.
    """
    graph, facts = sized(traced, inputs)
    if has_ragged_bags(traced):
        problem = "A step cannot cut ragged bags into parts"
        raise MXNetError(located(f"{problem}. Pad the bags with padding_idx, or leave out accumulate."))
    pairs = zip(graph.inputs, traced.bindings, strict=True)
    cut = {
        n for n, b in pairs if isinstance(b.source, int) and (facts[Entry(n)].shape or ())[:1] == (length,)
    }
    seen, known, causes = _Comparison(graph, facts, other), dict[Node, Extent](), dict[Node, Node]()
    for node in graph.nodes:
        given = [known[entry.node] for entry in node.inputs]
        own = _extent(node, given, facts, length, "shape" in traced.guards, seen)
        draws_rows = own is Extent.FIXED and node.op is not None and node.op.random and not given
        known[node] = Extent.ROWS if node in cut or draws_rows else own
        if known[node] is Extent.UNKNOWN:
            causes[node] = next((causes[entry.node] for entry in node.inputs if entry.node in causes), node)
    found: list[Extent] = []
    for position, entry in enumerate(graph.outputs[: len(traced.structure.paths())]):
        extent, rows = known[entry.node], (facts[entry].shape or (1,))[0]
        has_rows = rows is not None and not rows % length and seen.sample_axes(entry) in (None, {0})
        if extent is Extent.UNKNOWN or (extent is Extent.ROWS and not has_rows):
            what, cause = f"result {position}" if position else "the loss", causes.get(entry.node, entry.node)
            problem = f"With accumulate, {what} cannot be put together from the parts of a batch"
            where = f", from {cause.op.name} on" if cause.op else ""
            advice = (
                "Return a value for each sample along the first axis, or the mean or the sum of such values. "
                "None may depend on the other samples, or on their number"
            )
            raise MXNetError(located(f"{problem}{where}. {advice}.", cause.origin))
        found.append(extent)
    return found


def has_ragged_bags(traced: Traced) -> bool:
    return any(n.op and n.op.name == "_pool_bags" and n.attrs["ragged"] for n in traced.graph.all_nodes())


def put_together(results: Sequence[Any], extents: Sequence[Extent], shares: Sequence[float]) -> Any:
    """One result from those of the parts, each of which was this share of the batch."""
    arrays: list[list[Any]] = [[] for _ in results]
    nests = [flatten(result, own) for result, own in zip(results, arrays, strict=True)]
    whole = []
    for extent, parts in zip(extents, zip(*arrays, strict=True), strict=True):
        if extent is Extent.ROWS:
            whole.append(ndarray.concat(*parts, dim=0))
        elif extent is Extent.FIXED:
            whole.append(parts[-1])
        else:
            terms = map(operator.mul, parts, shares) if extent is Extent.MEAN else parts
            whole.append(functools.reduce(operator.add, terms))
    return unflatten(nests[-1], whole)
