"""What the image operators share. They work on NumPy and JAX arrays alike."""

from typing import Any

import numpy as np

from gluonjax._core.dtypes import accumulator, is_float
from gluonjax._ops.casting import converted
from gluonjax._ops.facts import Attrs, Facts, PartialShape, shape_of_first


def as_real(image: Any) -> Any:
    return image.astype(accumulator(image.dtype))


def saturated(values: Any, dtype: np.dtype) -> Any:
    """`values` as `dtype`. Integers stop at the ends of their range, and do not wrap."""
    if dtype.itemsize == 1 and not is_float(dtype):
        values = values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return converted(values, dtype)


def check_rank(shape: PartialShape, layout: str = "height, width, channels") -> None:
    if len(shape) not in (3, 4):
        raise ValueError(f"data must be an image of shape ({layout}), or a batch of them")


def keeps_image_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    shape_of_first(attrs, inputs, outputs)
    if inputs[0].shape is not None:
        check_rank(inputs[0].shape)


def keeps_color_image_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    keeps_image_shape(attrs, inputs, outputs)
    if inputs[0].shape is not None and (channels := inputs[0].shape[-1]) not in (None, 1, 3):
        raise ValueError(f"the last axis must hold 1 or 3 channels, not {channels}")
