"""Probability densities. `sample` has one more axis than the parameters: the draws for each of them."""

import inspect
import math
from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import gammaln, xlog1py, xlogy

from gluonjax._core.dtypes import accumulator
from gluonjax._core.public import with_arguments
from gluonjax._ops.facts import Attrs, Facts, tie_shapes
from gluonjax._ops.table import operator


def _uniform(sample: Array, low: Array, high: Array) -> Array:
    return jnp.broadcast_to(-jnp.log(high - low), sample.shape)


def _normal(sample: Array, mu: Array, sigma: Array) -> Array:
    return -jnp.square((sample - mu) / sigma) / 2 - jnp.log(sigma * math.sqrt(2 * math.pi))


def _gamma(sample: Array, alpha: Array, beta: Array) -> Array:
    return alpha * jnp.log(beta) + xlogy(alpha - 1, sample) - beta * sample - gammaln(alpha)


def _exponential(sample: Array, lam: Array) -> Array:
    return jnp.log(lam) - lam * sample


def _poisson(sample: Array, lam: Array) -> Array:
    return xlogy(sample, lam) - gammaln(sample + 1) - lam


def _negative_binomial(sample: Array, k: Array, p: Array) -> Array:
    return gammaln(sample + k) - gammaln(sample + 1) - gammaln(k) + k * jnp.log(p) + xlog1py(sample, -p)


def _generalized_negative_binomial(sample: Array, mu: Array, alpha: Array) -> Array:
    return _negative_binomial(sample, 1 / alpha, 1 / (mu * alpha + 1))


def _dirichlet(sample: Array, alpha: Array) -> Array:
    return (xlogy(alpha - 1, sample) - gammaln(alpha)).sum(-1) + gammaln(alpha.sum(-1))


_PARAMETERS = {
    "uniform": "low, high: arrays of one shape, the ends of each range.",
    "normal": "mu, sigma: arrays of one shape, the means and the standard deviations.",
    "gamma": "alpha, beta: arrays of one shape, the shape parameters and the rates.",
    "exponential": "lam: an array of rates. The mean is `1 / lam`.",
    "poisson": "lam: an array of means.",
    "negative_binomial": "k, p: arrays of one shape, the numbers of successes and the chances of one.",
    "generalized_negative_binomial": "mu, alpha: arrays of one shape, the means and the dispersions.",
    "dirichlet": "alpha: (..., components), the concentrations.",
}


def _declare(log_density: Callable[..., Array], note: str = "", event_axes: int = 0) -> None:
    name = log_density.__name__.lstrip("_")

    def shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        tie_shapes(inputs[1:])
        if (sample := inputs[0].shape) is None:
            return
        draws = len(sample) - event_axes
        if len(sample) == 1 or len(inputs[1].shape or ()) == len(sample):  # one draw from each
            inputs[1].has_shape(sample)
        else:
            inputs[1].has_shape((*sample[: draws - 1], *sample[draws:]))
        tie_shapes(inputs[1:])
        outputs[0].has_shape(sample[:draws] or (1,))

    def density(sample: Array, *parameters: Array, is_log: bool = False) -> Array:
        arrays = [each.astype(accumulator(each.dtype)) for each in (sample, *parameters)]
        if parameters[0].ndim < sample.ndim:
            arrays[1:] = [jnp.expand_dims(each, -1 - event_axes) for each in arrays[1:]]
        logarithm = jnp.atleast_1d(log_density(*arrays))
        return logarithm if is_log else jnp.exp(logarithm)

    inputs = inspect.signature(log_density).parameters.values()
    is_log = inspect.signature(density).parameters["is_log"]
    density.__signature__ = inspect.Signature([*inputs, is_log])  # type: ignore[attr-defined]
    density.__doc__ = with_arguments(
        f"The {name.replace('_', ' ')} density at `sample`, or its logarithm.{note}",
        "sample: the points. It has the parameters' shape, or one more axis with several points for each\n"
        f"distribution, which comes {'before the components' if event_axes else 'last'}.",
        _PARAMETERS[name],
        "is_log: whether to give the logarithm of the density.",
    )
    operator(f"_random_pdf_{name}", f"random_pdf_{name}", shape=shape)(density)


for _log_density in (_normal, _exponential, _poisson, _negative_binomial, _generalized_negative_binomial):
    _declare(_log_density)
_declare(_uniform, " As in MXNet, the sample is taken to lie in the range.")
_declare(_gamma, " Here `beta` is a rate, not the scale that the sampler takes.")
_declare(_dirichlet, " The last axis holds the components.", event_axes=1)


def _hawkes_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    lda, alpha, beta, state, lags, marks, valid_length, max_time = inputs
    lda.has_shape((None, None))
    tie_shapes([lda, state, outputs[1]])
    batch, kinds = lda.shape or ()
    for fact, shape in [(alpha, (kinds,)), (lags, (batch, None)), (max_time, (batch,))]:
        fact.has_shape(shape)
    for group in ([alpha, beta], [lags, marks], [max_time, valid_length, outputs[0]]):
        tie_shapes(group)


@operator(
    "_contrib_hawkesll",
    outputs=lambda attrs: ("output", "out_state"),
    shape=_hawkes_shape,
    any_dtype=["marks", "valid_length"],
)
def hawkes_log_likelihood(
    lda: Array,
    alpha: Array,
    beta: Array,
    state: Array,
    lags: Array,
    marks: Array,
    valid_length: Array,
    max_time: Array,
) -> list[Array]:
    """The log-likelihood of events under a Hawkes process for each mark, and their state at `max_time`.

    The intensity of mark k is `lda[k] + alpha[k] * beta[k] * state[k]`. Each event adds 1 to its mark's
    state, which then decays as `exp(-beta[k] * time)`.

    Args:
        lda: (batch, kinds), the background intensity of each kind of mark.
        alpha: (kinds,), how many further events each event causes on average.
        beta: (kinds,), the rates of decay.
        state: (batch, kinds), the state at time 0. Zeros mean that there were no earlier events.
        lags: (batch, events), the time from the event before.
        marks: (batch, events), the kind of each event, counted from 0.
        valid_length: (batch,), how many events of each row are real. The rest is padding.
        max_time: (batch,), when the observation ends.

    Returns:
        The log-likelihoods, (batch,), and the last state, (batch, kinds).
    """

    def wait(state: Array, time: Array) -> tuple[Array, Array]:
        """The state after this long without events, and how many were expected in that time."""
        decayed = state * jnp.exp(-beta * time[:, None])
        return decayed, (lda * time[:, None] + alpha * (state - decayed)).sum(1)

    def event(state: Array, step: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        lag, mark, real = step
        decayed, expected = wait(state, lag)
        state, expected = jnp.where(real[:, None], decayed, state), jnp.where(real, expected, 0)
        chosen = (mark[:, None] == jnp.arange(lda.shape[1])) & real[:, None]
        intensity = jnp.where(chosen, lda + alpha * beta * state, 0).sum(1)
        return state + chosen, jnp.log(jnp.where(real, intensity, 1)) - expected

    real = jnp.arange(lags.shape[1])[:, None] < valid_length
    lags = jnp.where(real, lags.T, 0)
    state, terms = lax.scan(event, state, (lags, marks.T.astype("int32"), real))
    state, expected = wait(state, max_time - lags.sum(0))
    return [terms.sum(0) - expected, state]
