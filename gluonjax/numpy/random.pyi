# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any
def beta(a: Any, b: Any, size: Any = None, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """Samples of the beta distribution."""
def chisquare(df: Any, size: Any = None, dtype: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """Samples of the chi-squared distribution with `df` degrees of freedom."""
def choice(a: Any, size: Any = None, replace: bool = True, p: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Rows of `a`, or whole numbers below it, drawn evenly or with probabilities `p`."""
def exponential(scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples of the exponential distribution, as float32."""
def f(dfnum: Any, dfden: Any, size: Any = None, ctx: Any = None, *, device: Any = None) -> Any:
    """Samples of the F distribution."""
def gamma(shape: Any, scale: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples of the gamma distribution, whose mean is `shape * scale`."""
def gumbel(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples of the gumbel distribution, as float32."""
def laplace(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples of the Laplace distribution."""
def logistic(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples of the logistic distribution, as float32."""
def lognormal(mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples whose logarithm is normal."""
def multinomial(n: int, pvals: Any, size: Any = None) -> Any:
    """How often each outcome occurs in `n` trials, as int64."""
def multivariate_normal(mean: Any, cov: Any, size: Any = None, check_valid: Any = None, tol: Any = None) -> Any:
    """Normal vectors with these means and covariance matrices, whose leading axes broadcast."""
def normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples of the normal distribution with mean `loc` and standard deviation `scale`."""
def pareto(a: Any, size: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples of the pareto distribution, as float32."""
def permutation(x: Any) -> Any:
    """The rows of an array, or the whole numbers below `x`, in a random order."""
def power(a: Any, size: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples of the power distribution, as float32."""
def rand(*size: int, **kwargs: Any) -> Any:
    """Samples spread evenly over [0, 1), in a shape that is given size by size."""
def randint(low: int, high: int | None = None, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Whole numbers drawn evenly from [low, high), or from [0, low). int64 by default."""
def randn(*size: int, **kwargs: Any) -> Any:
    """Standard normal samples, in a shape that is given size by size."""
def random(size: Any = None, **kwargs: Any) -> Any:
    """Samples spread evenly over [0, 1)."""
def random_sample(size: Any = None, **kwargs: Any) -> Any:
    """Samples spread evenly over [0, 1)."""
def rayleigh(scale: Any = 1.0, size: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples of the rayleigh distribution, as float32."""
def seed(seed_state: int, ctx: Any = 'all', *, device: Any = None) -> None:
    """Make what follows repeatable: on every context, or on one. The stream is not MXNet's."""
def shuffle(x: Any) -> None:
    """Put the rows of an array in a random order, in place."""
def standard_normal(size: Any = None, **kwargs: Any) -> Any:
    """Normal samples with mean 0 and standard deviation 1."""
def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples spread evenly over [low, high)."""
def weibull(a: Any, size: Any = None, ctx: Any = None, out: Any = None, *, device: Any = None) -> Any:
    """Samples of the weibull distribution, as float32."""
