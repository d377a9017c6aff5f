"""NaN and infinity go where the formula sends them, and nowhere else."""

import functools
import re

import numpy
import pytest

from gluonjax import np
from gluonjax._ops import OPERATORS
from tests.ops.numpy.rows import expected
from tests.ops.numpy.specials import GROUPS, INPUTS
from tests.ops.numpy.together import Group, as_arrays

pytestmark = pytest.mark.default_settings

SMALLEST_NORMAL = numpy.finfo("float32").tiny
"""XLA flushes what is smaller to 0."""
EITHER_ZERO = re.compile(r"np\.(maximum|minimum|fmax|fmin|clip|mod|sign)\(|relu|add\(x, 0")
"""These may give a zero of either sign."""


@functools.cache
def computed(group):
    net = Group(GROUPS[group])
    return net([as_arrays(row.values(INPUTS)) for row in GROUPS[group]]), net.operators


def faults(group, row, results):
    wide = {name: v.astype("float64") if v.dtype.kind == "f" else v for name, v in row.values(INPUTS).items()}
    for result, reference in zip(results, expected(row, wide), strict=True):
        found = result.asnumpy()
        with numpy.errstate(over="ignore"):
            wanted = reference.astype(found.dtype) if found.dtype.kind == "f" else reference
        assert found.shape == wanted.shape, row
        is_exact = group == "exact" or found.dtype.kind != "f"
        tolerance = 0 if is_exact else 1e-3 if found.dtype == "float16" else 2e-5
        found, wanted = found.astype("float64").ravel(), wanted.astype("float64").ravel()
        right = numpy.isclose(found, wanted, tolerance, SMALLEST_NORMAL, equal_nan=True)
        if group in ("unary", "binary", "with a number") and not EITHER_ZERO.search(row.text):
            right &= (wanted != 0) | (numpy.signbit(found) == numpy.signbit(wanted))
        if not right.all():
            at = numpy.flatnonzero(~right)[:5]
            yield f"{row}, at {at}: {found[at]}, not {wanted[at]}"


@pytest.mark.parametrize("group", GROUPS)
def test_special_values(group):
    pairs = zip(GROUPS[group], computed(group)[0], strict=True)
    wrong = [fault for row, results in pairs for fault in faults(group, row, results)]
    assert not wrong, "\n".join(wrong)


WITHOUT_ARITHMETIC_ON_FLOATS = re.compile(
    r"bitwise|lcm|gcd|index|indices|stack|split|concatenate|atleast|reshape|squeeze|axis|broadcast_to|repeats"
    r"|eye|zeros|ones|identity|arange|logspace|blackman|hamming|hanning|share_memory|constraint_check"
)


def test_every_operator_has_a_row():
    covered = set().union(*(operators for group in GROUPS for operators in computed(group)[1]))
    declared = {op.name for op in OPERATORS.values() if op.name.startswith("_np") and not op.random}
    assert sorted(name for name in declared - covered if not WITHOUT_ARITHMETIC_ON_FLOATS.search(name)) == []


def test_float16_does_not_stall_in_what_runs_on_the_host():
    ones = np.ones((5000, 2), "float16")
    assert np.nansum(ones, 0).tolist() == np.nancumsum(ones, 0)[-1].tolist() == [5000, 5000]
    assert (np.nanmean(ones * 300, 0).tolist(), np.nansum(ones, 0).dtype) == ([300, 300], "float16")


def test_a_percentile_of_a_long_row_is_the_right_element():
    values = np.arange(2_000_003)
    assert np.percentile(values, 50, interpolation="higher").item() == 1_000_001


def test_an_array_of_percentiles_is_checked():
    with pytest.raises(ValueError, match="must lie in"):
        np.percentile(np.arange(3), np.array([101]))
