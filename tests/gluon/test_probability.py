"""`gluon.probability`, against SciPy and against its own samples."""

import numpy
import pytest
from scipy import stats

import gluonjax as mx
from gluonjax import autograd, np
from gluonjax.gluon import probability as P
from tests.support import assert_close

COVARIANCE, CHANCES = [[2, 0.5], [0.5, 1]], [0.2, 0.3, 0.5]
CASES = {
    "Normal": ((1, 2), stats.norm(1, 2)),
    "Laplace": ((1, 2), stats.laplace(1, 2)),
    "Cauchy": ((1, 2), stats.cauchy(1, 2)),
    "Gumbel": ((1, 2), stats.gumbel_r(1, 2)),
    "Exponential": ((2,), stats.expon(0, 2)),
    "Uniform": ((1, 3), stats.uniform(1, 2)),
    "HalfNormal": ((2,), stats.halfnorm(0, 2)),
    "HalfCauchy": ((2,), stats.halfcauchy(0, 2)),
    "Pareto": ((5, 2), stats.pareto(5, 0, 2)),
    "Weibull": ((3, 2), stats.weibull_min(3, 0, 2)),
    "Gamma": ((3, 2), stats.gamma(3, 0, 2)),
    "Chi2": ((3,), stats.chi2(3)),
    "Beta": ((0.5, 2), stats.beta(0.5, 2)),
    "StudentT": ((5, 1, 2), stats.t(5, 1, 2)),
    "FisherSnedecor": ((3, 9), stats.f(3, 9)),
    "Bernoulli": ((0.3,), stats.bernoulli(0.3)),
    "Binomial": ((5, 0.3), stats.binom(5, 0.3)),
    "Geometric": ((0.3,), stats.geom(0.3, -1)),
    "Poisson": ((3,), stats.poisson(3)),
    "NegativeBinomial": ((4, 0.3), stats.nbinom(4, 0.7)),
}
QUANTILES = numpy.array([0.2, 0.5, 0.9])


def defines(distribution, method):
    return getattr(type(distribution), method) is not getattr(P.Distribution, method)


@pytest.mark.parametrize("name", CASES)
def test_a_distribution_of_numbers_is_scipys(name):
    ours, theirs = getattr(P, name)(*CASES[name][0], validate_args=True), CASES[name][1]
    values = theirs.ppf(QUANTILES)
    assert_close(
        ours.log_prob(np.array(values, "float32")),
        (theirs.logpdf if hasattr(theirs.dist, "logpdf") else theirs.logpmf)(values),
    )
    assert_close([ours.mean, ours.variance], [theirs.mean(), theirs.var()], equal_nan=True)
    if defines(ours, "entropy"):
        assert_close(ours.entropy(), theirs.entropy())
    if defines(ours, "cdf"):
        assert_close(ours.cdf(np.array(values, "float32")), QUANTILES)
        assert_close(ours.icdf(np.array(QUANTILES, "float32")), values)
    samples = ours.broadcast_to((2,)).sample_n(2000).asnumpy()
    assert samples.shape == (2000, 2)
    assert_close((samples.reshape(-1, 1) <= values).mean(0), theirs.cdf(values), atol=0.03)


def test_distributions_of_vectors_are_scipys():
    pairs = [
        (
            P.MultivariateNormal([1, 2], precision=numpy.linalg.inv(COVARIANCE)),
            stats.multivariate_normal([1, 2], COVARIANCE),
        ),
        (P.Dirichlet([1, 2, 3]), stats.dirichlet([1, 2, 3])),
        (P.Multinomial(3, CHANCES, total_count=4), stats.multinomial(4, CHANCES)),
        (P.OneHotCategorical(3, logit=numpy.log(CHANCES) + 1), stats.multinomial(1, CHANCES)),
    ]
    for ours, theirs in pairs:
        value = theirs.rvs(1, random_state=0).ravel()
        assert_close(
            ours.log_prob(value), (theirs.logpdf if hasattr(theirs, "logpdf") else theirs.logpmf)(value)
        )
        samples = ours.sample(4000)
        assert_close([samples.mean(0), samples.var(0)], [ours.mean, ours.variance], rtol=0.1, atol=0.01)
        if defines(ours, "entropy"):
            assert_close(ours.entropy(), theirs.entropy())


