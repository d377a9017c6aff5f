"""Running a large batch a few samples at a time, where each sample's result depends on it alone.

A chunk's activations stay in the cache, and its scratch memory is small enough to be reused.
"""

import math
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from jax import lax

from gluonjax._core.spec import Spec
from gluonjax._graph.inference import Inference, infer
from gluonjax._graph.ir import Entry, Graph, Node

LARGE = 20 << 20
"""A batch is cut up if an activation takes more bytes. In a chunk, it takes from an eighth to all of that."""


class Chunks(NamedTuple):
    size: int
    inputs: frozenset[Node]
    """Those whose first axis is the batch."""

    def specs(self, graph: Graph, whole: Sequence[Spec]) -> list[Spec]:
        pairs = zip(graph.inputs, whole, strict=True)
        return [Spec((self.size, *s.shape[1:]), s.dtype, s.ctx) if n in self.inputs else s for n, s in pairs]

    def run(
        self, function: Callable[[list[Any]], list[Any]], graph: Graph, values: Sequence[Any]
    ) -> list[Any]:
        """Apply `function`, which evaluates `graph` on one chunk, to all of them."""
        pairs = enumerate(zip(graph.inputs, values, strict=True))
        cut = {at: v.reshape(-1, self.size, *v.shape[1:]) for at, (node, v) in pairs if node in self.inputs}
        results = lax.map(lambda own: function([own.get(at, v) for at, v in enumerate(values)]), cut)
        return [each.reshape(-1, *each.shape[2:]) for each in results]


def _keeps_samples_apart(node: Node, shapes: Sequence[Any], batched: Sequence[bool], rank: int) -> bool:
    """`shapes` and `batched` describe the inputs, and `rank` the output."""
    if node.op is None or len(node.outputs) > 1:
        return False
    if node.op.elementwise and not node.op.random:
        pairs = zip(shapes, batched, strict=True)
        return all(
            len(shape) == rank if is_batch else len(shape) < rank or shape[0] == 1
            for shape, is_batch in pairs
        )
    only_data_is_batched = all(batched) if node.op.variadic else not any(batched[1:])
    if rank < 2 or not only_data_is_batched:
        return False
    apart = node.op.keeps_samples_apart
    return apart(node.attrs, shapes) if callable(apart) else apart


def _bytes(facts: Inference, entry: Entry) -> int:
    fact: Any = facts[entry]
    return math.prod(fact.shape) * fact.dtype.itemsize


def chunks_for(graph: Graph, specs: Sequence[Spec], steady: Container[int], in_c: bool) -> Chunks | None:
    """How to cut the inputs that are not `steady`, if that is right and pays."""
    inputs = {
        node: spec
        for at, (node, spec) in enumerate(zip(graph.inputs, specs, strict=True))
        if at not in steady
    }
    sizes = {spec.shape[0] if spec.shape and all(spec.shape) else 0 for spec in inputs.values()}
    if len(sizes) != 1 or (batch := sizes.pop()) < 2 or any(spec.sparse for spec in specs):
        return None
    facts, batched = infer(graph, specs), set(inputs)
    for node in graph.nodes:
        if not all(facts[entry].complete and facts[entry].dtype is not None for entry in node.outputs):
            return None
        flags = [entry.node in batched for entry in node.inputs]
        shape: Any = facts[Entry(node)].shape
        shapes = [facts[entry].shape for entry in node.inputs]
        if any(flags):
            if (
                shape[:1] != (batch,)
                or 0 in shape
                or not _keeps_samples_apart(node, shapes, flags, len(shape))
            ):
                return None
            batched.add(node)
        elif node.op is not None:  # it would be repeated for each chunk
            return None
    activations = [_bytes(facts, Entry(node)) // batch for node in batched]
    if max(activations) * batch <= LARGE or not batched.issuperset(entry.node for entry in graph.outputs):
        return None
    weights = sum(spec.nbytes for at, spec in enumerate(specs) if at in steady)
    # Each chunk reads all the weights, and the layers that have most of them are faster on a whole batch.
    # The loops in C gain from more samples too, since each thread then keeps to its own.
    for room in (LARGE,) if in_c else (LARGE // 2, LARGE):
        size = max(n for n in range(1, max(room // max(activations), 1) + 1) if batch % n == 0)
        if size * max(activations) >= LARGE // 8 and 4 * weights <= size * sum(activations):
            return Chunks(size, frozenset(inputs))
    return None
