"""A program and a signature as one JAX function, with the arguments that it takes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax

from gluonjax._compiler import cpu
from gluonjax._compiler.fences import as_written
from gluonjax._compiler.lowering import Environment, Findings, evaluate, specialize, vjp
from gluonjax._compiler.watch import FLAG, Watch
from gluonjax._core.sparse import converted
from gluonjax._execution.checking import Settled
from gluonjax._execution.kernel import Signature
from gluonjax._execution.program import Program
from gluonjax._execution.xla import library
from gluonjax._execution.xla.hoisting import Hoisted, hoist
from gluonjax._execution.xla.numbers import number_shapes
from gluonjax._execution.xla.target import Target

_SEED = jax.ShapeDtypeStruct((2,), "uint32")


class _Saved(NamedTuple):
    position: int


class Translation(Settled):
    """Making one checks the inputs and runs the passes. Tracing its `function` fills in the findings.

    The function takes the inputs, the derived values, an earlier flag, the runtime numbers and a seed,
    as far as it needs them. With `wrt`, what the backward pass needs follows its results. JAX's pullback is a
    pytree, and those of its leaves that are inputs or results are at hand already, so nothing is copied.
    """

    def __init__(self, program: Program, signature: Signature, plain: bool = False) -> None:
        super().__init__(program, signature)
        specs, wrt, self.signature = signature.specs, signature.wrt, signature
        self.target = Target(self.ctx, self.wide, signature.settings, plain)
        self.donated = [at for at in self.written if not wrt and specs[at].nbytes > program.donate_from]
        # While gradients are being taken, the parameters change between calls.
        steady = (
            [] if wrt or not self.target.tuned else sorted(set(program.parameters).difference(self.written))
        )
        only_predicts = bool(steady) and not (self.written or self.may_check)
        self.lanes = library.lanes() if self.target.tuned and cpu.has_work_for_c(self.graph) else 0
        self.chunks = (
            cpu.chunks_for(self.graph, specs, set(steady), self.lanes > 0) if only_predicts else None
        )
        inputs = specs if self.chunks is None else self.chunks.specs(self.graph, specs)
        policy = signature.settings.mixed_precision
        self.specialized = specialize(
            self.graph, inputs, self.target.tuned, steady, bool(wrt), policy, self.lanes
        )
        self.check_writes()
        self.hoisted: Hoisted | None = None
        if steady:
            kept = range(len(specs)) if self.donated else self.written  # donation goes by position
            self.specialized, self.hoisted = hoist(
                self.specialized, steady, kept, specs, self.target, program.memo
            )
        self._read = self.hoisted.still_read if self.hoisted else range(len(specs))
        self.arguments = [specs[at].abstract() for at in self._read] + (
            self.hoisted.shapes if self.hoisted else []
        )
        self.arguments += [FLAG] * self.guarded + number_shapes(signature.numbers, self.target.wide)
        self.arguments += [_SEED] * self.draws
        self.findings = Findings()
        self._pullback: tuple[Any, list[Any]] | None = None
        """Its tree, and its leaves: constants, and the positions of saved values."""

    def function(self) -> Callable[..., list[Any]]:
        """A new function each time, or JAX would not trace it again."""

        def program(*arguments: Any) -> list[Any]:
            values, env = self._split(arguments)
            if env.watch is None:
                return self._compute(values, env)
            return env.watch.run(partial(self._compute, values, env), self.may_check)

        return self.finished(program)

    def finished(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A function of the forward or the backward pass, after the passes over its jaxpr."""
        in_c = partial(cpu.with_rows_in_c, is_built=library.has_rows) if self.target.tuned else None
        return as_written(function, in_c)

    def lower(self) -> jax.stages.Lowered:
        lowered = self.target.lower(self.function(), self.arguments, self.donated)
        self.findings.warn()
        return lowered

    def pullback_on(self, saved: Sequence[Any]) -> Any:
        """The backward pass, as a function of the head gradients, for the values at `saved_places`."""
        while self._pullback is None:  # the forward pass came from the archive, and this one does not
            self.target.lower(self.function(), self.arguments)
        tree, leaves = self._pullback
        return jax.tree.unflatten(tree, [saved[x.position] if type(x) is _Saved else x for x in leaves])

    def _split(self, arguments: Sequence[Any]) -> tuple[Sequence[Any], Environment]:
        count = len(self.specialized.inputs)
        values, rest = arguments[:count], iter(arguments[count:])
        env = Environment(
            self.target.tuned,
            self.lanes,
            library.has_rows,
            policy=self.signature.settings.mixed_precision,
            findings=self.findings,
        )
        if self.may_check or self.guarded:
            env.watch = Watch(self.findings.checks, values, next(rest) if self.guarded else None)
        if self.signature.numbers:
            env.reals, env.integers = next(rest), next(rest)
        if self.draws:
            env.key = jax.random.wrap_key_data(next(rest), impl="threefry2x32")
        return values, env

    def _compute(self, values: Sequence[Any], env: Environment) -> list[Any]:
        if self.signature.wrt:
            outputs, pullback = vjp(self.specialized, values, self.signature.wrt, env, split=True)
            results = self._conformed(outputs, values, env)
            return [*results, *self._saving(pullback, jax.tree.leaves([*values, *results]))]
        if self.chunks is not None:
            return self.chunks.run(partial(evaluate, self.specialized, env=env), self.specialized, values)
        kept: list[Any] = []
        env.kept = kept if env.tuned else None
        return [*self._conformed(evaluate(self.specialized, values, env), values, env), *kept]

    def _conformed(self, results: list[Any], values: Sequence[Any], env: Environment) -> list[Any]:
        """An array that is written to keeps its storage type, and after a fault its value."""
        stored = []
        for new, at in zip(results[self.output_count :], self.written, strict=True):
            new = converted(new, self.signature.specs[at].stype)
            watch = None if at in self.partly_written else env.watch
            stored.append(watch.guard(new, values[self._read.index(at)]) if watch else new)
        return results[: self.output_count] + stored

    def _saving(self, pullback: Any, at_hand: list[Any]) -> list[Any]:
        """The arrays of the pullback that are not at hand. It notes where each one will be found."""
        leaves, tree = jax.tree.flatten(pullback)
        saved = [leaf for leaf in leaves if isinstance(leaf, jax.core.Tracer)]
        known = set(map(id, at_hand))
        extra = list({id(leaf): leaf for leaf in saved if id(leaf) not in known}.values())
        places = {id(value): place for place, value in reversed(list(enumerate(at_hand + extra)))}
        # A value that is saved twice is one argument, so that XLA shares the work that is done on it.
        turns = {key: _Saved(at) for at, key in enumerate(dict.fromkeys(map(id, saved)))}
        self.findings.saved_places = [places[key] for key in turns]
        self._pullback = tree, [turns.get(id(leaf), leaf) for leaf in leaves]
        return extra
