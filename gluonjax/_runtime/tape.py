"""The backward pass: walking recorded steps from the results to the arrays they came from."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._core.dtypes import is_float
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, using_modes
from gluonjax._core.sparse import rounded_capacity
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import DEVICE
from gluonjax._execution.program import Program
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._graph.passes.mode import resolve_mode
from gluonjax._graph.passes.state import thread_state
from gluonjax._ops import OPERATORS
from gluonjax._ops.differentiation import Head
from gluonjax._runtime.cell import host_cell, recycle
from gluonjax._runtime.dispatch import CallOptions, assign, copy_to, invoke, is_traced, store
from gluonjax._runtime.handle import Handle, Leaf, cell_of, spec_of
from gluonjax._runtime.steps import Backward, Gradient, Saved, Source, Step, live_source, takes_gradient

_ADD = OPERATORS["elemwise_add"]


def as_array(gradient: Gradient, spec: Spec) -> Handle:
    if isinstance(gradient, Handle):
        return gradient
    if gradient is Head.ZEROS:
        return Handle._zeros(spec)
    return Handle._wrap(host_cell(np.ones(spec.shape, spec.dtype), spec.ctx))


def _in_storage(gradient: Handle, stype: str) -> Handle:
    if gradient._cell.spec.stype == stype:
        return gradient
    return invoke(OPERATORS["_conform"], [gradient], {"stype": stype}, Handle)[0]


def _row_count(gradient: Handle) -> int:
    return gradient._cell.spec.sparse.capacity


def _merged(terms: Sequence[Handle], bound: int) -> Handle:
    """The sum of row-sparse gradients. Its capacity follows from shapes, and never from the ids."""
    capacity = min(rounded_capacity(bound), spec_of(terms[0]).shape[0])
    return invoke(OPERATORS["_merge_rows"], terms, {"capacity": capacity}, Handle)[0]


def _add(old: Gradient, new: Gradient, spec: Spec) -> Gradient:
    if old is Head.ZEROS or new is Head.ZEROS:
        return new if old is Head.ZEROS else old
    return invoke(_ADD, [as_array(old, spec), as_array(new, spec)])[0]


def _compiled_rule(step: Step, saved: Saved, gradients: Sequence[Gradient]) -> Sequence[Handle]:
    heads = tuple([Head.GIVEN if isinstance(each, Handle) else each for each in gradients])
    given = [each for each in gradients if isinstance(each, Handle)]
    if not modes.recording:
        return invoke(Backward(saved, heads), given)
    # To be differentiated again, the gradient must be a function of the inputs, not of residuals.
    key = (saved.training, saved.wrt, heads)
    if (derivative := saved.program.memo.get(key)) is None:
        graph, _ = thread_state(resolve_mode(saved.program.graph, saved.training), saved.program.written)
        inputs = [variable(f"input{at}") for at in range(len(saved.inputs) + len(given))]
        node = Node(
            OPERATORS["_vjp"], map(Entry, inputs), {"wrt": saved.wrt, "heads": heads}, subgraphs=[graph]
        )
        derivative = saved.program.memo[key] = Program(Graph(node.outputs, inputs))
    primals = list(map(Handle._wrap, saved.input_cells(saved.faults), step.sources))
    results = invoke(
        derivative, [*primals, *given], saved.numbers, Handle, options=CallOptions(seed=saved.seed)
    )
    if results[0]._source is not None:  # the new step holds the old one's inputs, under new cells
        results[0]._source[0].rule.leases += saved.leases
    return results


def _input_gradients(step: Step, gradients: Sequence[Gradient]) -> Sequence[Handle | None]:
    results: list[Handle | None] = [None] * len(step.sources)
    if step.rule is None or all(each is Head.ZEROS for each in gradients):
        return results
    if isinstance(step.rule, Saved):
        found = _compiled_rule(step, step.rule, gradients)
        for at, gradient in zip(step.rule.wrt, found, strict=True):
            results[at] = gradient
        return results
    return step.rule([as_array(*pair) for pair in zip(gradients, step.specs, strict=True)])


class _Walk:
    """The gradients that have reached each step and leaf so far."""

    def __init__(self, watched: Sequence[Any]) -> None:
        self.steps: dict[Step, list[Gradient]] = {}
        self.leaves: dict[Leaf, Gradient] = {}
        self.watched: dict[Any, Gradient | None] = dict.fromkeys(watched)
        self._rows: dict[Leaf, list[Handle]] = {}
        self._queue: list[tuple[int, Step]] = []

    def send(self, source: Any, gradient: Gradient, spec: Any) -> None:
        if isinstance(gradient, Handle) and spec.sparse is not None:
            if type(source) is Leaf and gradient._cell.spec.stype == "row_sparse":
                self._rows.setdefault(source, []).append(gradient)
                return
            gradient = _in_storage(gradient, "default")
        if type(source) is Leaf:
            old = self.leaves.get(source)
            self.leaves[source] = gradient if old is None else _add(old, gradient, spec)
            return
        step, output = source
        if step.released:
            raise MXNetError(
                located(
                    "Cannot differentiate through a part of the graph that an earlier backward "
                    "pass has freed. Pass retain_graph=True to that one."
                )
            )
        if step not in self.steps:
            self.steps[step] = [Head.ZEROS] * len(step.specs)
            heapq.heappush(self._queue, (-step.serial, step))
        if is_float(step.specs[output].dtype):
            self.steps[step][output] = _add(self.steps[step][output], gradient, step.specs[output])

    def run(self) -> None:
        while self._queue:  # latest first, so that a step has all its gradients when it is reached
            _, step = heapq.heappop(self._queue)
            gradients, self.steps[step] = self.steps[step], []
            if self.watched:
                for output, gradient in enumerate(gradients):
                    if (step, output) in self.watched:
                        self.watched[step, output] = gradient
            for source, found in zip(step.sources, _input_gradients(step, gradients), strict=True):
                if source is None:
                    continue
                if found is None:
                    self.send(source, Head.ZEROS, None)
                else:
                    self.send(source, found, spec_of(found))
        for leaf, terms in self._rows.items():
            rows = terms[0] if len(terms) == 1 else _merged(terms, sum(map(_row_count, terms)))
            self.leaves[leaf] = _add(self.leaves.get(leaf, Head.ZEROS), rows, spec_of(rows))


def _walk(heads: Sequence[Handle], head_grads: Sequence[Handle | None], watched: Sequence[Any] = ()) -> _Walk:
    if is_traced(*heads):
        raise MXNetError(
            located(
                "backward() is not supported inside a hybridized block or a compiled step. Return the "
                "loss, which trainer.compile differentiates, or use autograd.grad()."
            )
        )
    walk = _Walk(watched)
    for head, given in zip(heads, head_grads, strict=True):
        spec, source = cell_of(head).spec, live_source(head)
        if source is None:
            raise MXNetError(
                located(
                    "Cannot differentiate this array: it is not in a computational graph. Compute "
                    "it under `with autograd.record():` from parameters, or from arrays that have "
                    "had attach_grad(). To call backward twice, pass retain_graph=True first."
                )
            )
        gradient: Gradient = Head.ONES
        if given is not None:
            if _is_compiled(source):  # the walk takes a copy, which cannot tell that it comes again
                cell_of(given).for_one_call()
            gradient = _fitted(given, spec)
        walk.send(source, gradient, spec_of(gradient) if isinstance(gradient, Handle) else spec)
    walk.run()
    return walk


def _is_compiled(source: Source) -> bool:
    rule = source[0].rule if type(source) is tuple else None
    return isinstance(rule, Saved) and rule.kernel.place is DEVICE


def _fitted(gradient: Handle, spec: Spec) -> Handle:
    """A user's gradient, checked against the array that it belongs to."""
    own = spec_of(gradient)
    if (own.shape, own.dtype) != (spec.shape, spec.dtype):
        raise MXNetError(
            located(
                f"A gradient of shape {own.shape} and dtype {own.dtype} was given for an array of "
                f"shape {spec.shape} and dtype {spec.dtype}. They must be the same."
            )
        )
    return copy_to(gradient, spec.ctx, Handle)


