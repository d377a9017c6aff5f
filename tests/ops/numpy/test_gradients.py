"""Gradients are MXNet's. Where it has none, or a wrong one, they agree with finite differences."""

import gzip
import json
import re

import numpy
import pytest
from scipy import stats

import gluonjax as mx
from gluonjax import autograd, np, npx
from gluonjax._ops import OPERATORS
from gluonjax.numpy._general import _ON_THE_HOST_ONLY
from gluonjax.numpy._methods import NumPyMethods
from gluonjax.numpy_extension._operators import _NAMES
from tests.ops.numpy import rows
from tests.ops.numpy.gradients import (
    DIFFERENCED,
    INPUTS,
    PARAMETERS,
    RECORDED,
    RECORDING,
    SAMPLED,
    SMOOTH,
    sampled,
)
from tests.ops.numpy.together import differentiated, finite_differences
from tests.ops.rows import MXNET_OPERATORS

ANSWERS = json.loads(gzip.decompress(RECORDING.read_bytes()))


def gradients_in(group):
    for row, own in zip(group, differentiated(group, INPUTS, SMOOTH)[0], strict=True):
        for name in sorted(SMOOTH.intersection(own)):
            yield row, name, own[name].grad.asnumpy()


@pytest.mark.parametrize("group", RECORDED)
def test_gradients_are_mxnets(group):
    wrong = [
        f"{row}, for {name}: {found.ravel()}, not {ANSWERS[row.text][name]}"
        for row, name, found in gradients_in(RECORDED[group])
        if not numpy.allclose(found.ravel(), ANSWERS[row.text][name], 1e-4, 2e-6, equal_nan=True)
    ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("group", DIFFERENCED)
def test_other_gradients_agree_with_finite_differences(group):
    wrong = [
        f"{row}, for {name}: {found.ravel()}, not {wanted.ravel()}"
        for row, name, found in gradients_in(DIFFERENCED[group])
        if not numpy.allclose(found, wanted := finite_differences(row, INPUTS, name), 1e-3, 1e-5)
    ]
    assert not wrong, "\n".join(wrong)


def test_the_gradient_of_a_cholesky_factor_is_symmetric():
    matrix = np.array([[2, 1], [1, 2]])
    matrix.attach_grad()
    with autograd.record():
        factor = np.linalg.cholesky(matrix)
    factor.backward()
    numpy.testing.assert_allclose(matrix.grad, [[0.2788, 0.1494], [0.1494, 0.4082]], atol=1e-4)


DISTRIBUTIONS = {
    "normal": stats.norm,
    "lognormal": lambda mean, sigma: stats.lognorm(sigma, scale=numpy.exp(mean)),
    "gumbel": stats.gumbel_r,
    "logistic": stats.logistic,
    "laplace": stats.laplace,
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "exponential": lambda scale: stats.expon(scale=scale),
    "rayleigh": lambda scale: stats.rayleigh(scale=scale),
    "weibull": stats.weibull_min,
    "pareto": stats.lomax,
    "power": stats.powerlaw,
    "chisquare": stats.chi2,
}


def check_quantile_is_kept(name, sample, gradients, step=1e-5):
    """When a parameter moves, a draw moves with its quantile."""
    parameters, distribution = PARAMETERS[: len(gradients)].astype("float64"), DISTRIBUTIONS[name]
    quantiles = distribution(*parameters).cdf(sample)
    for found, change in zip(gradients, numpy.eye(len(gradients))[..., None] * step, strict=True):
        above, below = (distribution(*(parameters + each)).ppf(quantiles) for each in (change, -change))
        wanted = (rows.head_for(sample) * (above - below) / (2 * step)).sum(0)
        numpy.testing.assert_allclose(found, wanted, 1e-3, 1e-4, equal_nan=False)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_a_draw_keeps_its_quantile(name):
    count = (SAMPLED | {"power": 1, "chisquare": 1}).get(name, 2)
    check_quantile_is_kept(name, *sampled(mx, getattr(np.random, name), count))
    if name in SAMPLED:
        check_quantile_is_kept(
            name, numpy.reshape(ANSWERS[name]["sample"], (2, 3)), ANSWERS[name]["gradients"]
        )


DRAWS = 5000
MEANS = {
    "np.random.beta(a[0], a[1], DRAWS)": [12 / 15**2, -3 / 15**2],
    "np.random.f(a[1], a[0] * 5, DRAWS)": [-10 / 13**2, 0],
    "np.random.choice(a, DRAWS, p=np.array([0.25, 0.75]))": [0.25, 0.75],
    "np.random.permutation(a) ** 2": [3, 12],
    "np.random.multivariate_normal(a, np.diag(a), DRAWS) ** 2": [3.5, 12.5],
    "npx.random.normal_n(a[0], a[1], DRAWS) ** 2": [6, 24],
    "npx.random.uniform_n(a[0], a[1], DRAWS) ** 2": [6, 9],
}
"""The gradient of the expected mean at a = [3, 12], by the textbook formulas."""


def test_other_draws_give_the_gradient_of_their_mean():
    def means(F, *inputs):
        pairs = zip(MEANS, inputs, strict=True)
        return [rows.evaluate(text, F.np, {"a": a}, npx=F.npx, DRAWS=DRAWS)[0].mean() for text, a in pairs]

    net, inputs = mx.gluon.nn.HybridLambda(means), [np.array([3, 12]) for _ in MEANS]
    net.hybridize()
    for each in inputs:
        each.attach_grad()
    with autograd.record():
        results = net(*inputs)
    autograd.backward(results)
    for (text, wanted), each in zip(MEANS.items(), inputs, strict=True):
        assert abs(each.grad.asnumpy() - wanted).max() < 0.1 * max(map(abs, wanted)), text


WITHOUT_A_GRADIENT = """
    all allclose any arange argmax argmin argpartition argsort argwhere array_equal array_equiv bitwise_and
    bitwise_left_shift bitwise_not bitwise_or bitwise_xor blackman can_cast count_nonzero diag_indices_from
    digitize empty empty_like equal eye finfo flatnonzero from_dlpack gcd genfromtxt greater greater_equal
    hamming hanning identity iinfo in1d indices isclose isfinite isin isinf isnan isneginf isposinf lcm less
    less_equal lexsort linspace logical_and logical_not logical_or logical_xor logspace min_scalar_type ndim
    nanargmax nanargmin nonzero not_equal ones packbits promote_types result_type bitwise_right_shift
    searchsorted set_printoptions shape shares_memory signbit size spacing tri tril_indices_from
    triu_indices_from unpackbits unravel_index zeros matrix_rank mirr npv pmt ppmt pv rate
    multinomial rand randint randn random seed standard_normal bernoulli categorical
"""
"""They give whole numbers or facts, take no array of floats, or refuse to be recorded."""
WRITING_IN_PLACE = "fill_diagonal shuffle"


def test_every_differentiable_function_has_a_sample():
    awkward = [row for group in (RECORDED | DIFFERENCED).values() for row in group]
    texts = [row.text for row in (*rows.ROWS, *awkward) if SMOOTH.intersection(row.values(INPUTS))]
    calls = set(re.findall(r"([\w.]*\.\w+)\(", " ".join([*texts, *MEANS])))
    calls |= {f"np.random.{name}" for name in DISTRIBUTIONS}
    calls |= {"np.floor_divide"}  # rows.py spells it as an operator
    methods = {name.rpartition(".")[2] for name in calls if not name.startswith(("np.", "npx."))}
    calls |= {f"np.{name}" for name in methods}
    exempt = {*WITHOUT_A_GRADIENT.split(), *WRITING_IN_PLACE.split(), *_ON_THE_HOST_ONLY}
    functions = {
        f"{label}.{name}": getattr(module, name)
        for label, module in {"np": np, "np.linalg": np.linalg, "np.random": np.random}.items()
        for name in getattr(module, "__all__", dir(module))
        if not name.startswith("_")
    }
    functions |= {f"npx.random.{name}": getattr(npx.random, name) for name in npx.random.__all__}
    # What MXNet 1.9.1's `npx` lacks is one of `nd`'s operators, and tests/ops has its gradient.
    of_mxnet = MXNET_OPERATORS.read_text().split()
    for name, operator in _NAMES.items():
        if f"_npx_{name}" in of_mxnet and OPERATORS[operator].differentiable:
            functions[f"npx.{name}"] = getattr(npx, name)
    functions = {name: f for name, f in functions.items() if callable(f) and not isinstance(f, type)}
    settled = {f for name, f in functions.items() if name in calls or name.rpartition(".")[2] in exempt}
    assert [name for name, f in functions.items() if f not in settled] == []

    own_methods = {name for name, f in vars(NumPyMethods).items() if callable(f) and name[0] != "_"}
    assert {name for name in own_methods - methods if functions.get(f"np.{name}") not in settled} == {
        "as_np_ndarray",
        "reshape_view",
    }
