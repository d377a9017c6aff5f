"""Random operators. Each distribution is declared once and gives three of them.

`_random_x` takes numbers, `_random_x_like` the shape of an array, and `_sample_x` arrays of
parameters, for each of which it draws an array of `shape`.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax, random

from gluonjax._core.dtypes import INT32, accumulator, as_dtype, is_float
from gluonjax._core.public import with_arguments
from gluonjax._ops.attributes import DType, Ints, Opaque, Real, Scalar
from gluonjax._ops.facts import Attrs, Facts, same_shape, tie_dtypes
from gluonjax._ops.table import operator


def _uniform(key: Array, shape: Ints, dtype: Any, low: Array, high: Array) -> Array:
    return low + (high - low) * random.uniform(key, shape, dtype)


def _normal(key: Array, shape: Ints, dtype: Any, loc: Array, scale: Array) -> Array:
    return loc + scale * random.normal(key, shape, dtype)


def _gamma(key: Array, shape: Ints, dtype: Any, alpha: Array, beta: Array) -> Array:
    return beta * random.gamma(key, alpha, shape, dtype)


def _exponential(key: Array, shape: Ints, dtype: Any, lam: Array) -> Array:
    return random.exponential(key, shape, dtype) / lam


def _poisson(key: Array, shape: Ints, dtype: Any, lam: Array) -> Array:
    return random.poisson(key, lam, shape, "int32")


def _negative_binomial(key: Array, shape: Ints, dtype: Any, k: Array, p: Array) -> Array:
    first, second = random.split(key)
    return _poisson(second, shape, dtype, _gamma(first, shape, dtype, k, (1 - p) / p))


def _generalized(key: Array, shape: Ints, dtype: Any, mu: Array, alpha: Array) -> Array:
    first, second = random.split(key)
    spread = jnp.where(alpha == 0, 1, alpha)
    rate = jnp.where(alpha == 0, mu, _gamma(first, shape, dtype, 1 / spread, mu * spread))
    return _poisson(second, shape, dtype, rate)


class Distribution(NamedTuple):
    draw: Callable[..., Array]
    defaults: dict[str, float]
    meaning: str
    """What the parameters are, for docstrings."""
    arrays: tuple[str, ...] = ()
    """The parameters' names as inputs, where they differ."""


DISTRIBUTIONS = {
    "uniform": Distribution(_uniform, {"low": 0.0, "high": 1.0}, "the ends of the range [low, high)"),
    "normal": Distribution(
        _normal, {"loc": 0.0, "scale": 1.0}, "the mean and the standard deviation", ("mu", "sigma")
    ),
    "gamma": Distribution(
        _gamma, {"alpha": 1.0, "beta": 1.0}, "the shape and the scale. The mean is their product"
    ),
    "exponential": Distribution(_exponential, {"lam": 1.0}, "the rate. The mean is `1 / lam`"),
    "poisson": Distribution(_poisson, {"lam": 1.0}, "the mean"),
    "negative_binomial": Distribution(
        _negative_binomial,
        {"k": 1.0, "p": 1.0},
        "a sample counts the failures before `k` successes, each of which has the chance `p`",
    ),
    "generalized_negative_binomial": Distribution(
        _generalized,
        {"mu": 1.0, "alpha": 1.0},
        "the mean and the dispersion. The variance is `mu + alpha * mu**2`",
    ),
}


def _with_parameters(function: Any, inputs: tuple[str, ...], numbers: dict[str, float]) -> Any:
    """Spell out a distribution's parameters in the signature, where the table reads them."""
    Parameter = inspect.Parameter
    own = inspect.signature(function).parameters.values()
    function.__signature__ = inspect.Signature(
        [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in inputs]
        + [
            Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Real)
            for name, default in numbers.items()
        ]
        + [p for p in own if p.kind is Parameter.KEYWORD_ONLY]
    )
    return function


def working_dtype(dtype: DType | None) -> DType:
    if not is_float(as_dtype(dtype)):
        raise ValueError(f"samples are floats, not {dtype}: use randint, or cast them")
    return accumulator(as_dtype(dtype))


def _sampled_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_dtypes(inputs)
    outputs[0].has_dtype(as_dtype(attrs["dtype"]))


