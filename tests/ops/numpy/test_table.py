"""Every row against NumPy: eagerly, hybridized, and for its gradient by NumPy's finite differences."""

import functools

import numpy
import pytest

from gluonjax import np
from gluonjax._ops import OPERATORS
from gluonjax._ops.numpy.sampling import SAMPLERS
from gluonjax.numpy._calls import call
from tests.ops.numpy.rows import GROUPS, INPUTS, SMOOTH, evaluate, expected, expected_dtype
from tests.ops.numpy.together import as_arrays, differentiated, finite_differences

RANDOM = {
    f"_npi_{name}" for name in (*SAMPLERS, "uniform_n", "normal_n", "bernoulli", "choice", "multinomial")
}
"""See numpy/test_random.py."""


def check(row, results):
    wanted = expected(row, row.values())
    assert all(type(each) is np.ndarray for each in results), row
    found = [(each.shape, each.dtype) for each in results]
    assert found == [(each.shape, expected_dtype(row, each)) for each in wanted], row
    for result, reference in zip(results, wanted, strict=True):
        tolerance = {"float64": 1e-7, "float32": 2e-5}.get(result.dtype.name, 0)
        numpy.testing.assert_allclose(result.asnumpy(), reference, tolerance, tolerance, err_msg=str(row))


@functools.cache
def hybridized(group):
    return differentiated(GROUPS[group], INPUTS, set(SMOOTH))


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
            check(row, evaluate(row.text, np, as_arrays(row.values()), op=call))
        seen |= operators


@pytest.mark.parametrize("group", GROUPS)
def test_gradients(group):
    for row, own in zip(GROUPS[group], hybridized(group)[0], strict=True):
        for name in set(own).intersection(SMOOTH):
            wanted = finite_differences(row, INPUTS, name)
            numpy.testing.assert_allclose(own[name].grad, wanted, 1e-3, 1e-4, err_msg=f"{row}, for {name}")


def test_every_operator_has_a_row():
    covered = set().union(*(operators for group in GROUPS for operators in hybridized(group)[2]))
    declared = {op.name for op in OPERATORS.values() if op.name.startswith(("_np", "_jax_numpy"))}
    assert declared - covered == RANDOM | {"_npx_index_add", "_npx_index_update"}  # see numpy_extension/
