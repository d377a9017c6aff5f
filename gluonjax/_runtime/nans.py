"""Finding the operator that gave a NaN. A call is checked as a whole, and only then taken apart."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from gluonjax._core.dtypes import is_float
from gluonjax._core.errors import Origin, located
from gluonjax._core.modes import modes, using_modes
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import MESH, Kernel, Seed, Value
from gluonjax._execution.program import Program
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._graph.partition import inlined
from gluonjax._graph.passes.mode import resolve_mode
from gluonjax._graph.passes.state import thread_state
from gluonjax._ops import OPERATORS
from gluonjax._ops.differentiation import Head
from gluonjax._runtime import tape
from gluonjax._runtime.cell import copied
from gluonjax._runtime.dispatch import Callee, CallOptions, copy_to, invoke
from gluonjax._runtime.handle import Handle, Leaf, has_history, mark_leaf, spec_of
from gluonjax._runtime.steps import Backward


class Evidence(NamedTuple):
    """What it takes to make a call again."""

    program: Program
    inputs: Sequence[Handle]
    numbers: Sequence[float]
    seed: Seed | None
    callee: Callee

    @property
    def backward(self) -> Backward | None:
        return self.callee if isinstance(self.callee, Backward) else None


def _has_nan(values: Any) -> bool:
    floats = [leaf for leaf in jax.tree.leaves(values) if is_float(leaf.dtype)]
    parts = (part for leaf in floats for part in getattr(leaf, "addressable_shards", [leaf]))
    return any(
        np.isnan(np.asarray(part.data if isinstance(part, jax.Shard) else part)).any() for part in parts
    )


def run_checked(kernel: Kernel, values: list[Value], call: Evidence) -> Sequence[Value]:
    """The kernel's results, unless one holds NaN. No input is overwritten."""
    own = list(values)
    for at in kernel.donated:
        own[at] = copied(values[at], spec_of(call.inputs[at]), kernel.place is MESH)
    with jax.debug_nans(False):
        results = kernel.run(own, call.numbers, call.seed)
    if not _has_nan(results[: len(kernel.results)]):
        return results
    operators = [node for node in call.program.graph.nodes if node.op is not None]
    if len(operators) == 1 and operators[0].op.name not in ("_vjp", "_recompute"):  # type: ignore[union-attr]
        raise _error(operators[0], values[: len(call.inputs)], call)
    _take_apart(call)
    problem = f"{kernel.label} gave NaN, but its operators do not when they run one by one"
    raise FloatingPointError(located(f"{problem}. An input holds NaN, or it depends on random numbers."))


def _error(node: Node, inputs: Sequence[Value], call: Evidence) -> FloatingPointError:
    name = node.op.name if node.op else node.name
    origin: Origin | None = node.origin or (call.backward.saved.origin if call.backward else None)
    subject = name if call.backward is None else f"The gradient of {name}"
    source = " It was given one." if _has_nan(inputs) else ""
    return FloatingPointError(located(f"{subject} gave NaN.{source}", origin))


def _take_apart(call: Evidence) -> None:
    """Run the call's operators one by one, so that the first to give NaN raises."""
    saved = call.backward and call.backward.saved
    training = saved.training if saved else modes.training
    graph = inlined(thread_state(resolve_mode(call.program.graph, training), ())[0])
    with using_modes(recording=False, training=training):
        if call.backward is None or saved is None:
            _replay(graph, call.inputs, call)
            return
        primals = list(map(Handle._wrap, saved.input_cells()))
        forward = call._replace(numbers=saved.numbers, seed=saved.seed)
        _differentiate(graph, [*primals, *call.inputs], saved.wrt, call.backward.heads, forward)


def _replay(graph: Graph, inputs: Sequence[Handle], call: Evidence) -> list[Handle]:
    values = {node: [value] for node, value in zip(graph.inputs, inputs, strict=True)}
    for node in graph.nodes:
        if node.op is None:
            continue
        given = [copy_to(values[source][output], None, Handle) for source, output in node.inputs]
        if node.op is OPERATORS["_vjp"]:
            subgraph, attrs = inlined(node.subgraphs[0]), node.attrs
            values[node] = _differentiate(subgraph, given, attrs["wrt"], attrs["heads"], call)
            continue
        variables = [variable("input") for _ in given]
        alone = Program(Graph(node.replace(inputs=map(Entry, variables)).outputs, variables))
        outputs = invoke(alone, given, call.numbers, Handle, options=CallOptions(seed=call.seed))
        values[node] = [*outputs, *(given[at] for at in node.state_positions)]
    return [values[node][output] for node, output in graph.outputs]


def _differentiate(
    graph: Graph, arrays: Sequence[Handle], wrt: Sequence[int], heads: Sequence[Head], call: Evidence
) -> list[Handle]:
    """The gradients, and then the outputs. `arrays` are the inputs, and then the heads that are given."""
    inputs = [copy_to(each, None, Handle) for each in arrays[: len(graph.inputs)]]
    specs = [spec_of(inputs[at]) for at in wrt]
    buffers = [Handle._zeros(Spec(spec.shape, spec.dtype, spec.ctx)) for spec in specs]
    for at, buffer in zip(wrt, buffers, strict=True):
        mark_leaf(inputs[at], Leaf(buffer, "write"))
    with using_modes(recording=True, training=modes.training):
        outputs = _replay(graph, inputs, call)
    given = iter(arrays[len(graph.inputs) :])
    sent = [next(given) if head is Head.GIVEN else None for head in heads]
    live = [at for at, head in enumerate(heads) if head is not Head.ZEROS and has_history(outputs[at])]
    if live:
        tape.backward([outputs[at] for at in live], [sent[at] for at in live], False, modes.training)
    return [*buffers, *outputs]
