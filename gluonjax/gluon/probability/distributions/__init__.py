"""Distributions, and the divergences between them."""

from functools import cached_property

from gluonjax._core.public import publish as _publish
from gluonjax.gluon.probability._arrays import logit2prob, prob2logit
from gluonjax.gluon.probability.distributions import constraint  # noqa: F401
from gluonjax.gluon.probability.distributions._base import Distribution, ExponentialFamily
from gluonjax.gluon.probability.distributions._derived import (
    HalfCauchy,
    HalfNormal,
    Independent,
    Pareto,
    TransformedDistribution,
    Weibull,
)
from gluonjax.gluon.probability.distributions._discrete import (
    Bernoulli,
    Binomial,
    Categorical,
    Geometric,
    Multinomial,
    NegativeBinomial,
    OneHotCategorical,
    Poisson,
    RelaxedBernoulli,
    RelaxedOneHotCategorical,
)
from gluonjax.gluon.probability.distributions._divergence import empirical_kl, kl_divergence, register_kl
from gluonjax.gluon.probability.distributions._gamma import (
    Beta,
    Chi2,
    Dirichlet,
    FisherSnedecor,
    Gamma,
    StudentT,
)
from gluonjax.gluon.probability.distributions._scaled import (
    Cauchy,
    Exponential,
    Gumbel,
    Laplace,
    MultivariateNormal,
    Normal,
    Uniform,
)

__all__ = [
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Chi2",
    "Dirichlet",
    "Distribution",
    "Exponential",
    "ExponentialFamily",
    "FisherSnedecor",
    "Gamma",
    "Geometric",
    "Gumbel",
    "HalfCauchy",
    "HalfNormal",
    "Independent",
    "Laplace",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "OneHotCategorical",
    "Pareto",
    "Poisson",
    "RelaxedBernoulli",
    "RelaxedOneHotCategorical",
    "StudentT",
    "TransformedDistribution",
    "Uniform",
    "Weibull",
    "cached_property",
    "empirical_kl",
    "kl_divergence",
    "logit2prob",
    "prob2logit",
    "register_kl",
]

_publish(globals())
