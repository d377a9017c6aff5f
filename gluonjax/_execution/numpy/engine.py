"""Running a program node by node in NumPy. It compiles nothing, and for known layers traces nothing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gluonjax._compiler.lowering import specialize
from gluonjax._core import heap
from gluonjax._core.cache import BoundedCache
from gluonjax._core.errors import MXNetError
from gluonjax._core.settings import Engine
from gluonjax._core.sparse import Sparse
from gluonjax._core.spec import Spec
from gluonjax._execution.checking import Settled
from gluonjax._execution.kernel import HOST, Kernel, Report, Seed, Signature, Value
from gluonjax._execution.numpy.backward import Pullback
from gluonjax._execution.numpy.listing import Unsupported
from gluonjax._execution.numpy.plan import Plan
from gluonjax._execution.numpy.routine import Failure
from gluonjax._execution.numpy.separating import separate
from gluonjax._execution.numpy.threads import THREADED_FLOPS, one_blas_thread
from gluonjax._execution.numpy.work import Work
from gluonjax._execution.program import Program
from gluonjax._graph.errors import OPERATOR_FAILURES
from gluonjax._ops.differentiation import Head

_HEAD_PATTERNS = 64
_quietly = np.errstate(all="ignore")


class NumPyKernel(Kernel):
    place = HOST
    engine = Engine.NUMPY
    work: Work
    """That of a call, with its backward pass."""

    def run(self, values: Sequence[Value], numbers: Sequence[float], seed: Seed | None) -> Sequence[Value]:
        if Kernel.listener is None and self.work.flops < THREADED_FLOPS:
            return self._run(values, numbers, seed)
        call = partial(self._run, values, numbers, seed)
        with one_blas_thread:
            return call() if Kernel.listener is None else Kernel.listener.call(self, call)

    def _run(self, values: Sequence[Any], numbers: Sequence[float], seed: Seed | None) -> list[Any]:
        raise NotImplementedError

    def report(self, last: Any) -> Report | None:
        failure: Failure | None = last
        return failure and Report(np.array([1, failure.value], "float32"), [failure.check])


class _Forward(NumPyKernel):
    """After its results come what its steps have saved, and then its failure, as far as it has them."""

    def __init__(self, signature: Signature, settled: Settled, plan: Plan) -> None:
        settled.describe(self)
        self._plan, self._wrt = plan, signature.wrt
        self.results = [_spec(plan.forms[place], self) for place in plan.outputs]
        self.donated, self.checks, self.work = plan.donated, plan.checks, plan.work
        self.compacts = settled.compacts(self.results)
        self._backward: BoundedCache[tuple[Head, ...], Kernel] = BoundedCache(_HEAD_PATTERNS)

    @_quietly
    def _run(self, values: Sequence[Any], numbers: Sequence[float], seed: Seed | None) -> list[Any]:
        plan, is_refused = self._plan, False
        if self.guarded:
            *values, flag = values
            is_refused = bool(flag[0])
        is_idle = is_refused and not self.output_count
        results, saved, failure = ([], [], None) if is_idle else plan.run(values, numbers, seed)
        if is_refused or failure:
            results[self.output_count :] = [values[at] for at in self.written]
        if not plan.fresh or is_refused or failure:
            separate(results, values, self.donated)
        if self._wrt:
            results.append(saved)
        if self.checks:
            results.append(failure)
        return results

    def residuals(self, values: Sequence[Value], results: Sequence[Value]) -> list[Value]:
        return [results[len(self.results)]]

    def backward(self, heads: tuple[Head, ...]) -> Kernel:
        return self._backward.get(heads) or self._backward.add(heads, _Backward(self, heads))


class _Backward(NumPyKernel):
    def __init__(self, forward: _Forward, heads: tuple[Head, ...]) -> None:
        self._pullback = pullback = Pullback(forward._plan, forward._wrt, heads, forward.output_count)
        self.label, self.is_operator = f"_backward_{forward.label}", forward.is_operator
        self.ctx, self.output_count, self.checks = forward.ctx, len(forward._wrt), pullback.checks
        self.results, self.work = [_spec(form, self) for form in pullback.forms], forward.work

    @_quietly
    def _run(self, values: Sequence[Any], numbers: Sequence[float], seed: Seed | None) -> list[Any]:
        *heads, saved = values
        results, failure = self._pullback.run(heads, saved)
        separate(results, heads)
        return [*results, failure] if self.checks else results


def _spec(form: Any, kernel: Kernel) -> Spec:
    return Spec(form.shape, form.dtype, kernel.ctx, form if isinstance(form, Sparse) else None)


def prepare(program: Program, signature: Signature) -> NumPyKernel | None:
    settled = Settled(program, signature)
    try:
        plan = Plan(program, signature, settled)
    except (*OPERATOR_FAILURES, MXNetError, Unsupported):
        # Inference words the error. What it lets pass is left to XLA, which runs it or says why not.
        specialize(settled.graph, signature.specs, tuned=False, policy=signature.settings.mixed_precision)
        settled.check_writes()
        return None
    plan.findings.warn()
    heap.reuse_freed_blocks()
    return _Forward(signature, settled, plan)
