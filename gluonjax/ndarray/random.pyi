# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any, SupportsFloat
from gluonjax.ndarray.ndarray import NDArray
def exponential(scale: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Exponential samples whose mean is `scale`."""
def exponential_like(data: NDArray | None = None, lam: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the exponential distribution, in the shape and dtype of `data`."""
def gamma(alpha: Any = 1, beta: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Gamma samples with shape parameter `alpha` and scale `beta`."""
def gamma_like(data: NDArray | None = None, alpha: SupportsFloat = 1.0, beta: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the gamma distribution, in the shape and dtype of `data`."""
def generalized_negative_binomial(mu: Any = 1, alpha: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Negative binomial samples with mean `mu` and dispersion `alpha`."""
def generalized_negative_binomial_like(data: NDArray | None = None, mu: SupportsFloat = 1.0, alpha: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the generalized negative binomial distribution, in the shape and dtype of `data`."""
def multinomial(data: Any, shape: Any = None, get_prob: bool = False, out: Any = None, dtype: Any = 'int32', **kwargs: Any) -> Any:
    """Classes drawn with the probabilities on the last axis of `data`."""
def negative_binomial(k: Any = 1, p: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """The failures before the `k`th success, where `p` is the chance of success."""
def negative_binomial_like(data: NDArray | None = None, k: SupportsFloat = 1.0, p: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the negative binomial distribution, in the shape and dtype of `data`."""
def normal(loc: Any = 0, scale: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Samples of the normal distribution."""
def normal_like(data: NDArray | None = None, loc: SupportsFloat = 0.0, scale: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the normal distribution, in the shape and dtype of `data`."""
def pdf_dirichlet(sample: NDArray | None = None, alpha: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The dirichlet density at `sample`, or its logarithm. The last axis holds the components."""
def pdf_exponential(sample: NDArray | None = None, lam: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The exponential density at `sample`, or its logarithm."""
def pdf_gamma(sample: NDArray | None = None, alpha: NDArray | None = None, beta: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The gamma density at `sample`, or its logarithm. Here `beta` is a rate, not the scale that the sampler takes."""
def pdf_generalized_negative_binomial(sample: NDArray | None = None, mu: NDArray | None = None, alpha: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The generalized negative binomial density at `sample`, or its logarithm."""
def pdf_negative_binomial(sample: NDArray | None = None, k: NDArray | None = None, p: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The negative binomial density at `sample`, or its logarithm."""
def pdf_normal(sample: NDArray | None = None, mu: NDArray | None = None, sigma: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The normal density at `sample`, or its logarithm."""
def pdf_poisson(sample: NDArray | None = None, lam: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The poisson density at `sample`, or its logarithm."""
def pdf_uniform(sample: NDArray | None = None, low: NDArray | None = None, high: NDArray | None = None, is_log: bool = False, *, out: Any = None, name: Any = None) -> NDArray:
    """The uniform density at `sample`, or its logarithm. As in MXNet, the sample is taken to lie in the range."""
def poisson(lam: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Poisson samples whose mean is `lam`."""
def poisson_like(data: NDArray | None = None, lam: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the poisson distribution, in the shape and dtype of `data`."""
def randint(low: int, high: int, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """Whole numbers spread evenly over [low, high)."""
def randn(*shape: int, loc: Any = 0, scale: Any = 1, **kwargs: Any) -> Any:
    """Normal samples, with the shape given size by size."""
def shuffle(data: Any, **kwargs: Any) -> Any:
    """The rows of `data` in a random order."""
def uniform(low: Any = 0, high: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """Samples spread evenly over [low, high)."""
def uniform_like(data: NDArray | None = None, low: SupportsFloat = 0.0, high: SupportsFloat = 1.0, *, out: Any = None, name: Any = None) -> NDArray:
    """Samples of the uniform distribution, in the shape and dtype of `data`."""
