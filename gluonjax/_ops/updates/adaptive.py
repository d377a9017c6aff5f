"""Update rules with a step size for each element. g is the rescaled and clipped gradient."""

import jax.numpy as jnp
from jax import Array

from gluonjax._core.sparse import RowSparse
from gluonjax._ops.attributes import Real
from gluonjax._ops.facts import Attrs, Facts, tie_dtypes, tie_shapes
from gluonjax._ops.table import operator
from gluonjax._ops.updates.common import clipped, if_asked, mixed_dtypes, update_rule


def moments(mean: Array, var: Array, g: Array, beta1: Real, beta2: Real) -> tuple[Array, Array]:
    """The moving averages of g and of its square."""
    return beta1 * mean + (1 - beta1) * g, beta2 * var + (1 - beta2) * jnp.square(g)


@update_rule("adam_update", state=("mean", "var"), lazy=if_asked)
def adam_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    lr: Real,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-8,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    lazy_update: bool = True,
) -> list[Array]:
    """Adam's step, where g includes the decay. `lr` must hold the bias correction.

        g = clip(rescale_grad * grad + wd * weight)
        mean = beta1 * mean + (1 - beta1) * g
        var = beta2 * var + (1 - beta2) * g**2
        weight -= lr * mean / (sqrt(var) + epsilon)

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        mean, var: the moving averages of g and of its square, of the weight's shape. They are updated in
            place.
        lr: the learning rate.
        beta1, beta2: the shares of the averages of g and of its square that are kept at each step.
        epsilon: a small number that keeps the divisor from being 0.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
        lazy_update: if true, a row-sparse gradient changes only the rows that it stores.
    """
    g = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    mean, var = moments(mean, var, g, beta1, beta2)
    return [weight - lr * mean / (jnp.sqrt(var) + epsilon), mean, var]


@update_rule("_decoupled_adam_update", state=("mean", "var"), in_mxnet=False)
def decoupled_adam_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    lr: Real,
    eta: Real,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-8,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """weight -= eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)."""
    g = clipped(rescale_grad * grad, clip_gradient)
    mean, var = moments(mean, var, g, beta1, beta2)
    return [weight - eta * (lr * mean / (jnp.sqrt(var) + epsilon) + wd * weight), mean, var]


def _adamw_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([*inputs[:-1], outputs[0]])
    inputs[-1].has_shape((1,))


def _adamw_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_dtypes([*inputs[:-1], outputs[0]])


@operator("_adamw_update", state=("mean", "var"), shape=_adamw_shape, dtype=_adamw_dtype)
def adamw_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    rescale_grad: Array,
    *,
    lr: Real,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-8,
    wd: Real = 0.0,
    eta: Real,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """Adam with decoupled decay. If the array `rescale_grad` is 0 or not finite, nothing changes."""
    scale, old = rescale_grad[0], (weight, mean, var)
    rates = {"lr": lr, "eta": eta, "beta1": beta1, "beta2": beta2, "epsilon": epsilon, "wd": wd}
    new = decoupled_adam_update(
        weight, grad, mean, var, **rates, rescale_grad=scale, clip_gradient=clip_gradient
    )
    return [jnp.where(jnp.isfinite(scale) & (scale != 0), *pair) for pair in zip(new, old, strict=True)]


@operator("_mp_adamw_update", state=("mean", "var", "weight32"), shape=_adamw_shape, dtype=mixed_dtypes)
def mp_adamw_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    weight32: Array,
    rescale_grad: Array,
    *,
    lr: Real,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-8,
    wd: Real = 0.0,
    eta: Real,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """`_adamw_update` on `weight32`, a float32 copy of a 16-bit weight."""
    rates = {"lr": lr, "eta": eta, "beta1": beta1, "beta2": beta2, "epsilon": epsilon, "wd": wd}
    new = adamw_update(weight32, grad, mean, var, rescale_grad, **rates, clip_gradient=clip_gradient)
    return [*new, new[0]]


