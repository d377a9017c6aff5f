"""Keys and random bits, the same as JAX's."""

import math
from functools import partial
from typing import Any

import jax
import numpy as np

from gluonjax._core.spec import Shape
from gluonjax._execution.numpy.primitives.special import inverse_erf
from gluonjax._execution.numpy.primitives.table import Equation, primitive
from gluonjax._execution.numpy.primitives.threefry import encrypt, joined, words
from gluonjax._execution.numpy.primitives.values import BLOCK, UNSIGNED, Function
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.draws import HostKey


def is_partitionable() -> bool:
    """Whether each draw is simply the encryption of its position."""
    return jax.config.jax_threefry_partitionable  # type: ignore[attr-defined, unused-ignore]


def _is_threefry(equation: Equation) -> bool:
    return equation.params["impl"].name == "threefry2x32"


def _cipher_work(equation: Equation, times: int = 1) -> Work:
    size = equation.outputs[0].size
    return Work(times * min(20 + size, 150), times * 70 * size, loops=times)


ciphering = partial(primitive, cost=_cipher_work, fresh=True)


@primitive("random_seed", any_shape=True, fresh=True)
def _seed(equation: Equation) -> Function | None:
    dtype = equation.inputs[0].dtype
    bits = UNSIGNED[max(4, dtype.itemsize)]
    return (lambda seed: seed.astype(bits).astype(np.uint64)) if _is_threefry(equation) else None


@primitive("random_wrap", cost=3, any_shape=True, fresh=True)
def _wrap(equation: Equation) -> Function | None:
    return (lambda pairs: joined(pairs[..., 0], pairs[..., 1])) if _is_threefry(equation) else None


@primitive("random_unwrap", cost=0, any_shape=True)
def _unwrap(equation: Equation) -> Function | None:
    if equation.outputs[0].shape[-1] != 2:
        return None
    return lambda keys: np.asarray(keys)[..., None].view(np.uint32)[..., ::-1]


@ciphering("threefry2x32", any_shape=True)
def _threefry(equation: Equation) -> Function:
    return lambda high, low, x, y: words(encrypt(joined(high, low), joined(x, y)))


@ciphering("random_fold_in", any_shape=True)
def _fold_in(equation: Equation) -> Function:
    return lambda keys, numbers: encrypt(keys, numbers.astype(np.uint64))


def _split(keys: Any, count: int, first: int = 0) -> Any:
    """New keys, along a new last axis."""
    return encrypt(keys[..., None] if keys.ndim else keys, np.arange(first, count, dtype=np.uint64))


def _bits(blocks: Any, dtype: np.dtype) -> Any:
    return blocks if dtype.itemsize == 8 else (blocks >> 32 ^ blocks).astype(dtype)


def uniforms(key: HostKey, shape: Shape) -> np.ndarray:
    """What `jax.random.uniform` draws in float32, for a route that needs the operator's own numbers."""
    bits = _bits(_split(np.uint64(key.high << 32 | key.low), math.prod(shape)), UNSIGNED[4])
    return ((bits >> 9).astype("float32") * 2**-23).reshape(shape)


@ciphering("random_split")
def _draw(equation: Equation) -> Function | None:
    """New keys are 64 random bits each."""
    (shape, dtype), count = equation.outputs[0], math.prod(equation.params["shape"])
    if not is_partitionable():
        return None
    if count <= BLOCK:
        return lambda keys: _bits(_split(keys, count), dtype).reshape(shape)

    def draw(keys: Any) -> Any:
        result = np.empty((*keys.shape, count), dtype)
        for first in range(0, count, BLOCK):
            result[..., first : first + BLOCK] = _bits(_split(keys, min(first + BLOCK, count), first), dtype)
        return result.reshape(shape)

    return draw


@ciphering("random_bits")
def _random_bits(equation: Equation) -> Function | None:
    draw = _draw(equation)
    if draw is None or "num_streams" not in equation.params:
        return draw
    # In newer versions of JAX the primitive gives a list of streams.
    return (lambda keys: [draw(keys)]) if equation.params["num_streams"] == 1 else None


def _uniform(keys: Any, dtype: np.dtype) -> Any:
    """One number from [0, 1) for each key."""
    bits = _bits(_split(keys, 1)[..., 0], UNSIGNED[dtype.itemsize])
    digits = np.finfo(dtype).nmant
    return (bits >> 8 * dtype.itemsize - digits).astype(dtype) * 2.0**-digits


@primitive("random_gamma", cost=partial(_cipher_work, times=15), any_shape=True, fresh=True)
def _gamma(equation: Equation) -> Function | None:
    """The method of Marsaglia and Tsang. Each element spends its keys in the order that JAX does."""
    dtype, erf_inv = equation.outputs[0].dtype, inverse_erf(equation)
    if not is_partitionable() or dtype.itemsize < 4 or erf_inv is None:
        return None

    def propose(keys: Any, spread: Any) -> tuple[Any, Any]:
        """Normal numbers for which 1 + spread * x is positive, and that sum."""
        rest, used = _split(keys, 2).T
        x = math.sqrt(2) * erf_inv(2 * _uniform(used, dtype) - (1 - np.finfo(dtype).epsneg))
        root = 1 + spread * x
        if (again := root <= 0).any():
            x[again], root[again] = propose(rest[again], spread[again])
        return x, root

    def accepted_cubes(keys: Any, scale: Any) -> Any:
        rest, for_normal, for_uniform = _split(keys, 3).T
        x, root = propose(for_normal, 1 / 3 / np.sqrt(scale))
        cube, square, u = root * root * root, x * x, _uniform(for_uniform, dtype)
        again = (u >= 1 - 0.0331 * square**2) & (np.log(u) >= square / 2 + scale * (1 - cube + np.log(cube)))
        if again.any():
            cube[again] = accepted_cubes(rest[again], scale[again])
        return cube

    def gamma(keys: Any, shapes: Any) -> Any:
        alpha = shapes.reshape(-1)
        for_cubes, for_boost = _split(_split(keys, math.prod(shapes.shape[keys.ndim :])).reshape(-1), 2).T
        # A shape below 1 is drawn as one that is larger by 1, and then shrunk.
        scale = np.where(alpha >= 1, alpha, alpha + 1) - 1 / 3
        cube, u = accepted_cubes(for_cubes, scale), _uniform(for_boost, dtype)
        if equation.params["log_space"]:
            result = np.log(scale) + np.log(cube) + np.where((alpha >= 1) | (u == 0), 0, np.log1p(-u) / alpha)
        else:
            result = scale * cube * np.where(alpha >= 1, 1, (1 - u) ** (1 / alpha))
        return result.reshape(shapes.shape)

    return gamma
