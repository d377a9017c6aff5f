"""Showing a callback every value inside a compiled block."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gluonjax._core.context import Context
from gluonjax._execution.program import Program
from gluonjax._graph.ir import Graph, watched_values
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.handle import Handle
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._shown import ShownArray, ShownName


class OpHook(NamedTuple):
    callback: Callable[[str, str, NDArray], Any]
    with_inputs: bool

    def run(
        self, program: Program, inputs: Sequence[Handle], numbers: Sequence[float], ctx: Context | None
    ) -> list[NDArray]:
        """Call the program with those values as further outputs, and give its own."""
        graph, key = program.graph, (OpHook, self.with_inputs)
        count = len(graph.outputs) - len(program.written)
        if key not in program.memo:
            watched = watched_values(graph, self.with_inputs)
            outputs = [*graph.outputs[:count], *(each.entry for each in watched), *graph.outputs[count:]]
            program.memo[key] = watched, replace(program, graph=Graph(outputs, graph.inputs))
        watched, showing = program.memo[key]
        results = invoke(showing, inputs, numbers, NDArray, ctx=ctx)
        for each, value in zip(watched, results[count:], strict=True):
            self.callback(ShownName(each.name), ShownName(each.operator), ShownArray.of(value))
        return results[:count]
