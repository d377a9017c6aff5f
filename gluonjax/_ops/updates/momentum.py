"""Update rules with one step size for all elements. g is the rescaled and clipped gradient."""

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._ops.attributes import Real
from gluonjax._ops.formulas import sign
from gluonjax._ops.updates.common import clipped, if_asked, update_rule


@update_rule("sgd_update", lazy=if_asked, twin="mp_sgd_update")
def sgd_update(
    weight: Array,
    grad: Array,
    *,
    lr: Real,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    lazy_update: bool = True,
) -> Array:
    """A step of stochastic gradient descent.

        g = clip(rescale_grad * grad)
        weight -= lr * (g + wd * weight)

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        lr: the learning rate.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
        lazy_update: if true, a row-sparse gradient changes only the rows that it stores.

    >>> from gluonjax import nd
    >>> weight = nd.array([1, 2])
    >>> nd.sgd_update(weight, nd.array([2, 2]), lr=0.5, out=weight).asnumpy().tolist()
    [0.0, 1.0]
    """
    g = clipped(rescale_grad * grad, clip_gradient)
    return (1 - lr * wd) * weight - lr * g  # in this form, a weight of -inf that serves as a mask stays


@update_rule("sgd_mom_update", state=("mom",), lazy=if_asked, twin="mp_sgd_mom_update")
def sgd_mom_update(
    weight: Array,
    grad: Array,
    mom: Array,
    *,
    lr: Real,
    momentum: Real = 0.0,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    lazy_update: bool = True,
) -> list[Array]:
    """A step of stochastic gradient descent with momentum.

        g = clip(rescale_grad * grad)
        mom = momentum * mom - lr * (g + wd * weight)
        weight += mom

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        mom: the momentum, of the weight's shape. It is updated in place.
        lr: the learning rate.
        momentum: the share of `mom` that is kept at each step.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
        lazy_update: if true, a row-sparse gradient changes only the rows that it stores.
    """
    g = clipped(rescale_grad * grad, clip_gradient)
    mom = momentum * mom - lr * (g + wd * weight)
    return [weight + mom, mom]


@update_rule("nag_mom_update", state=("mom",), twin="mp_nag_mom_update")
def nag_mom_update(
    weight: Array,
    grad: Array,
    mom: Array,
    *,
    lr: Real,
    momentum: Real = 0.0,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """Nesterov's momentum: the step looks ahead along the new momentum.

        g = clip(rescale_grad * grad)
        weight += momentum**2 * mom - (1 + momentum) * lr * (g + wd * weight)
        mom = momentum * mom - lr * (g + wd * weight)

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        mom: the momentum, of the weight's shape. It is updated in place.
        lr: the learning rate.
        momentum: the share of `mom` that is kept at each step.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
    """
    g = clipped(rescale_grad * grad, clip_gradient)
    weight = weight + momentum**2 * mom - (1 + momentum) * lr * (g + wd * weight)
    return [weight, momentum * mom - lr * (g + wd * weight)]  # as in MXNet, the new weight decays here


@update_rule("signsgd_update")
def signsgd_update(
    weight: Array,
    grad: Array,
    *,
    lr: Real,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> Array:
    """weight -= lr * (sign(grad) + wd * weight). Scaling and clipping do not change a sign.

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        lr: the learning rate.
        wd: the weight decay, an L2 penalty.
        rescale_grad, clip_gradient: accepted as by the other updates, and without effect.
    """
    return (1 - lr * wd) * weight - lr * sign(grad)


@update_rule("signum_update", state=("mom",))
def signum_update(
    weight: Array,
    grad: Array,
    mom: Array,
    *,
    lr: Real,
    momentum: Real = 0.0,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    wd_lh: Real = 0.0,
) -> list[Array]:
    """A step of `lr` along the sign of the momentum. `wd_lh` is decay outside the momentum.

        g = clip(rescale_grad * grad)
        mom = momentum * mom - (1 - momentum) * (g + wd * weight)
        weight = (1 - lr * wd_lh) * weight + lr * sign(mom)

    Args:
        weight: the array to update. The new weight is returned, so pass `out=weight` to change it in place.
        grad: its gradient, of the same shape.
        mom: the momentum, of the weight's shape. It is updated in place.
        lr: the learning rate.
        momentum: the share of `mom` that is kept at each step.
        wd: the weight decay, an L2 penalty.
        rescale_grad: the factor by which the gradient is multiplied first, such as 1 / batch size.
        clip_gradient: the bound b of `clip`, which limits each element to [-b, b]. A negative one means none.
        wd_lh: the weight decay that is applied to the weight directly.
    """
    g = clipped(rescale_grad * grad, clip_gradient)
    mom = momentum * mom - (1 - momentum) * (g + wd * weight)
    return [(1 - lr * wd_lh) * weight + lr * sign(mom), mom]


@update_rule("_dcasgd_update", state=("mom", "previous"), in_mxnet=False)
def dcasgd_update(
    weight: Array,
    grad: Array,
    mom: Array,
    previous: Array,
    *,
    lr: Real,
    momentum: Real = 0.0,
    lamda: Real = 0.04,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
) -> list[Array]:
    """SGD with a correction for the change in the weight since the last gradient."""
    g = clipped(rescale_grad * grad, clip_gradient)
    mom = momentum * mom - lr * (g + wd * weight + lamda * g * g * (weight - previous))
    return [weight + mom, mom, weight]


@update_rule("_sgld_update", in_mxnet=False)
def sgld_update(
    weight: Array,
    grad: Array,
    *,
    lr: Real,
    wd: Real = 0.0,
    rescale_grad: Real = 1.0,
    clip_gradient: Real = -1.0,
    key: Array,
) -> Array:
    """Half a step of SGD, and normal noise of variance `lr`."""
    g = clipped(rescale_grad * grad, clip_gradient)
    noise = jax.random.normal(key, weight.shape, lr.dtype)
    return weight - lr / 2 * (g + wd * weight) + jnp.sqrt(lr) * noise
