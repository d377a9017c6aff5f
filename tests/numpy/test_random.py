"""Samples have their distributions' means and variances, by the textbook formulas."""

import math

import numpy
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, np
from gluonjax.numpy._calls import call
from tests.support import assert_close

N = 20_000
MOMENTS = [
    (lambda r: r.uniform(1, 3, N), 2, 1 / 3),
    (lambda r: r.normal(1, 2, N), 1, 4),
    (lambda r: r.lognormal(0, 0.25, N), math.exp(1 / 32), (math.exp(1 / 16) - 1) * math.exp(1 / 16)),
    (lambda r: r.chisquare(6, N), 6, 12),
    (lambda r: r.gumbel(1, 2, N), 1 + 2 * numpy.euler_gamma, 4 * math.pi**2 / 6),
    (lambda r: r.logistic(1, 2, N), 1, 4 * math.pi**2 / 3),
    (lambda r: r.laplace(1, 2, N), 1, 8),
    (lambda r: r.exponential(2, N), 2, 4),
    (lambda r: r.rayleigh(2, N), math.sqrt(2 * math.pi), 8 - 2 * math.pi),
    (lambda r: r.weibull(2, N), math.sqrt(math.pi) / 2, 1 - math.pi / 4),
    (lambda r: r.pareto(20, N), 1 / 19, 20 / (19**2 * 18)),
    (lambda r: r.power(3, N), 3 / 4, 3 / 80),
    (lambda r: r.randint(2, 6, N), 3.5, 1.25),
    (lambda r: r.choice(3, N, p=np.array([0.5, 0, 0.5])), 1, 1),
    (lambda r: r.multinomial(10, [0.2, 0.8], N)[:, 1], 8, 1.6),
    (lambda r: r.multivariate_normal(np.ones(2), np.array([[1, 0.5], [0.5, 2]]), N).sum(1), 2, 4),
    (lambda r: call("_npi_bernoulli", logit=0, size=N, is_logit=True), 0.5, 0.25),
    (lambda r: call("_npi_normal_n", np.ones(2), scale=2, size=N // 2).ravel(), 1, 4),
    (lambda r: call("_npi_uniform_n", np.ones(2), high=3, size=N // 2).ravel(), 2, 1 / 3),
]


def test_means_and_variances():
    net = gluon.nn.HybridLambda(lambda F, x: [draw(F.np.random) for draw, _, _ in MOMENTS])
    net.hybridize()
    for at, (sample, (_, mean, variance)) in enumerate(zip(net(np.ones(1)), MOMENTS, strict=True)):
        values = sample.asnumpy().astype("float64")
        assert values.shape == (N,), at
        assert abs(values.mean() - mean) < 5 * math.sqrt(variance / N), at
        assert abs(values.var() / variance - 1) < 0.1, at


def test_the_seed_is_mxnets_and_no_size_means_no_axes():
    def draw(seed):
        mx.random.seed(seed)
        return np.random.uniform()

    assert (draw(1).shape, draw(1).dtype) == ((), "float32")
    assert draw(1).item() == draw(1).item() != draw(2).item()


def test_gradients_reach_the_parameters():
    scale = np.array([1, 2])
    scale.attach_grad()
    with autograd.record():
        sample = np.random.normal(5, scale, (3, 2))
    sample.backward()
    assert_close(scale.grad, ((sample.asnumpy() - 5) / [1, 2]).sum(0))


def test_shuffle_moves_whole_rows_in_place():
    rows = numpy.arange(40).reshape(20, 2).tolist()
    x = np.array(rows)
    np.random.shuffle(x)
    assert x.tolist() != rows
    assert sorted(x.tolist()) == rows


@pytest.mark.parametrize(
    "draw",
    [
        lambda r: r.normal(0, -1),
        lambda r: r.gamma(np.array([1, 0])),
        lambda r: r.randint(3, 3),
        lambda r: r.multinomial(1, [0.9, 0.9, 0]),
    ],
)
def test_impossible_parameters_are_refused(draw):
    with pytest.raises(ValueError, match=r"must be|is empty"):
        draw(np.random)
