"""Checks of Symbols. A `location` has the arguments' values, in a list or a dict by name."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax import ndarray, symbol
from gluonjax._core.context import current_context
from gluonjax.base import _as_list
from gluonjax.metric._base import on_host
from gluonjax.ndarray import NDArray
from gluonjax.test_utils._comparing import assert_almost_equal, default_numeric_eps, get_tolerance

__all__ = [
    "check_consistency",
    "check_numeric_gradient",
    "check_speed",
    "check_symbolic_backward",
    "check_symbolic_forward",
    "numeric_grad",
    "same_symbol_structure",
    "simple_forward",
]


def _by_name(values: Any, names: Sequence[str]) -> dict[str, Any]:
    if isinstance(values, str):
        return dict.fromkeys(names, values)
    return dict(values) if isinstance(values, Mapping) else dict(zip(names, values, strict=False))


def _array(value: Any, ctx: Any, dtype: Any) -> NDArray:
    """With `dtype="asnumpy"`, a NumPy array keeps its own."""
    if isinstance(value, NDArray):
        return value
    return ndarray.array(value, ctx, value.dtype if isinstance(dtype, str) and dtype == "asnumpy" else dtype)


def _arrays(values: Any, names: Sequence[str], ctx: Any, dtype: Any) -> dict[str, NDArray]:
    named = _by_name(values or {}, names)
    if set(named) != set(names):
        raise ValueError(f"The symbol needs values for {names}, but those given are for {list(named)}.")
    return {name: _array(named[name], ctx, dtype) for name in names}


def _bound(sym: Any, location: Any, aux_states: Any, ctx: Any, dtype: Any) -> tuple[Any, Any, Any]:
    ctx = ctx or current_context()
    arguments = _arrays(location, sym.list_arguments(), ctx, dtype)
    return ctx, arguments, _arrays(aux_states, sym.list_auxiliary_states(), ctx, dtype)


def _buffers(
    arguments: Mapping[str, NDArray], requests: Mapping[str, str], stypes: Any
) -> dict[str, NDArray]:
    """Gradient buffers. Dense ones start random, to show whether they are written, added to or left."""
    stypes, buffers = _by_name(stypes or {}, list(arguments)), {}
    for name in requests:
        like, stype = arguments[name], stypes.get(name) or "default"
        start = np.random.normal(0, 0.01, like.shape) * (stype == "default")
        buffers[name] = ndarray.array(start, like.context, like.dtype).tostype(stype)
    return buffers


def _check_gradient(name: str, request: str, before: Any, after: Any, wanted: Any, *options: Any) -> None:
    rtol, atol, equal_nan = options
    if request != "write":
        wanted = before if request == "null" else (before + on_host(wanted)).astype(before.dtype)
    assert_almost_equal(
        wanted, after, rtol, atol, (f"the expected gradient of {name}", "the actual"), equal_nan
    )


def simple_forward(sym: Any, ctx: Any = None, is_train: bool = False, **inputs: Any) -> Any:
    """The outputs of `sym` as NumPy arrays: a list, unless there is just one.

    Args:
        ctx: where it runs, by default the current context.
        is_train: whether it runs in training mode.
        **inputs: the value of each argument, by name.
    """
    ctx = ctx or current_context()
    executor = sym.bind(ctx, {name: ndarray.array(value, ctx) for name, value in inputs.items()})
    outputs = [each.asnumpy() for each in executor.forward(is_train)]
    return outputs[0] if len(outputs) == 1 else outputs


def check_symbolic_forward(
    sym: Any,
    location: Any,
    expected: Any,
    rtol: Any = None,
    atol: Any = None,
    aux_states: Any = None,
    ctx: Any = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> list[NDArray]:
    """Compare the outputs of `sym` in prediction mode with `expected`, and give them.

    Args:
        location, expected, aux_states: the values of the arguments, the outputs and the auxiliary states.
            Each is a list in the symbol's order, or a dict by name.
        rtol, atol, equal_nan: as for `almost_equal`.
        ctx: where it runs, by default the current context.
        dtype: that to which NumPy values are converted, or "asnumpy" to keep their own.
    """
    ctx, arguments, states = _bound(sym, location, aux_states, ctx, dtype)
    outputs, names = sym.bind(ctx, arguments, aux_states=states).forward(), sym.list_outputs()
    for name, wanted in _by_name(expected, names).items():
        assert_almost_equal(
            wanted, outputs[names.index(name)], rtol, atol, (f"the expected {name}", "the actual"), equal_nan
        )
    return outputs


def check_symbolic_backward(
    sym: Any,
    location: Any,
    out_grads: Any,
    expected: Any,
    rtol: Any = None,
    atol: Any = None,
    aux_states: Any = None,
    grad_req: Any = "write",
    ctx: Any = None,
    grad_stypes: Any = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> dict[str, NDArray]:
    """Compare the arguments' gradients with `expected`, and give them by name.

    Args:
        sym, location, rtol, atol, aux_states, ctx, dtype: as for `check_symbolic_forward`.
        out_grads, expected: the gradients of the outputs, and those to expect of the arguments, as lists or
            dicts.
        grad_req: "write", "add" or "null", for all arguments or in a list or a dict.
        grad_stypes: the storage types of the gradients, in a list or a dict.
        equal_nan: as for `almost_equal`.
    """
    ctx, arguments, states = _bound(sym, location, aux_states, ctx, dtype)
    expected, given = _by_name(expected, list(arguments)), _by_name(grad_req, list(arguments))
    requests = {name: given.get(name, "null") for name in expected}
    buffers = _buffers(arguments, requests, grad_stypes)
    before = {name: each.asnumpy() for name, each in buffers.items()}
    executor = sym.bind(ctx, arguments, buffers, requests, states)
    outputs = executor.forward(is_train=True)
    if out_grads is not None:
        names = sym.list_outputs()
        heads = [out_grads[name] for name in names] if isinstance(out_grads, Mapping) else _as_list(out_grads)
        out_grads = [_array(head, ctx, like.dtype) for head, like in zip(heads, outputs, strict=False)]
    executor.backward(out_grads)
    for name, wanted in expected.items():
        _check_gradient(name, requests[name], before[name], buffers[name], wanted, rtol, atol, equal_nan)
    return buffers


def numeric_grad(
    executor: Any,
    location: Mapping[str, Any],
    aux_states: Mapping[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: Any = np.float32,
) -> dict[str, np.ndarray]:
    """Central differences of the sum of the first output, for each argument in `location`.

    Args:
        executor: the bound graph.
        location, aux_states: dicts with the values of the arguments, and of the auxiliary states.
        eps: the distance between the two points of a difference.
        use_forward_train: whether the graph runs in training mode.
        dtype: that of the results.
    """

    def output(name: str, value: np.ndarray) -> np.ndarray:
        executor.arg_dict[name][:] = value
        for state, start in (aux_states or {}).items():
            executor.aux_dict[state][:] = start
        return executor.forward(use_forward_train)[0].asnumpy().astype("float64")

    values = {name: on_host(value).astype(executor.arg_dict[name].dtype) for name, value in location.items()}
    for name, value in values.items():
        executor.arg_dict[name][:] = value
    gradients = {name: np.zeros(value.shape, dtype) for name, value in values.items()}
    for name, value in values.items():
        for index in np.ndindex(value.shape) if value.dtype.kind == "f" else ():
            up, down = value.copy(), value.copy()
            up[index] += eps / 2
            down[index] -= eps / 2
            gradients[name][index] = (output(name, up) - output(name, down)).sum() / eps
        executor.arg_dict[name][:] = value
    return gradients


def check_numeric_gradient(
    sym: Any,
    location: Any,
    aux_states: Any = None,
    numeric_eps: float | None = None,
    rtol: Any = None,
    atol: Any = None,
    grad_nodes: Any = None,
    use_forward_train: bool = True,
    ctx: Any = None,
    grad_stype_dict: Any = None,
    dtype: Any = np.float32,
) -> None:
    """Compare the gradient of a random weighting of the output with finite differences.

    Args:
        sym, location, rtol, atol, aux_states, ctx, dtype: as for `check_symbolic_forward`.
        numeric_eps: the distance between the two points of a difference. By default it follows from the
            dtype.
        grad_nodes: a list of the arguments to check, or a dict from them to their `grad_req`. By default it
            is all.
        use_forward_train: whether the graph runs in training mode.
        grad_stype_dict: the storage types of the gradients, by name.
    """
    ctx, arguments, states = _bound(sym, location, aux_states, ctx, dtype)
    arguments = {name: each.copy() for name, each in arguments.items()}
    chosen = arguments if grad_nodes is None else grad_nodes
    requests = dict(grad_nodes) if isinstance(grad_nodes, Mapping) else dict.fromkeys(chosen, "write")
    (output,) = sym.bind(ctx, arguments, aux_states=states).outputs
    weights = ndarray.array(np.random.rand(*output.shape) + 0.1, ctx, output.dtype)
    buffers = _buffers(arguments, requests, grad_stype_dict)
    before, starts = ({name: a.asnumpy() for name, a in each.items()} for each in (buffers, states))
    weighted = sym * symbol.var("__weights")
    executor = weighted.bind(ctx, {**arguments, "__weights": weights}, buffers, requests, states)
    executor.forward(use_forward_train)
    executor.backward()
    eps = get_tolerance(output, numeric_eps, default_numeric_eps())
    varied = {name: arguments[name] for name, request in requests.items() if request != "null"}
    numeric = numeric_grad(executor, varied, starts, eps, use_forward_train, output.dtype)
    for name, request in requests.items():
        _check_gradient(name, request, before[name], buffers[name], numeric.get(name), rtol, atol, False)


def check_speed(
    sym: Any,
    location: Mapping[str, Any] | None = None,
    ctx: Any = None,
    N: int = 20,
    grad_req: Any = None,
    typ: str = "whole",
    **kwargs: Any,
) -> float:
    """The mean seconds of a pass through `sym`, after one that compiles.

    Args:
        ctx: where it runs, by default the current context.
        N: the number of passes to time.
        grad_req: as for `simple_bind`, by default "write".
        typ: "forward", or "whole" for the backward pass too.
        location: the arguments' values, by name. Without it they are random.
        **kwargs: the inputs' shapes by name, in place of `location`.
    """
    if typ not in ("whole", "forward"):
        raise ValueError(f"typ must be 'whole' or 'forward', not {typ!r}.")
    shapes = kwargs if location is None else {name: value.shape for name, value in location.items()}
    executor = sym.simple_bind(ctx or current_context(), grad_req or "write", **shapes)
    for name, array in executor.arg_dict.items():
        array[:] = location[name] if location and name in location else np.random.normal(size=array.shape)

    def seconds(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            executor.forward(typ == "whole")
            if typ == "whole":
                executor.backward(executor.outputs)
        ndarray.waitall()
        return time.perf_counter() - start

    seconds(1)
    return seconds(N) / N


def check_consistency(
    sym: Any,
    ctx_list: Sequence[Mapping[str, Any]],
    scale: float = 1.0,
    grad_req: Any = "write",
    arg_params: Mapping[str, Any] | None = None,
    aux_params: Mapping[str, Any] | None = None,
    rtol: Any = None,
    atol: Any = None,
    raise_on_err: bool = True,
    ground_truth: Mapping[str, Any] | None = None,
    equal_nan: bool = False,
    use_uniform: bool = False,
    rand_type: Any = np.float64,
    tol: Any = None,
) -> dict[str, Any]:
    """Run a graph in several settings, such as dtypes, and compare the outputs and the gradients.

    Args:
        sym: a Symbol, or a list with one for each setting.
        ctx_list: for each setting, a dict of `simple_bind`'s keywords: `ctx`, shapes and `type_dict`.
        scale, use_uniform, rand_type: random arguments are `scale` times normal values, or times uniform ones
            within 0.92 of zero, and are converted to this dtype first.
        grad_req: as for `simple_bind`. With "null", only prediction is compared.
        arg_params, aux_params: values by name, in place of random arguments and of states of zeros.
        rtol, atol, equal_nan: as for `almost_equal`.
        raise_on_err: if false, a mismatch is printed and not raised.
        ground_truth: the results to expect, by name. By default they are those of the widest dtype.
        tol: stands for `rtol` and `atol` where they are None.

    Returns:
        The results that were expected, by name.
    """
    rtol, atol = (tol if each is None else each for each in (rtol, atol))
    symbols = sym if isinstance(sym, list | tuple) else [sym] * len(ctx_list)
    executors = [
        s.simple_bind(grad_req=grad_req, **binding) for s, binding in zip(symbols, ctx_list, strict=True)
    ]
    names = symbols[0].list_outputs()

    def drawn(shape: Any) -> np.ndarray:
        values = np.random.uniform(-0.92, 0.92, shape) if use_uniform else np.random.normal(size=shape)
        return (scale * values).astype(rand_type)

    values = {name: drawn(array.shape) for name, array in executors[0].arg_dict.items()}
    values |= {**(arg_params or {}), **(aux_params or {})}
    heads = [np.random.uniform(-1, 1, each.shape).astype("float16") for each in executors[0].outputs]
    for executor in executors:
        for name, array in (*executor.arg_dict.items(), *executor.aux_dict.items()):
            array[:] = values.get(name, 0)

    def results(executor: Any, training: bool) -> dict[str, Any]:
        outputs = executor.forward(training)
        if training:
            executor.backward([_array(h, o.context, o.dtype) for h, o in zip(heads, outputs, strict=True)])
        gradients = executor.grad_dict if training else {}
        arrays = {**dict(zip(names, outputs, strict=True)), **gradients}
        return {name: each.asnumpy() for name, each in arrays.items() if each is not None}

    widest = int(np.argmax([np.dtype(each.outputs[0].dtype).itemsize for each in executors]))
    for training in (False, True) if grad_req != "null" else (False,):
        runs = [results(executor, training) for executor in executors]
        truth = dict(ground_truth or runs[widest])
        for at, run in enumerate(runs):
            for name, value in run.items():
                try:
                    assert_almost_equal(
                        value, truth[name], rtol, atol, (f"{name} of run {at}", "the truth"), equal_nan
                    )
                except AssertionError as error:
                    if raise_on_err:
                        raise
                    print(error)
    return truth


def same_symbol_structure(sym1: Any, sym2: Any) -> bool:
    """Whether the graphs `sym1` and `sym2` have the same operators in the same order."""
    first, second = ([node.op and node.op.name for node in each._graph().nodes] for each in (sym1, sym2))
    return first == second
