"""Pooling over regions of interest. A row of `rois` is an image's position in the batch, then a box.

Bins are laid out as (rois, rows, columns). A region whose image is not in the batch gives zeros.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.dtypes import accumulator
from gluonjax._core.platforms import for_each
from gluonjax._ops.attributes import Ints
from gluonjax._ops.bilinear import Taps, bilinear_taps, blend, onto_edge, pixel_table, weighted
from gluonjax._ops.facts import Attrs, Facts, InferenceRule
from gluonjax._ops.layout import namespace_for
from gluonjax._ops.table import operator

Sampler = Callable[[Array, Array, Array], Taps]
"""Gives the taps of each bin, from some regions and a row and a column of each one's grid of samples."""

_CHUNK_ELEMENTS = 1 << 18
_MOST_SAMPLES = 1024
"""Along one side of a bin, so that an absurd box cannot stall a program."""


def _for_each_sample(
    sampler: Sampler, rois: Array, grids: Array, pooled: Ints, add: Any, total: Array
) -> Array:
    """Fold `add(total, which rois, taps)` over all samples of all regions, a chunk at a time."""
    counts = grids[:, 0] * grids[:, 1]
    ends = counts.cumsum(dtype="int32")
    chunk = jax.core.min_dim(jax.core.max_dim(_CHUNK_ELEMENTS // math.prod(pooled[1:]), 1), 256)

    def add_chunk(number: Array, total: Array) -> Array:
        samples = number * chunk + jnp.arange(chunk, dtype="int32")
        owners = jnp.minimum((ends <= samples[:, None]).sum(1, "int32"), pooled[0] - 1)
        row, column = jnp.divmod(samples - (ends - counts)[owners], jnp.maximum(grids[owners, 1], 1))
        real = (samples < ends[-1])[:, None, None]
        taps = sampler(rois[owners], row[:, None, None], column[:, None, None])
        return add(total, owners, [(at, jnp.where(real, weight, 0)) for at, weight in taps])

    return lax.fori_loop(jnp.int32(0), (ends[-1] + chunk - 1) // chunk, add_chunk, total)


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _summed(sampler: Sampler, pooled: Ints, table: Array, rois: Array, grids: Array) -> Array:
    """The sum of each bin's samples. The boxes decide how many, so JAX cannot reverse the loop."""

    def read(total: Array, owners: Array, taps: Taps) -> Array:
        return total.at[owners].add(blend(table, taps), indices_are_sorted=True)

    return _for_each_sample(sampler, rois, grids, pooled, read, jnp.zeros(pooled, table.dtype))


def _summed_forward(sampler: Sampler, pooled: Ints, table: Array, rois: Array, grids: Array) -> Any:
    return _summed(sampler, pooled, table, rois, grids), (table[:, :0], rois, grids)


def _summed_backward(sampler: Sampler, pooled: Ints, saved: Any, incoming: Array) -> Any:
    no_columns, rois, grids = saved

    def spread(total: Array, owners: Array, taps: Taps) -> Array:
        own = incoming[owners]
        for at, weight in taps:
            total = total.at[at].add(weighted(own, weight), mode="drop")
        return total

    zeros = jnp.zeros((no_columns.shape[0], pooled[-1]), incoming.dtype)
    return _for_each_sample(sampler, rois, grids, pooled, spread, zeros), None, None


_summed.defvjp(_summed_forward, _summed_backward)


def _pooled(sampler: Sampler, data: Array, table: Array, rois: Array, grids: Array, bins: Ints) -> Array:
    """The sums of `grids` (rois, 2) samples in each bin, as (rois, channels, rows, columns)."""
    shape = (rois.shape[0], *bins, table.shape[1])
    grids = jnp.where(_in_batch(rois, data)[:, None], grids.astype("int32").clip(0, _MOST_SAMPLES), 0)
    sums = _summed(sampler, shape, table.astype(rois.dtype), rois, grids) if rois.size else jnp.zeros(shape)
    return jnp.moveaxis(sums, -1, 1)


def _in_batch(rois: Array, data: Array) -> Array:
    return (rois[:, 0] > -1) & (rois[:, 0] < data.shape[0])


def _fixed(rois: Array, data: Array) -> Array:
    return lax.stop_gradient(rois).astype(accumulator(data.dtype))


def _columns(rois: Array) -> list[Array]:
    return [rois[:, at, None, None] for at in range(rois.shape[1])]


def _bin_numbers(bins: Ints, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(bins[0], dtype=dtype)[:, None], np.arange(bins[1], dtype=dtype)


def _score_map_table(data: Array, maps: int) -> Array:
    """`pixel_table`, where the channels are (outputs, maps) and each map is a group."""
    batch, channels, height, width = data.shape
    by_map = data.reshape(batch, channels // maps, maps, height, width).swapaxes(1, 2)
    return pixel_table(by_map.reshape(data.shape), maps)


def _region_shape(
    columns: int, channels: Callable[[Attrs, Any], Any] = lambda attrs, size: size
) -> InferenceRule:
    def rule(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        data, rois = inputs[:2]
        bins = (
            attrs["pooled_size"] if isinstance(attrs["pooled_size"], tuple) else (attrs["pooled_size"],) * 2
        )
        if len(bins) != 2 or min(bins) < 1:
            raise ValueError(f"pooled_size must give a positive height and width, not {bins}")
        data.has_shape((None,) * 4)
        rois.has_shape((None, columns))
        outputs[0].has_shape(((rois.shape or ())[0], channels(attrs, (data.shape or ())[1]), *bins))

    return rule


def _aligned_channels(attrs: Attrs, channels: int | None) -> int | None:
    maps = math.prod(attrs["pooled_size"]) if attrs["position_sensitive"] else 1
    if channels is not None and channels % maps:
        raise ValueError(f"{channels} channels do not divide among {maps} bins")
    return None if channels is None else channels // maps


def _aligned(data: Array, rois: Array, bins: Ints, samples: int, own_maps: bool, turned: bool) -> Array:
    """The mean of bilinear samples. A row of `rois` is image, center x and y, width, height and angle."""
    height, width = data.shape[2:]
    maps = math.prod(bins) if own_maps else 1
    map_of_bin = np.arange(maps, dtype="int32").reshape(bins) if own_maps else 0
    extents = jnp.stack([rois[:, 4] / bins[0], rois[:, 3] / bins[1]], 1)
    grids = jnp.full_like(extents, samples) if samples > 0 else jnp.ceil(extents).clip(0, _MOST_SAMPLES)

    def sampler(regions: Array, row: Array, column: Array) -> Taps:
        image, center_x, center_y, wide, high, angle, rows, columns = _columns(regions)
        bin_y, bin_x = _bin_numbers(bins, regions.dtype)
        y = ((bin_y + (row + 0.5) / rows) / bins[0] - 0.5) * high
        x = ((bin_x + (column + 0.5) / columns) / bins[1] - 0.5) * wide
        if turned:
            y, x = y * jnp.cos(angle) - x * jnp.sin(angle), x * jnp.cos(angle) + y * jnp.sin(angle)
        y, x = y + center_y, x + center_x
        share = jnp.where((y >= -1) & (y <= height) & (x >= -1) & (x <= width), 1 / (rows * columns), 0)
        first = (image.astype("int32") * maps + map_of_bin) * (height * width)
        taps = bilinear_taps(onto_edge(y, height), onto_edge(x, width), height, width)
        return [(first + at, (weight * share).astype(regions.dtype)) for at, weight in taps]

    return _pooled(sampler, data, _score_map_table(data, maps), jnp.hstack([rois, grids]), grids, bins)


@operator("_contrib_ROIAlign", shape=_region_shape(5, _aligned_channels))
def roi_align(
    data: Array,
    rois: Array,
    *,
    pooled_size: Ints,
    spatial_scale: float,
    sample_ratio: int = -1,
    position_sensitive: bool = False,
    aligned: bool = False,
) -> Array:
    """The mean of `sample_ratio` squared bilinear samples in each bin, or of about one for each pixel.

    Args:
        data: feature maps, (batch, channels, height, width).
        rois: (regions, 5): the image's position in the batch, then left, top, right and bottom.
        pooled_size: the number of bins down and across.
        spatial_scale: the factor from the boxes' coordinates to those of the feature maps, such as 1 / 16.
        sample_ratio: the number of samples along each side of a bin. If it is not positive, it follows the
            bin's size.
        position_sensitive: if true, each bin reads channels of its own, and the result has the channels
            divided by the number of bins.
        aligned: if true, the scaled boxes are moved back by half a pixel, and may be smaller than one pixel.

    Returns:
        (regions, channels, *pooled_size).
    """
    rois = _fixed(rois, data)
    corners = rois[:, 1:] * spatial_scale - 0.5 * aligned
    start, size = corners[:, :2], corners[:, 2:] - corners[:, :2]
    size = size if aligned else jnp.maximum(size, 1)
    regions = jnp.hstack([rois[:, :1], start + size / 2, size, jnp.zeros_like(rois[:, :1])])
    return _aligned(data, regions, pooled_size, sample_ratio, position_sensitive, turned=False)


@operator("_contrib_RROIAlign", shape=_region_shape(6))
def rotated_roi_align(
    data: Array, rois: Array, *, pooled_size: Ints, spatial_scale: float, sampling_ratio: int = -1
) -> Array:
    """`ROIAlign` for boxes given as center x and y, width, height and an angle in degrees.

    Args:
        data: feature maps, (batch, channels, height, width).
        rois: (regions, 6): the image's position in the batch, then the box.
        pooled_size: the number of bins down and across.
        spatial_scale: the factor from the boxes' coordinates to those of the feature maps, such as 1 / 16.
        sampling_ratio: the number of samples along each side of a bin. If it is not positive, it follows the
            bin's size.

    Returns:
        (regions, channels, *pooled_size).
    """
    image, center, size, angle = jnp.split(_fixed(rois, data), [1, 3, 5], 1)
    scaled = [image, center * spatial_scale, jnp.maximum(size * spatial_scale, 1), jnp.radians(angle)]
    return _aligned(data, jnp.hstack(scaled), pooled_size, sampling_ratio, own_maps=False, turned=True)


def _exact_quotient(size: Array, count: int) -> Array:
    """XLA would multiply by the reciprocal, and so move the edges of bins that end on a pixel."""
    return size / lax.optimization_barrier(jnp.full_like(size, count))


@operator("ROIPooling", shape=_region_shape(5))
def roi_pooling(data: Array, rois: Array, *, pooled_size: Ints, spatial_scale: float) -> Array:
    """The maximum of each bin, with the box and the bins rounded to whole pixels.

    Args:
        data: feature maps, (batch, channels, height, width).
        rois: (regions, 5): the image's position in the batch, then left, top, right and bottom.
        pooled_size: the number of bins down and across.
        spatial_scale: the factor from the boxes' coordinates to those of the feature maps, such as 1 / 16.

    Returns:
        (regions, channels, *pooled_size).
    """
    channels, height, width = data.shape[1:]
    rois, table = _fixed(rois, data), pixel_table(data)

    def edges(first: Array, last: Array, numbers: np.ndarray, size: int) -> tuple[Array, Array]:
        step = _exact_quotient(jnp.maximum(last - first + 1, 1), numbers.size)
        bounds = jnp.floor(numbers * step) + first, jnp.ceil((numbers + 1) * step) + first
        start, end = (each.clip(0, size).astype("int32") for each in bounds)
        return start, end - start

    left, top, right, bottom = _columns(lax.round(rois[:, 1:] * spatial_scale))
    bin_y, bin_x = _bin_numbers(pooled_size, rois.dtype)
    (y, high), (x, wide) = edges(top, bottom, bin_y, height), edges(left, right, bin_x, width)
    corner = (rois[:, :1, None].astype("int32") * height + y) * width + x
    filled = (high > 0) & (wide > 0) & _in_batch(rois, data)[:, None, None]
    values = lax.stop_gradient(table)

    def best_pixels(region: tuple[Array, Array, Array]) -> Array:
        corner, high, wide = region

        def look(step: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            row, column = jnp.divmod(step, wide.max())
            at = corner + jnp.minimum(row, high - 1) * width + jnp.minimum(column, wide - 1)
            seen = values.at[at].get(mode="clip")
            wins = (seen > state[0]) | jnp.isnan(seen)
            return jnp.maximum(seen, state[0]), jnp.where(wins, at[..., None], state[1])

        first = values.at[corner].get(mode="clip")
        start = first, jnp.broadcast_to(corner[..., None], first.shape)
        return lax.fori_loop(jnp.int32(1), high.max() * wide.max(), look, start)[1]

    best = for_each(best_pixels, (corner, high, wide))
    maxima = table.at[best, namespace_for(channels).arange(channels, dtype="int32")].get(mode="clip")
    return jnp.moveaxis(jnp.where(filled[..., None], maxima, 0), -1, 1)


def _score_channels(attrs: Attrs, channels: int | None) -> int:
    needed = attrs["output_dim"] * (attrs["group_size"] or attrs["pooled_size"]) ** 2
    if channels not in (None, needed):
        raise ValueError(f"data needs {needed} channels, output_dim for each score map, but has {channels}")
    return int(attrs["output_dim"])


def _map_of_bin(bins: int, groups: int) -> np.ndarray:
    along = np.arange(bins, dtype="int32") * groups // bins
    return along[:, None] * groups + along


def _whole_pixel_box(rois: Array, scale: float) -> tuple[Array, Array]:
    """The top left corner and the size, each as (x, y), of boxes that include their last pixel."""
    start, end = lax.round(rois[:, 1:3]) * scale, (lax.round(rois[:, 3:]) + 1) * scale
    return start, jnp.maximum(end - start, 0.1)


@operator("_contrib_PSROIPooling", shape=_region_shape(5, _score_channels))
def psroi_pooling(
    data: Array, rois: Array, *, spatial_scale: float, output_dim: int, pooled_size: int, group_size: int = 0
) -> Array:
    """The mean of each bin in a score map of its own, as in R-FCN.

    Args:
        data: score maps, (batch, output_dim * group_size**2, height, width).
        rois: (regions, 5): the image's position in the batch, then left, top, right and bottom.
        spatial_scale: the factor from the boxes' coordinates to those of the feature maps, such as 1 / 16.
        output_dim: the number of channels in the result.
        pooled_size: the number of bins along each side.
        group_size: the number of score maps along each side of a box. 0 means `pooled_size`.

    Returns:
        (regions, output_dim, pooled_size, pooled_size).
    """
    (height, width), groups, bins = data.shape[2:], group_size or pooled_size, (pooled_size, pooled_size)
    rois = _fixed(rois, data)
    start, size = _whole_pixel_box(rois, spatial_scale)
    # The barrier keeps the product and the sum from being fused, which rounds otherwise.
    steps = _exact_quotient(size, pooled_size)[..., None] * np.arange(pooled_size + 1, dtype=rois.dtype)
    borders, limits = lax.optimization_barrier(steps) + start[..., None], np.array([[width], [height]])
    first = jnp.floor(borders[..., :-1]).clip(0, limits).astype(rois.dtype)
    extent = jnp.ceil(borders[..., 1:]).clip(0, limits).astype(rois.dtype) - first

    def sampler(regions: Array, row: Array, column: Array) -> Taps:
        left, top, wide, high = regions[:, 1:].astype("int32").reshape(-1, 4, pooled_size).swapaxes(0, 1)
        left, top, wide, high = left[:, None], top[..., None], wide[:, None], high[..., None]
        maps = regions[:, :1, None].astype("int32") * groups**2 + _map_of_bin(pooled_size, groups)
        share = jnp.where((row < high) & (column < wide), 1 / (high * wide).astype(regions.dtype), 0)
        return [((maps * height + top + row) * width + left + column, share)]

    regions = jnp.hstack([rois[:, :1], *(each.reshape(-1, 2 * pooled_size) for each in (first, extent))])
    return _pooled(sampler, data, _score_map_table(data, groups**2), regions, extent.max(2)[:, ::-1], bins)


@operator(
    "_contrib_DeformablePSROIPooling",
    optional={"trans": lambda attrs: not attrs["no_trans"]},
    shape=_region_shape(5, _score_channels),
)
def deformable_psroi_pooling(
    data: Array,
    rois: Array,
    trans: Array | None = None,
    *,
    spatial_scale: float,
    output_dim: int,
    group_size: int,
    pooled_size: int,
    part_size: int = 0,
    sample_per_part: int = 1,
    trans_std: float = 0.0,
    no_trans: bool = False,
) -> Array:
    """`PSROIPooling` of bilinear samples, where `trans` moves each part of a box, for each class.

    Args:
        data: score maps, (batch, output_dim * group_size**2, height, width).
        rois: (regions, 5): the image's position in the batch, then left, top, right and bottom.
        trans: (regions, 2 * classes, part_size, part_size), the shifts in x and y, in units of the box's
            size. The number of classes must divide `output_dim`.
        spatial_scale: the factor from the boxes' coordinates to those of the feature maps, such as 1 / 16.
        output_dim: the number of channels in the result.
        group_size: the number of score maps along each side of a box. 0 means `pooled_size`.
        pooled_size: the number of bins along each side.
        part_size: the number of parts along each side of a box. 0 means `pooled_size`.
        sample_per_part: the number of samples along each side of a bin.
        trans_std: the factor by which `trans` is multiplied.
        no_trans: if true, no `trans` is given and nothing is moved.

    Returns:
        (regions, output_dim, pooled_size, pooled_size).
    """
    (height, width), parts = data.shape[2:], part_size or pooled_size
    rois, groups = _fixed(rois, data), group_size or pooled_size
    shifts = jnp.zeros((rois.shape[0], 2, parts, parts), rois.dtype) if trans is None else trans * trans_std
    classes = shifts.shape[1] // 2 if shifts.ndim == 4 else 0
    if not classes or output_dim % classes or shifts.shape != (rois.shape[0], 2 * classes, parts, parts):
        raise ValueError(
            f"trans must have shape (rois, 2 * classes, {parts}, {parts}), for output_dim's classes"
        )
    part = np.arange(pooled_size, dtype="int32") * parts // pooled_size
    shifts = shifts.reshape(-1, classes, 2, parts, parts)[..., part[:, None], part]
    # From here on the axes are rois, classes, (x, y), rows and columns.
    start, size = (each[:, None, :, None, None] for each in _whole_pixel_box(rois, spatial_scale))
    numbers = np.indices((pooled_size, pooled_size), rois.dtype)[::-1]
    corners = start - 0.5 + (numbers / pooled_size + shifts) * size
    maps = rois[:, :1, None].astype("int32") * groups**2 + _map_of_bin(pooled_size, groups)
    first = (maps[:, None] * classes + np.arange(classes, dtype="int32")[:, None, None]) * (height * width)
    by_class = data.reshape(-1, output_dim, groups**2, height, width).swapaxes(1, 2).reshape(data.shape)
    table = pixel_table(by_class, groups**2 * classes).astype(rois.dtype)

    @jax.checkpoint
    def add_sample(totals: tuple[Array, Array], offset: Array) -> tuple[tuple[Array, Array], None]:
        x, y = jnp.moveaxis(corners + offset[:, None, None] * size / (pooled_size * sample_per_part), 2, 0)
        inside = (x >= -0.5) & (x <= width - 0.5) & (y >= -0.5) & (y <= height - 0.5)
        inside = (inside & _in_batch(rois, data)[:, None, None, None])[..., None]
        read = blend(table, bilinear_taps(onto_edge(y, height), onto_edge(x, width), height, width), first)
        return (totals[0] + jnp.where(inside, read, 0), totals[1] + inside), None

    zeros = [jnp.zeros((*first.shape, each), rois.dtype) for each in (table.shape[1], 1)]
    offsets = np.indices((sample_per_part, sample_per_part), rois.dtype).reshape(2, -1).T
    (sums, counts), _ = lax.scan(add_sample, (zeros[0], zeros[1]), offsets)
    return jnp.moveaxis(sums / jnp.maximum(counts, 1), -1, 2).reshape(
        -1, output_dim, pooled_size, pooled_size
    )