def test_the_relaxed_choices_have_densities_that_fit_their_samples():
    grid = np.linspace(0.0005, 0.9995, 1000)
    one, two = P.RelaxedBernoulli(2, 0.3), P.RelaxedOneHotCategorical(2, 2, [0.3, 0.7])
    assert_close(two.pdf(np.stack([grid, 1 - grid], 1)), one.pdf(grid))
    assert_close(one.pdf(grid).mean(), 1, atol=1e-3)
    assert_close(
        [one.sample(4000).mean(), two.sample(4000)[:, 0].mean()],
        [(grid * one.pdf(grid)).mean()] * 2,
        atol=0.01,
    )


def test_a_transformed_normal_is_lognormal():
    ours = P.TransformedDistribution(P.Normal(), [P.AffineTransform(1, -2), P.ExpTransform()])
    theirs, values = stats.lognorm(2, 0, numpy.e), np.array([0.5, 3])
    assert_close([ours.log_prob(values), ours.cdf(values)], [theirs.logpdf([0.5, 3]), theirs.cdf([0.5, 3])])
    assert_close(ours.icdf(ours.cdf(values)), values)
    assert_close(P.Independent(P.Normal(np.zeros(2)), 1).log_prob(values), stats.norm.logpdf([0.5, 3]).sum())
    assert_close(P.biject_to(P.constraint.Interval(1, 5))(np.zeros(1)), numpy.array([3]))


SAME = {
    **dict.fromkeys(["Normal", "Laplace", "Cauchy", "Gumbel", "Gamma", "Beta"], ((1, 2), (2, 3))),
    **dict.fromkeys(["Bernoulli", "Geometric", "Poisson", "Exponential", "HalfNormal"], ((0.3,), (0.6,))),
    **dict.fromkeys(["Categorical", "OneHotCategorical"], ((3, CHANCES), (3, CHANCES[::-1]))),
    "Uniform": ((1, 2), (0, 3)),
    "Pareto": ((3, 2), (2, 1)),
    "Binomial": ((4, 0.3), (4, 0.5)),
    "Dirichlet": (([1, 2],), ([2, 2],)),
    "MultivariateNormal": (([0, 1], COVARIANCE), ([1, 1], [[3, 0], [0, 2]])),
}
MIXED = [
    ("Uniform", "Normal"),
    ("Uniform", "Gumbel"),
    *(("Exponential", q) for q in ("Normal", "Gumbel", "Gamma")),
]


@pytest.mark.parametrize(("first", "second"), [*((name, name) for name in SAME), *MIXED])
def test_a_divergence_is_what_samples_give(first, second):
    p, q = getattr(P, first)(*SAME[first][0]), getattr(P, second)(*SAME[second][1])
    assert_close(P.kl_divergence(p, q), P.empirical_kl(p, q, 20_000), rtol=0.02, atol=0.02)


def test_a_parameter_that_breaks_its_constraint_is_an_error():
    with pytest.raises((mx.MXNetError, ValueError), match="Constraint violated: Positive"):
        P.Normal(0, np.array([-1]), validate_args=True).variance.asnumpy()


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_block_gives_its_losses_and_gradients_flow_through_samples(hybrid):
    class Latent(P.StochasticBlock):
        @P.StochasticBlock.collectLoss
        def forward(self, loc):
            self.add_loss(P.kl_divergence(P.Normal(loc), P.Normal()))
            return P.Normal(loc).sample()

    net, x = P.StochasticSequential(), np.array([1, 2])
    net.add(Latent())
    net.hybridize(hybrid)
    x.attach_grad()
    for _ in range(2):
        with autograd.record():
            loss = net(x) + net.losses[0][0]
        loss.backward()
    assert_close([net.losses[0][0], x.grad], [numpy.array([0.5, 2]), numpy.array([2, 3])])
