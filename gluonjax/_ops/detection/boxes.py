"""Boxes as corners (left, top, right, bottom) or by their center (x, y, width, height)."""

from typing import Any, Literal

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._ops.facts import Attrs, Facts, tie_shapes
from gluonjax._ops.gathering import positions
from gluonjax._ops.table import operator

Format = Literal["center", "corner"]


def halves(boxes: Any) -> tuple[Array, Array]:
    return boxes[..., :2], boxes[..., 2:]


def reformatted(boxes: Array, old: Format, new: Format) -> Array:
    if old == new:
        return boxes
    first, second = halves(boxes)
    parts = (
        [first - second / 2, first + second / 2]
        if new == "corner"
        else [(first + second) / 2, second - first]
    )
    return jnp.concatenate(parts, -1)


def overlaps(lhs: Array, rhs: Array) -> Array:
    """The intersection over union of corner boxes (..., n, 4) and (..., m, 4), as (..., n, m)."""
    left, top, right, bottom = (lhs[..., :, None, at] for at in range(4))
    left2, top2, right2, bottom2 = (rhs[..., None, :, at] for at in range(4))
    width = jnp.maximum(jnp.minimum(right, right2) - jnp.maximum(left, left2), 0)
    height = jnp.maximum(jnp.minimum(bottom, bottom2) - jnp.maximum(top, top2), 0)
    shared = width * height
    union = (right - left) * (bottom - top) + (right2 - left2) * (bottom2 - top2) - shared
    return jnp.where(shared == 0, 0, shared / jnp.where(shared == 0, 1, union))


def encoded(boxes: Array, anchors: Array) -> Array:
    """How far corner boxes are from their anchors: relative shifts, then logarithms of scales."""
    (center, size), (origin, unit) = (halves(reformatted(b, "corner", "center")) for b in (boxes, anchors))
    return jnp.concatenate([(center - origin) / unit, jnp.log(size / unit)], -1)


def decoded(shifts: Array, log_scales: Array, centered_anchors: Array) -> Array:
    """The corner boxes that `encoded` would give these numbers for."""
    origin, unit = halves(centered_anchors)
    boxes = jnp.concatenate([shifts * unit + origin, jnp.exp(log_scales) * unit], -1)
    return reformatted(boxes, "center", "corner")


def _iou_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    for each in inputs:
        if each.shape is not None:
            each.has_shape((*each.shape[:-1], 4))
    if inputs[0].shape is not None and inputs[1].shape is not None:
        outputs[0].has_shape((*inputs[0].shape[:-1], *inputs[1].shape[:-1]) or (1,))


@operator("_contrib_box_iou", shape=_iou_shape, differentiable=False)
def box_iou(lhs: Array, rhs: Array, *, format: Format = "corner") -> Array:
    """The intersection over union of each box of `lhs` with each of `rhs`.

    Args:
        lhs, rhs: boxes, (..., 4). The result has the leading axes of `lhs`, and then those of `rhs`.
        format: "corner" for (left, top, right, bottom), or "center" for (x, y, width, height).
    """
    pairs = overlaps(*(reformatted(each.reshape(-1, 4), format, "corner") for each in (lhs, rhs)))
    return pairs.reshape((*lhs.shape[:-1], *rhs.shape[:-1]) or (1,))


def _encode_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    samples, matches, anchors, refs, means, stds = inputs
    samples.has_shape((None, None))
    tie_shapes([samples, matches])
    batch, count = samples.shape or ()
    anchors.has_shape((batch, count, 4))
    tie_shapes([anchors, *outputs])
    refs.has_shape((batch, None, 4))
    means.has_shape((4,))
    stds.has_shape((4,))


@operator("_contrib_box_encode", outputs=lambda attrs: 2, shape=_encode_shape, differentiable=False)
def box_encode(
    samples: Array, matches: Array, anchors: Array, refs: Array, means: Array, stds: Array
) -> list[Array]:
    """The targets that move each anchor onto the box of `refs` that it matches, and a mask of `samples`.

    A target is `(t - means) / stds`. Here t holds the shift of the center in x and y, in units of the
    anchor's size, and then the logarithms of the ratios of the widths and of the heights.

    Args:
        samples: (batch, anchors). Only an anchor whose value is above 0.5 gets a target.
        matches: (batch, anchors), each anchor's position in `refs`.
        anchors: corner boxes, (batch, anchors, 4).
        refs: the true corner boxes, (batch, objects, 4).
        means, stds: (4,), which normalize the targets.

    Returns:
        The targets and the mask, each (batch, anchors, 4). Both are 0 for the other anchors.
    """
    matched = jnp.take_along_axis(refs, positions(matches, refs.shape[1])[..., None], 1, mode="clip")
    mask = jnp.broadcast_to(samples[..., None] > 0.5, anchors.shape)
    return [jnp.where(mask, (encoded(matched, anchors) - means) / stds, 0), mask]


