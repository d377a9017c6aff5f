"""Update rules, and clipping, that go by the norms of whole arrays."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import FLOAT32, accumulator
from gluonjax._core.sparse import Sparse
from gluonjax._ops.attributes import Real
from gluonjax._ops.facts import (
    Attrs,
    Facts,
    dtypes_in_pairs,
    same_shape,
    shape_of_first,
    shapes_in_pairs,
    tie_dtypes,
)
from gluonjax._ops.formulas import nonzero
from gluonjax._ops.reduction import l2_norm
from gluonjax._ops.table import operator
from gluonjax._ops.updates.adaptive import moments
from gluonjax._ops.updates.common import clipped, if_asked, update_rule, with_sparse_inputs
from gluonjax._ops.updates.momentum import sgd_mom_update


def _stored(array: Any) -> Array:
    return array.values if isinstance(array, Sparse) else array


def sum_of_squares(array: Any) -> Array:
    return jnp.square(_stored(array).astype(accumulator(array.dtype))).sum()


def _norm(*arrays: Any) -> Array:
    return l2_norm([_stored(each) for each in arrays], None)


@operator("_lars_update", state=("mom",), shape=same_shape, sparse=True, in_mxnet=False)
def lars_update(
    weight: Any,
    grad: Any,
    mom: Any,
    *,
    lr: Real,
    momentum: Real = 0.0,
    eta: Real = 0.001,
    eps: Real = 0.0,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    lazy_update: bool = True,
) -> list[Any]:
    """SGD with the rate scaled by eta * |weight| / (|grad| + wd * |weight| + eps)."""
    size, slope = _norm(weight), jnp.abs(rescale_grad) * _norm(grad)
    trust = jnp.where((size > 0) & (slope > 0), eta * size / (slope + wd * size + eps), 1)
    scaling = {"wd": wd, "rescale_grad": rescale_grad, "clip_gradient": clip_gradient}
    update = with_sparse_inputs(sgd_mom_update, if_asked)
    return update(weight, grad, mom, lr=lr * trust, momentum=momentum, lazy_update=lazy_update, **scaling)


@operator("lamb_update_phase1", state=("mean", "var"), shape=same_shape)
def lamb_direction(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-6,
    t: Real,
    bias_correction: bool = True,
    wd: Real,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """The direction of LAMB's `t`th step: Adam's, and the decay.

        g = clip(rescale_grad * grad)
        mean = beta1 * mean + (1 - beta1) * g
        var = beta2 * var + (1 - beta2) * g**2
        direction = mean / (sqrt(var) + epsilon) + wd * weight

    Args:
        weight: the array to be updated by the second phase. Here it is only read.
        grad: its gradient, of the same shape.
        mean, var: the moving averages of g and of its square, of the weight's shape. They are updated in
            place.
        beta1, beta2: the shares of the averages of g and of its square that are kept at each step.
        epsilon: a small number that keeps the divisor from being 0.
        t: the number of this step, counted from 1.
        bias_correction: whether `mean` is divided by `1 - beta1**t`, and `var` by `1 - beta2**t`, for the
            direction.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
    """
    mean, var = moments(mean, var, clipped(rescale_grad * grad, clip_gradient), beta1, beta2)
    first, second = (mean / (1 - beta1**t), var / (1 - beta2**t)) if bias_correction else (mean, var)
    return [first / (jnp.sqrt(second) + epsilon) + wd * weight, mean, var]


@operator("lamb_update_phase2", shape=shape_of_first)
def lamb_step(
    weight: Array,
    g: Array,
    r1: Array,
    r2: Array,
    *,
    lr: Real,
    lower_bound: Real = -1.0,
    upper_bound: Real = -1.0,
) -> Array:
    """A step along `g` of lr * r1 / r2, where r1 is the weight's norm, bounded, and r2 is g's.

        weight -= lr * r1 / r2 * g

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        g: the direction that the first phase gave.
        r1, r2: the L2 norms of the weight and of `g`, each of shape (1,). If either is 0, their ratio counts
            as 1.
        lr: the learning rate.
        lower_bound, upper_bound: limits of `r1`. A negative one means none.
    """
    size = jnp.maximum(r1.reshape(()), lower_bound)
    size, length = jnp.where(upper_bound >= 0, jnp.minimum(size, upper_bound), size), r2.reshape(())
    return weight - lr * jnp.where((size == 0) | (length == 0), 1, size / length) * g


def _wide_after(count: int, narrow_output: bool) -> Any:
    def rule(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        tie_dtypes([*inputs[:count], *(outputs if narrow_output else ())])
        for fact in (*inputs[count:], *(() if narrow_output else outputs)):
            fact.has_dtype(FLOAT32)

    return rule


@operator("mp_lamb_update_phase1", state=("mean", "var"), shape=same_shape, dtype=_wide_after(2, False))
def mp_lamb_direction(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    weight32: Array,
    *,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-6,
    t: Real,
    bias_correction: bool = True,
    wd: Real,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """`lamb_update_phase1` for `weight32`, a float32 copy of a 16-bit weight.

        g = clip(rescale_grad * grad)
        mean = beta1 * mean + (1 - beta1) * g
        var = beta2 * var + (1 - beta2) * g**2
        direction = mean / (sqrt(var) + epsilon) + wd * weight

    Args:
        weight: the array to be updated by the second phase. Here it is only read.
        grad: its gradient, of the same shape.
        mean, var: the moving averages of g and of its square, of the weight's shape. They are updated in
            place.
        weight32: the float32 copy, which is read in place of `weight`.
        beta1, beta2: the shares of the averages of g and of its square that are kept at each step.
        epsilon: a small number that keeps the divisor from being 0.
        t: the number of this step, counted from 1.
        bias_correction: whether `mean` is divided by `1 - beta1**t`, and `var` by `1 - beta2**t`, for the
            direction.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
    """
    rates = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "t": t, "wd": wd}
    scaling = {"rescale_grad": rescale_grad, "clip_gradient": clip_gradient}
    return lamb_direction(weight32, grad, mean, var, bias_correction=bias_correction, **rates, **scaling)


@operator("mp_lamb_update_phase2", shape=shape_of_first, dtype=_wide_after(1, True))
def mp_lamb_step(
    weight: Array,
    g: Array,
    r1: Array,
    r2: Array,
    weight32: Array,
    *,
    lr: Real,
    lower_bound: Real = -1.0,
    upper_bound: Real = -1.0,
) -> Array:
    """`lamb_update_phase2` from `weight32`, a 16-bit weight's float32 copy, which is only read.

        weight -= lr * r1 / r2 * g

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        g: the direction that the first phase gave.
        r1, r2: the L2 norms of the weight and of `g`, each of shape (1,). If either is 0, their ratio counts
            as 1.
        weight32: the float32 copy, which is read in place of `weight`.
        lr: the learning rate.
        lower_bound, upper_bound: limits of `r1`. A negative one means none.
    """
    return lamb_step(weight32, g, r1, r2, lr=lr, lower_bound=lower_bound, upper_bound=upper_bound)


@update_rule("_lamb_update", state=("mean", "var"), in_mxnet=False)
def lamb_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    lr: Real,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-6,
    t: Real,
    bias_correction: bool = True,
    lower_bound: Real = -1.0,
    upper_bound: Real = -1.0,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """Both phases of LAMB."""
    rates = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "t": t, "wd": wd}
    scaling = {"rescale_grad": rescale_grad, "clip_gradient": clip_gradient}
    g, *states = lamb_direction(weight, grad, mean, var, bias_correction=bias_correction, **rates, **scaling)
    bounds = {"lower_bound": lower_bound, "upper_bound": upper_bound}
    return [lamb_step(weight, g, _norm(weight), _norm(g), lr=lr, **bounds), *states]


@update_rule("_lans_update", state=("mean", "var"), in_mxnet=False)
def lans_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    lr: Real,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-6,
    t: Real,
    lower_bound: Real = -1.0,
    upper_bound: Real = -1.0,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """Two of LAMB's steps, along the average and along the gradient, which is scaled to unit norm."""
    g = rescale_grad * grad
    g = clipped(g / nonzero(_norm(g)), clip_gradient)
    mean, var = moments(mean, var, g, beta1, beta2)
    spread, size = jnp.sqrt(var / (1 - beta2**t)) + epsilon, _norm(weight)
    moved, bounds = weight, {"lower_bound": lower_bound, "upper_bound": upper_bound}
    for share, source in ((beta1, mean / (1 - beta1**t)), (1 - beta1, g)):
        direction = source / spread + wd * weight
        moved = lamb_step(moved, direction, size, _norm(direction), lr=lr * share, **bounds)
    return [moved, mean, var]


