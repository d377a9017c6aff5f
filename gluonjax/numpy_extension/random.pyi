# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any
def bernoulli(prob: Any = None, logit: Any = None, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """1 with the probability `prob`, or else `sigmoid(logit)`, and otherwise 0."""
def categorical(data: Any = None, shape: Any = ..., get_prob: Any = False, dtype: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Classes drawn with the probabilities on the last axis and, if asked, their log-likelihood."""
def normal_n(loc: Any = 0.0, scale: Any = 1.0, batch_shape: Any = None, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """Normal samples, in `batch_shape` followed by the shape of the parameters."""
def seed(seed: int, ctx: Any = 'all', *, device: Any = None) -> None:
    """Make what follows repeatable, in `np.random` and everywhere else."""
def uniform_n(low: Any = 0.0, high: Any = 1.0, batch_shape: Any = None, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """Samples from [low, high), in `batch_shape` followed by the shape of the parameters."""
