"""Image operators that change the values of pixels. Colors are RGB, from 0 to 255."""

from functools import partial
from typing import Any

import numpy as np
from jax import Array, lax

from gluonjax._core.dtypes import FLOAT32
from gluonjax._ops.attributes import Floats
from gluonjax._ops.casting import converted
from gluonjax._ops.draws import normals, uniforms
from gluonjax._ops.facts import Attrs, Facts, shape_of_first
from gluonjax._ops.image.pixels import as_real, check_rank, keeps_color_image_shape, saturated
from gluonjax._ops.layout import namespace
from gluonjax._ops.table import operator

color_operator = partial(operator, host=True, shape=keeps_color_image_shape)

_LUMA = np.array([0.299, 0.587, 0.114], "float32")
IMAGENET_EIGENVALUES = (55.46, 4.794, 1.148)
IMAGENET_EIGENVECTORS = ((-0.5675, 0.7192, 0.4009), (-0.5808, -0.0045, -0.814), (-0.5836, -0.6948, 0.4203))
_IMAGENET_COMPONENTS = np.array(IMAGENET_EIGENVECTORS) * IMAGENET_EIGENVALUES
"""The principal components of ImageNet's pixels, as columns, each times its eigenvalue."""


def _tensor_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if (shape := inputs[0].shape) is not None:
        check_rank(shape)
        outputs[0].has_shape((*shape[:-3], shape[-1], *shape[-3:-1]))


@operator(
    "_image_to_tensor", host=True, shape=_tensor_shape, dtype=lambda _, __, out: out[0].has_dtype(FLOAT32)
)
def to_tensor(data: Array) -> Array:
    """An image with its channels first, as float32 divided by 255.

    Args:
        data: an image, (height, width, channels), or a batch of them, with values from 0 to 255.

    Returns:
        (channels, height, width), or a batch of them.
    """
    return namespace(data).moveaxis(data, -1, -3).astype("float32") / 255


def _normalized_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    shape_of_first(attrs, inputs, outputs)
    if (shape := inputs[0].shape) is not None:
        check_rank(shape, "channels, height, width")
        for name in ("mean", "std"):
            if shape[-3] is not None and len(attrs[name]) not in (1, shape[-3]):
                raise ValueError(
                    f"{name} has {len(attrs[name])} values, but the image has {shape[-3]} channels. "
                    "They come first here: apply to_tensor before"
                )


@operator("_image_normalize", host=True, shape=_normalized_shape)
def normalize(data: Array, *, mean: Floats = (0.0,), std: Floats = (1.0,)) -> Array:
    """`(data - mean) / std` for each channel of an image whose channels come first.

    Args:
        data: an image, (channels, height, width), or a batch of them.
        mean, std: one number for each channel, or one for all.
    """
    real = as_real(data)
    shift, scale = (np.array(each, real.dtype)[:, None, None] for each in (mean, std))
    return converted((real - shift) / scale, data.dtype)


def _gray(real: Any) -> Any:
    if real.shape[-1] == 1:
        return real
    return real[..., :1] * _LUMA[0] + real[..., 1:2] * _LUMA[1] + real[..., 2:] * _LUMA[2]


def _brightness(image: Any, factor: Any) -> Any:
    return saturated(as_real(image) * factor, image.dtype)


def _contrast(image: Any, factor: Any) -> Any:
    real = as_real(image)
    return saturated(real * factor + (1 - factor) * _gray(real).mean((-3, -2), keepdims=True), image.dtype)


def _saturation(image: Any, factor: Any) -> Any:
    if image.shape[-1] == 1:
        return image
    real = as_real(image)
    return saturated(real * factor + (1 - factor) * _gray(real), image.dtype)


