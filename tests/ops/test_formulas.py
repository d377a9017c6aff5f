"""Results that must be exact, and special values that MXNet has no answer for."""

import math

import numpy as np
import pytest
from scipy import special

from gluonjax import autograd, nd
from tests.support import assert_close

pytestmark = pytest.mark.default_settings

WHOLE, EXPONENTS = np.arange(1.0, 13), np.arange(-30.0, 31)
EXACT = {
    "log2": (nd.log2, 2**EXPONENTS, EXPONENTS),
    "log10": (nd.log10, 10**EXPONENTS, EXPONENTS),
    "sqrt": (nd.sqrt, WHOLE**2, WHOLE),
    "cbrt": (nd.cbrt, WHOLE**3, WHOLE),
    "cube": (lambda x: x**3, WHOLE, WHOLE**3),
    "power of two": (lambda x: 2**x, EXPONENTS, 2**EXPONENTS),
    "gamma": (nd.gamma, WHOLE + 1, WHOLE.cumprod()),
    "gammaln": (nd.gammaln, [1, 2], [0, 0]),
    "hypot": (lambda x: nd.broadcast_hypot(5 * x, 12 * x), WHOLE, 13 * WHOLE),
}


@pytest.mark.parametrize("copies", [1, 2050])
@pytest.mark.parametrize("name", EXACT)
def test_a_whole_result_is_exact(name, copies):
    function, inputs, expected = EXACT[name]
    assert np.array_equal(function(nd.array(np.tile(inputs, copies))).asnumpy(), np.tile(expected, copies))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_logarithm_is_accurate_between_the_powers(rng, dtype):
    limits = np.finfo(dtype)
    values = np.exp(rng.uniform(math.log(limits.tiny), math.log(limits.max), 200))
    values = np.append(values, [1.001, 0.999, limits.tiny, limits.max]).astype(dtype)
    for name in ("log2", "log10"):
        expected = getattr(np, name)(values.astype("float64"))
        assert_close(getattr(nd, name)(nd.array(values, dtype=dtype)), expected, 4 * limits.eps, 0)


def test_log_sigmoid_and_mish_saturate_cleanly():
    values = np.array([-1e30, -200, -20, 0, 20, 200, 1e30, np.inf])
    tanh = np.tanh(np.logaddexp(values, 0))
    finite = np.nan_to_num(values)
    for kind, expected, slope in [
        ("log_sigmoid", special.log_expit(values), special.expit(-values)),
        ("mish", values * tanh, tanh + finite * (1 - tanh**2) * special.expit(values)),
    ]:
        data = nd.array(values)
        data.attach_grad()
        with autograd.record():
            result = nd.Activation(data, act_type=kind)
        result.backward()
        assert_close(result, expected, atol=1e-30)
        assert_close(data.grad[:-1], slope[:-1], atol=1e-30)


def test_ctc_ignores_masked_classes_and_frames(rng):
    scores, label = rng.normal(size=(4, 1, 3)), nd.array([[1]])
    padded = np.pad(scores, [(0, 0), (0, 0), (0, 1)], constant_values=-np.inf)
    padded = nd.array(np.pad(padded, [(0, 1), (0, 0), (0, 0)], constant_values=np.nan))
    lengths = {"data_lengths": nd.array([4]), "use_data_lengths": True}
    assert_close(nd.CTCLoss(padded, label, **lengths), nd.CTCLoss(nd.array(scores), label))
    assert nd.CTCLoss(padded, nd.array([[3]]), **lengths).asscalar() == np.inf


def test_a_nan_reaches_only_the_pixels_that_read_it():
    image = np.ones((1, 1, 5, 5))
    image[..., 2, 2] = np.nan
    image = nd.array(image)
    assert np.isnan(nd.contrib.BilinearResize2D(image, height=9, width=9).asnumpy()).sum() == 9
    assert np.isnan(nd.contrib.AdaptiveAvgPooling2D(image, 3).asnumpy()).sum() == 1
    assert np.isnan(nd.ROIPooling(image, nd.array([[0, 0, 0, 4, 4]]), (3, 3), 1).asnumpy()).sum() == 1


def test_sgd_leaves_a_weight_of_minus_infinity():
    assert nd.sgd_update(nd.array([-np.inf, 1]), nd.array([0, 1]), lr=0.5).asnumpy().tolist() == [
        -np.inf,
        0.5,
    ]
