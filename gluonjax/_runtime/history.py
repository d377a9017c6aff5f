"""What the tape holds about an array, as a graph."""

import itertools
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops.attributes import Slot
from gluonjax._runtime.dispatch import SendBack
from gluonjax._runtime.handle import Handle, cell_of
from gluonjax._runtime.steps import Saved, Source, Step, live_source


def _steps_before(last: Step) -> list[Step]:
    found, waiting = {last}, [last]
    while waiting:
        earlier = {each[0] for each in waiting.pop().sources if type(each) is tuple and not each[0].released}
        waiting += earlier - found
        found |= earlier
    return sorted(found, key=lambda step: step.serial)


def _with_numbers(value: Any, saved: Saved) -> Any:
    if type(value) is Slot:
        return saved.numbers[value.position]
    return tuple(_with_numbers(each, saved) for each in value) if type(value) is tuple else value


def recorded_graph(array: Handle) -> Graph:
    """Its variables, `var0`, `var1` and so on, are the arrays that no recorded operation gave."""
    cell_of(array)  # a view takes its history when it is read
    known: dict[Any, Entry] = {}
    numbers = itertools.count()

    def entry_of(source: Source) -> Entry:
        return known.setdefault(source or object(), Entry(variable("")))

    def replayed(saved: Saved, inputs: list[Entry]) -> list[Entry]:
        given = dict(zip(saved.program.graph.inputs, inputs, strict=True))

        def rule(node: Node, original: Node) -> Any:
            if node.op is None:
                return [given[original]]
            attrs = {key: _with_numbers(value, saved) for key, value in node.given.items()}
            return node.replace(given=attrs, name=node.name or f"node_{next(numbers)}")

        return list(saved.program.graph.rewrite(rule).outputs)

    source = live_source(array)
    for step in _steps_before(source[0]) if type(source) is tuple else ():
        inputs = list(map(entry_of, step.sources))
        if isinstance(step.rule, Saved):
            inputs = replayed(step.rule, inputs)
        elif not isinstance(step.rule, SendBack):
            problem = "get_symbol cannot look into a Function, a Custom operator or one without a gradient"
            raise MXNetError(located(f"{problem}. Call the same code on Symbols to get its graph."))
        known |= {(step, at): entry for at, entry in enumerate(inputs)}
    graph = Graph([entry_of(source)])
    return Graph(graph.substitute({n: Entry(variable(f"var{at}")) for at, n in enumerate(graph.variables)}))
