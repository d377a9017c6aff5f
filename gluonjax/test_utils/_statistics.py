"""Checks of random generators. A generator is a function from a count to that many samples."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from gluonjax.metric._base import on_host

__all__ = ["chi_square_check", "gen_buckets_probs_with_ppf", "mean_check", "var_check", "verify_generator"]
_Generator = Callable[[int], Any]


def gen_buckets_probs_with_ppf(ppf: Callable[[float], float], nbuckets: int) -> tuple[list[Any], list[float]]:
    """`nbuckets` equally likely intervals of the quantile function `ppf`, and their probabilities."""
    return list(pairwise(ppf(at / nbuckets) for at in range(nbuckets + 1))), [1 / nbuckets] * nbuckets


def mean_check(generator: _Generator, mu: float, sigma: float, nsamples: int = 1_000_000) -> bool:
    """Whether the samples' mean is within three standard errors of `mu`.

    Args:
        generator: a function from a count to that many samples.
        nsamples: how many samples to draw.
        sigma: the standard deviation of the distribution.
    """
    mean = on_host(generator(nsamples)).mean(dtype="float64")
    return bool(abs(mean - mu) < 3 * sigma / math.sqrt(nsamples))


def var_check(generator: _Generator, sigma: float, nsamples: int = 1_000_000) -> bool:
    """Whether the samples' variance is within three standard errors of a normal distribution's.

    Args:
        generator: a function from a count to that many samples.
        nsamples: how many samples to draw.
        sigma: the standard deviation of the distribution.
    """
    variance = on_host(generator(nsamples)).var(ddof=1, dtype="float64")
    return bool(abs(variance - sigma**2) < 3 * sigma**2 * math.sqrt(2 / (nsamples - 1)))


def chi_square_check(
    generator: _Generator, buckets: Sequence[Any], probs: Sequence[float], nsamples: int = 1_000_000
) -> tuple[float, np.ndarray, np.ndarray]:
    """The p-value of a chi-square test, and the observed and the expected counts.

    Args:
        generator: a function from a count to that many samples.
        nsamples: how many samples to draw.
        buckets: each is a value, or an interval (low, high) that leaves out its upper end.
        probs: the probability to expect of each bucket.
    """
    from scipy.special import chdtrc  # slow to import

    samples = on_host(generator(nsamples))
    masks = (
        samples == each if np.ndim(each) == 0 else (each[0] <= samples) & (samples < each[1])
        for each in buckets
    )
    observed, expected = np.array([mask.sum() for mask in masks]), nsamples * np.array(probs)
    return float(chdtrc(len(buckets) - 1, ((observed - expected) ** 2 / expected).sum())), observed, expected


def verify_generator(
    generator: _Generator,
    buckets: Sequence[Any],
    probs: Sequence[float],
    nsamples: int = 1_000_000,
    nrepeat: int = 5,
    success_rate: float = 0.2,
    alpha: float = 0.05,
) -> list[float]:
    """Check that enough of `nrepeat` chi-square tests have p above `alpha`, and give the p-values.

    Args:
        generator, buckets, probs, nsamples: as for `chi_square_check`.
        success_rate: the share of the tests that is enough.
    """
    p_values, observed, expected = zip(
        *(chi_square_check(generator, buckets, probs, nsamples) for _ in range(nrepeat)), strict=True
    )
    if sum(p > alpha for p in p_values) < nrepeat * success_rate:
        counts = f"The last counts were {observed[-1]}, where {expected[-1]} are expected"
        raise AssertionError(f"The generator does not fit the distribution: p is {p_values}. {counts}.")
    return list(p_values)
