"""Operators that are met mostly in saved graphs: old layers, mixed-precision casts and slice writes."""

from functools import reduce
from itertools import zip_longest
from typing import Any, Literal

import jax.numpy as jnp
from jax import Array

from gluonjax._ops.attributes import DType, Ints, OptionalInts, Scalar
from gluonjax._ops.convolution import deconvolution
from gluonjax._ops.elementwise import POINTWISE, cast
from gluonjax._ops.facts import Attrs, Facts, shape_of_first, tie_shapes
from gluonjax._ops.slicing import slice_
from gluonjax._ops.table import operator


@operator("Crop")
def crop(*data: Array, offset: Ints = (0, 0), h_w: Ints = (0, 0), center_crop: bool = False) -> Array:
    """Cut images down to the height and width of a second input, or to `h_w`."""
    if len(data) > 2 or any(each.ndim != 4 for each in data) or len(offset) != 2 or len(h_w) != 2:
        raise ValueError("it takes one or two inputs of 4 axes, and two numbers for offset and h_w")
    sizes, whole = data[1].shape[2:] if len(data) == 2 else h_w, data[0].shape[2:]
    starts = [(n - size) // 2 for n, size in zip(whole, sizes, strict=True)] if center_crop else offset
    if any(size < 1 or not 0 <= at <= n - size for at, size, n in zip(starts, sizes, whole, strict=True)):
        raise ValueError(f"a crop of {tuple(sizes)} at {tuple(starts)} does not fit in {whole}")
    return data[0][:, :, starts[0] : starts[0] + sizes[0], starts[1] : starts[1] + sizes[1]]


def _bilinear_kernel(scale: int) -> int:
    return 2 * scale - scale % 2


def _upsampling_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    scale, bilinear = attrs["scale"], attrs["sample_type"] == "bilinear"
    if scale < 1 or (bilinear and len(inputs) != 2):
        raise ValueError("scale must be positive, and bilinear sampling takes data and a weight")
    if any(fact.shape is not None and len(fact.shape) != 4 for fact in inputs):
        raise ValueError("inputs must be (batch, channels, height, width)")
    if inputs[0].shape is None:
        return
    batch, channels, *sizes = inputs[0].shape
    if bilinear:
        inputs[1].has_shape((channels, 1, *[_bilinear_kernel(scale)] * 2))
    elif attrs["multi_input_mode"] == "concat":
        counts: list[Any] = [fact.shape and fact.shape[1] for fact in inputs]
        channels = None if None in counts else sum(counts)
    outputs[0].has_shape((batch, channels, *(None if size is None else size * scale for size in sizes)))


@operator("UpSampling", shape=_upsampling_shape, hints=["workspace"])
def upsampling(
    *data: Array,
    scale: int,
    num_filter: int = 0,
    sample_type: Literal["bilinear", "nearest"],
    multi_input_mode: Literal["concat", "sum"] = "concat",
) -> Array:
    """Enlarge images `scale` times, by repeating pixels or through a filter for each channel.

    With `nearest`, further inputs are enlarged to the same size, and joined or added.
    """
    if sample_type == "bilinear":
        channels = data[0].shape[1]
        if num_filter != channels:
            raise ValueError(f"num_filter must be the number of channels, {channels}")
        window: Any = {"kernel": (_bilinear_kernel(scale),) * 2, "stride": (scale,) * 2}
        return deconvolution(
            data[0], data[1], **window, pad=(scale // 2,) * 2, num_filter=channels, num_group=channels
        )
    height, width = (size * scale for size in data[0].shape[2:])
    enlarged = []
    for each in data:
        factor = height // each.shape[2]
        if (each.shape[2] * factor, each.shape[3] * factor) != (height, width):
            raise ValueError(f"{each.shape[2:]} is not a whole fraction of {(height, width)}")
        enlarged.append(each.repeat(factor, 2).repeat(factor, 3))
    return jnp.concatenate(enlarged, 1) if multi_input_mode == "concat" else reduce(jnp.add, enlarged)


@operator("amp_cast", **POINTWISE)
def amp_cast(data: Array, *, dtype: DType) -> Array:
    """A `cast` that was put in for mixed precision, and that `export` can take out."""
    return cast(data, dtype=dtype)


def _multicast_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if len(inputs) != len(outputs):
        raise ValueError("num_outputs must be the number of inputs")
    for pair in zip(inputs, outputs, strict=True):
        tie_shapes(pair)


def _multicast_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    dtypes = [fact.dtype for fact in inputs if fact.dtype is not None]
    if len(dtypes) == len(inputs):
        chosen = (min if attrs["cast_narrow"] else max)(dtypes, key=lambda dtype: dtype.itemsize)
        for output in outputs:
            output.has_dtype(chosen)


@operator(
    "amp_multicast",
    outputs=lambda attrs: attrs["num_outputs"],
    shape=_multicast_shape,
    dtype=_multicast_dtype,
)
def amp_multicast(*data: Array, num_outputs: int, cast_narrow: bool = False) -> list[Array]:
    """The inputs, all in the widest of their dtypes, or in the narrowest."""
    return list(data)  # lowering casts results to what the dtype rule says


def _region(begin: OptionalInts, end: OptionalInts, step: OptionalInts) -> tuple[slice, ...]:
    return tuple(slice(*bounds) for bounds in zip_longest(begin, end, step))


@operator("_slice_assign", "_crop_assign", shape=shape_of_first)
def slice_assign(
    lhs: Array, rhs: Array, *, begin: OptionalInts, end: OptionalInts, step: OptionalInts = ()
) -> Array:
    """`lhs` with `rhs` in place of a slice."""
    if (wanted := slice_(lhs, begin=begin, end=end, step=step).shape) != rhs.shape:
        raise ValueError(f"rhs must have the slice's shape, {wanted}")
    return lhs.at[_region(begin, end, step)].set(rhs)


@operator("_slice_assign_scalar", "_crop_assign_scalar", shape=shape_of_first)
def slice_assign_scalar(
    data: Array, *, scalar: Scalar = 0.0, begin: OptionalInts, end: OptionalInts, step: OptionalInts = ()
) -> Array:
    """`data` with a number in place of a slice."""
    return data.at[_region(begin, end, step)].set(scalar)
