"""Routines from an operator's JAX function, which is traced with its gradient and never compiled."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from gluonjax._compiler.lowering import Environment, Findings, evaluate, number_dtypes, numerics, vjp
from gluonjax._compiler.watch import FLAG, Watch, may_check
from gluonjax._core.dtypes import is_float
from gluonjax._core.interrupts import held
from gluonjax._core.sparse import Sparse
from gluonjax._core.spec import abstract
from gluonjax._execution.numpy.code import Code
from gluonjax._execution.numpy.listing import Listing, Var, hole, needed, read, zeros_in
from gluonjax._execution.numpy.primitives import Form
from gluonjax._execution.numpy.routine import Failure, Routine, Use
from gluonjax._execution.numpy.sizes import AnyForm, Sizes, forms_by_sizes
from gluonjax._execution.numpy.work import total
from gluonjax._execution.program import with_slots
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import Operator
from gluonjax._ops.differentiation import Head, cotangents
from gluonjax._ops.requirements import tracing_with

_SEED_AND_DRAWS = [jax.ShapeDtypeStruct((2,), "uint32"), jax.ShapeDtypeStruct((), "uint32")]


def depends_on_numbers(op: Operator, forms: Sequence[AnyForm]) -> bool:
    """Whether a result is sparse can depend on a number, which then has to be traced in."""
    return callable(op.keeps_zeros) and isinstance(forms[0], Sparse)


def _form(value: Any) -> AnyForm:
    return abstract(value) if isinstance(value, Sparse) else Form(tuple(value.shape), value.dtype)


def alone(op: Operator, node: Node, forms: Sequence[AnyForm]) -> Graph:
    """A graph of this node only, with slots for its runtime numbers, and its new states as outputs."""
    numbers = {name: node.attrs[name] for name in op.runtime}
    given = node.given if depends_on_numbers(op, forms) else {**node.given, **with_slots(op, numbers, [])}
    inputs = [variable("input") for _ in forms]
    new = node.replace(inputs=map(Entry, inputs), given=given, origin=None)
    return Graph([Entry(new, at) for at in range(len(node.outputs) + len(node.state_positions))], inputs)


class Trace:
    """One node's two passes, for inputs whose sizes may be symbols."""

    def __init__(self, op: Operator, graph: Graph, forms: Sequence[AnyForm], use: Use) -> None:
        self._graph, self._use, node = graph, use, graph.outputs[0].node
        self._wrt = [at for at, needs in enumerate(use.needs) if needs]
        self._may_check = may_check(self._graph, any(isinstance(form, Sparse) for form in forms))
        self.findings, self.backward_findings = Findings(), Findings()
        values = [each if isinstance(each, Sparse) else jax.ShapeDtypeStruct(*each) for each in forms]
        self._takes_seed = any(each.op and each.op.random for each in self._graph.all_nodes())
        checking = tracing_with(flag=None, checks_symbols=True)
        with held, numerics(use.wide, "cpu", use.settings.matmul_precision, in_numpy=True), checking:
            if node.subgraphs:
                self._number_dtypes = []
                numbers = [jax.ShapeDtypeStruct((use.numbers,), each) for each in program_dtypes(use.wide)]
            else:
                dtypes = [] if depends_on_numbers(op, forms) else number_dtypes(op, node, forms)
                self._number_dtypes = list(map(jax.dtypes.canonicalize_dtype, dtypes))
                numbers = [jax.ShapeDtypeStruct((), each) for each in self._number_dtypes]
            traced = jax.jit(self._both).trace(values, numbers, _SEED_AND_DRAWS * self._takes_seed)
            results, flags, gradients, late_flags = traced.out_info
            closed = traced.lojax.jaxpr  # without the primitives that JAX defines by others
        self._results, self._gradients = (
            forms_by_sizes(list(map(_form, each))) for each in (results, gradients)
        )
        self._result_count = len(results)
        self._has_sparse = any(isinstance(each, Sparse) for each in (*forms, *results))
        listing, holes = read(closed)
        self._count = len(jax.tree.leaves(results)) + len(flags)
        self._split(listing, holes, _grouped(values, listing.inputs), gradients, len(late_flags))

    def _both(self, values: Sequence[Any], numbers: Sequence[Any], drawing: Sequence[Any]) -> Any:
        """The results and their flag, then the gradients and theirs."""
        env = Environment(policy=self._use.settings.mixed_precision, findings=self.findings)
        env.reals, env.integers = numbers if self._graph.outputs[0].node.subgraphs else (numbers, numbers)
        if drawing:
            env.key, env.earlier_draws = jax.random.wrap_key_data(drawing[0], impl="threefry2x32"), drawing[1]
        env.watch, pullbacks = Watch(self.findings.checks), []

        def forward() -> list[Any]:
            if not self._wrt:
                return evaluate(self._graph, values, env)
            results, pullback = vjp(self._graph, values, self._wrt, env, split=False)
            pullbacks.append(pullback)
            return results

        results, count = env.watch.run(forward, self._may_check), len(self._graph.outputs)
        self._draws = env.draws
        if not self._wrt:
            return results[:count], results[count:], [], []
        heads = [Head.GIVEN if is_float(each.dtype) else Head.ZEROS for each in results[:count]]
        holes = [hole(at, results[at]) for at, head in enumerate(heads) if head is Head.GIVEN]
        sent = cotangents(results[:count], heads, holes)
        found = Watch(self.backward_findings.checks).run(lambda: list(pullbacks[0](sent)), self._may_check)
        return results[:count], results[count:], found[: len(self._wrt)], found[len(self._wrt) :]

    def _split(
        self, whole: Listing, holes: dict[int, Var], inputs: Sequence[list[Var]], gradients: Any, flags: int
    ) -> None:
        """The forward pass does what its results need, and saves what the backward pass reads of that."""
        results, rest = whole.outputs[: self._count], whole.outputs[self._count :]
        parts, zeros = _grouped(gradients, rest), zeros_in(whole.lines)
        # A gradient that is always zero is left out, or it would multiply an infinity further on.
        self._flows = [len(part) > 1 or not zeros(part[0]) for part in parts]
        wanted = [var for part, flows in zip(parts, self._flows, strict=True) if flows for var in part]
        wanted += rest[len(rest) - flags :]
        early = needed(whole.lines, results)
        done = set(map(id, early))
        late = needed([line for line in whole.lines if id(line) not in done], wanted)
        at_hand = {*whole.inputs, *(var for line in early for var in line.outputs)}
        reads = dict.fromkeys([*(var for line in late for var in line.inputs), *wanted])
        saved = [var for var in reads if var in at_hand]
        self._saved_count = len(saved)
        self._heads = [holes.get(at) in reads for at in range(self._result_count)]
        heads = [holes[at] for at, is_read in enumerate(self._heads) if is_read]
        donated = {var: at for at in self._use.donated for var in inputs[at]}
        self._forward = Code(Listing(whole.inputs, early, [*results, *saved]), donated)
        self._backward = Code(Listing([*saved, *heads], late, wanted)) if self._wrt else None
        self._overwrites = sorted({donated[var] for var in self._forward.overwritten})

    def routine(self, sizes: Sizes, exact: Callable[[], "Trace"]) -> Routine:
        """`exact` gives a trace without symbols, whose checks name the true sizes."""
        results = self._results(sizes)
        _, function, work = self._forward.planned(sizes)
        checks, count = bool(self.findings.checks), self._count
        if self._has_sparse:
            function = _on_trees(function, [*results, *[FLAG] * checks], count)
            count = len(results) + checks
        if checks:
            function = _reporting(function, count - 1, lambda: exact().findings)
        if self._overwrites:
            function = _on_writable(function, self._overwrites)
        routine = Routine(
            results,
            _saving(function, count) if self._wrt else lambda *arguments: (function(*arguments), None),
            None,
            work,
            self._number_dtypes,
            fresh=all(self._forward.fresh[: len(results)]) and not self._has_sparse,
            overwrites=self._overwrites,
            takes_seed=self._takes_seed,
            draws=self._draws,
            checks=checks,
            fallbacks=self.findings.fallbacks,
        )
        return self._with_backward(routine, self._backward, sizes, exact) if self._backward else routine

    def _with_backward(
        self, routine: Routine, code: Code, sizes: Sizes, exact: Callable[[], "Trace"]
    ) -> Routine:
        _, function, work = code.planned(sizes)
        if doubtful := [at for at, is_fresh in enumerate(code.fresh) if not is_fresh]:
            function = _apart_from(function, doubtful, self._saved_count)
        gradients: list[AnyForm | None] = [None] * len(self._use.needs)
        for at, form, flows in zip(self._wrt, self._gradients(sizes), self._flows, strict=True):
            gradients[at] = form if flows else None
        given, checks = [form for form in gradients if form is not None], bool(self.backward_findings.checks)
        if any(isinstance(form, Sparse) for form in given):
            function = _on_trees(function, [*given, *[FLAG] * checks], None)
        if checks:
            function = _reporting(function, len(given), lambda: exact().backward_findings)

        def backward(saved: Sequence[Any], *heads: Any) -> list[Any]:
            found = iter(function(*saved, *heads))
            return [*[None if form is None else next(found) for form in gradients], *found]

        return routine._replace(
            backward=backward,
            work=total([routine.work, work]),
            gradients=gradients,
            heads=self._heads,
            checks_backward=checks,
        )


