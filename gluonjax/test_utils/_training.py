"""Checks of optimizers and blocks."""

from collections.abc import Callable, Sequence
from typing import Any

from gluonjax import autograd
from gluonjax.base import _as_list
from gluonjax.test_utils._comparing import assert_almost_equal, compare_ndarray_tuple
from gluonjax.test_utils._samples import rand_ndarray

__all__ = ["check_gluon_hybridize_consistency", "compare_optimizer"]


def compare_optimizer(
    opt1: Any,
    opt2: Any,
    shape: Any,
    dtype: Any,
    w_stype: str = "default",
    g_stype: str = "default",
    rtol: float = 1e-4,
    atol: float = 1e-5,
    compare_states: bool = True,
    ntensors: int = 1,
) -> None:
    """Check that one update by each of two optimizers gives the same weights and states.

    Args:
        opt1, opt2: the optimizers. The first gets dense copies of the arrays.
        shape, dtype: those of the random weight and gradient. A list of shapes updates several weights.
        w_stype, g_stype: the storage types of the weight and of the gradient.
        rtol, atol: as for `almost_equal`.
        compare_states: whether the states are compared too.
        ntensors: how many weights of one `shape` are updated.
    """
    several = isinstance(shape, list) and not isinstance(shape[0], int)
    for index, size in enumerate(shape if several else [shape] * ntensors):
        weight, grad = rand_ndarray(size, w_stype, 1, dtype), rand_ndarray(size, g_stype, None, dtype)
        reference = weight.tostype("default").copy()
        states = (
            opt1.create_state_multi_precision(index, reference),
            opt2.create_state_multi_precision(index, weight),
        )
        if compare_states:
            compare_ndarray_tuple(*states)
        opt1.update_multi_precision(index, reference, grad.tostype("default").copy(), states[0])
        opt2.update_multi_precision(index, weight, grad, states[1])
        if compare_states:
            compare_ndarray_tuple(*states, rtol, atol)
        assert_almost_equal(reference, weight, rtol, atol, ("the weight of opt1", "that of opt2"))


def check_gluon_hybridize_consistency(
    net_builder: Callable[[], Any],
    data_l: Sequence[Any],
    numpy_func: Callable[..., Any] | None = None,
    test_grad: bool = True,
    rtol: float = 1e-4,
    atol: float = 1e-4,
) -> None:
    """Check that a block gives the same results before and after `hybridize()`.

    Args:
        net_builder: a function that makes the block, which is then initialized.
        data_l: the list of its inputs.
        numpy_func: a function of the inputs as NumPy arrays, whose result the outputs must match too.
        test_grad: whether the gradients of the inputs are compared as well.
        rtol, atol: as for `almost_equal`.
    """
    net, runs = net_builder(), []
    net.initialize()
    for hybrid in (False, True):
        net.hybridize(hybrid)
        inputs = [each.copy() for each in data_l]
        for each in inputs if test_grad else ():
            each.attach_grad()
        with autograd.record() if test_grad else autograd.pause():
            outputs = _as_list(net(*inputs))
        if test_grad:
            autograd.backward(outputs)
        runs.append([*outputs, *(each.grad for each in inputs if test_grad)])
    for eager, compiled in zip(*runs, strict=True):
        assert_almost_equal(eager, compiled, rtol, atol, ("eager", "hybridized"))
    if numpy_func is not None:
        compare_ndarray_tuple(outputs, _as_list(numpy_func(*(each.asnumpy() for each in data_l))), rtol, atol)
