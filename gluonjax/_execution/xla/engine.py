"""Compiling a program for one device, and its backward pass when that is asked for."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import jax

from gluonjax._compiler.lowering import Findings
from gluonjax._compiler.watch import Check, Watch
from gluonjax._core.cache import BoundedCache
from gluonjax._core.context import device_of
from gluonjax._core.interrupts import held
from gluonjax._core.progress import compiling
from gluonjax._core.spares import Borrowed
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import Kernel, Report, Seed, Signature, Value
from gluonjax._execution.program import Program
from gluonjax._execution.xla import archive, library
from gluonjax._execution.xla.gpu_options import WITHOUT_GRAPHS
from gluonjax._execution.xla.numbers import NumberArguments
from gluonjax._execution.xla.options import compile_with
from gluonjax._execution.xla.parts import as_list, in_parts
from gluonjax._execution.xla.reuse import Reuse, with_reuse
from gluonjax._execution.xla.target import Target
from gluonjax._execution.xla.translation import Translation
from gluonjax._ops.differentiation import Head, cotangents

_TINY = 64
"""For arrays of up to this many elements, an operator's time is all in calling it."""
_HEAD_PATTERNS = 64


class CompiledKernel(Kernel):
    """Machine code."""

    compiled: jax.stages.Compiled
    _checks: Sequence[Check]
    _wide = False
    _reuse: Reuse | None = None
    _direct: Callable[..., Sequence[Value]] | None = None
    """What `compiled` passes its calls on to, once it has had one. The detour is 4% of a small operator."""
    _numbers: NumberArguments
    _for_gpu: jax.stages.Lowered | None = None

    def run(self, values: Sequence[Value], numbers: Sequence[float], seed: Seed | None) -> Sequence[Value]:
        arguments = (*values, *self._numbers.of(numbers)) if numbers else values
        if self.draws:
            arguments = (*arguments, seed)
        if self._wide or self._reuse or Kernel.listener is not None:
            listener = Kernel.listener
            call = partial(self.compiled if listener is None else self.profiled, *arguments)
            if self._reuse:
                call = partial(self._reuse.call, self.compiled, *arguments)
            with held, jax.enable_x64(self._wide):  # or NumPy arguments would be narrowed
                return as_list(call() if listener is None else listener.call(self, call))
        if self._direct is not None:
            return as_list(self._direct(*arguments))
        results = self.compiled(*arguments)
        self._direct = getattr(self.compiled, "_call", None)
        return as_list(results)

    @cached_property
    def profiled(self) -> jax.stages.Compiled:
        """What runs while a profile is recorded."""
        if self._for_gpu is None:
            return self.compiled
        with held, compiling(self.label):
            return compile_with(self._for_gpu, WITHOUT_GRAPHS)

    def compile(
        self,
        target: Target,
        lowered: jax.stages.Lowered,
        tiny: bool = False,
        name: str | None = None,
        arranged: bool = False,
    ) -> None:
        spares = self._reuse.count if self._reuse else 0
        self.compiled = target.compile(lowered, tiny, name, arranged, spares, self.is_operator)
        if target.platform == "gpu" and not self.is_operator:
            self._for_gpu = lowered

    def report(self, last: Any) -> Report:
        flag, on_host = last if type(last) is tuple else (last, None)
        return Report(flag, self._checks, on_host)

    def _lower(
        self,
        target: Target,
        function: Any,
        arguments: Sequence[Any],
        recycled: Sequence[int],
        findings: Findings,
    ) -> jax.stages.Lowered:
        traced, counts = (
            target.trace(function, arguments, self.donated),
            (self.output_count, len(self.written)),
        )
        traced, self._reuse = with_reuse(target, traced, arguments, self.donated, recycled, sum(counts))
        if self._reuse is None:
            traced = in_parts(target, traced, arguments, self.donated, counts, bool(findings.checks))
        return target.lower_traced(traced)

    def take(self, translation: Translation, lowered: jax.stages.Lowered, device: Any) -> None:
        """Take the facts of a program that has been lowered. Its numbers will be kept on `device`."""
        self.donated, self._checks = translation.donated, translation.findings.checks
        self.checks = bool(self._checks)
        self.derived, self._wide = translation.hoisted, translation.target.wide
        results = as_list(lowered.out_info)[: len(translation.graph.outputs)]
        self.results = [Spec.of(each, self.ctx) for each in results]
        if count := translation.signature.numbers:
            self._numbers = NumberArguments(count, self._wide, translation.findings.reads_integers, device)


