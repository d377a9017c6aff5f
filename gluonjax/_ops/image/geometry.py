"""Image operators that move pixels. Images are (height, width, channels), alone or in a batch."""

from typing import Any

import numpy as np
from jax import Array

from gluonjax._ops.attributes import Ints
from gluonjax._ops.draws import uniforms
from gluonjax._ops.facts import Attrs, Facts
from gluonjax._ops.image.interpolation import METHODS, resized
from gluonjax._ops.image.pixels import check_rank, keeps_image_shape
from gluonjax._ops.layout import namespace
from gluonjax._ops.table import operator


@operator("_image_flip_left_right", host=True, shape=keeps_image_shape)
def flip_left_right(data: Array) -> Array:
    """The image with its columns reversed.

    Args:
        data: an image, (height, width, channels), or a batch of them.
    """
    return data[..., ::-1, :]


@operator("_image_flip_top_bottom", host=True, shape=keeps_image_shape)
def flip_top_bottom(data: Array) -> Array:
    """The image with its rows reversed.

    Args:
        data: an image, (height, width, channels), or a batch of them.
    """
    return data[..., ::-1, :, :]


def _either(key: Array, p: float, first: Any, second: Any) -> Any:
    heads = uniforms(key, 1)[0] < 1 - p
    if isinstance(first, np.ndarray):
        return first if heads else second
    return namespace(first).where(heads, first, second)


@operator("_image_random_flip_left_right", host=True, shape=keeps_image_shape)
def random_flip_left_right(data: Array, *, p: float = 0.5, key: Array) -> Array:
    """The image, with probability `p` with its columns reversed.

    Args:
        data: an image, (height, width, channels), or a batch of them.
        p: the probability of a flip. A batch is flipped as a whole.
    """
    return _either(key, p, data, flip_left_right(data))


@operator("_image_random_flip_top_bottom", host=True, shape=keeps_image_shape)
def random_flip_top_bottom(data: Array, *, p: float = 0.5, key: Array) -> Array:
    """The image, with probability `p` with its rows reversed.

    Args:
        data: an image, (height, width, channels), or a batch of them.
        p: the probability of a flip. A batch is flipped as a whole.
    """
    return _either(key, p, data, flip_top_bottom(data))


def _crop_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if (shape := inputs[0].shape) is None:
        return
    check_rank(shape)
    for start, extent, size in [("y", "height", shape[-3]), ("x", "width", shape[-2])]:
        first, end = attrs[start], attrs[start] + attrs[extent]
        if not 0 <= first < end <= (end if size is None else size):
            raise ValueError(f"{start}={first}, {extent}={attrs[extent]} is no part of a {extent} of {size}")
    outputs[0].has_shape((*shape[:-3], attrs["height"], attrs["width"], shape[-1]))


@operator("_image_crop", host=True, shape=_crop_shape)
def crop(data: Array, *, x: int, y: int, width: int, height: int) -> Array:
    """The part of an image whose top left corner is at column `x` and row `y`.

    Args:
        data: an image, (height, width, channels), or a batch of them.
        x, y: the first column and the first row.
        width, height: the size of the part, which must lie inside the image.
    """
    return data[..., y : y + height, x : x + width, :]


def _new_size(height: Any, width: Any, size: Ints, keep_ratio: bool) -> tuple[Any, Any]:
    if len(size) not in (1, 2) or min(size) < 1:
        raise ValueError(f"size must be a positive number, or (width, height), not {size}")
    if len(size) == 2 or not keep_ratio:
        return size[-1], size[0]
    if height is None or width is None:
        return None, None
    shorter = min(height, width)
    return height * size[0] // shorter, width * size[0] // shorter


def _resize_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if attrs["interp"] not in range(len(METHODS)):
        known = ", ".join(f"{code} ({name})" for code, name in enumerate(METHODS))
        raise ValueError(f"interp must be one of {known}, not {attrs['interp']}")
    if (shape := inputs[0].shape) is not None:
        check_rank(shape)
        size = _new_size(shape[-3], shape[-2], attrs["size"], attrs["keep_ratio"])
        outputs[0].has_shape((*shape[:-3], *size, shape[-1]))


@operator("_image_resize", host=True, shape=_resize_shape)
def resize(data: Array, *, size: Ints = (), keep_ratio: bool = False, interp: int = 1) -> Array:
    """The image at `size`: (width, height), a square's side or, with `keep_ratio`, the shorter side.

    Args:
        data: an image, (height, width, channels), or a batch of them.
        size: (width, height), or one number.
        keep_ratio: with one number, whether the image keeps its proportions.
        interp: the method: 0 is nearest, 1 linear, 2 cubic, 3 area and 4 Lanczos.
    """
    return resized(data, *_new_size(data.shape[-3], data.shape[-2], size, keep_ratio), METHODS[interp])
