"""The functions of `nd.random` and `sym.random`, which choose an operator by their arguments."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from gluonjax._core.dtypes import INT32, as_dtype
from gluonjax._core.errors import BadArgument, BadShape, MXNetError, located
from gluonjax._core.public import with_arguments
from gluonjax._runtime.handle import Handle

Function = Callable[..., Any]

_OPTIONS = (
    "*args, **kwargs: the four below, in this order or by name. A Symbol also takes `name`.",
    "shape: the shape of the result, by default (1,). If the parameters are arrays, which all or none\n"
    "must be, it is the shape of the draws for each element, and follows theirs in the result.",
    "dtype: a float dtype. By default float32.",
    "ctx: the context of the result. By default the current one. With arrays, it is always theirs.",
    "out: an array to write the result into, which is then returned.",
)


def integer_bounds(low: Any, high: Any, dtype: Any) -> dict[str, int]:
    """The attributes of `_random_randint`, for a range that is not empty and fits the dtype."""
    low, high, dtype = int(low), int(high), as_dtype(dtype)
    if high <= low:
        raise BadShape(located(f"randint: the range [{low}, {high}) is empty."))
    if dtype.kind not in "iu":
        raise BadShape(located(f"randint: dtype must be an integer type, not {dtype}."))
    if low < np.iinfo(dtype).min or high - 1 > np.iinfo(dtype).max:
        raise BadShape(
            located(f"randint: the range [{low}, {high}) does not fit {dtype}. Give a wider dtype.")
        )
    return {"low": low, "high": high if high < 2**63 else -(2**63)}  # the operator expects it to wrap


def samplers(internal: dict[str, Function], symbolic: bool = False) -> dict[str, Function]:
    """The functions of `nd.random` or `sym.random`, over that front end's operators."""

    def draw(name: str, parameters: dict[str, Any], /, **options: Any) -> Any:
        options = {key: value for key, value in options.items() if value is not None}
        arrays = [isinstance(each, Handle) for each in parameters.values()]
        if all(arrays):
            options.pop("ctx", None)  # samples are drawn where their parameters are
            return internal[f"_sample_{name}"](*parameters.values(), **options)
        if any(arrays):
            raise BadArgument(located(f"{name}: parameters must be all arrays or all numbers."))
        for key, value in parameters.items():
            if (key in ("scale", "lam", "alpha", "beta", "k", "p", "mu")) and value < 0:
                raise MXNetError(located(f"{name}: {key} cannot be negative, but is {value}."))
            if key == "p" and not 0 < value <= 1:
                raise MXNetError(located(f"{name}: p must lie in (0, 1], but is {value}."))
        return internal[f"_random_{name}"](**parameters, **options)

    def with_options(name: str, parameters: dict[str, Any], /, *options: Any, **named: Any) -> Any:
        keys = ("shape", "dtype", "ctx", "out")
        if len(options) > len(keys):
            raise TypeError(f"{name}() takes at most {len(parameters) + len(keys)} positional arguments.")
        return draw(name, parameters, **dict(zip(keys, options, strict=False)), **named)

    def uniform(low: Any = 0, high: Any = 1, *args: Any, **kwargs: Any) -> Any:
        """Samples spread evenly over [low, high).

        Args:
            low, high: the ends of the range.
        """
        return with_options("uniform", {"low": low, "high": high}, *args, **kwargs)

    def normal(loc: Any = 0, scale: Any = 1, *args: Any, **kwargs: Any) -> Any:
        """Samples of the normal distribution.

        Args:
            loc, scale: the mean and the standard deviation.

        >>> from gluonjax import nd
        >>> nd.random.normal(0, 1, shape=(2, 3)).shape
        (2, 3)
        """
        return with_options("normal", {"loc": loc, "scale": scale}, *args, **kwargs)

    def randn(*shape: int, loc: Any = 0, scale: Any = 1, **kwargs: Any) -> Any:
        """Normal samples, with the shape given size by size.

        Args:
            *shape: the size of each axis.
            loc, scale: the mean and the standard deviation.
            **kwargs: `dtype`, `ctx` and `out`, as `normal` takes them.
        """
        return normal(loc, scale, shape, **kwargs)

    def gamma(alpha: Any = 1, beta: Any = 1, *args: Any, **kwargs: Any) -> Any:
        """Gamma samples with shape parameter `alpha` and scale `beta`.

        Args:
            alpha, beta: the shape and the scale. The mean is their product.
        """
        return with_options("gamma", {"alpha": alpha, "beta": beta}, *args, **kwargs)

    def exponential(scale: Any = 1, *args: Any, **kwargs: Any) -> Any:
        """Exponential samples whose mean is `scale`.

        Args:
            scale: the mean, which must be positive.
        """
        if not isinstance(scale, Handle) and scale <= 0:
            raise MXNetError(located(f"exponential: scale must be positive, but is {scale}."))
        return with_options("exponential", {"lam": 1.0 / scale}, *args, **kwargs)

    def poisson(lam: Any = 1, *args: Any, **kwargs: Any) -> Any:
        """Poisson samples whose mean is `lam`.

        Args:
            lam: the mean, which is also the variance. The counts are given as floats.
        """
        return with_options("poisson", {"lam": lam}, *args, **kwargs)

    def negative_binomial(k: Any = 1, p: Any = 1, *args: Any, **kwargs: Any) -> Any:
        """The failures before the `k`th success, where `p` is the chance of success.

        Args:
            k: the number of successes to wait for.
            p: the chance of success, in (0, 1].
        """
        return with_options("negative_binomial", {"k": k, "p": p}, *args, **kwargs)

    def generalized_negative_binomial(mu: Any = 1, alpha: Any = 1, *args: Any, **kwargs: Any) -> Any:
        """Negative binomial samples with mean `mu` and dispersion `alpha`.

        Args:
            mu, alpha: the mean and the dispersion. The variance is `mu + alpha * mu**2`.
        """
        parameters = {"mu": mu, "alpha": alpha}
        return with_options("generalized_negative_binomial", parameters, *args, **kwargs)

    def randint(
        low: int,
        high: int,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Whole numbers spread evenly over [low, high).

        Args:
            low, high: the smallest number, and one more than the largest.
            shape: the shape of the result. By default (1,).
            dtype: an integer dtype. By default that of `out`, or else int32.
            ctx: the context of the result. By default the current one.
            out: an array to write the result into, which is then returned.
            **kwargs: on Symbols, the node's `name` and `attr`.
        """
        bounds = integer_bounds(low, high, getattr(out, "dtype", INT32) if dtype is None else dtype)
        return with_options("randint", bounds, shape, dtype, ctx, out, **kwargs)

    def multinomial(
        data: Any,
        shape: Any = None,
        get_prob: bool = False,
        out: Any = None,
        dtype: Any = "int32",
        **kwargs: Any,
    ) -> Any:
        """Classes drawn with the probabilities on the last axis of `data`.

        Args:
            data: (..., classes), a distribution in each row.
            shape: the shape of the draws from each row. By default there is one, with no axis of its own.
            get_prob: whether the logarithm of each drawn class's probability is a second output.
            out: an array to write the result into, which is then returned.
            dtype: the dtype of the classes.
            **kwargs: on Symbols, the node's `name` and `attr`.
        """
        return internal["_sample_multinomial"](
            data, shape=shape, get_prob=get_prob, out=out, dtype=dtype, **kwargs
        )

    def symbolic_multinomial(
        data: Any, shape: Any = None, get_prob: bool = True, dtype: Any = "int32", **kwargs: Any
    ) -> Any:
        """Classes drawn with the probabilities on the last axis of `data`, and their log-likelihood.

        Args:
            data: (..., classes), a distribution in each row.
            shape: the shape of the draws from each row. By default there is one, with no axis of its own.
            get_prob: whether the logarithm of each drawn class's probability is a second output.
            dtype: the dtype of the classes.
            **kwargs: on Symbols, the node's `name` and `attr`.
        """
        return internal["_sample_multinomial"](data, shape=shape, get_prob=get_prob, dtype=dtype, **kwargs)

    symbolic_multinomial.__name__ = "multinomial"

    def shuffle(data: Any, **kwargs: Any) -> Any:
        """The rows of `data` in a random order.

        Args:
            data: an array of any shape. Only its first axis is reordered.
            **kwargs: `out`, which may be `data` itself, or on Symbols `name` and `attr`.
        """
        return internal["_shuffle"](data, **kwargs)

    functions: list[Function] = [uniform, normal, gamma, exponential, poisson, negative_binomial]
    functions.append(generalized_negative_binomial)
    for each in functions:
        each.__doc__ = with_arguments(inspect.getdoc(each), *_OPTIONS)
    functions += [randn, randint, shuffle]
    functions.append(symbolic_multinomial if symbolic else multinomial)
    return {function.__name__: function for function in functions}
