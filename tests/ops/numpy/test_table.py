"""Every row against NumPy: eagerly, hybridized, and for its gradient by NumPy's finite differences."""

import functools

import numpy
import pytest

from gluonjax import autograd, gluon, np
from gluonjax._graph.ir import Graph
from gluonjax._ops import OPERATORS
from gluonjax._ops.numpy.sampling import SAMPLERS
from gluonjax._runtime.tracing import entry_of
from gluonjax.numpy._calls import call
from tests.ops.numpy.rows import GROUPS, INPUTS, SMOOTH, evaluate, expected, expected_dtype

RANDOM = {
    f"_npi_{name}" for name in (*SAMPLERS, "uniform_n", "normal_n", "bernoulli", "choice", "multinomial")
}
"""See numpy/test_random.py."""


def values_of(row):
    return {name: INPUTS[name] for name in row.inputs()}


def arrays_of(row):
    return {name: np.array(value) for name, value in values_of(row).items()}


def check(row, results):
    wanted = expected(row, values_of(row))
    assert all(type(each) is np.ndarray for each in results), row
    found = [(each.shape, each.dtype) for each in results]
    assert found == [(each.shape, expected_dtype(row, each)) for each in wanted], row
    for result, reference in zip(results, wanted, strict=True):
        tolerance = {"float64": 1e-7, "float32": 2e-5}.get(result.dtype.name, 0)
        numpy.testing.assert_allclose(result.asnumpy(), reference, tolerance, tolerance, err_msg=str(row))


class Group(gluon.HybridBlock):
    """Many rows in one program. Each has inputs of its own, and so gradients of its own."""

    def __init__(self, rows):
        super().__init__()
        self.rows = rows

    def hybrid_forward(self, F, inputs):
        results = [evaluate(row.text, F.np, own, op=call) for row, own in zip(self.rows, inputs, strict=True)]
        self.operators = [{n.op.name for n in Graph(map(entry_of, own)).nodes if n.op} for own in results]
        return results


def head_for(result):
    return numpy.cos(numpy.arange(result.size) + 1.0).reshape(result.shape)


def is_smooth(result):
    return result.dtype.kind == "f" and result.dtype.itemsize > 2


@functools.cache
def hybridized(group):
    """The inputs with their gradients, the results, and the operators of each row."""
    net, inputs = Group(GROUPS[group]), [arrays_of(row) for row in GROUPS[group]]
    net.hybridize()
    for array in (own[name] for own in inputs for name in own if name in SMOOTH):
        array.attach_grad()
    with autograd.record():
        results = net(inputs)
    heads = [each for own in results for each in own if is_smooth(each)]
    autograd.backward(heads, [np.array(head_for(each), each.dtype) for each in heads])
    return inputs, results, net.operators


@pytest.mark.parametrize("group", GROUPS)
def test_hybridized_values_and_dtypes(group):
    for row, results in zip(GROUPS[group], hybridized(group)[1], strict=True):
        check(row, results)


@pytest.mark.parametrize("group", GROUPS)
def test_eager_values_and_dtypes(group):
    """Each call compiles a program of its own, so an operator gets one row, unless dtypes or keys vary."""
    seen = set()
    for row, operators in zip(GROUPS[group], hybridized(group)[2], strict=True):
        if not operators <= seen or group in ("promotion", "indexing", "selection", "general"):
            check(row, evaluate(row.text, np, arrays_of(row), op=call))
        seen |= operators


def finite_differences(row, name, step=1e-6):
    wide = {key: v.astype("float64") if key in SMOOTH else v for key, v in values_of(row).items()}

    def loss(position, change):
        moved = wide[name].copy()
        moved[position] += change
        results = expected(row, wide | {name: moved})
        return sum((head_for(each) * each).sum() for each in results if is_smooth(each))

    slopes = [(loss(at, step) - loss(at, -step)) / (2 * step) for at in numpy.ndindex(wide[name].shape)]
    return numpy.reshape(slopes, wide[name].shape)


@pytest.mark.parametrize("group", GROUPS)
def test_gradients(group):
    for row, own in zip(GROUPS[group], hybridized(group)[0], strict=True):
        for name in set(own).intersection(SMOOTH):
            wanted = finite_differences(row, name)
            numpy.testing.assert_allclose(own[name].grad, wanted, 1e-3, 1e-4, err_msg=f"{row}, for {name}")


def test_every_operator_has_a_row():
    covered = set().union(*(operators for group in GROUPS for operators in hybridized(group)[2]))
    declared = {op.name for op in OPERATORS.values() if op.name.startswith(("_np", "_jax_numpy"))}
    assert declared - covered == RANDOM | {"_npx_index_add", "_npx_index_update"}  # see numpy_extension/
