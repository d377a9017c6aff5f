# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any, SupportsFloat
from gluonjax.symbol.symbol import Symbol
def exponential(scale: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Exponential samples whose mean is `scale`."""
def exponential_like(data: Symbol | None = None, lam: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the exponential distribution, in the shape and dtype of `data`."""
def gamma(alpha: Any = 1, beta: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Gamma samples with shape parameter `alpha` and scale `beta`."""
def gamma_like(data: Symbol | None = None, alpha: SupportsFloat = 1.0, beta: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the gamma distribution, in the shape and dtype of `data`."""
def generalized_negative_binomial(mu: Any = 1, alpha: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Negative binomial samples with mean `mu` and dispersion `alpha`."""
def generalized_negative_binomial_like(data: Symbol | None = None, mu: SupportsFloat = 1.0, alpha: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the generalized negative binomial distribution, in the shape and dtype of `data`."""
def multinomial(data: Any, shape: Any = None, get_prob: bool = True, dtype: Any = 'int32', **kwargs: Any) -> Any:
    """Classes drawn with the probabilities on the last axis of `data`, and their log-likelihood."""
def negative_binomial(k: Any = 1, p: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """The failures before the `k`th success, where `p` is the chance of success."""
def negative_binomial_like(data: Symbol | None = None, k: SupportsFloat = 1.0, p: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the negative binomial distribution, in the shape and dtype of `data`."""
def normal(loc: Any = 0, scale: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Samples of the normal distribution."""
def normal_like(data: Symbol | None = None, loc: SupportsFloat = 0.0, scale: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the normal distribution, in the shape and dtype of `data`."""
def pdf_dirichlet(sample: Symbol | None = None, alpha: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The dirichlet density at `sample`, or its logarithm. The last axis holds the components."""
def pdf_exponential(sample: Symbol | None = None, lam: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The exponential density at `sample`, or its logarithm."""
def pdf_gamma(sample: Symbol | None = None, alpha: Symbol | None = None, beta: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The gamma density at `sample`, or its logarithm. Here `beta` is a rate, not the scale that the sampler takes."""
def pdf_generalized_negative_binomial(sample: Symbol | None = None, mu: Symbol | None = None, alpha: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The generalized negative binomial density at `sample`, or its logarithm."""
def pdf_negative_binomial(sample: Symbol | None = None, k: Symbol | None = None, p: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The negative binomial density at `sample`, or its logarithm."""
def pdf_normal(sample: Symbol | None = None, mu: Symbol | None = None, sigma: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The normal density at `sample`, or its logarithm."""
def pdf_poisson(sample: Symbol | None = None, lam: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The poisson density at `sample`, or its logarithm."""
def pdf_uniform(sample: Symbol | None = None, low: Symbol | None = None, high: Symbol | None = None, is_log: bool = False, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The uniform density at `sample`, or its logarithm. As in MXNet, the sample is taken to lie in the range."""
def poisson(lam: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Poisson samples whose mean is `lam`."""
def poisson_like(data: Symbol | None = None, lam: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the poisson distribution, in the shape and dtype of `data`."""
def randint(low: int, high: int, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """Whole numbers spread evenly over [low, high)."""
def randn(*shape: int, loc: Any = 0, scale: Any = 1, **kwargs: Any) -> Any:
    """Normal samples, with the shape given size by size."""
def shuffle(data: Any, **kwargs: Any) -> Any:
    """The rows of `data` in a random order."""
def uniform(low: Any = 0, high: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Samples spread evenly over [low, high)."""
def uniform_like(data: Symbol | None = None, low: SupportsFloat = 0.0, high: SupportsFloat = 1.0, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Samples of the uniform distribution, in the shape and dtype of `data`."""