def backward(
    heads: Sequence[Handle], head_grads: Sequence[Handle | None], retain: bool, training: bool
) -> None:
    """Store the gradient of `heads` in the buffer of every leaf that they depend on."""
    with using_modes(False, training):
        walk = _walk(heads, head_grads)
        if not any(map(takes_gradient, walk.leaves)):
            problem = "Nothing that this array was computed from takes a gradient"
            raise MXNetError(located(f"{problem}: every grad_req is 'null'."))
        with held:  # all of the gradients, or none
            held.committed = True
            for leaf, gradient in walk.leaves.items():
                store_gradient(leaf, gradient, retain)
    if not retain:
        for step in walk.steps:
            step.release()


def store_gradient(leaf: Leaf, gradient: Gradient, retain: bool) -> None:
    buffer = leaf.grad
    if buffer is None or leaf.req == "null":
        leaf.grad = buffer if retain else None  # as in MXNet
        return
    spec = spec_of(buffer)
    value = _in_storage(as_array(gradient, spec), spec.stype)
    if leaf.req == "add" and spec.stype == "row_sparse":
        version, bound = leaf.accumulated
        bound = (bound if version == buffer._cell.version else _row_count(buffer)) + _row_count(value)
        store(buffer, _merged([buffer, value], bound)._cell)
        leaf.accumulated = (buffer._cell.version, bound)
    elif leaf.req == "add":
        invoke(_ADD, [buffer, value], in_place=True)
    elif value._cell.spec is spec or (spec.sparse is not None and value._cell.spec.ctx == spec.ctx):
        old = buffer._cell.spare() if buffer._view is None else None
        store(buffer, value._cell)  # the walk made this cell, and no one else has it
        recycle(old, spec.ctx)
    else:
        assign(buffer, value)
    leaf.fresh = True