def program_dtypes(wide: bool) -> tuple[np.dtype, np.dtype]:
    """Those in which subgraphs take a program's runtime numbers."""
    return (np.dtype("float64"), np.dtype("int64")) if wide else (np.dtype("float32"), np.dtype("int32"))


def _grouped(trees: Sequence[Any], leaves: Sequence[Var]) -> list[list[Var]]:
    remaining = iter(leaves)
    return [[next(remaining) for _ in jax.tree.leaves(tree)] for tree in trees]


Function = Callable[..., Any]


def _saving(function: Function, count: int) -> Function:
    def forward(*arguments: Any) -> tuple[Any, Any]:
        results = function(*arguments)
        return results[:count], results[count:]

    return forward


def _on_trees(function: Function, forms: Sequence[Any], count: int | None) -> Function:
    """For sparse arguments, and the first `count` results put together as `forms` are."""
    tree: Any = jax.tree.structure([form if isinstance(form, Sparse) else 0 for form in forms])

    def call(*arguments: Any) -> list[Any]:
        results = function(*jax.tree.leaves(arguments))
        return tree.unflatten(results[:count]) + results[tree.num_leaves :]

    return call


def _reporting(function: Function, at: int, findings: Callable[[], Findings]) -> Function:
    """With a `Failure` or None in place of the flag among its results."""

    def call(*arguments: Any) -> list[Any]:
        results = function(*arguments)
        number, value = results[at].tolist()
        results[at] = Failure(findings().checks[int(number) - 1], value) if number else None
        return results

    return call


def _apart_from(function: Function, outputs: Sequence[int], count: int) -> Function:
    """Copies the outputs that are views of the first `count` arguments, which may be a user's arrays."""

    def call(*arguments: Any) -> list[Any]:
        results = function(*arguments)
        for at in outputs:
            if any([np.may_share_memory(results[at], each) for each in arguments[:count]]):
                results[at] = np.array(results[at])
        return results

    return call if count else function


def _on_writable(function: Function, positions: Sequence[int]) -> Function:
    def call(*arguments: Any) -> Any:
        own = list(arguments)
        for at in positions:
            own[at] = jax.tree.map(writable, own[at])
        return function(*own)

    return call


def writable(array: np.ndarray) -> np.ndarray:
    """What XLA has computed cannot be written to, so the first write in place makes a copy."""
    return array if array.flags.writeable and array.flags.c_contiguous else np.array(array, order="C")
