"""Normalization over a batch, a layer, an instance or a group. Statistics are at least float32."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.dtypes import accumulator
from gluonjax._core.public import like
from gluonjax._core.settings import Release
from gluonjax._ops.casting import widened
from gluonjax._ops.elementwise import relu
from gluonjax._ops.facts import Attrs, Facts, axis_of, replaced, same_shape, tie_dtypes, tie_shapes
from gluonjax._ops.formulas import hypot
from gluonjax._ops.reduction import l2_norm
from gluonjax._ops.table import Precision, operator


def along(vector: Array, axis: int, rank: int) -> Array:
    """`vector` shaped to broadcast along one axis of an array of `rank` axes."""
    return vector.reshape(replaced((1,) * rank, axis, vector.shape[0]))


def _moments(data: Array, axes: Sequence[int]) -> tuple[Array, Array, Array]:
    """The centred data, its mean and its biased variance, with the reduced axes kept."""
    wide = data.astype(accumulator(data.dtype))
    mean = wide.mean(axes, keepdims=True)
    centred = wide - mean
    return centred, mean, jnp.square(centred).mean(axes, keepdims=True)


def _one_per_channel(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([inputs[0], outputs[0]])
    if (shape := inputs[0].shape) is not None:
        for vector in inputs[1:]:
            vector.has_shape((shape[axis_of(attrs.get("axis", 1), len(shape))],))


def _batch_norm_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    _one_per_channel(attrs, inputs, outputs)
    tie_shapes([inputs[1], *outputs[1:]])


def _layer_norm_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    _one_per_channel(attrs, inputs, outputs)
    if (shape := inputs[0].shape) is not None:
        for statistic in outputs[1:]:
            statistic.has_shape(replaced(shape, attrs["axis"], 1))


def _batch_norm_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_dtypes([inputs[0], outputs[0]])
    if inputs[0].dtype is not None:
        for vector in (*inputs[1:], *outputs[1:]):
            vector.has_dtype(accumulator(inputs[0].dtype))


def uses_batch_statistics(attrs: Attrs) -> bool:
    return bool(attrs["training"] and not attrs["use_global_stats"])


def _with_statistics(*names: str) -> Any:
    return lambda attrs: ("output", *names) if attrs["output_mean_var"] else 1


def moving_average(old: Array, new: Array, momentum: float) -> Array:
    return lax.stop_gradient(momentum * old + (1 - momentum) * new)


BATCH_NORM = {
    "outputs": _with_statistics("mean", "var"),
    "state": ("moving_mean", "moving_var"),
    "writes_state": uses_batch_statistics,
    "initializers": lambda attrs: {3: '["zero", {}]', 4: '["one", {}]'},
    "shape": _batch_norm_shape,
    "dtype": _batch_norm_dtype,
    "hints": ("cudnn_off", "min_calib_range", "max_calib_range"),
}


@operator(
    "BatchNorm",
    precision=Precision.OF_INPUTS,
    keeps_samples_apart=lambda attrs, shapes: (
        attrs["axis"] % len(shapes[0]) != 0 and not uses_batch_statistics(attrs)
    ),
    **BATCH_NORM,
)
def batch_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    moving_mean: Array,
    moving_var: Array,
    *,
    eps: float = 1e-3,
    momentum: float = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    axis: int = 1,
    training: bool = False,
) -> list[Array]:
    """Normalize each channel by the batch's statistics in training, else by the moving ones.

    As in MXNet, the output named `var` is 1 / sqrt(variance + eps).

        output = (data - mean) / sqrt(variance + eps) * gamma + beta

    Args:
        data: an array with its channels on `axis`. The statistics are taken over all other axes.
        gamma, beta: (channels,), the scale and the shift.
        moving_mean, moving_var: (channels,), the statistics for prediction. Training updates them in place.
        eps: added to the variance, so that nothing is divided by 0.
        momentum: the share of the old value in an update: `moving = momentum * moving + (1 - momentum) *
            batch`.
        fix_gamma: if true, 1 is used in place of `gamma`. Note that this is the default.
        use_global_stats: if true, training too uses the moving statistics, and leaves them as they are.
        output_mean_var: whether the outputs `mean` and `var`, each (channels,), follow the result.
        axis: the axis of the channels.

    >>> from gluonjax import nd
    >>> ones, zeros = nd.ones(1), nd.zeros(1)
    >>> nd.BatchNorm(nd.array([[7]]), ones, zeros, nd.array([1]), nd.array([4]), eps=0).asnumpy().tolist()
    [[3.0]]
    """
    axis = axis_of(axis, data.ndim)
    if training and not use_global_stats:
        centred, mean, variance = _moments(data, [a for a in range(data.ndim) if a != axis])
        mean, variance = mean.reshape(-1), variance.reshape(-1)
        moving_mean = moving_average(moving_mean, mean, momentum)
        moving_var = moving_average(moving_var, variance, momentum)
    else:
        mean, variance = lax.stop_gradient((moving_mean, moving_var))
        centred = data - along(mean, axis, data.ndim)
    inverse = lax.rsqrt(variance + eps)
    scale = inverse if fix_gamma else gamma * inverse
    output = centred * along(scale, axis, data.ndim) + along(beta, axis, data.ndim)
    statistics = lax.stop_gradient([mean, inverse]) if output_mean_var else []
    return [output, *statistics, moving_mean, moving_var]


def _batch_norm_with_relu(*inputs: Array, **attrs: Any) -> list[Array]:
    output, *rest = batch_norm(*inputs, **attrs)
    return [relu(output), *rest]


_batch_norm_with_relu.__doc__ = like(batch_norm, "`BatchNorm`, then `relu`.")
_batch_norm_with_relu.__wrapped__ = batch_norm  # type: ignore[attr-defined]
operator("_contrib_BatchNormWithReLU", **BATCH_NORM)(_batch_norm_with_relu)


@operator("_contrib_SyncBatchNorm", **BATCH_NORM | {"hints": ("key",)})
@operator("BatchNorm_v1", **BATCH_NORM)
def plain_batch_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    moving_mean: Array,
    moving_var: Array,
    *,
    eps: float = 1e-3,
    momentum: float = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    ndev: int = 1,
    training: bool = False,
) -> list[Array]:
    """`BatchNorm` on axis 1, whose output `var` is the variance itself. In training, `ndev` must be 1.

    Args:
        data: (batch, channels, ...).
        gamma, beta: (channels,), the scale and the shift.
        moving_mean, moving_var: (channels,), the statistics for prediction. Training updates them in place.
        eps: added to the variance, so that nothing is divided by 0.
        momentum: the share of the old value in an update: `moving = momentum * moving + (1 - momentum) *
            batch`.
        fix_gamma: if true, 1 is used in place of `gamma`. Note that this is the default.
        use_global_stats: if true, training too uses the moving statistics, and leaves them as they are.
        output_mean_var: whether the outputs `mean` and `var`, each (channels,), follow the result.
        ndev: the number of devices that share statistics. For several, use `trainer.compile(fn, mesh=)`
            instead.
    """
    if ndev > 1 and training and not use_global_stats:
        raise ValueError(
            f"statistics cannot be shared among {ndev} separate calls. Use one context and "
            "trainer.compile(fn, mesh=), where every BatchNorm sees the whole batch"
        )
    flags = {"fix_gamma": fix_gamma, "use_global_stats": use_global_stats, "output_mean_var": output_mean_var}
    results = batch_norm(
        data,
        gamma,
        beta,
        moving_mean,
        moving_var,
        eps=eps,
        momentum=momentum,
        axis=1,
        training=training,
        **flags,
    )
    if output_mean_var:
        results[2] = results[2] ** -2 - eps
    return results


@operator("LayerNorm", outputs=_with_statistics("mean", "std"), shape=_layer_norm_shape)
def layer_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    *,
    axis: int = -1,
    eps: float = 1e-5,
    output_mean_var: bool = False,
) -> list[Array]:
    """Normalize along one axis, then scale and shift each position on it.

        output = (data - mean) / sqrt(variance + eps) * gamma + beta

    Args:
        data: an array of any shape.
        gamma, beta: the scale and the shift, vectors as long as `axis`.
        axis: the axis over which the mean and the variance are taken.
        eps: added to the variance, so that nothing is divided by 0.
        output_mean_var: whether the mean and `sqrt(variance + eps)` follow the result. They have size 1 on
            `axis`.

    >>> from gluonjax import nd
    >>> nd.LayerNorm(nd.array([[1, 3]]), nd.ones(2), nd.zeros(2)).asnumpy().round(3).tolist()
    [[-1.0, 1.0]]
    """
    centred, mean, variance = _moments(data, [axis])
    normal = centred * lax.rsqrt(variance + eps)
    output = normal * along(gamma, axis, data.ndim) + along(beta, axis, data.ndim)
    return [output, mean, jnp.sqrt(variance + eps)] if output_mean_var else [output]


@operator("InstanceNorm", shape=_one_per_channel)
def instance_norm(data: Array, gamma: Array, beta: Array, *, eps: float = 1e-3) -> Array:
    """Normalize each channel of each sample over its positions.

        output = (data - mean) / sqrt(variance + eps) * gamma + beta

    Args:
        data: (batch, channels, *spatial), with at least one spatial axis.
        gamma, beta: (channels,), the scale and the shift.
        eps: added to the variance, so that nothing is divided by 0.
    """
    if data.ndim < 3:
        raise ValueError("data needs a batch axis, a channel axis and at least one more")
    centred, _, variance = _moments(data, range(2, data.ndim))
    normal = centred * lax.rsqrt(variance + eps)
    return normal * along(gamma, 1, data.ndim) + along(beta, 1, data.ndim)


def _group_norm_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([inputs[0], outputs[0]])
    tie_shapes(inputs[1:])
    if not inputs[1].complete:
        size = attrs["num_groups"] if Release.major == 1 else (inputs[0].shape or (None, None))[1]
        for vector in inputs[1:]:
            vector.has_shape((size,))
    if (shape := inputs[0].shape) is not None:
        for statistic in outputs[1:]:
            statistic.has_shape((shape[0], attrs["num_groups"]))


@operator("GroupNorm", outputs=_with_statistics("mean", "std"), shape=_group_norm_shape)
def group_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    *,
    num_groups: int = 1,
    eps: float = 1e-5,
    output_mean_var: bool = False,
) -> list[Array]:
    """Normalize each group of channels of each sample. gamma and beta are per group or channel.

        output = (data - mean) / sqrt(variance + eps) * gamma + beta

    Args:
        data: (batch, channels, *spatial), with at least one spatial axis.
        gamma, beta: the scale and the shift, (num_groups,) or (channels,).
        num_groups: the number of groups of neighbouring channels, which must divide the channels.
        eps: added to the variance, so that nothing is divided by 0.
        output_mean_var: whether the mean and `sqrt(variance + eps)`, each (batch, num_groups), follow the
            result.
    """
    if data.ndim < 3 or data.shape[1] % num_groups:
        raise ValueError(f"data needs at least three axes, and channels for {num_groups} groups")
    if gamma.shape not in ((num_groups,), data.shape[1:2]):
        raise ValueError("gamma and beta need one value for each group, or for each channel")
    centred, mean, variance = _moments(data.reshape(data.shape[0], num_groups, -1), [2])
    normal = (centred * lax.rsqrt(variance + eps)).reshape(data.shape[0], gamma.shape[0], -1)
    output = (normal * gamma[:, None] + beta[:, None]).reshape(data.shape)
    return [output, mean[..., 0], jnp.sqrt(variance + eps)[..., 0]] if output_mean_var else [output]


@operator("L2Normalization", shape=same_shape)
def l2_normalization(
    data: Array, *, eps: float = 1e-10, mode: Literal["channel", "instance", "spatial"] = "instance"
) -> Array:
    """Divide by the L2 norm of each sample, of the channels at each position, or of each channel.

        output = data / sqrt(sum(data ** 2) + eps)

    Args:
        data: (batch, channels, ...).
        eps: added to the sum of squares, so that nothing is divided by 0.
        mode: "instance" sums over all axes but the first, "channel" over axis 1, and "spatial" over those
            after it.
    """
    axes = {"instance": range(1, data.ndim), "channel": [1], "spatial": range(2, data.ndim)}[mode]
    wide = data.astype(accumulator(data.dtype))
    return wide / hypot(l2_norm([wide], tuple(axes)), math.sqrt(eps))


@operator("LRN", shape=same_shape, keeps_samples_apart=True)
def local_response_norm(
    data: Array, *, alpha: float = 1e-4, beta: float = 0.75, knorm: float = 2.0, nsize: int
) -> Array:
    """Divide by a power of the mean square of the `nsize` neighbouring channels.

        output = data / (knorm + alpha / nsize * sum(neighbours ** 2)) ** beta

    Args:
        data: (batch, channels, ...).
        alpha: the factor of the mean square.
        beta: the exponent.
        knorm: the constant that is added to it.
        nsize: the odd number of channels in a window, which is centred on each channel.
    """
    if nsize % 2 == 0:
        raise ValueError(f"nsize must be odd, not {nsize}")
    squares = jnp.pad(jnp.square(widened(data)), replaced([(0, 0)] * data.ndim, 1, (nsize // 2,) * 2))
    total = sum(squares[:, start : start + data.shape[1]] for start in range(nsize))
    return data * inverse_power(knorm + alpha / nsize * total, beta)


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def inverse_power(base: Array | float, beta: float) -> Array:
    """`base ** -beta`. A general power is many times slower than either of these."""
    return lax.rsqrt(base * jnp.sqrt(base)) if beta == 0.75 else jnp.exp(-beta * jnp.log(base))


@inverse_power.defjvp
def _inverse_power_derivative(beta: float, primals: Any, tangents: Any) -> tuple[Array, Array]:
    power = inverse_power(primals[0], beta)
    return power, -beta * power / primals[0] * tangents[0]