def gradients(
    heads: Sequence[Handle],
    head_grads: Sequence[Handle | None],
    variables: Sequence[Handle],
    *,
    retain: bool,
    create_graph: bool,
    training: bool,
) -> list[Handle]:
    """The gradient of `heads` for each of `variables`. No buffer is touched."""
    sources = [live_source(each) for each in variables]
    with using_modes(create_graph, training):
        walk = _walk(heads, head_grads, [each for each in sources if type(each) is tuple])
        results = []
        for position, (source, each) in enumerate(zip(sources, variables, strict=True)):
            found = walk.leaves.get(source) if type(source) is Leaf else walk.watched.get(source)
            if found is None or not takes_gradient(source):
                raise MXNetError(
                    located(
                        f"Cannot differentiate with respect to variable {position}: the outputs "
                        "were not computed from it. Call attach_grad() on it before recording."
                    )
                )
            results.append(copy_to(as_array(found, spec_of(each)), None, Handle))
    if not retain:
        for step in walk.steps:
            step.release()
    return results


def check_gradient_count(name: str, found: Sequence[Any], inputs: Sequence[Any]) -> None:
    if len(found) != len(inputs):
        problem = f"{name}.backward must return {len(inputs)} gradient(s), one for each input"
        raise MXNetError(located(f"{problem} of forward, but it returned {len(found)}."))


def record_call(
    inputs: Sequence[Handle], outputs: Sequence[Handle], backward_function: Any, name: str
) -> None:
    """Put a step on the tape whose backward pass is the user's own function."""
    sources = [live_source(each) for each in inputs]
    specs = [spec_of(each) for each in inputs]

    def rule(gradients: Sequence[Any]) -> list[Handle | None]:
        found = backward_function([copy_to(each, None, Handle) for each in gradients])
        check_gradient_count(name, found, sources)
        return [
            _fitted(gradient, spec) if gradient is not None and takes_gradient(source) else None
            for gradient, spec, source in zip(found, specs, sources, strict=True)
        ]

    if any(sources):
        step = Step(sources, [spec_of(each) for each in outputs], rule)
        for position, output in enumerate(outputs):
            output._source = (step, position)
