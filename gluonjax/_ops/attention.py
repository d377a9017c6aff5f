"""Attention on interleaved projections: (time, batch, heads * parts * size), with the parts in each head."""

import math

import jax.numpy as jnp
from jax import Array

from gluonjax._ops.facts import same_shape
from gluonjax._ops.table import operator


@operator("_contrib_div_sqrt_dim", shape=same_shape)
def div_sqrt_dim(data: Array) -> Array:
    """The input divided by the square root of its last size.

    Args:
        data: (..., size). The result is `data / sqrt(size)`.
    """
    return data / math.sqrt(data.shape[-1])


def _part(projections: Array, heads: int, position: int, parts: int) -> Array:
    """The queries, the keys or the values, as (batch * heads, time, size)."""
    if projections.ndim != 3 or heads < 1 or projections.shape[2] % (heads * parts):
        raise ValueError(f"projections must have shape (time, batch, {heads} heads * {parts} * size)")
    time, batch, width = projections.shape
    return projections.reshape(time, batch * heads, parts, width // (heads * parts))[:, :, position].swapaxes(
        0, 1
    )


def _scores(queries: Array, keys: Array) -> Array:
    if queries.shape[::2] != keys.shape[::2]:
        raise ValueError("queries and keys must have the same batch size, and the same size in each head")
    return jnp.einsum("bqd,bkd->bqk", div_sqrt_dim(queries), keys)


def _attended(attention: Array, values: Array, heads: int) -> Array:
    if attention.ndim != 3 or attention.shape[::2] != values.shape[:2]:
        raise ValueError(f"attention must have shape ({values.shape[0]}, queries, {values.shape[1]})")
    return (attention @ values).swapaxes(0, 1).reshape(attention.shape[1], -1, heads * values.shape[2])


@operator("_contrib_interleaved_matmul_selfatt_qk")
def self_attention_scores(queries_keys_values: Array, *, heads: int) -> Array:
    """The scaled products of queries and keys, as (batch * heads, time, time).

    Each score is `dot(query, key) / sqrt(size)`.

    Args:
        queries_keys_values: (time, batch, heads * 3 * size). Each head holds its query, then its key, then
            its value.
        heads: the number of attention heads.
    """
    return _scores(_part(queries_keys_values, heads, 0, 3), _part(queries_keys_values, heads, 1, 3))


@operator("_contrib_interleaved_matmul_selfatt_valatt")
def self_attention_values(queries_keys_values: Array, attention: Array, *, heads: int) -> Array:
    """The values weighted by `attention`, as (time, batch, heads * size).

    Args:
        queries_keys_values: (time, batch, heads * 3 * size). Each head holds its query, then its key, then
            its value.
        attention: (batch * heads, time, time), usually the softmax of the scores.
        heads: the number of attention heads.
    """
    return _attended(attention, _part(queries_keys_values, heads, 2, 3), heads)


@operator("_contrib_interleaved_matmul_encdec_qk")
def cross_attention_scores(queries: Array, keys_values: Array, *, heads: int) -> Array:
    """The scaled products of queries and another sequence's keys, as (batch * heads, queries, keys).

    Each score is `dot(query, key) / sqrt(size)`.

    Args:
        queries: (queries, batch, heads * size).
        keys_values: (keys, batch, heads * 2 * size). Each head holds its key, then its value.
        heads: the number of attention heads.
    """
    return _scores(_part(queries, heads, 0, 1), _part(keys_values, heads, 0, 2))


@operator("_contrib_interleaved_matmul_encdec_valatt")
def cross_attention_values(keys_values: Array, attention: Array, *, heads: int) -> Array:
    """Another sequence's values weighted by `attention`, as (queries, batch, heads * size).

    Args:
        keys_values: (keys, batch, heads * 2 * size). Each head holds its key, then its value.
        attention: (batch * heads, queries, keys), usually the softmax of the scores.
        heads: the number of attention heads.
    """
    return _attended(attention, _part(keys_values, heads, 1, 2), heads)