@update_rule("_belief_update", state=("mean", "var"), in_mxnet=False)
def belief_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    lr: Real,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-6,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """Adam with the spread of g around its average in place of its mean square."""
    g = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    mean = beta1 * mean + (1 - beta1) * g
    var = beta2 * var + (1 - beta2) * jnp.square(g - mean) + epsilon
    return [weight - lr * mean / (jnp.sqrt(var) + epsilon), mean, var]


@update_rule("_adamax_update", state=("mean", "peak"), in_mxnet=False)
def adamax_update(
    weight: Array,
    grad: Array,
    mean: Array,
    peak: Array,
    *,
    lr: Real,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 0.0,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """Adam with the largest recent |g| in place of the root mean square."""
    g = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    mean, peak = beta1 * mean + (1 - beta1) * g, jnp.maximum(beta2 * peak, jnp.abs(g))
    return [weight - lr * mean / jnp.where(peak == 0, 1, peak + epsilon), mean, peak]


@update_rule("_nadam_update", state=("mean", "var"), in_mxnet=False)
def nadam_update(
    weight: Array,
    grad: Array,
    mean: Array,
    var: Array,
    *,
    lr: Real,
    grad_share: Real,
    mean_share: Real,
    var_scale: Real,
    beta1: Real = 0.9,
    beta2: Real = 0.999,
    epsilon: Real = 1e-8,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """Adam with Nesterov's momentum: the step mixes g and its mean in the given shares."""
    g = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    mean, var = moments(mean, var, g, beta1, beta2)
    step = (grad_share * g + mean_share * mean) / (jnp.sqrt(var * var_scale) + epsilon)
    return [weight - lr * step, mean, var]


@update_rule("ftml_update", state=("d", "v", "z"))
def ftml_update(
    weight: Array,
    grad: Array,
    d: Array,
    v: Array,
    z: Array,
    *,
    lr: Real,
    beta1: Real = 0.6,
    beta2: Real = 0.999,
    epsilon: Real = 1e-8,
    t: Real,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_grad: Real = -1.0,
) -> list[Array]:
    """Follow the moving leader, at its `t`th step. g includes the decay.

        g = clip(rescale_grad * grad + wd * weight)
        v = beta2 * v + (1 - beta2) * g**2
        new_d = (1 - beta1**t) / lr * (sqrt(v / (1 - beta2**t)) + epsilon)
        z = beta1 * z + (1 - beta1) * g - (new_d - beta1 * d) * weight
        weight, d = -z / new_d, new_d

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        d, v, z: the states of the formula, of the weight's shape. They start as zeros, and are updated in
            place.
        lr: the learning rate.
        beta1, beta2: the shares of the averages of g and of its square that are kept at each step.
        epsilon: a small number that keeps the divisor from being 0.
        t: the number of this step, counted from 1.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_grad: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
    """
    g = clipped(rescale_grad * grad + wd * weight, clip_grad)
    v = beta2 * v + (1 - beta2) * jnp.square(g)
    new_d = (1 - beta1**t) / lr * (jnp.sqrt(v / (1 - beta2**t)) + epsilon)
    z = beta1 * z + (1 - beta1) * g - (new_d - beta1 * d) * weight
    return [-z / new_d, new_d, v, z]


@update_rule("rmsprop_update", state=("n",))
def rmsprop_update(
    weight: Array,
    grad: Array,
    n: Array,
    *,
    lr: Real,
    gamma1: Real = 0.95,
    epsilon: Real = 1e-8,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    clip_weights: Real = -1.0,
) -> list[Array]:
    """A step of g over the root of its mean square. g includes the decay.

        g = clip(rescale_grad * grad + wd * weight)
        n = gamma1 * n + (1 - gamma1) * g**2
        weight -= lr * g / sqrt(n + epsilon)

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        n: the moving mean square, of the weight's shape. It is updated in place.
        lr: the learning rate.
        gamma1: the share of `n` that is kept at each step.
        epsilon: a small number that keeps the divisor from being 0.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
        clip_weights: limits each new weight to this size. A negative one means no limit.
    """
    g = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    n = gamma1 * n + (1 - gamma1) * jnp.square(g)
    return [clipped(weight - lr * g / jnp.sqrt(n + epsilon), clip_weights), n]


@update_rule("rmspropalex_update", state=("n", "g", "delta"))
def rmspropalex_update(
    weight: Array,
    grad: Array,
    n: Array,
    g: Array,
    delta: Array,
    *,
    lr: Real,
    gamma1: Real = 0.95,
    gamma2: Real = 0.9,
    epsilon: Real = 1e-8,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    clip_weights: Real = -1.0,
) -> list[Array]:
    """RMSProp that divides by the standard deviation, with momentum `gamma2`.

        grad = clip(rescale_grad * grad + wd * weight)
        n = gamma1 * n + (1 - gamma1) * grad**2
        g = gamma1 * g + (1 - gamma1) * grad
        delta = gamma2 * delta - lr * grad / sqrt(n - g**2 + epsilon)
        weight += delta

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        n, g, delta: the moving mean square, the moving mean and the last step, of the weight's shape. They
            are updated in place.
        lr: the learning rate.
        gamma1: the share of `n` and of `g` that is kept at each step.
        gamma2: the share of `delta` that is kept.
        epsilon: a small number that keeps the divisor from being 0.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
        clip_weights: limits each new weight to this size. A negative one means no limit.
    """
    grad = clipped(rescale_grad * grad + wd * weight, clip_gradient)
    g, n = moments(g, n, grad, gamma1, gamma1)
    delta = gamma2 * delta - lr * grad / jnp.sqrt(n - jnp.square(g) + epsilon)
    return [clipped(weight + delta, clip_weights), n, g, delta]


@update_rule("_adadelta_update", state=("squares", "steps"), in_mxnet=False)
def adadelta_update(
    weight: Array,
    grad: Array,
    squares: Array,
    steps: Array,
    *,
    lr: Real = 1.0,
    rho: Real = 0.9,
    epsilon: Real = 1e-5,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """A step of g, times the ratio of recent steps to recent gradients."""
    g = clipped(rescale_grad * grad, clip_gradient)
    squares = rho * squares + (1 - rho) * jnp.square(g)
    step = jnp.sqrt(steps + epsilon) / jnp.sqrt(squares + epsilon) * g
    return [weight - lr * step - wd * weight, squares, rho * steps + (1 - rho) * jnp.square(step)]


@update_rule("ftrl_update", state=("z", "n"), lazy=lambda attrs, weight: isinstance(weight, RowSparse))
def ftrl_update(
    weight: Array,
    grad: Array,
    z: Array,
    n: Array,
    *,
    lr: Real,
    lamda1: Real = 0.01,
    beta: Real = 1.0,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """Follow the regularized leader. `lamda1` is the L1 penalty, and `wd` the L2 one.

        g = clip(rescale_grad * grad)
        z += g - (sqrt(n + g**2) - sqrt(n)) * weight / lr
        n += g**2
        weight = (sign(z) * lamda1 - z) / ((beta + sqrt(n)) / lr + wd), or 0 where |z| <= lamda1

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        z, n: the states of the formula, of the weight's shape. They start as zeros, and are updated in place.
        lr: the learning rate.
        lamda1: the L1 penalty. The larger it is, the more weights are exactly 0.
        beta: added to `sqrt(n)`, which damps the first steps.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
    """
    g = clipped(rescale_grad * grad, clip_gradient)
    total = n + jnp.square(g)
    z = z + g - (jnp.sqrt(total) - jnp.sqrt(n)) * weight / lr
    shrunk = (jnp.sign(z) * lamda1 - z) / ((beta + jnp.sqrt(total)) / lr + wd)
    return [jnp.where(jnp.abs(z) <= lamda1, 0, shrunk), z, total]
