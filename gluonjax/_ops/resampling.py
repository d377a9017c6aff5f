"""Resizing, cropping and warping feature maps, whose axes are batch, channel, height and width."""

from functools import reduce
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import accumulator
from gluonjax._core.sizes import is_open
from gluonjax._ops.attributes import Ints
from gluonjax._ops.bilinear import bilinear_taps, blend, pixel_table
from gluonjax._ops.convolution import deconvolution
from gluonjax._ops.facts import Attrs, Facts
from gluonjax._ops.layout import namespace_for
from gluonjax._ops.table import operator

ResizeMode = Literal["like", "odd_scale", "size", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"]


def _stretched(data: Array, size: int, axis: int, align_corners: bool) -> Array:
    old = data.shape[axis]
    if size == old:
        return data
    xp: Any = jnp if is_open((old, size)) else np  # an export's open sizes are known only when it runs
    at, old, size = xp.arange(size, dtype="float32"), xp.array(old, "float32"), xp.array(size, "float32")
    if align_corners:
        sources = at * ((old - 1) / xp.maximum(size - 1, 1))
    else:
        sources = xp.maximum((at + 0.5) * (old / size) - 0.5, 0) * (size > 1)
    sources = xp.minimum(sources, old - 1)
    below = sources.astype("int32")
    share = (sources - below).astype(data.dtype).reshape(-1, *[1] * (3 - axis))
    first, second = (data.take(each, axis, mode="clip") for each in (below, below + 1))
    return first * (1 - share) + jnp.where(share > 0, second, 0) * share


def _new_length(old: Any, given: int, scale: float | None, mode: str) -> Any:
    if mode == "size" and scale is None:
        return given
    if old is None:
        return None
    if mode.startswith("to_"):
        if is_open(old):
            return old + (old + ("odd" in mode)) % 2 * (1 if mode.endswith("up") else -1)
        return old if old % 2 == ("odd" in mode) else old + (1 if mode.endswith("up") else -1)
    if scale is None:
        raise ValueError("mode='odd_scale' needs scale_height and scale_width")
    odd = old % 2 if mode == "odd_scale" else 0
    if is_open(old):
        numerator, denominator = float(scale).as_integer_ratio()
        if denominator > 1024:  # its product would be rounded in float32
            raise ValueError(f"an open size needs a scale such as 2 or 0.25, not {scale}. Use mode='like'")
        return (old - odd) * numerator // denominator + odd
    return int(np.float32(old - odd) * np.float32(scale)) + odd


def _new_size(attrs: Attrs, data: Any, like: Any) -> tuple[Any, ...]:
    if like is not None:
        return tuple(like.shape[2:])
    size = tuple(
        _new_length(old, attrs[name], attrs[f"scale_{name}"], attrs["mode"])
        for old, name in zip(data.shape[2:], ("height", "width"), strict=True)
    )
    if any(each is not None and not is_open(each) and each < 1 for each in size):
        raise ValueError(f"the new height and width must be positive, but are {size}")
    return size


def _resize_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    for each in inputs:
        each.has_shape((None,) * 4)
    size = _new_size(attrs, inputs[0], inputs[1] if len(inputs) > 1 else None)
    outputs[0].has_shape((*(inputs[0].shape or ())[:2], *size))


@operator("_contrib_BilinearResize2D", optional={"like": lambda a: a["mode"] == "like"}, shape=_resize_shape)
def bilinear_resize(
    data: Array,
    like: Array | None = None,
    *,
    height: int = 1,
    width: int = 1,
    scale_height: float | None = None,
    scale_width: float | None = None,
    mode: ResizeMode = "size",
    align_corners: bool = True,
) -> Array:
    """The maps interpolated to a size, by scales, to the size of `like`, or to an even or an odd size.

    Args:
        data: (batch, channels, height, width).
        like: for the mode "like", an array of four axes whose height and width the result gets.
        height, width: for the mode "size", the new size, where no scale is given.
        scale_height, scale_width: factors of the old size, whose products are rounded down.
        mode: "size" uses the scales or else the sizes. "like" uses the second input. "odd_scale" scales an
            even size, and makes `(size - 1) * scale + 1` of an odd one. "to_even_down", "to_even_up",
            "to_odd_down" and "to_odd_up" change each size by 1 if that is needed to make it even, or odd.
        align_corners: if true, the centres of the corner pixels stay in place. If not, the outer edges do.
    """
    attrs = {"height": height, "width": width, "scale_height": scale_height, "scale_width": scale_width}
    height, width = _new_size({**attrs, "mode": mode}, data, like)
    wide = data.astype(accumulator(data.dtype))
    return _stretched(_stretched(wide, width, 3, align_corners), height, 2, align_corners)


def bin_counts(output_size: Ints) -> Ints:
    if len(output_size) > 2 or min(output_size, default=1) < 1:
        raise ValueError(f"output_size must be one positive number or two, not {output_size}")
    return ((output_size or (1,)) * 2)[:2]


def _adaptive_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    inputs[0].has_shape((None,) * 4)
    outputs[0].has_shape((*(inputs[0].shape or ())[:2], *bin_counts(attrs["output_size"])))


def bin_edges(size: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each of `count` bins starts and ends."""
    bins = np.arange(count, dtype="int32")
    return bins * size // count, -(-(bins + 1) * size // count)


def _bin_means(data: Array, count: int, axis: int) -> Array:
    old = data.shape[axis]
    if old % count == 0:
        return data.reshape(*data.shape[:axis], count, old // count, *data.shape[axis + 1 :]).mean(axis + 1)
    starts, ends = bin_edges(old, count)
    places = starts[:, None] + (
        jnp.arange(old // count + 2, dtype="int32")
        if is_open(old)
        else np.arange((ends - starts).max(), dtype="int32")
    )
    inside = (places < ends[:, None]).reshape(*places.shape, *[1] * (3 - axis))
    sums = jnp.where(inside, data.take(places, axis, mode="clip"), 0).sum(axis + 1)
    return sums / inside.sum(1).astype(data.dtype)


@operator("_contrib_AdaptiveAvgPooling2D", shape=_adaptive_shape)
def adaptive_average_pooling(data: Array, *, output_size: Ints = ()) -> Array:
    """The means of `output_size` bins that cover each map. They overlap where the sizes do not divide.

    Args:
        data: (batch, channels, height, width).
        output_size: the height and the width of the result, or one number for both. By default 1.
    """
    data = data.astype(accumulator(data.dtype))
    for axis, count in zip((3, 2), bin_counts(output_size)[::-1], strict=True):
        data = _bin_means(data, count, axis)
    return data


def _sampler_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    data, grid = inputs
    data.has_shape((None,) * 4)
    batch, channels = (data.shape or ())[:2]
    grid.has_shape((batch, 2, None, None))
    outputs[0].has_shape((batch, channels, *(grid.shape or ())[2:]))


@operator("BilinearSampler", shape=_sampler_shape, hints=["cudnn_off"])
def bilinear_sampler(data: Array, grid: Array, *, cudnn_off: bool | None = None) -> Array:
    """The maps at the points (x, y) of `grid`, where -1 and 1 are the outer pixels. Beyond them is 0.

    Args:
        data: (batch, channels, height, width).
        grid: (batch, 2, new height, new width). Channel 0 holds x, and channel 1 holds y.

    Returns:
        (batch, channels, new height, new width).
    """
    batch, _, height, width = data.shape
    grid = grid.astype(accumulator(grid.dtype)) + 1
    taps = bilinear_taps(grid[:, 1] * (height - 1) / 2, grid[:, 0] * (width - 1) / 2, height, width)
    first = jnp.arange(batch, dtype="int32")[:, None, None] * (height * width)
    return jnp.moveaxis(blend(pixel_table(data), taps, first), -1, 1)


def _across(size: int, dtype: Any) -> Any:
    """Evenly spaced values from -1 to 1."""
    if isinstance(size, int):
        return np.linspace(-1, 1, size, dtype=dtype)
    last = jnp.maximum(size - 1, 1)
    return ((2 * jnp.arange(size, dtype=accumulator(dtype)) - last) / last).astype(dtype)


def _unit_grid(height: int, width: int, dtype: Any) -> Array:
    return jnp.stack(jnp.meshgrid(_across(width, dtype), _across(height, dtype)))


def _target_size(target_shape: Ints) -> Ints:
    if len(target_shape) != 2 or min(target_shape) < 1:
        raise ValueError(f"target_shape must be a positive height and width, not {target_shape}")
    return target_shape


def _grid_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    affine = attrs["transform_type"] == "affine"
    inputs[0].has_shape((None, 6) if affine else (None, 2, None, None))
    shape = inputs[0].shape or ()
    outputs[0].has_shape((shape[0], 2, *_target_size(attrs["target_shape"])) if affine else shape)


@operator("GridGenerator", sizes=["target_shape"], shape=_grid_shape)
def grid_generator(
    data: Array, *, transform_type: Literal["affine", "warp"], target_shape: Ints = (0, 0)
) -> Array:
    """A grid for `BilinearSampler`, from affine maps of 6 numbers each, or from a flow in pixels.

    Args:
        data: for "affine", (batch, 6): the rows of a 2 by 3 matrix that takes a point (x, y, 1) of the output
            to its source. For "warp", (batch, 2, height, width): how far each pixel's source lies from it in
            x and y.
        transform_type: "affine" or "warp".
        target_shape: for "affine", the height and the width of the grid.

    Returns:
        (batch, 2, height, width), in coordinates that run from -1 to 1.
    """
    if transform_type == "warp":
        height, width = data.shape[2:]
        half_size = namespace_for(height, width).array([width - 1, height - 1], data.dtype)[:, None, None] / 2
        return _unit_grid(height, width, data.dtype) + data / half_size
    maps, (x, y) = data.reshape(-1, 2, 3, 1, 1), _unit_grid(target_shape[0], target_shape[1], data.dtype)
    return maps[:, :, 0] * x + maps[:, :, 1] * y + maps[:, :, 2]


def _transformer_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    inputs[0].has_shape((None,) * 4)
    batch, channels = (inputs[0].shape or ())[:2]
    inputs[1].has_shape((batch, 6))
    outputs[0].has_shape((batch, channels, *_target_size(attrs["target_shape"])))


@operator("SpatialTransformer", sizes=["target_shape"], shape=_transformer_shape, hints=["cudnn_off"])
def spatial_transformer(
    data: Array,
    loc: Array,
    *,
    target_shape: Ints = (0, 0),
    transform_type: Literal["affine"],
    sampler_type: Literal["bilinear"],
    cudnn_off: bool | None = None,
) -> Array:
    """`BilinearSampler` on the grid of the affine maps `loc`.

    Args:
        data: (batch, channels, height, width).
        loc: (batch, 6), the rows of a 2 by 3 matrix that takes a point (x, y, 1) of the output to its source.
            Coordinates run from -1 to 1.
        target_shape: the height and the width of the result.
        transform_type: must be "affine".
        sampler_type: must be "bilinear".
    """
    return bilinear_sampler(
        data, grid_generator(loc, transform_type=transform_type, target_shape=target_shape)
    )


@operator("Crop")
def crop(*data: Array, offset: Ints = (0, 0), h_w: Ints = (0, 0), center_crop: bool = False) -> Array:
    """Cut images down to the height and width of a second input, or to `h_w`.

    Args:
        *arrays: the images, (batch, channels, height, width), and optionally an array of the wanted height
            and width.
        offset: the row and the column of the crop's top left corner.
        h_w: the height and the width of the crop, if there is one input.
        center_crop: if true, the crop is taken from the middle, and `offset` is not used.
    """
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


@operator(
    "UpSampling",
    shape=_upsampling_shape,
    hints=["workspace"],
    initializers=lambda attrs: {1: '["bilinear", {}]'} if attrs["sample_type"] == "bilinear" else {},
)
def upsampling(
    *data: Array,
    scale: int,
    num_filter: int = 0,
    sample_type: Literal["bilinear", "nearest"],
    multi_input_mode: Literal["concat", "sum"] = "concat",
) -> Array:
    """Enlarge images `scale` times, by repeating pixels or through a filter for each channel.

    With `nearest`, further inputs are enlarged to the same size, and joined or added.

    Args:
        *arrays: images, (batch, channels, height, width). "bilinear" takes one, and then a weight of shape
            (channels, 1, k, k), where k is `2 * scale - scale % 2`.
        scale: the whole number by which the first input's height and width are multiplied.
        num_filter: for "bilinear", the number of channels.
        sample_type: "nearest" repeats pixels. "bilinear" is a `Deconvolution` with the weight, which
            interpolates if `init.Bilinear` filled it.
        multi_input_mode: whether several inputs are joined along the channels ("concat") or added ("sum").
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
