"""The Kullback-Leibler divergence. Most are written as p's mean of -log q, less p's entropy."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from gluonjax import numpy as np
from gluonjax._core.errors import located
from gluonjax.gluon.probability._arrays import sum_of_last, times_log
from gluonjax.gluon.probability.distributions import _derived, _discrete, _gamma, _scaled
from gluonjax.gluon.probability.distributions._base import Distribution
from gluonjax.gluon.probability.distributions._gamma import digamma, lgamma, log_beta
from gluonjax.gluon.probability.distributions._scaled import EULER, Exponential, Gumbel, Normal, Uniform

Rule = Callable[[Any, Any], Any]
_RULES: dict[tuple[type, type], Rule] = {}


def register_kl(typeP: type, typeQ: type) -> Callable[[Rule], Rule]:
    """A decorator that makes a function of p and q the formula that `kl_divergence` uses.

    Args:
        typeP, typeQ: the classes of p and of q, whose subclasses get the formula too.
    """

    def enter(rule: Rule) -> Rule:
        _RULES[typeP, typeQ] = rule
        return rule

    return enter


def kl_divergence(p: Distribution, q: Distribution) -> Any:
    """The divergence of the distribution `p` from `q`: the mean of `log p - log q` over p's samples.

    It is computed by a formula, for each member of the batch. A pair of classes without one raises
    NotImplementedError.
    """
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _RULES:
            return _RULES[pair](p, q)
    names = f"{type(p).__name__} and {type(q).__name__}"
    raise NotImplementedError(located(f"There is no formula for {names}. Use empirical_kl, or register_kl."))


def empirical_kl(p: Distribution, q: Distribution, n_samples: int = 1) -> Any:
    """An estimate of `kl_divergence(p, q)` from `n_samples` samples of p."""
    samples = p.sample_n(n_samples)
    return (p.log_prob(samples) - q.log_prob(samples)).mean(0)


def _linear(p: Any, q: Any) -> Any:
    """For a q whose log-density is linear in the value."""
    return -q._log_density(p.mean) - p.entropy()


for _kind in (_discrete.Bernoulli, _discrete.Geometric, Exponential):
    register_kl(_kind, _kind)(_linear)


@register_kl(Normal, Normal)
@register_kl(Uniform, Normal)
@register_kl(Exponential, Normal)
def _to_normal(p: Any, q: Any) -> Any:
    return _linear(p, q) + p.variance / q.variance / 2


@register_kl(_derived.HalfNormal, _derived.HalfNormal)
def _half_normal(p: Any, q: Any) -> Any:
    return _to_normal(p._both_sides, q._both_sides)


@register_kl(_scaled.MultivariateNormal, _scaled.MultivariateNormal)
def _multivariate_normal(p: Any, q: Any) -> Any:
    return _linear(p, q) + sum_of_last(q.precision * p.cov, 2) / 2


@register_kl(_discrete.Categorical, _discrete.Categorical)
@register_kl(_discrete.OneHotCategorical, _discrete.OneHotCategorical)
def _categorical(p: Any, q: Any) -> Any:
    return -(p.prob * np.where(p.prob > 0, q._logs(), 0.0)).sum(-1) - p.entropy()


@register_kl(_discrete.Binomial, _discrete.Binomial)
def _binomial(p: Any, q: Any) -> Any:
    if p.n != q.n:
        raise NotImplementedError(
            located(f"There is no formula for {p.n} and {q.n} trials. Use empirical_kl.")
        )
    return p._log_chance(p.mean, p.n - p.mean) - q._log_chance(p.mean, p.n - p.mean)


@register_kl(_discrete.Poisson, _discrete.Poisson)
def _poisson(p: Any, q: Any) -> Any:
    return times_log(p.rate, p.rate / q.rate) + q.rate - p.rate


@register_kl(Uniform, Uniform)
def _uniform(p: Any, q: Any) -> Any:
    return np.where(np.logical_or(p.low < q.low, p.high > q.high), math.inf, np.log(q.scale / p.scale))


@register_kl(_scaled.Cauchy, _scaled.Cauchy)
def _cauchy(p: Any, q: Any) -> Any:
    return np.log(((p.scale + q.scale) ** 2 + (p.loc - q.loc) ** 2) / (4 * p.scale * q.scale))


@register_kl(_scaled.Laplace, _scaled.Laplace)
def _laplace(p: Any, q: Any) -> Any:
    gap = np.abs(p.loc - q.loc)
    return (gap + p.scale * np.exp(-gap / p.scale)) / q.scale + np.log(q.scale / p.scale) - 1


@register_kl(_derived.Pareto, _derived.Pareto)
def _pareto(p: Any, q: Any) -> Any:
    ratio = q.alpha / p.alpha
    return np.where(
        p.scale < q.scale, math.inf, q.alpha * np.log(p.scale / q.scale) - np.log(ratio) + ratio - 1
    )


def _to_gumbel(mean_of_exp: Callable[[Any], Any]) -> Rule:
    """`mean_of_exp(t)` is the mean of exp(-t * z) for the standard form z of p."""

    def rule(p: Any, q: Any) -> Any:
        tail = np.exp((q.loc - p.loc) / q.scale) * mean_of_exp(p.scale / q.scale)
        return np.log(q.scale) + (p.mean - q.loc) / q.scale + tail - p.entropy()

    return rule


register_kl(Gumbel, Gumbel)(_to_gumbel(lambda t: np.exp(lgamma(1 + t))))
register_kl(Uniform, Gumbel)(_to_gumbel(lambda t: -np.expm1(-t) / t))
register_kl(Exponential, Gumbel)(_to_gumbel(lambda t: 1 / (1 + t)))


@register_kl(_gamma.Gamma, _gamma.Gamma)
@register_kl(Exponential, _gamma.Gamma)
def _to_gamma(p: Any, q: Any) -> Any:
    mean_log = np.log(p.scale) + (-EULER if isinstance(p, Exponential) else digamma(p.shape))
    return (
        (1 - q.shape) * mean_log
        + p.mean / q.scale
        + lgamma(q.shape)
        + q.shape * np.log(q.scale)
        - p.entropy()
    )


@register_kl(_gamma.Dirichlet, _gamma.Dirichlet)
def _dirichlet(p: Any, q: Any) -> Any:
    return log_beta(q.alpha) - log_beta(p.alpha) + ((p.alpha - q.alpha) * p._mean_log()).sum(-1)


@register_kl(_gamma.Beta, _gamma.Beta)
def _beta(p: Any, q: Any) -> Any:
    return _dirichlet(p._pair, q._pair)
