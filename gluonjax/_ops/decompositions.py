"""Eigenvalues and singular values, with gradients that stay finite where two of them are equal.

Vectors that share a value may turn into each other freely, so that turn is left out of the gradient. JAX
divides by the zero gap, which gives NaN even to a loss that reads only the values.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.platforms import lowering


def _reciprocal(values: Array) -> Array:
    """1 / x, but 0 at 0."""
    return jnp.where(values == 0, 0, 1 / jnp.where(values == 0, 1, values))


def _over_gaps(matrix: Array, values: Array) -> Array:
    return matrix * _reciprocal(values[..., None, :] - values[..., None])


def _diagonal(matrix: Array) -> Array:
    return jnp.diagonal(matrix, 0, -2, -1)


@jax.custom_jvp
def singular(matrix: Array) -> tuple[Array, Array, Array]:
    """The left vectors as columns, the falling singular values, and the right vectors as rows."""
    left, values, right = jnp.linalg.svd(matrix, full_matrices=False)
    return left, values, right


@singular.defjvp
def _singular_change(primals: Any, tangents: Any) -> Any:
    left, values, right = singular(*primals)
    (change,) = tangents
    inner = left.mT @ change @ right.mT
    together = _over_gaps((inner + inner.mT) / 2, values)
    apart = (inner - inner.mT) / 2 * _reciprocal(values[..., None, :] + values[..., None])
    of_left, of_right = left @ (together + apart), (together - apart).mT @ right
    # The vectors of the longer side can also leave the space that they span.
    if change.shape[-2] > change.shape[-1]:
        of_left += (change @ right.mT - left @ inner) * _reciprocal(values)[..., None, :]
    if change.shape[-2] < change.shape[-1]:
        of_right += (left.mT @ change - inner @ right) * _reciprocal(values)[..., None]
    return (left, values, right), (of_left, _diagonal(inner), of_right)


@jax.custom_jvp
def symmetric_eigen(matrix: Array) -> tuple[Array, Array]:
    """The rising eigenvalues of a symmetric matrix, and its eigenvectors as columns."""
    values, vectors = jnp.linalg.eigh(matrix, symmetrize_input=False)
    return values, vectors


@symmetric_eigen.defjvp
def _symmetric_eigen_change(primals: Any, tangents: Any) -> Any:
    values, vectors = symmetric_eigen(*primals)
    inner = vectors.mT @ tangents[0] @ vectors
    return (values, vectors), (_diagonal(inner), vectors @ _over_gaps(inner, values))


def power_of_two_near(sizes: Array) -> Array:
    """A scale by which to divide without rounding. It is 1 for 0, infinity and NaN."""
    sizes = lax.stop_gradient(sizes)
    return jnp.where(jnp.isfinite(sizes) & (sizes > 0), sizes / (2 * jnp.frexp(sizes)[0]), 1)


@jax.custom_jvp
def eigen(matrix: Array) -> tuple[Array, Array]:
    """The eigenvalues, and the eigenvectors as columns of length 1. Those that are not real are NaN."""
    if lowering.platform == "tpu":
        raise ValueError("a TPU cannot compute it. Move the matrix to cpu(), or use eigh if it is symmetric")
    # Some builds of LAPACK rescale a matrix of very large or small numbers, and do not scale the result back.
    scale = power_of_two_near(jnp.abs(matrix).max((-2, -1), keepdims=True, initial=0))
    values, vectors = jnp.linalg.eig(matrix / scale)
    is_real = values.imag == 0
    return (
        jnp.where(is_real, values.real * scale[..., 0], jnp.nan),
        jnp.where(is_real[..., None, :], vectors.real, jnp.nan),
    )


@eigen.defjvp
def _eigen_change(primals: Any, tangents: Any) -> Any:
    values, vectors = eigen(*primals)
    inner = jnp.linalg.inv(vectors) @ tangents[0] @ vectors
    moved = vectors @ _over_gaps(inner, values)
    return (values, vectors), (_diagonal(inner), moved - vectors * (vectors * moved).sum(-2, keepdims=True))
