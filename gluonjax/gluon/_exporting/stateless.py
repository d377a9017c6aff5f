"""A file and a pure function keep nothing between calls, so a block that needs them to is refused."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gluonjax._core.context import Context
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import off_the_record
from gluonjax._core.spec import Spec
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import Graph
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._tracing import effects
from gluonjax._tracing.surroundings import restoring
from gluonjax._tracing.traced import Traced
from gluonjax.ndarray import NDArray


def _state_of_next_call(
    traced: Traced, block: Any, again: Callable[[], Traced], arrays: Sequence[Handle], ctx: Context
) -> str | None:
    """A first call may store an array where there was none. Only the next shows whether it is read."""
    with restoring(block):
        with off_the_record():
            facts = infer(traced.graph, list(map(spec_of, traced.inputs(arrays, ctx))))
            stored = iter(traced.graph.outputs[len(traced.structure.paths()) :])
            for effect in traced.effects:
                own = [facts[next(stored)] for _ in range(effect.output_count)]
                blanks = (NDArray._zeros(Spec(f.shape if f.complete else (1,), f.dtype, ctx)) for f in own)  # type: ignore[arg-type]
                effects.apply([effect] * (effect.place is not None), blanks, None, ctx)
        return again().state


def stateless(
    traced: Traced, block: Any, again: Callable[[], Traced], arrays: Sequence[Handle], ctx: Context
) -> Traced:
    """The trace, less the arrays that the block only keeps for others to look at. `again` makes another."""
    state = traced.state
    if state is None and any(each.place and each.output_count for each in traced.effects):
        state = _state_of_next_call(traced, block, again, arrays, ctx)
    if state is not None:
        problem = f"An export or a pure function cannot keep the arrays that the block stores in {state}"
        raise MXNetError(located(f"{problem}. Take that state as an argument, and return its new value."))
    return without_stores(traced)


def without_stores(traced: Traced) -> Traced:
    outputs = traced.graph.outputs
    results, writes = outputs[: len(traced.structure.paths())], outputs[len(outputs) - len(traced.written) :]
    kept = [each for each in traced.effects if each.place and not each.sources]
    return replace(traced, graph=Graph([*results, *writes], traced.graph.inputs), effects=kept)


def refuse_lost_writes(traced: Traced) -> None:
    """JAX's arrays cannot be written, so the new value of an argument has to be among the results."""
    outputs, count = traced.graph.outputs, len(traced.structure.paths())
    for at, value in zip(traced.written, outputs[count:], strict=True):
        if isinstance(traced.bindings[at].source, int) and value not in outputs[:count]:
            problem = f"The block writes in place to its input {traced.graph.inputs[at].name!r}"
            advice = "Return that array too, or write `x = x + y` for `x += y`"
            raise MXNetError(
                located(
                    f"{problem}, which the caller of a pure function would not see. {advice}.",
                    value.node.origin,
                )
            )
