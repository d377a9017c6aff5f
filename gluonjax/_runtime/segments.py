"""Running a program in which the host must act, one compiled segment after another."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax._core.context import Context, current_context
from gluonjax._core.dtypes import INT32, INT32_MAX, INT64
from gluonjax._execution.program import Program
from gluonjax._graph.errors import operator_error
from gluonjax._graph.ir import Entry
from gluonjax._graph.passes.segments import Choice
from gluonjax._ops.facts import Fact
from gluonjax._runtime.cell import host_cell
from gluonjax._runtime.custom import run_custom
from gluonjax._runtime.dispatch import Kind, copy_to, invoke
from gluonjax._runtime.handle import Handle, spec_of, to_numpy


def _choose(choice: Choice, values: Mapping[Entry, Handle]) -> np.ndarray:
    specs = [spec_of(values[entry]) for entry in choice.node.inputs]
    try:
        chosen = choice.selection.choose(to_numpy(values[choice.reads]))
        return chosen.astype(INT32 if chosen.max(initial=0) <= INT32_MAX else INT64)
    except ValueError as error:
        raise operator_error(choice.node, [Fact(s.shape, s.dtype) for s in specs], error) from error


def run_segments(
    program: Program,
    inputs: Sequence[Handle],
    numbers: Sequence[Any],
    kind: type[Kind],
    ctx: Context | None,
) -> list[Kind]:
    """Each segment is one call of `invoke`, and so one step on the tape."""
    values = dict(zip(map(Entry, program.graph.inputs), inputs, strict=True))
    ctx = spec_of(inputs[0]).ctx if inputs else ctx
    results: list[Kind] = []
    for segment, part in program.segments:
        if (choice := segment.choice) is not None:
            chosen = _choose(choice, values)
            values[choice.gives] = Handle._wrap(host_cell(chosen, spec_of(values[choice.reads]).ctx))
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
    return results
