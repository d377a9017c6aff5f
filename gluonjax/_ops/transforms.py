"""Fourier transforms and sketches of the last axis. Complex numbers are pairs of neighbouring floats."""

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.dtypes import accumulator
from gluonjax._ops.casting import widened
from gluonjax._ops.table import operator


@operator("_contrib_fft", hints=["compute_size"])
def fft(data: Array, *, compute_size: int = 128) -> Array:
    """The discrete Fourier transform of real values, as real and imaginary parts in turn.

    Args:
        data: (..., n). The transform is along the last axis, and the result is (..., 2 * n).
    """
    spectrum = jnp.fft.fft(data.astype(accumulator(data.dtype)))
    return jnp.stack([spectrum.real, spectrum.imag], -1).reshape(*data.shape[:-1], 2 * data.shape[-1])


@operator("_contrib_ifft", hints=["compute_size"])
def ifft(data: Array, *, compute_size: int = 128) -> Array:
    """The real part of the inverse of `fft`, not divided by the length.

    Args:
        data: (..., 2 * n), real and imaginary parts in turn. The result is (..., n).
    """
    if data.shape[-1] % 2:
        raise ValueError("the last axis must hold pairs of a real and an imaginary part")
    wide = data.astype(accumulator(data.dtype))
    return jnp.fft.ifft(lax.complex(wide[..., ::2], wide[..., 1::2])).real * (data.shape[-1] // 2)


@operator("_contrib_count_sketch", any_dtype=["h"], hints=["processing_batch_size"])
def count_sketch(data: Array, h: Array, s: Array, *, out_dim: int, processing_batch_size: int = 32) -> Array:
    """`out_dim` sums, to which each element is added at its position in `h`, with its sign in `s`.

    Args:
        data: (..., features).
        h: for each feature, the position in [0, out_dim) to which it is added.
        s: for each feature, 1 or -1.
        out_dim: the size of the result's last axis.
    """
    if not h.size == s.size == data.shape[-1]:
        raise ValueError(f"h and s must each have {data.shape[-1]} elements, one for each feature")
    data = widened(data)
    sums = jnp.zeros((*data.shape[:-1], out_dim), data.dtype)
    return sums.at[..., h.ravel().astype("int32")].add(data * s.ravel(), mode="drop")
