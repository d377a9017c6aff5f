"""A forward pass that is recorded, and its backward pass: two programs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax

from gluonjax._compiler import archive
from gluonjax._compiler.executable import Executable
from gluonjax._compiler.lowering import numerics, vjp
from gluonjax._compiler.xla import Compiled
from gluonjax._core.cache import BoundedCache
from gluonjax._core.interrupts import held
from gluonjax._core.progress import compiling
from gluonjax._core.spec import Spec
from gluonjax._ops.differentiation import Head, cotangents

if TYPE_CHECKING:
    from gluonjax._compiler.program import Program

_HEAD_PATTERNS = 64


class RecordedExecutable(Executable):
    """A forward pass that also returns what the backward pass needs, and copies nothing.

    JAX's pullback is a pytree. Those of its leaves that are inputs or outputs are at hand already,
    so only the others follow the results.
    """

    saved_places: list[int]
    """Where the values that the backward pass takes are, among inputs and results."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._pullback: tuple[Any, list[Any]] | None = None
        """Its tree, and its leaves, with None for those that are saved."""
        self._backward: BoundedCache[tuple[Head, ...], Backward] = BoundedCache(_HEAD_PATTERNS)
        self.derivatives: BoundedCache[tuple[Head, ...], Program] = BoundedCache(_HEAD_PATTERNS)
        """Backward passes as ordinary programs, which can be differentiated in turn."""

    def _notes(self) -> dict[str, Any]:
        return {**super()._notes(), "saved_places": self.saved_places}

    def _trace(self, *arguments: Any) -> list[Any]:
        values, env = self._split(arguments)
        outputs, pullback = vjp(self._specialized, values, self.wrt, env, split=True)
        leaves, tree = jax.tree.flatten(pullback)
        outputs = self._conformed(outputs)
        at_hand = jax.tree.leaves([*values, *outputs])
        places = {id(value): place for place, value in reversed(list(enumerate(at_hand)))}
        extra: list[Any] = []
        constants: list[Any] = []
        saved_places = []
        for leaf in leaves:
            if not isinstance(leaf, jax.core.Tracer):
                constants.append(leaf)
                continue
            if id(leaf) not in places:
                places[id(leaf)] = len(at_hand) + len(extra)
                extra.append(leaf)
            constants.append(None)
            saved_places.append(places[id(leaf)])
        self._pullback, self.saved_places = (tree, constants), saved_places
        return [*outputs, *extra]

    def backward(self, heads: tuple[Head, ...]) -> Backward:
        """The backward pass for outputs that are sent these kinds of gradient."""
        return self._backward.get(heads) or self._backward.add(heads, Backward(self, heads))

    def pull_back(self, saved: Sequence[Any], heads: Sequence[Head], given: Sequence[Any]) -> Any:
        while self._pullback is None:  # the forward pass came from the archive, and this one does not
            self.lower()
        (tree, constants), remaining = self._pullback, iter(saved)
        pullback = jax.tree.unflatten(tree, [next(remaining) if leaf is None else leaf for leaf in constants])
        return list(pullback(cotangents(self.results, heads, given)))


class Backward:
    """A backward pass. To the dispatcher it is a program, and its own one executable.

    Its inputs are the head gradients, and what the forward pass saved stands in for numbers.
    """

    written = tracked = donated = ()
    host_node = hoisted = None
    random = mixes_contexts = compacts = False

    def __init__(self, forward: RecordedExecutable, heads: tuple[Head, ...]) -> None:
        self._forward, self._heads = forward, heads
        self.output_count = len(forward.wrt)
        self.call: Compiled | None = None
        self.results: list[Spec] = []

    def executable(
        self, specs: tuple[Spec, ...], ctx: Any, training: bool, wrt: Any, saved: Sequence[Any]
    ) -> Backward:
        if self.call is None:
            with self._forward.compiling, held:
                if self.call is None:
                    with compiling(f"the gradient of {self._forward.target.label}"):
                        self._compile(specs, saved)
        return self

    def _compile(self, specs: tuple[Spec, ...], saved: Sequence[Any]) -> None:
        forward, count = self._forward, len(specs)

        def backward(*values: Any) -> Any:
            return forward.pull_back(values[count:], self._heads, values[:count])

        arguments = [*(spec.abstract() for spec in specs), *saved]
        name = forward.name and archive.name_after(f"{forward.name} {self._heads}", arguments)
        with numerics(forward.target.wide, forward.target.platform):
            function, _ = archive.recalled(name if forward.recalls else None, backward, arguments)
        lowered = forward.target.lower(function, arguments)
        self.results = [Spec.of(each, forward.target.ctx) for each in lowered.out_info]
        self.call = forward.target.compile(lowered, forward.tiny, name, "_backward_")

    def extras(self, saved: Sequence[Any], seed: Any) -> Sequence[Any]:
        return saved
