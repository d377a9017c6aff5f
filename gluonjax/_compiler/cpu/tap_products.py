"""Convolutions of stride 1 that multiply first, and then add the shifted products of the window's taps."""

import itertools
import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._compiler.cpu.products import times
from gluonjax._compiler.cpu.windows import Axes, Axis, pad_edges, shifts, total
from gluonjax._ops.storing import stored


def convolve_at_once(x: Array, w: Array, axes: Axes) -> Array:
    """One product for all taps. With few filters, it is much smaller than the image's patches."""
    products = times(x, jnp.moveaxis(w, -2, 0).reshape(x.shape[-1], -1))
    for position, axis in enumerate(axes, 1):
        products = _folded(products, position, axis)
    return products


def _widened(x: Array, position: int, before: int, after: int) -> Array:
    return stored(pad_edges(x, [(before, after), *[(0, 0)] * (x.ndim - 2 - position)]))


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _folded(products: Array, position: int, axis: Axis) -> Array:
    """The sum over the window along one axis, whose taps each have a run of the channels."""
    width = products.shape[-1] // axis.kernel
    moved = enumerate(shifts(_widened(products, position, axis.before, axis.after), position, axis))
    return total(lax.slice_in_dim(each, at * width, (at + 1) * width, axis=-1) for at, each in moved)


def _unfolded(position: int, axis: Axis, _: Any, dy: Array) -> tuple[Array]:
    back = axis._replace(
        size=axis.outputs, before=axis.span - 1 - axis.before, after=axis.span - 1 - axis.after
    )
    moved = shifts(_widened(dy, position, back.before, back.after), position, back)
    return (stored(jnp.concatenate(moved[::-1], -1)),)


_folded.defvjp(lambda products, position, axis: (_folded(products, position, axis), None), _unfolded)


def _reaches(axis: Axis) -> list[tuple[int, range]]:
    """The taps that meet more than padding, each with the outputs for which it does."""
    offsets = (tap * axis.dilate - axis.before for tap in range(axis.kernel))
    outputs = (range(max(0, -offset), min(axis.outputs, axis.size - offset)) for offset in offsets)
    return [(tap, each) for tap, each in enumerate(outputs) if each]


def useful_share(axes: Axes) -> float:
    """The share of a convolution's multiplications that are not by padding."""
    return math.prod(sum(len(each) for _, each in _reaches(a)) / (a.kernel * a.outputs) for a in axes)


def convolve_cropped(x: Array, w: Array, axes: Axes) -> Array:
    """A product for each tap, with the part of the image that it meets."""
    terms = []
    for reaches in itertools.product(*map(_reaches, axes)):
        box, edges = [slice(None)], []
        for axis, (tap, outputs) in zip(axes, reaches, strict=True):
            first = outputs.start + tap * axis.dilate - axis.before
            box.append(slice(first, first + len(outputs)))
            edges.append((outputs.start, axis.outputs - outputs.stop))
        product = times(x[tuple(box)], w[tuple(tap for tap, _ in reaches)])
        terms.append(pad_edges(stored(product), edges))
    return stored(total(terms))
