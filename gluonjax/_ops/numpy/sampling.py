"""Random operators. A parameter is a number, or else None and an input.

A sample is a smooth function of its parameters and of noise, so that gradients flow to them.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, random

from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.errors import BadShape
from gluonjax._ops.attributes import DType, Floats, Ints, Real
from gluonjax._ops.facts import Attrs, Facts
from gluonjax._ops.numpy.creation import checked_shape
from gluonjax._ops.numpy.rules import GIVES_POSITIONS, always
from gluonjax._ops.requirements import Requirement, is_checked, require
from gluonjax._ops.sampling import DISTRIBUTIONS, random_order, working_dtype
from gluonjax._ops.table import operator

Draw = Callable[..., Array]
_FEW_TRIALS = 10_000
"""Up to here a multinomial draws each trial, which compiles much sooner than binomials do."""


def _shifted(noise: Draw) -> Draw:
    return lambda key, shape, dtype, loc, scale: loc + scale * noise(key, shape, dtype)


def _of_exponential(transform: Callable[[Array, Array], Array]) -> Draw:
    return lambda key, shape, dtype, parameter: transform(random.exponential(key, shape, dtype), parameter)


SAMPLERS: dict[str, tuple[Draw, tuple[str, ...]]] = {
    "uniform": (DISTRIBUTIONS["uniform"].draw, ("low", "high")),
    "normal": (DISTRIBUTIONS["normal"].draw, ("loc", "scale")),
    "gamma": (DISTRIBUTIONS["gamma"].draw, ("shape", "scale")),
    "gumbel": (_shifted(random.gumbel), ("loc", "scale")),
    "logistic": (_shifted(random.logistic), ("loc", "scale")),
    "laplace": (_shifted(random.laplace), ("loc", "scale")),
    "exponential": (_of_exponential(lambda noise, scale: noise * scale), ("scale",)),
    "rayleigh": (_of_exponential(lambda noise, scale: jnp.sqrt(2 * noise) * scale), ("scale",)),
    "weibull": (_of_exponential(lambda noise, a: noise ** (1 / a)), ("a",)),
    "pareto": (_of_exponential(lambda noise, a: jnp.expm1(noise / a)), ("a",)),
    "powerd": (_of_exponential(lambda noise, a: jnp.exp(-noise / a)), ("a",)),
}
"""Each is the operator `_npi_<name>`, with these parameters."""
LIMITS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "scale": ("0 or more", lambda values: values >= 0),
    "shape": ("positive", lambda values: values > 0),
    "a": ("positive", lambda values: values > 0),
}
"""What a parameter of this name must be, in words and as a test."""
TAKE_A_DTYPE = ("uniform", "normal", "gamma", "laplace")


def _sample_shape(size: Ints | None, parameters: list[Any], batched: bool) -> Ints:
    own = jnp.broadcast_shapes(*map(jnp.shape, parameters))
    if size is None or batched:
        return (*checked_shape(size or ()), *own)
    if jnp.broadcast_shapes(checked_shape(size), own) != size:
        raise ValueError(f"parameters of shape {own} do not broadcast to the size {size}")
    return size


def _declare(name: str, draw: Draw, parameters: tuple[str, ...], batched: bool = False) -> None:
    inputs = {f"input{at}": each for at, each in enumerate(parameters, 1)}

    def sample(*, size: Ints | None = None, dtype: DType = FLOAT32, key: Array, **given: Any) -> Array:
        working = working_dtype(dtype)
        values = [jnp.asarray(given.get(label, given[each]), working) for label, each in inputs.items()]
        for (label, parameter), value in zip(inputs.items(), values, strict=True):
            if label in given and parameter in LIMITS:
                limit, holds = LIMITS[parameter]
                require(
                    Requirement(f"{parameter} must be {limit}, but is {{}}.", BadShape), ~holds(value), value
                )
        return draw(key, _sample_shape(size, values, batched), working, *values)

    Parameter = inspect.Parameter
    own = [p for p in inspect.signature(sample).parameters.values() if p.kind is p.KEYWORD_ONLY]
    sample.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [Parameter(label, Parameter.POSITIONAL_OR_KEYWORD) for label in inputs]
        + [
            Parameter(each, Parameter.KEYWORD_ONLY, default=None, annotation=Real | None)
            for each in parameters
        ]
        + [p for p in own if p.name != "dtype" or name.removesuffix("_n") in TAKE_A_DTYPE]
    )
    optional = {label: lambda attrs, each=each: attrs[each] is None for label, each in inputs.items()}

    def has_limited_array(attrs: Attrs) -> bool:
        return any(attrs[each] is None for each in parameters if each in LIMITS)

    operator(
        f"_npi_{name}", optional=optional, dtype=always(FLOAT32), checks=has_limited_array, sizes=["size"]
    )(sample)


for _name, _sampler in SAMPLERS.items():
    _declare(_name, *_sampler)
for _name in ("uniform", "normal"):
    _declare(f"{_name}_n", *SAMPLERS[_name], batched=True)


@operator(
    "_npi_bernoulli",
    optional={"input1": lambda attrs: attrs["prob"] is None and attrs["logit"] is None},
    dtype=always(FLOAT32),
    differentiable=False,
    sizes=["size"],
)
def bernoulli(
    input1: Any = None,
    *,
    prob: Real | None = None,
    logit: Real | None = None,
    size: Ints | None = None,
    dtype: DType = FLOAT32,
    is_logit: bool,
    key: Array,
) -> Array:
    """1 with a probability, or with the sigmoid of a logit, and else 0."""
    given = jnp.asarray(next(each for each in (input1, prob, logit) if each is not None), "float32")
    noise = random.uniform(key, _sample_shape(size, [given], False), "float32")
    return noise < (jax.nn.sigmoid(given) if is_logit else given)


def _choice_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    count = attrs["a"] if attrs["a"] is not None else (inputs[0].shape or (None,))[0]
    outputs[0].has_shape(shape := checked_shape(attrs["size"] or ()))
    if not attrs["replace"] and is_checked(count) and math.prod(shape) > count:
        raise ValueError(f"without replacement, {math.prod(shape)} cannot be drawn from {count}")


@operator(
    "_npi_choice",
    optional={"input1": lambda attrs: attrs["a"] is None, "input2": lambda attrs: attrs["weighted"]},
    shape=_choice_shape,
    sizes=["a", "size"],
    **GIVES_POSITIONS,
)
def choice(
    input1: Any = None,
    input2: Any = None,
    *,
    a: int | None,
    size: Ints | None,
    replace: bool = True,
    weighted: bool = False,
    key: Array,
) -> Array:
    """Positions below `a`, or in the first input, drawn evenly or with the probabilities in the second."""
    chances = None if input2 is None else input2.astype("float32")
    count = input1.shape[0] if a is None else a
    shape = checked_shape(size or ())
    if isinstance(count, int):
        return random.choice(key, count, shape, replace, chances)
    if replace or weighted:
        return random.choice(key, jnp.arange(count), shape, replace, chances)
    return random_order(key, count).take(jnp.arange(math.prod(shape)), mode="clip").reshape(shape)


def _counts_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    outcomes = inputs[0].shape if inputs else (len(attrs["pvals"]),)
    outputs[0].has_shape(None if outcomes is None else (*(attrs["size"] or ()), *outcomes))


@operator(
    "_npi_multinomial",
    optional={"a": lambda attrs: attrs["pvals"] is None},
    shape=_counts_shape,
    **GIVES_POSITIONS,
)
def multinomial(
    a: Any = None, *, n: int, pvals: Floats | None = None, size: Ints | None = None, key: Array
) -> Array:
    """How often each outcome occurs in `n` trials. The last one has what probability is left."""
    chances = jnp.asarray(pvals if a is None else a, "float32")
    if chances.ndim != 1 or n < 0:
        raise ValueError("pvals must be a vector, and n cannot be negative")
    bounds, shape = jnp.cumsum(chances[:-1]), checked_shape(size or ())
    if n <= _FEW_TRIALS:
        below = random.uniform(key, (*shape, n, 1), "float32") < bounds
        return jnp.diff(below.sum(-2), prepend=0, append=n)
    shares = jnp.diff(jnp.minimum(bounds, 1), prepend=0, append=1)
    counts = random.multinomial(key, n, shares, shape=(*shape, len(chances)), dtype="float64").astype("int64")
    return counts.at[..., -1].add(n - counts.sum(-1))