def _declare(name: str, distribution: Distribution) -> None:
    draw, defaults, meaning, arrays = distribution

    def numbers(
        *, shape: Ints = (), ctx: Opaque = None, dtype: DType | None = None, key: Array, **given: Any
    ) -> Array:
        return draw(key, shape or (1,), working_dtype(dtype), **given)

    def like(data: Array, *, key: Array, **given: Any) -> Array:
        return draw(key, data.shape, working_dtype(data.dtype), **given)

    def sample(*given: Array, shape: Ints = (), dtype: DType | None = None, key: Array) -> Array:
        if any(each.shape != given[0].shape for each in given):
            raise ValueError("the parameters must have one shape")
        working = working_dtype(dtype)
        lined_up = (each.reshape(each.shape + (1,) * len(shape)).astype(working) for each in given)
        return draw(key, given[0].shape + shape, working, *lined_up)

    summary = f"Samples of the {name.replace('_', ' ')} distribution"
    parameters, typed = f"{', '.join(defaults)}: {meaning}.", "dtype: a float dtype. By default float32."
    numbers.__doc__ = with_arguments(
        f"{summary}.", parameters, "shape: the shape of the result. By default (1,).", typed
    )
    like.__doc__ = with_arguments(
        f"{summary}, in the shape and dtype of `data`.",
        "data: an array of floats, whose values are not read.",
        parameters,
    )
    sample.__doc__ = with_arguments(
        f"{summary}, for each element of parameter arrays of one shape.",
        f"{', '.join(arrays or defaults)}: {meaning}.",
        "shape: the shape of the draws for each element. It follows the parameters' shape in the result.",
        typed,
    )
    aliases = (f"random_{name}", *([name] if name in ("uniform", "normal") else []))
    operator(f"_random_{name}", *aliases, sizes=["shape"], hints=["ctx"])(
        _with_parameters(numbers, (), defaults)
    )
    operator(f"_random_{name}_like", shape=same_shape, differentiable=False)(
        _with_parameters(like, ("data",), defaults)
    )
    operator(
        f"_sample_{name}", f"sample_{name}", sizes=["shape"], dtype=_sampled_dtype, differentiable=False
    )(_with_parameters(sample, arrays or tuple(defaults), {}))


for _name, _distribution in DISTRIBUTIONS.items():
    _declare(_name, _distribution)


def _randint_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    outputs[0].has_dtype(attrs["dtype"] or INT32)


@operator("_random_randint", "random_randint", sizes=["shape"], dtype=_randint_dtype, hints=["ctx"])
def randint(
    *, low: Scalar, high: Scalar, shape: Ints = (), ctx: Opaque = None, dtype: DType | None = None, key: Array
) -> Array:
    """Whole numbers drawn evenly from [low, high).

    Args:
        low, high: the smallest number, and one more than the largest.
        shape: the shape of the result. By default (1,).
        dtype: an integer dtype. By default int32.
    """
    shape, dtype = shape or (1,), jax.dtypes.canonicalize_dtype(dtype or INT32)
    # The bounds have the output's dtype, in which one more than the largest number is the smallest.
    smallest = jnp.array(jnp.iinfo(dtype).min, dtype)
    shift = (high == smallest).astype(dtype)
    return lax.cond(
        (low == smallest) & (high == smallest),
        lambda: random.bits(key, shape, f"uint{8 * dtype.itemsize}").astype(dtype),
        lambda: random.randint(key, shape, low - shift, high - shift, dtype) + shift,
    )


def _multinomial_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    outputs[0].has_dtype(attrs["dtype"])
    tie_dtypes([inputs[0], *outputs[1:]])


@operator(
    "_sample_multinomial",
    "sample_multinomial",
    outputs=lambda a: 1 + a["get_prob"],
    dtype=_multinomial_dtype,
    sizes=["shape"],
)
def multinomial(
    data: Array, *, shape: Ints = (), get_prob: bool = False, dtype: DType = INT32, key: Array
) -> list[Array]:
    """Classes drawn with the probabilities on the last axis and, if asked, their log-likelihood.

    Args:
        data: (..., classes), a distribution in each row.
        shape: the shape of the draws from each row. By default there is one, with no axis of its own.
        get_prob: whether the logarithm of each drawn class's probability is a second output. It has a
            gradient.
        dtype: the dtype of the classes.

    Returns:
        An array of shape `(..., *shape)`, or with `get_prob` a list of two.
    """
    rows = data.reshape(-1, data.shape[-1])
    totals = jnp.cumsum(jax.lax.stop_gradient(rows).astype(accumulator(data.dtype)), 1)
    draws = random.uniform(key, (rows.shape[0], math.prod(shape)), totals.dtype) * totals[:, -1:]
    # JAX cannot bisect an array whose length is a symbol. For one draw, comparing costs no more.
    if not isinstance(rows.shape[1], int) and math.prod(shape) == 1:
        found = (~(draws < totals)).sum(1, "int32", keepdims=True)
    else:
        found = jax.vmap(lambda total, draw: jnp.searchsorted(total, draw, side="right"))(totals, draws)
    classes = jnp.minimum(found, rows.shape[1] - 1)
    results = [classes, jnp.log(jnp.take_along_axis(rows, classes, 1))] if get_prob else [classes]
    return [each.reshape(data.shape[:-1] + shape or (1,)) for each in results]


def random_order(key: Array, count: Any) -> Array:
    """What `random.permutation` gives, for a count that is a symbol."""

    def sort_again(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        rest, own = random.split(state[0])
        return rest, lax.sort_key_val(random.bits(own, (count,), "uint32"), state[1])[1]

    # Ties are rare enough once the rounds have drawn more values than the cube of the count.
    rounds = sum(jnp.asarray(count) > int(2 ** (32 * done / 3)) for done in range(3))
    return lax.fori_loop(0, rounds, sort_again, (key, jnp.arange(count, dtype="int32")))[1]


@operator("_shuffle", "shuffle", shape=same_shape, differentiable=False)
def shuffle(data: Array, *, key: Array) -> Array:
    """The rows in a random order.

    Args:
        data: an array of any shape. Only its first axis is reordered.
    """
    if isinstance(count := data.shape[0] if data.ndim else 0, int):
        return random.permutation(key, data)
    return data[random_order(key, count)]
