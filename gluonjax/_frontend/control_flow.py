"""`foreach`, `while_loop` and `cond`. On arrays they are Python's loops, and when traced one node."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

from gluonjax._core.errors import BadArgument, located
from gluonjax._core.modes import modes
from gluonjax._frontend import subgraphs
from gluonjax._frontend.methods import ArrayMethods
from gluonjax._ops import OPERATORS
from gluonjax._runtime.dispatch import invoke, is_traced
from gluonjax._runtime.handle import Handle, shape_of
from gluonjax._tracing.arguments import flatten, unflatten

Function = Callable[..., Any]


def _as_lists(value: Any, what: str) -> Any:
    """`value` with lists in place of tuples, and of Symbols that have several outputs."""
    parts = value if isinstance(value, list | tuple) else None
    if isinstance(value, Handle):
        parts = getattr(value, "_parts", None)
        if parts is None:
            return value
    if parts is None:
        problem = f"{what} must be an array or a (nested) list of arrays"
        raise BadArgument(located(f"{problem}, but holds a {type(value).__name__}."))
    return [_as_lists(part, what) for part in parts]


def _flat(value: Any, what: str) -> tuple[list[Any], Any]:
    """The arrays in a nested list, and how they nest."""
    arrays: list[Any] = []
    return arrays, flatten(_as_lists(value, what), arrays)


class _LoopBody:
    """A loop's body on flat lists: it gives the step's outputs, then the new states."""

    def __init__(self, name: str, call: Callable[[list[Any]], Any], states: Any) -> None:
        self._name, self._call = name, call
        self.states, self.state_nesting = _flat(states, f"The states of {name}")
        self._output_nesting: Any = flatten([], [])
        self._has_run = False

    def __call__(self, arguments: list[Any]) -> list[Any]:
        result = self._call(arguments)
        if not isinstance(result, list | tuple) or len(result) != 2:
            raise ValueError(located(f"The body of {self._name} must return a pair: (outputs, new states)."))
        outputs, nesting = _flat([] if result[0] is None else result[0], f"The output of {self._name}")
        states, _ = _flat([] if result[1] is None else result[1], f"The new states of {self._name}")
        if len(states) != len(self.states):
            problem = f"The body of {self._name} was given {len(self.states)} state(s)"
            raise ValueError(located(f"{problem}, but returned {len(states)}."))
        if self._has_run and nesting != self._output_nesting:
            raise ValueError(located(f"The body of {self._name} must give the same outputs at every step."))
        if not outputs and not states:
            raise ValueError(located(f"The body of {self._name} returns neither an output nor a state."))
        self._output_nesting, self._has_run = nesting, True
        return [*outputs, *states]

    def parted(self, results: list[Any]) -> tuple[list[Any], list[Any]]:
        count = len(results) - len(self.states)
        return results[:count], results[count:]

    def nested(self, results: list[Any]) -> tuple[Any, Any]:
        outputs, states = self.parted(results)
        return unflatten(self._output_nesting, outputs), unflatten(self.state_nesting, states)


def _stacked(steps: Sequence[list[Any]], rows: int) -> list[Any]:
    """Each output of all the steps, with zeros up to `rows`."""
    results = []
    for column in zip(*steps, strict=True):
        first, F = column[0], column[0]._functions
        whole = F["stack"](*column)
        if rows > len(column):
            padding = F["zeros"]((rows - len(column), *first.shape), first.context, first.dtype)
            whole = F["concat"](whole, padding, dim=0)
        results.append(whole)
    return results


def _as_row(row: Any, data: Any) -> Any:
    """In a graph a vector's rows have one axis, as in `nd`. Those of `mx.np` have none."""
    if data._flavour and modes.trace is not None and is_traced(data) and shape_of(data) and data.ndim == 1:
        return row.as_np_ndarray().reshape(())
    return row