def _decode_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    data, anchors = inputs
    data.has_shape((None, None, 4))
    anchors.has_shape((None, (data.shape or ())[1], 4))
    tie_shapes([data, outputs[0]])


@operator("_contrib_box_decode", shape=_decode_shape, differentiable=False)
def box_decode(
    data: Array,
    anchors: Array,
    *,
    std0: float = 1.0,
    std1: float = 1.0,
    std2: float = 1.0,
    std3: float = 1.0,
    clip: float = -1.0,
    format: Format = "center",
) -> Array:
    """Corner boxes from predicted offsets. A positive `clip` bounds the logarithms of the scales.

    Args:
        data: (batch, anchors, 4): the shifts in x and y in units of the anchor's size, then the logarithms of
            the scales of its width and height.
        anchors: (1, anchors, 4), or a set for each sample.
        std0, std1, std2, std3: the factors by which the four offsets are multiplied first.
        clip: if positive, the largest logarithm of a scale.
        format: that of the anchors: "center" for (x, y, width, height), or "corner" for (left, top, right,
            bottom).
    """
    shifts, log_scales = halves(data * jnp.array([std0, std1, std2, std3], data.dtype))
    log_scales = jnp.minimum(log_scales, clip) if clip > 0 else log_scales
    return decoded(shifts, log_scales, reformatted(anchors, format, "center"))


def greedy_matches(scores: Array, allowed: Array) -> Array:
    """Each row's column, or -1, if the allowed pairs are taken from the best down, each side once.

    A pair that is the best left in both its row and its column is taken whatever the order, so
    all such pairs are taken at once, and few rounds are needed.
    """
    rows, columns = (jnp.arange(size, dtype="int32") for size in scores.shape[-2:])

    def take_mutual_best(state: tuple[Array, Array]) -> tuple[Array, Array]:
        free, matches = state
        left = jnp.where(free, scores, -jnp.inf)
        best_column, best_row = (left.argmax(axis).astype("int32") for axis in (-1, -2))
        taken = free & (best_column[..., None] == columns) & (best_row[..., None, :] == rows[:, None])
        row_done, column_done = taken.any(-1), taken.any(-2)
        free &= ~row_done[..., None] & ~column_done[..., None, :]
        return free, jnp.where(row_done, best_column, matches)

    start = allowed & (scores > -jnp.inf), jnp.full(scores.shape[:-1], -1, "int32")
    return lax.while_loop(lambda state: state[0].any(), take_mutual_best, start)[1]


@operator("_contrib_bipartite_matching", outputs=lambda attrs: 2, differentiable=False)
def bipartite_matching(
    data: Array, *, is_ascend: bool = False, threshold: float, topk: int = -1
) -> list[Array]:
    """Greedy matches of a matrix's rows and columns: each row's column and each column's row, or -1.

    As in MXNet, a positive `topk` allows `topk + 1` matches.

    Args:
        data: scores, (..., rows, columns). Pairs are taken from the best down, each row and column once.
        is_ascend: whether smaller scores are better.
        threshold: only a pair whose score is better than this can match.
        topk: if positive, it limits the number of matches.

    Returns:
        Two arrays, (..., rows) and (..., columns).
    """
    if data.ndim < 2:
        raise ValueError("data must be a matrix of scores, or a batch of them")
    scores = -data if is_ascend else data
    matches = greedy_matches(scores, data < threshold if is_ascend else data > threshold)
    if topk > 0:
        own = jnp.take_along_axis(scores, matches[..., None], -1, mode="clip")[..., 0]
        ranks = jnp.where(matches < 0, jnp.inf, -own).argsort(-1).argsort(-1)
        matches = jnp.where(ranks <= topk, matches, -1)
    paired = matches[..., None] == jnp.arange(data.shape[-1], dtype="int32")
    return [matches, jnp.where(paired.any(-2), paired.argmax(-2), -1)]
