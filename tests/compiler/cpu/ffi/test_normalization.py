import jax
import numpy as np
import pytest

from gluonjax._compiler.cpu.ffi.calls import NO_LIMITS, RELU, Limits
from gluonjax._compiler.cpu.ffi.normalization import batch_norm

EPS = 1e-5


def in_c(x, gamma, beta, dy, limits):
    (y, mean, variance), pullback = jax.vjp(lambda *given: batch_norm(*given, EPS, limits), x, gamma, beta)
    return y, mean, variance, *pullback([dy, 0 * gamma, 0 * gamma])


@pytest.mark.parametrize("limits", [NO_LIMITS, RELU, Limits(-0.5, 1)])
@pytest.mark.parametrize("shape", [(1, 3), (33, 1), (2001, 37), (70, 1040)])
def test_the_results_and_gradients_follow_the_formula(shape, limits, lanes, rng):
    x, dy = rng.standard_normal((2, *shape)).astype("float32")
    gamma, beta = rng.uniform(0.5, 1.5, (2, shape[1])).astype("float32")
    mean, variance = x.mean(0, "float64"), x.var(0, "float64")
    normal = (x - mean) / np.sqrt(variance + EPS)
    y = normal * gamma + beta
    passed = dy * (y > limits.low) * (y < limits.high)
    dx = (passed - passed.mean(0) - normal * (passed * normal).mean(0)) * gamma / np.sqrt(variance + EPS)
    expected = y.clip(limits.low, limits.high), mean, variance, dx, (passed * normal).sum(0), passed.sum(0)
    for actual, wanted in zip(in_c(x, gamma, beta, dy, limits), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-4)


def test_a_large_mean_does_not_cancel_the_variance(lanes, rng):
    x = (rng.standard_normal((50_000, 3)) + 10_000).astype("float32")
    variance = in_c(x, *np.ones((2, 3), "float32"), x, NO_LIMITS)[2]
    np.testing.assert_allclose(variance, x.var(0, "float64"), rtol=1e-3)


@pytest.mark.parametrize("limits, passes", [(RELU, 0), (Limits(0, 6), 1)])
def test_at_zero_a_clip_passes_the_gradient_and_a_relu_does_not(limits, passes, lanes):
    x = np.ones((4, 1), "float32")
    assert in_c(x, x[0], 0 * x[0], x, limits)[-1] == 4 * passes


def test_a_nan_spoils_its_own_channel_alone(lanes, rng):
    x = rng.standard_normal((40, 20)).astype("float32")
    x[7, 18] = np.nan
    for each in in_c(x, *np.ones((2, 20), "float32"), np.ones_like(x), RELU):
        assert (np.isnan(each) == (np.arange(20) == 18)).all()
