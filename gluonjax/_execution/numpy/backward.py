"""A plan's backward pass: its steps in reverse, with the gradients of each value added up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonjax._core.dtypes import is_float
from gluonjax._core.sparse import Sparse
from gluonjax._execution.kernel import Kernel
from gluonjax._execution.numpy.plan import Plan, Step
from gluonjax._execution.numpy.primitives import Form
from gluonjax._execution.numpy.routine import Failure
from gluonjax._graph.passes.probes import fixed_matrices, used_whole
from gluonjax._ops.differentiation import Head


class _Reversed(NamedTuple):
    number: int
    step: Step
    heads: Sequence[int]
    """The places of the results whose gradients it takes."""
    sends: Sequence[tuple[int, int]]
    """For each gradient that it gives, the position of the input, and its place."""


class Pullback:
    """A table that is only looked up keeps its gradient's rows apart, and they are merged at the end."""

    def __init__(self, plan: Plan, wrt: Sequence[int], heads: Sequence[Head], output_count: int) -> None:
        self._plan, self._wrt = plan, wrt
        pairs = enumerate(zip(plan.outputs, heads, strict=False))
        # As in compiled code, an output that is sent nothing is sent zeros.
        self._heads = [
            (place, head) for at, (place, head) in pairs if at < output_count or head is not Head.ZEROS
        ]
        reached = {place for place, _ in self._heads}
        rows: dict[int, list[Any]] = {place: [] for place in self._tables()}
        self._steps: list[_Reversed] = []
        for number, step in reversed(list(enumerate(plan.steps))):
            routine, (_, node, _, _, sources, targets, _) = step.routine, step.placed
            results = range(targets.start, targets.stop)
            taken = routine.heads or [True] * len(node.outputs)
            own = [place for place, takes in zip(results, taken, strict=False) if takes]
            if not any(step.needs) or (reached.isdisjoint(results) and not routine.checks_backward):
                continue
            forms = routine.gradients or [form or None for form in step.needs]
            sends = [(at, sources[at]) for at, form in enumerate(forms) if form is not None]
            for at, place in sends:
                reached.add(place)
                rows.get(place, []).append(forms[at])
            self._steps.append(_Reversed(number, step, own, sends))
        self._merges = {place: plan.merging(parts) for place, parts in rows.items() if parts}
        self.checks = any(each.step.routine.checks_backward for each in self._steps)
        self.forms = [self._merges[at].results[0] if at in self._merges else self._dense(at) for at in wrt]

    def _tables(self) -> list[int]:
        plan, graph = self._plan, self._plan.outline.graph
        if not any(isinstance(form, Sparse) for step in plan.steps for form in step.routine.gradients or ()):
            return []
        whole = used_whole(graph, fixed_matrices(graph, plan.forms, self._wrt))
        return [at for at in self._wrt if graph.inputs[at] not in whole]

    def _dense(self, place: int) -> Form:
        return Form(self._plan.forms[place].shape, self._plan.forms[place].dtype)

    def run(self, given: Sequence[Any], saved: Sequence[Any]) -> tuple[list[Any], Failure | None]:
        found: dict[int, Any] = {place: [] for place in self._merges}
        remaining, failure = iter(given), None

        def send(place: int, gradient: Any) -> None:
            if type(old := found.get(place)) is list:
                old.append(gradient)
                return
            gradient = gradient.to_numpy() if isinstance(gradient, Sparse) else gradient
            found[place] = gradient if old is None else old + gradient

        def take(place: int) -> Any:
            return np.zeros(*self._dense(place)) if (gradient := found.pop(place, None)) is None else gradient

        for place, head in self._heads:
            if head is Head.GIVEN:
                send(place, next(remaining))
            elif is_float((form := self._dense(place)).dtype):
                send(place, np.full(form.shape, head is Head.ONES, form.dtype))
        for number, (routine, _, placed, _), heads, sends in self._steps:
            backward: Any = routine.backward
            if Kernel.listener is not None:
                backward = self._plan.watched(backward, placed, " (backward)")
            gradients = backward(saved[number], *map(take, heads))
            for at, place in sends:
                if gradients[at] is not None:
                    send(place, gradients[at])
            if routine.checks_backward:
                failure = failure or gradients[-1]
            del gradients
        for place, merge in self._merges.items():
            found[place] = merge.forward(*found[place])[0][0]
        return list(map(take, self._wrt)), failure
