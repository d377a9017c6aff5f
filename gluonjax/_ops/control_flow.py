"""Loops and branches, with MXNet's attributes, as XLA's own control flow.

`_foreach` takes its data, its states and then what else its body reads, and its `*_locs` give their
positions among the body's inputs. For the other two, `*_input_locs` give the position in the node
of each input of a subgraph. A loop's body returns its step outputs, and then its new states.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_derivatives import SymbolicZero

from gluonjax._ops.attributes import Ints
from gluonjax._ops.differentiation import Subgraph
from gluonjax._ops.facts import Attrs, Conflict, Fact, Facts, InferenceRule, tie_dtypes, tie_shapes
from gluonjax._ops.requirements import threaded, tracing
from gluonjax._ops.table import Function, operator

Item = TypeVar("Item")
_STEADY_STATES = "The body must return states like those that it is given"


def _control_flow(name: str, rule: InferenceRule) -> Callable[[Function], Function]:
    """One rule serves for shapes, dtypes and guesses: it infers through the subgraphs. Only those draw."""
    rules = dict.fromkeys(("shape", "dtype", "guess"), rule)
    return operator(name, outputs=lambda attrs: attrs["num_outputs"], draws=lambda attrs: False, **rules)


def _picked(items: Sequence[Item], positions: Ints) -> list[Item]:
    if not all(0 <= at < len(items) for at in positions):
        raise ValueError(f"the positions {positions} do not all lie among its {len(items)} inputs")
    return [items[at] for at in positions]


def _placed(items: Sequence[Item], positions: Ints) -> list[Item]:
    """The list that has each item at its position."""
    if sorted(positions) != list(range(len(items))):
        raise ValueError(f"the positions {positions} must place each of its {len(items)} inputs once")
    return [item for _, item in sorted(zip(positions, items, strict=True), key=lambda pair: pair[0])]


def _one_step(stacked: Fact) -> Fact:
    return Fact(None if stacked.shape is None else stacked.shape[1:] or (1,), stacked.dtype)


def _tie_states(states: Facts, results: Facts) -> None:
    if len(states) != len(results):
        raise ValueError(f"it has {len(states)} state(s), but {len(results)} output(s) for them")
    for pair in zip(states, results, strict=True):
        tie_shapes(pair)
        tie_dtypes(pair)


def _infer_body(body: Any, inputs: Facts, states: Facts, outputs: Facts, count: int, length: Any) -> None:
    """The first `count` outputs have a row for each of `length` steps, and the rest are states."""
    _tie_states(states, outputs[count:])
    steps = [Fact(fact.shape and fact.shape[1:], fact.dtype) for fact in outputs[:count]]
    try:
        body(inputs, [*steps, *states])
    except Conflict as error:
        if not any(error.fact is state for state in states):
            raise
        raise ValueError(f"a state {error}. {_STEADY_STATES}") from None
    _tie_states(states, outputs[count:])
    for output, step in zip(outputs, steps, strict=False):
        output.has_shape(None if step.shape is None else (length, *step.shape))
        output.has_dtype(step.dtype)


def _infer_foreach(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    data_count, count = len(attrs["in_data_locs"]), attrs["num_out_data"]
    data, rest = inputs[:data_count], inputs[data_count:]
    lengths = {fact.shape[0] for fact in (*data, *outputs[:count]) if fact.shape} - {None}
    if len(lengths) > 1 or not data:
        raise ValueError("it needs data, all of one length along the first axis")
    length = next(iter(lengths), None)
    rows = [_one_step(fact) for fact in data]
    arguments = _placed([*rows, *rest], attrs["in_data_locs"] + attrs["in_state_locs"] + attrs["remain_locs"])
    _infer_body(attrs["subgraphs"][0], arguments, rest[: len(attrs["in_state_locs"])], outputs, count, length)
    for whole, row in zip(data, rows, strict=True):
        whole.has_dtype(row.dtype)
        if whole.shape is not None and len(whole.shape) == 1:  # its rows have shape (1,)
            whole.has_shape((length,))
        elif row.shape is not None and (whole.shape is not None or row.shape != (1,)):
            whole.has_shape((length, *row.shape))


@_control_flow("_foreach", _infer_foreach)
def foreach(
    *inputs: Array,
    num_outputs: int,
    num_out_data: int,
    in_state_locs: Ints,
    in_data_locs: Ints,
    remain_locs: Ints,
    subgraphs: Sequence[Subgraph],
    key: Array,
) -> list[Array]:
    """Run the subgraph on each row of the data. Gives its outputs stacked, then the last states."""
    first, last = len(in_data_locs), len(in_data_locs) + len(in_state_locs)

    def step(carry: tuple[Array, Any, list[Array]], rows: Sequence[Array]) -> Any:
        count, flag, states = carry
        arguments = [*map(jnp.atleast_1d, rows), *states, *inputs[last:]]
        placed = _placed(arguments, in_data_locs + in_state_locs + remain_locs)
        flag, results = threaded(subgraphs[0])(flag, placed, jax.random.fold_in(key, count))
        return (count + 1, flag, results[num_out_data:]), results[:num_out_data]

    start = (jnp.int32(0), tracing.flag, list(inputs[first:last]))
    (_, tracing.flag, states), stacked = lax.scan(step, start, inputs[:first])
    return [*stacked, *states]


def _infer_condition(condition: Any, inputs: Facts) -> None:
    result = Fact()
    condition(inputs, [result])
    if result.complete and math.prod(size or 0 for size in result.shape or ()) != 1:
        raise ValueError(f"the condition must be one number, but has shape {result.shape}")


def _holds(condition: Subgraph, inputs: Sequence[Array], key: Array) -> Array:
    return condition(inputs, key)[0].reshape(()) != 0


def _infer_while_loop(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if attrs["max_iterations"] < 1:
        raise ValueError(f"max_iterations must be at least 1, not {attrs['max_iterations']}")
    condition, body = attrs["subgraphs"]
    _infer_condition(condition, _picked(inputs, attrs["cond_input_locs"]))
    arguments = _picked(inputs, attrs["func_input_locs"])
    states = _picked(arguments, attrs["func_var_locs"])
    _infer_body(body, arguments, states, outputs, attrs["num_out_data"], attrs["max_iterations"])


Test = Callable[[Any, Any, Array, list[Array]], tuple[Any, Array]]
Body = Callable[[Any, Any, Array, list[Array]], tuple[Any, tuple[list[Array], list[Array]]]]
"""Both are `threaded`, and take what the loop reads, the number of the iteration and the loop variables."""


def _blank_outputs(body: Body, reads: Any, states: list[Array], rows: Ints) -> list[Array]:
    _, (_, shapes) = jax.eval_shape(body, tracing.flag, reads, jnp.int32(0), states)
    return [jnp.zeros((*rows, *each.shape), each.dtype) for each in shapes]


def _loop_until_done(test: Test, body: Body, limit: int, reads: Any, flag: Any, states: list[Array]) -> Any:
    def step(carry: Any) -> Any:
        _, count, flag, old, stacked = carry
        flag, (new, outputs) = body(flag, reads, count, old)
        stacked = [whole.at[count].set(row) for whole, row in zip(stacked, outputs, strict=True)]
        (tested, holds), may_go_on = test(flag, reads, count + 1, new), count + 1 < limit
        flag = None if flag is None else jnp.where(may_go_on, tested, flag)
        return holds & may_go_on, count + 1, flag, new, stacked

    flag, holds = test(flag, reads, jnp.int32(0), states)
    start = (holds, jnp.int32(0), flag, states, _blank_outputs(body, reads, states, (limit,)))
    _, _, flag, last, stacked = lax.while_loop(lambda carry: carry[0], step, start)
    return flag, [*stacked, *last]


def _loop_to_the_limit(test: Test, body: Body, limit: int, reads: Any, flag: Any, states: list[Array]) -> Any:
    """The same results from a loop of fixed length, which can be differentiated in reverse."""
    blank = _blank_outputs(body, reads, states, ())

    def step(carry: tuple[Array, Any, list[Array]], count: Array) -> Any:
        running, flag, old = carry
        flag, holds = test(flag, reads, count, old)
        running &= holds
        flag, (new, outputs) = lax.cond(
            running, lambda: body(flag, reads, count, old), lambda: (flag, (old, blank))
        )
        return (running, flag, new), outputs

    # Or the branch would save its own copy of every weight, at every iteration.
    recomputed = jax.checkpoint(step, prevent_cse=False)
    start = (jnp.array(True), flag, states)
    (_, flag, last), stacked = lax.scan(recomputed, start, jnp.arange(limit, dtype="int32"))
    return flag, [*stacked, *last]


@_control_flow("_while_loop", _infer_while_loop)
def while_loop(
    *inputs: Array,
    num_outputs: int,
    num_out_data: int,
    max_iterations: int,
    cond_input_locs: Ints,
    func_input_locs: Ints,
    func_var_locs: Ints,
    subgraphs: Sequence[Subgraph],
    key: Array,
) -> list[Array]:
    """Run the second subgraph while the first holds. Outputs have `max_iterations` rows, padded with 0."""
    positions = _picked(func_input_locs, func_var_locs)

    def arguments(values: Sequence[Array], states: list[Array], wanted: Ints) -> list[Array]:
        current = dict(zip(positions, states, strict=True))
        return [current.get(at, values[at]) for at in wanted]

    def test(reads: Any, count: Array, states: list[Array]) -> Array:
        own_key = jax.random.fold_in(reads[1], 2 * count)
        return _holds(
            subgraphs[0].with_numbers(reads[2]), arguments(reads[0], states, cond_input_locs), own_key
        )

    def body(reads: Any, count: Array, states: list[Array]) -> tuple[list[Array], list[Array]]:
        own_key = jax.random.fold_in(reads[1], 2 * count + 1)
        results = subgraphs[1].with_numbers(reads[2])(arguments(reads[0], states, func_input_locs), own_key)
        return results[num_out_data:], results[:num_out_data]

    def run(loop: Any) -> Any:
        def looped(values: Sequence[Array], own_key: Array, numbers: Any, flag: Any) -> Any:
            start = [values[at] for at in positions]
            return loop(
                threaded(test), threaded(body), max_iterations, (values, own_key, numbers), flag, start
            )

        return looped

    def derivative(primals: Any, tangents: Any) -> Any:
        # Only what varies is differentiated: zeros for the rest could be as large as a table.
        varying = {at: each for at, each in enumerate(tangents[0]) if not isinstance(each, SymbolicZero)}

        def of_varying(chosen: dict[int, Array]) -> Any:
            values = [chosen.get(at, value) for at, value in enumerate(primals[0])]
            return run(_loop_to_the_limit)(values, *primals[1:])

        return jax.jvp(of_varying, [{at: primals[0][at] for at in varying}], [varying])

    stops_early = jax.custom_jvp(run(_loop_until_done))
    stops_early.defjvp(derivative, symbolic_zeros=True)
    tracing.flag, results = stops_early(list(inputs), key, subgraphs[0].numbers, tracing.flag)
    return results


def _infer_cond(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    condition, then_branch, else_branch = attrs["subgraphs"]
    _infer_condition(condition, _picked(inputs, attrs["cond_input_locs"]))
    try:
        for branch, name in ((then_branch, "then"), (else_branch, "else"), (then_branch, "then")):
            branch(_picked(inputs, attrs[f"{name}_input_locs"]), outputs)
    except Conflict as error:
        raise ValueError(f"an output {error}. Both branches must give the same shapes and dtypes") from None


@_control_flow("_cond", _infer_cond)
def cond(
    *inputs: Array,
    num_outputs: int,
    cond_input_locs: Ints,
    then_input_locs: Ints,
    else_input_locs: Ints,
    subgraphs: Sequence[Subgraph],
    key: Array,
) -> list[Array]:
    """The outputs of the second subgraph if the first is not zero, else those of the third."""
    test_key, branch_key = jax.random.split(key)
    tracing.flag, results = lax.cond(
        _holds(subgraphs[0], _picked(inputs, cond_input_locs), test_key),
        threaded(lambda: subgraphs[1](_picked(inputs, then_input_locs), branch_key)),
        threaded(lambda: subgraphs[2](_picked(inputs, else_input_locs), branch_key)),
        tracing.flag,
    )
    return results