def _hue(image: Any, turns: Any) -> Any:
    """Turning the hue keeps each pixel's largest and smallest value, and so its lightness."""
    if image.shape[-1] == 1:
        return image
    xp, real = namespace(image), as_real(image)
    red, green, blue = (real[..., at] for at in range(3))
    high, low = xp.maximum(xp.maximum(red, green), blue), xp.minimum(xp.minimum(red, green), blue)
    chroma = high - low
    offset = xp.where(high == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    sixths = xp.where(high == red, green - blue, offset) / xp.where(chroma == 0, 1, chroma) + 6 * (turns % 1)
    phases = [(sixths + start) % 6 for start in (5, 3, 1)]
    turned = [high - chroma * xp.minimum(phase, 4 - phase).clip(0, 1) for phase in phases]
    return saturated(xp.stack(turned, -1), image.dtype)


def _factor(key: Array, low: float, high: float) -> Any:
    return low + (high - low) * uniforms(key, 1)[0]


@color_operator("_image_random_brightness")
def random_brightness(data: Array, *, min_factor: float, max_factor: float, key: Array) -> Array:
    """The image times a factor that is drawn evenly from a range.

    Args:
        data: an image, (height, width, channels), or a batch of them. It has 1 channel, or 3 in RGB order.
        min_factor, max_factor: the range from which one factor is drawn for the call. 1 changes nothing.
    """
    return _brightness(data, _factor(key, min_factor, max_factor))


@color_operator("_image_random_contrast")
def random_contrast(data: Array, *, min_factor: float, max_factor: float, key: Array) -> Array:
    """The image with its distance from its mean gray scaled by a random factor.

    Args:
        data: an image, (height, width, channels), or a batch of them. It has 1 channel, or 3 in RGB order.
        min_factor, max_factor: the range from which one factor is drawn for the call. 1 changes nothing.
    """
    return _contrast(data, _factor(key, min_factor, max_factor))


@color_operator("_image_random_saturation")
def random_saturation(data: Array, *, min_factor: float, max_factor: float, key: Array) -> Array:
    """The image with each pixel's distance from its own gray scaled by a random factor.

    Args:
        data: an image, (height, width, channels), or a batch of them. It has 1 channel, or 3 in RGB order.
        min_factor, max_factor: the range from which one factor is drawn for the call. 1 changes nothing.
    """
    return _saturation(data, _factor(key, min_factor, max_factor))


@color_operator("_image_random_hue")
def random_hue(data: Array, *, min_factor: float, max_factor: float, key: Array) -> Array:
    """The image with its hue turned by a random part of the full circle.

    Args:
        data: an image, (height, width, channels), or a batch of them. It has 1 channel, or 3 in RGB order.
        min_factor, max_factor: the range from which the turn is drawn, in full circles. 0 and 1 change
            nothing.
    """
    return _hue(data, _factor(key, min_factor, max_factor))


@color_operator("_image_random_color_jitter")
def random_color_jitter(
    data: Array, *, brightness: float, contrast: float, saturation: float, hue: float, key: Array
) -> Array:
    """Four changes in a random order, each by a factor that is at most this far from 1.

    Args:
        data: an image, (height, width, channels), or a batch of them. It has 1 channel, or 3 in RGB order.
        brightness, contrast, saturation: each factor is drawn from `1 - this` to `1 + this`. 0 leaves that
            change out.
        hue: the largest turn of the hue in either direction, in full circles.
    """
    spreads = [(_brightness, brightness), (_contrast, contrast), (_saturation, saturation), (_hue, hue)]
    wanted = [(change, spread) for change, spread in spreads if spread > 0]
    amounts, ranks = uniforms(key, 8).reshape(2, 4)[:, : len(wanted)]
    changes = [
        lambda image, change=change, factor=1 + spread * (2 * amount - 1): change(image, factor)
        for (change, spread), amount in zip(wanted, amounts, strict=True)
    ]
    if isinstance(data, np.ndarray):
        for at in ranks.argsort():
            data = changes[at](data)
    elif changes:
        data, _ = lax.scan(lambda image, at: (lax.switch(at, changes, image), None), data, ranks.argsort())
    return data


def _lighting(image: Any, alpha: Any) -> Any:
    if image.shape[-1] == 1:
        return image
    return saturated(as_real(image) + (alpha * _IMAGENET_COMPONENTS.astype("float32")).sum(1), image.dtype)


@color_operator("_image_adjust_lighting")
def adjust_lighting(data: Array, *, alpha: Floats) -> Array:
    """The image plus `alpha` times the three principal components of ImageNet's colors.

    Args:
        data: an image, (height, width, channels), or a batch of them. It has 1 channel, or 3 in RGB order.
        alpha: three numbers, the weight of each component.
    """
    if len(alpha) != 3:
        raise ValueError(f"alpha must have 3 values, not {len(alpha)}")
    return _lighting(data, np.array(alpha, "float32"))


@color_operator("_image_random_lighting")
def random_lighting(data: Array, *, alpha_std: float = 0.05, key: Array) -> Array:
    """`adjust_lighting` with a normally distributed `alpha`.

    Args:
        data: an image, (height, width, channels), or a batch of them. It has 1 channel, or 3 in RGB order.
        alpha_std: the standard deviation of the three weights, whose mean is 0.
    """
    return _lighting(data, alpha_std * normals(key, 3))