class _Forward(CompiledKernel):
    def __init__(self, translation: Translation, program: Program) -> None:
        translation.describe(self)
        is_alone = translation.operator is not None
        with compiling(self.label):
            self._entry = archive.Entry(
                None if is_alone else _archive_name(translation),
                archive.is_slow_to_trace(translation.specialized),
            )
            with translation.target.numerics():
                function = self._entry.recalled(
                    translation.function(), translation.arguments, translation.findings, library.can_run
                )
            self.donated = translation.donated
            lowered = self._lower(
                translation.target, function, translation.arguments, program.recycled, translation.findings
            )
            translation.findings.warn()
            self.take(translation, lowered, device_of(translation.ctx))
            specs = (*translation.signature.specs, *self.results)
            self._tiny = is_alone and all(math.prod(spec.shape) <= _TINY for spec in specs)
            arranged = translation.hoisted is not None
            self.compile(translation.target, lowered, self._tiny, self._entry.name, arranged)
        self._has_sparse = any(spec.sparse for spec in specs)
        self.compacts = translation.compacts(self.results)
        if translation.signature.wrt:
            self._translation, self._places = translation, translation.findings.saved_places
            steady = set(program.parameters)
            self._recycled = [at for at, each in enumerate(translation.signature.wrt) if each in steady]
            self._at_hand = jax.tree.leaves(
                [*translation.arguments[: len(specs) - len(self.results)], *as_list(lowered.out_info)]
            )
            self._backward: BoundedCache[tuple[Head, ...], Kernel] = BoundedCache(_HEAD_PATTERNS)
            self._lock = threading.RLock()

    def residuals(self, values: Sequence[Value], results: Sequence[Value]) -> list[Value]:
        at_hand = jax.tree.leaves([*values, *results]) if self._has_sparse else [*values, *results]
        saved = [at_hand[place] for place in self._places]
        return Borrowed(saved, results.loan) if type(results) is Borrowed else saved

    def backward(self, heads: tuple[Head, ...]) -> Kernel:
        if (known := self._backward.get(heads)) is not None:
            return known
        with self._lock, held:
            return self._backward.get(heads) or self._backward.add(heads, _Backward(self, heads))


class _Backward(CompiledKernel):
    def __init__(self, forward: _Forward, heads: tuple[Head, ...]) -> None:
        translation = forward._translation
        target: Target = translation.target
        pairs = zip(forward.results, heads, strict=False)
        given = [jax.ShapeDtypeStruct(spec.shape, spec.dtype) for spec, head in pairs if head is Head.GIVEN]
        arguments = [*given, *(forward._at_hand[place] for place in forward._places)]

        findings = Findings()

        def backward(*values: Any) -> Any:
            pullback = translation.pullback_on(values[len(given) :])
            sent = cotangents(forward.results, heads, values[: len(given)])
            return Watch(findings.checks).run(lambda: list(pullback(sent)), translation.may_check)

        self.label, self.is_operator = f"_backward_{forward.label}", forward.is_operator
        self.ctx, self._wide, self.output_count = forward.ctx, target.wide, len(translation.signature.wrt)
        with compiling(f"the gradient of {forward.label}"):
            with target.numerics():
                entry = forward._entry.followed_by(str(heads), arguments)
                function = entry.recalled(
                    translation.finished(backward), arguments, findings, library.can_run
                )
            lowered = self._lower(target, function, arguments, forward._recycled, findings)
            self._checks, self.checks = findings.checks, bool(findings.checks)
            self.results = [
                Spec.of(each, self.ctx) for each in as_list(lowered.out_info)[: self.output_count]
            ]
            self.compile(target, lowered, forward._tiny, entry.name)


def _archive_name(translation: Translation) -> str | None:
    signature, chunks = translation.signature, translation.chunks
    if not translation.target.tuned or signature.settings.mixed_precision is not None:
        return None
    writes = [signature.specs[at].stype for at in translation.written]
    details = (translation.target.wide, signature.wrt, writes, translation.donated, chunks and chunks.size)
    return archive.name_of(
        translation.specialized, translation.arguments, *details, translation.guarded, translation.lanes
    )


def prepare(program: Program, signature: Signature) -> Kernel:
    return _Forward(Translation(program, signature), program)


def lower(program: Program, signature: Signature, plain: bool = False) -> jax.stages.Lowered:
    """The program as JAX lowers it, for people to read. A `plain` one has no tuning, and returns no flag."""
    translation = Translation(program, signature, plain)
    translation.may_check &= not plain
    return translation.lower()