def _norm_and_shapes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    outputs[0].has_shape((1,))
    shapes_in_pairs(attrs, inputs, outputs[1:])


def _norm_and_dtypes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    dtypes_in_pairs(attrs, inputs, outputs[1:])
    if inputs[0].dtype is not None:
        outputs[0].has_dtype(accumulator(inputs[0].dtype))


@operator(
    "_clip_by_global_norm",
    outputs=lambda attrs: attrs["count"] + 1,
    shape=_norm_and_shapes,
    dtype=_norm_and_dtypes,
    sparse=True,
    in_mxnet=False,
)
def clip_by_global_norm(*arrays: Any, count: int, max_norm: Real) -> list[Any]:
    """The L2 norm of all arrays together, then each, scaled so that it is at most `max_norm`."""
    norm = _norm(*arrays)
    scale = jnp.minimum(max_norm / (norm + 1e-8), 1)
    scaled = (a.masked(a.values * scale) if isinstance(a, Sparse) else a * scale for a in arrays)
    return [norm.reshape(1), *scaled]


@operator("_weighted", shape=same_shape, sparse=True, in_mxnet=False)
def weighted(gradient: Any, *, weight: Real) -> Any:
    """The gradient of one part of a batch, times that part's weight."""
    if isinstance(gradient, Sparse):
        return gradient.masked(gradient.values * weight)
    return gradient * weight


@operator("_add_part", shape=same_shape, in_mxnet=False)
def add_part(total: Array, gradient: Array, *, keep: Real) -> Array:
    """The sum so far, or unless that is to be kept nothing, plus one more gradient."""
    return jnp.where(keep != 0, total, 0) + gradient
