"""Update rules with one step size for all elements. g is the rescaled and clipped gradient."""

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._ops.attributes import Real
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
    """weight -= lr * (g + wd * weight)."""
    g = clipped(rescale_grad * grad, clip_gradient)
    return weight - lr * (g + wd * weight)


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
    """mom = momentum * mom - lr * (g + wd * weight); weight += mom."""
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
    """Nesterov's momentum: the step looks ahead along the new momentum."""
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
    """weight -= lr * (sign(grad) + wd * weight). Scaling and clipping do not change a sign."""
    return weight - lr * (jnp.sign(grad) + wd * weight)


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
    """A step of `lr` along the sign of the momentum. `wd_lh` is decay outside the momentum."""
    g = clipped(rescale_grad * grad, clip_gradient)
    mom = momentum * mom - (1 - momentum) * (g + wd * weight)
    return [weight + lr * (jnp.sign(mom) - wd_lh * weight), mom]


@update_rule("_dcasgd_update", state=("mom", "previous"))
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


@update_rule("_sgld_update")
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
