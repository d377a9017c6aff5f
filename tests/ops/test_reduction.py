"""Reductions against NumPy, on both sides of the size from which XLA uses library kernels."""

import warnings

import numpy as np
import pytest
from scipy import special

from gluonjax import autograd, gluon, nd, optimizer
from tests.support import assert_close

pytestmark = pytest.mark.default_settings

NAN, INF = np.nan, np.inf
REDUCTIONS = {
    "sum": np.sum,
    "mean": np.mean,
    "prod": np.prod,
    "nansum": np.nansum,
    "nanprod": np.nanprod,
    "max": np.max,
    "min": np.min,
    "argmax": np.argmax,
    "argmin": np.argmin,
    "norm": np.linalg.norm,
    "softmax": special.softmax,
    "log_softmax": special.log_softmax,
}


def special_rows(rng, length):
    """Each row is ordinary, or has one kind of special value."""
    rows = rng.uniform(0.98, 1.02, (12, length))
    for row, values in zip(
        rows, [[NAN], [INF], [-INF], [INF, -INF], [INF, INF], [NAN, INF], [0], [1e30]], strict=False
    ):
        row[rng.choice(length, len(values), replace=False)] = values
    rows[-1], rows[-2], rows[-3] = 0, 41, -INF
    return rows.astype("float32")


def gradient_of(function, data):
    data.attach_grad()
    with autograd.record():
        result = function(data)
    result.backward()
    return data.grad.asnumpy()


def assert_same_places(actual, expected, name=""):
    np.testing.assert_allclose(
        actual.reshape(expected.shape), expected.astype("float32"), 2e-4, 1e-30, err_msg=name
    )


@pytest.mark.parametrize("length", [5, 4099])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_nan_and_infinity_go_where_numpy_sends_them(rng, length, axis):
    rows = special_rows(rng, length)
    for data in rows if axis is None else [rows if axis else rows.T]:
        for name, reference in REDUCTIONS.items():
            along = 0 if axis is None and "softmax" in name else axis
            with warnings.catch_warnings(action="ignore"):
                wide = data.astype("float64")
                expected = reference(wide, axis=along)
                if name == "log_softmax":  # SciPy does not subtract a maximum that is infinite
                    expected = np.where(np.isinf(wide.max(along, keepdims=True)), NAN, expected)
                assert_same_places(getattr(nd, name)(nd.array(data), axis=along).asnumpy(), expected, name)


@pytest.mark.parametrize("length", [5, 4099])
def test_the_gradients_of_reductions(rng, length):
    rows = special_rows(rng, length)
    wide = rows.astype("float64")
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(wide, axis=1, keepdims=True)
        slopes = {
            "sum": np.ones_like(wide),
            "mean": np.full_like(wide, 1 / length),
            "nansum": ~np.isnan(wide),
            "max": wide == wide.max(1, keepdims=True),
            "min": wide == wide.min(1, keepdims=True),
            "norm": np.where(lengths == 0, 0, wide / lengths),
        }
    for name, expected in slopes.items():
        assert_same_places(
            gradient_of(lambda x, name=name: getattr(nd, name)(x, axis=1), nd.array(rows)), expected, name
        )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "uint8", "int8", "int32", "int64"])
def test_the_mean_of_equal_values_is_that_value(dtype):
    for count in (41, 49, 4099):
        assert nd.full((2, count), 3, dtype=dtype).mean(axis=1).asnumpy().tolist() == [3, 3]


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_the_mean_of_integers_is_exact_and_truncated(rng, dtype):
    limits = np.iinfo(dtype)
    rows = rng.randint(limits.min, limits.max, (12, 4099), dtype)
    rows[0], rows[1], rows[2], rows[3] = limits.max, limits.min, limits.max - 2, -7
    rows[4:8] = abs(rows[4:8] // 2)
    rows[3, 0] = -6
    totals = [sum(row) for row in rows.tolist()]
    expected = [abs(total) // 4099 * (1 if total > 0 else -1) for total in totals]
    assert nd.array(rows, dtype=dtype).mean(axis=1).asnumpy().tolist() == expected


@pytest.mark.parametrize(
    ("dtype", "scales"), [("float32", [1e-36, 1e-25, 1, 1e20, 1e36]), ("float64", [1e-300, 1, 1e200, 1e300])]
)
@pytest.mark.parametrize("copies", [1, 2500])
def test_a_norm_that_the_dtype_can_hold_is_right(dtype, scales, copies):
    column, root = np.array(scales)[:, None], np.sqrt(copies)
    rows = nd.array(column * np.tile([3, -4], copies), dtype=dtype)
    directions = np.tile([0.6, -0.8], (len(scales), copies)) / root
    assert_close(rows.norm(axis=1), 5 * root * column[:, 0], atol=0)
    assert_close([row.norm() for row in rows], list(5 * root * column), atol=0)
    assert_close(nd.L2Normalization(rows, eps=0), directions, atol=0)
    assert_close(gradient_of(lambda x: x.norm(axis=1), rows), directions, atol=0)


def test_huge_gradients_are_clipped_and_not_zeroed():
    arrays = [nd.array([3e20, 0]), nd.array([[4e20], [0]]).tostype("row_sparse")]
    assert gluon.utils.clip_global_norm(arrays, 10) == pytest.approx(5e20)
    assert_close([each.asnumpy().ravel() for each in arrays], [[6, 0], [8, 0]])


@pytest.mark.parametrize("scale", [1e-25, 1e20])
def test_a_layerwise_step_is_a_share_of_the_weight_at_any_scale(scale):
    weight = nd.array([3 * scale, 4 * scale])
    optimizer.get_updater(optimizer.LAMB(learning_rate=0.1))(0, nd.array([1, 0]), weight)
    assert_close(weight.asnumpy() / scale, [2.5, 4])
