"""Running a program in which the host must act, one compiled segment after another."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax._compiler.program import Program
from gluonjax._compiler.segments import Choice
from gluonjax._core.context import Context, current_context
from gluonjax._graph.errors import operator_error
from gluonjax._graph.ir import Entry
from gluonjax._ops.facts import Fact
from gluonjax._runtime.cell import host_cell
from gluonjax._runtime.handle import Handle, spec_of, to_numpy
from gluonjax._runtime.tracing import Kind


def _choose(choice: Choice, values: Mapping[Entry, Handle]) -> np.ndarray:
    specs = [spec_of(values[entry]) for entry in choice.node.inputs]
    shapes = [specs[0].shape] if choice.selection.takes_shape else []
    try:
        return choice.selection.choose(to_numpy(values[choice.reads]), *shapes).astype("int32")
    except ValueError as error:
        raise operator_error(choice.node, [Fact(s.shape, s.dtype) for s in specs], error) from error


def run_segments(
    invoke: Callable[..., list[Kind]],
    program: Program,
    inputs: Sequence[Handle],
    numbers: Sequence[Any],
    kind: type[Kind],
    ctx: Context | None,
) -> list[Kind]:
    """Each segment is one call of the dispatcher, and so one step on the tape."""
    from gluonjax._runtime.custom import run_custom  # these two import this module
    from gluonjax._runtime.dispatch import copy_to

    values = dict(zip(map(Entry, program.graph.inputs), inputs, strict=True))
    ctx = spec_of(inputs[0]).ctx if inputs else ctx
    results: list[Kind] = []
    sizes = []
    for segment, part in program.segments:
        if (choice := segment.choice) is not None:
            chosen = _choose(choice, values)
            values[choice.gives] = Handle._wrap(host_cell(chosen, spec_of(values[choice.reads]).ctx))
            sizes.append(chosen.shape)
        arguments = [values[entry] for entry in segment.takes]
        if part is not None:
            results = invoke(part, arguments, numbers, kind, ctx=None if arguments else ctx)
        elif segment.custom is not None:
            kept = {} if program.custom_instances is None else program.custom_instances
            results = run_custom(
                segment.custom, segment.graph, arguments, kind, ctx or current_context(), kept
            )
        else:
            results = [copy_to(values[entry], None, kind) for entry in segment.gives]
        values.update(zip(segment.gives, results, strict=False))
    if len(program.graph.nodes) > len(inputs) + 1:  # and so not just one eager operator
        program.selected_sizes.note(tuple(sizes))
    return results
