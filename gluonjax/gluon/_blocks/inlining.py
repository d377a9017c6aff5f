"""Putting a finished graph into the trace in progress."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.sizes import is_open
from gluonjax._core.spec import Spec
from gluonjax._graph.ir import Node, in_program_order
from gluonjax._runtime.dispatch import CallOptions
from gluonjax._runtime.handle import Handle, is_symbolic, spec_of
from gluonjax._tracing.trace import Binding, GraphMode, assign_entry
from gluonjax._tracing.traced import Traced
from gluonjax.gluon._blocks.crossing import as_symbol
from gluonjax.ndarray import NDArray


def sample_like(handle: Handle) -> NDArray:
    """Zeros to show a backend in place of a traced value."""
    if not is_symbolic(handle):
        return NDArray._zeros(spec_of(handle))
    fact = modes.trace.fact(handle)
    if is_open(fact.shape):
        raise MXNetError(located("The block reads a shape, and a backend needs a number for each size."))
    if not fact.complete:
        raise MXNetError(
            located("An optimized block needs the shapes of its inputs, but one depends on data.")
        )
    return NDArray._zeros(Spec(fact.shape, fact.dtype, modes.trace.ctx))


def replay(
    nodes: Iterable[Node], value_of: Callable[[Node], Handle], kind: type[Handle]
) -> dict[Node, Sequence[Handle]]:
    """Add each operator anew, on what `value_of` gives for the variables. Returns every node's outputs."""
    made: dict[Node, Sequence[Handle]] = {}
    for node in nodes:
        if node.op is None:
            made[node] = [value_of(node)]
            continue
        operands = [made[source][output] for source, output in node.inputs]
        options = CallOptions(name=node.name, annotations=node.annotations, subgraphs=node.subgraphs)
        made[node] = GraphMode().apply(node.op, operands, node.given, kind, options)
    return made


def inline(traced: Traced, arguments: Sequence[Handle], nested: Any) -> Any:
    """What the traced function returns for these arguments. Its writes are made too."""

    def bound(binding: Binding) -> Handle:
        if isinstance(binding.source, int):
            return arguments[binding.source]
        return binding.source(modes.trace.ctx) if binding.owner is None else as_symbol(binding.owner)

    graph, kind = traced.graph, type(arguments[0]) if arguments else NDArray
    inputs = dict(zip(graph.inputs, map(bound, traced.bindings), strict=True))
    made = replay(in_program_order(graph), inputs.__getitem__, kind)
    results = [kind._alias(made[node][output]) for node, output in graph.outputs]
    count = len(results) - len(traced.written)
    for at, value in zip(traced.written, results[count:], strict=True):
        assign_entry(inputs[graph.inputs[at]], value)
    return traced.result(results, nested, modes.trace.ctx)