def foreach(body: Function, data: Any, init_states: Any, name: str = "foreach") -> tuple[Any, Any]:
    """Call `outputs, states = body(rows, states)` along the first axis of `data`.

    Each of these is an array or a nested list of arrays. Gives the outputs of all steps, stacked,
    and the last states. In a graph, `name` starts the names of the body's variables.

    Args:
        body: takes one row of the data and the states, and gives that step's outputs and the new states.
        data: the arrays to loop over, all of one length.
        init_states: the states of the first step.
        name: the name of the loop in a graph.

    >>> from gluonjax import nd
    >>> sums, total = nd.contrib.foreach(lambda x, s: (s + x, s + x), nd.array([[1], [2], [3]]), nd.zeros(1))
    >>> sums.asnumpy().tolist()
    [[1.0], [3.0], [6.0]]
    """
    arrays, nesting = _flat(data, "The data of foreach")
    if not arrays:
        raise BadArgument(located("foreach needs at least one array of data."))

    def call(flat: list[Any]) -> Any:
        rows = [_as_row(*pair) for pair in zip(flat, arrays, strict=False)]
        return body(unflatten(nesting, rows), unflatten(step.state_nesting, flat[len(arrays) :]))

    step = _LoopBody("foreach", call, init_states)
    if is_traced(*arrays, *step.states):
        kind = _kind([*arrays, *step.states])
        return step.nested(subgraphs.foreach_node(step, arrays, step.states, kind, name))
    lengths = [len(array) for array in arrays]
    if len(set(lengths)) > 1:
        raise ValueError(located(f"The data of foreach must have one length, but has {lengths}."))
    states, steps = step.states, []
    for at in range(lengths[0]):
        outputs, states = step.parted(step([*(array[at] for array in arrays), *states]))
        steps.append(outputs)
    return step.nested([*_stacked(steps, len(steps)), *states])


def _kind(handles: Sequence[Handle]) -> type[Handle]:
    """The class of the results: Symbol, if any of these is one."""
    return type(max(handles, key=lambda each: each._builds_graphs))


def while_loop(
    cond: Function, func: Function, loop_vars: Any, max_iterations: Any = None, name: str = "while_loop"
) -> tuple[Any, Any]:
    """Call `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)`, up to `max_iterations` times.

    Gives the outputs, stacked and padded with zeros to `max_iterations` rows, and the last variables.
    On arrays, a loop that never runs gives `[]` as its outputs. In a graph, `name` starts the names
    of the body's variables.

    Args:
        cond: takes the variables, and gives an array of one element. The loop ends when that is 0.
        func: takes the variables, and gives that step's outputs and the new variables.
        loop_vars: the first values of the variables: an array or a list of them.
        max_iterations: the largest number of steps. It must be given.
        name: the name of the loop in a graph.
    """
    if isinstance(max_iterations, ArrayMethods):
        max_iterations = max_iterations.asscalar()
    if not isinstance(max_iterations, numbers.Real) or int(float(max_iterations)) < 1:
        raise ValueError(located(f"max_iterations should be specified, and positive: got {max_iterations}."))
    limit = int(float(max_iterations))

    def spread(function: Function, flat: list[Any]) -> Any:
        values = unflatten(step.state_nesting, flat)
        return function(*values) if isinstance(values, list) else function(values)

    step = _LoopBody("while_loop", lambda flat: spread(func, flat), loop_vars)
    if not step.states:
        raise ValueError(located("loop_vars should contain at least one element."))
    if is_traced(*step.states):
        kind = _kind(step.states)

        def test(flat: list[Any]) -> list[Any]:
            holds = spread(cond, flat)
            if isinstance(holds, Handle):
                return [holds]
            return invoke(OPERATORS["_full"], [], {"shape": (1,), "value": bool(holds)}, kind)

        return step.nested(subgraphs.while_node(test, step, step.states, limit, kind, name))
    states = step.states
    steps: list[list[Any]] = []
    while len(steps) < limit and spread(cond, states):
        outputs, states = step.parted(step(states))
        steps.append(outputs)
    return step.nested([*_stacked(steps, limit), *states])


def cond(pred: Any, then_func: Function, else_func: Function, name: str = "cond") -> Any:
    """`then_func()` if the one number in `pred` is not zero, else `else_func()`.

    In a graph both are traced, and must give arrays of the same shapes and dtypes. Only one runs.
    `name` is what errors call the branches.

    Args:
        pred: an array of one element.
        then_func, else_func: functions without arguments, each of which gives an array or a list of them.
        name: the name of the branch in a graph.
    """
    if not (isinstance(pred, Handle) and is_traced(pred)):
        return then_func() if pred else else_func()
    nestings: list[Any] = []

    def flat(function: Function) -> subgraphs.Flat:
        def branch(_: list[Handle]) -> list[Handle]:
            outputs, nesting = _flat(function(), f"The output of {name}")
            nestings.append(nesting)
            if nesting != nestings[0] or not outputs:
                problem = f"The two branches of {name} must give the same number of outputs"
                raise ValueError(located(f"{problem}, nested alike, and at least one."))
            return outputs

        return branch

    results = subgraphs.cond_node(pred, flat(then_func), flat(else_func), type(pred), name)
    return unflatten(nestings[0], results)
