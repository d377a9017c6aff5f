"""The anchors, training targets and detections of a single-shot detector. Images are the unit square."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._core.platforms import for_each
from gluonjax._ops.attributes import Floats
from gluonjax._ops.detection.boxes import decoded, encoded, greedy_matches, halves, overlaps, reformatted
from gluonjax._ops.detection.suppression import best_first, survivors
from gluonjax._ops.facts import Attrs, Facts, product, tie_shapes
from gluonjax._ops.layout import namespace_for
from gluonjax._ops.table import operator

_VARIANCES = (0.1, 0.1, 0.2, 0.2)


@operator("_contrib_MultiBoxPrior", differentiable=False)
def multibox_prior(
    data: Array,
    *,
    sizes: Floats = (1.0,),
    ratios: Floats = (1.0,),
    clip: bool = False,
    steps: Floats = (-1.0, -1.0),
    offsets: Floats = (0.5, 0.5),
) -> Array:
    """Corner boxes at each pixel: every size at the first ratio, then the other ratios at the first size.

    Args:
        data: a feature map, (batch, channels, height, width). Only its height and width are used.
        sizes: the sizes of the boxes, as fractions of the image's height.
        ratios: their ratios of width to height.
        clip: whether coordinates are limited to [0, 1].
        steps: the distance between centers in y and x. By default `1 / height` and `1 / width`.
        offsets: where the center lies in its cell in y and x, in steps.

    Returns:
        (1, height * width * (len(sizes) + len(ratios) - 1), 4).
    """
    if data.ndim != 4:
        raise ValueError("data must have the axes batch, channel, height and width")
    if not sizes or not ratios or len(steps) != 2 or len(offsets) != 2:
        raise ValueError("sizes and ratios cannot be empty, and steps and offsets are each (y, x)")
    height, width = data.shape[2:]
    steps = steps if min(steps) > 0 else (1 / height, 1 / width)
    y, x = (
        (jnp.arange(size, dtype="float32") + offset) * step
        for size, offset, step in zip((height, width), offsets, steps, strict=True)
    )
    shapes = [(size, ratios[0]) for size in sizes] + [(sizes[0], ratio) for ratio in ratios[1:]]
    extents = [(s * r**0.5 * height / width, s / r**0.5) for s, r in shapes]
    reach = namespace_for(height, width).array(extents, "float32") / 2
    centers = jnp.stack(jnp.meshgrid(x, y), -1)[:, :, None]
    boxes = jnp.concatenate([centers - reach, centers + reach], -1).reshape(1, -1, 4)
    return boxes.clip(0, 1) if clip else boxes


def _variances(values: Floats, like: Array) -> Array:
    if len(values) != 4:
        raise ValueError(f"variances must have 4 values, not {len(values)}")
    return jnp.array(values, like.dtype)


def _target_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    anchor, label, cls_pred = inputs
    anchor.has_shape((1, None, 4))
    label.has_shape((None, None, None))
    batch, count = (label.shape or ())[0], (anchor.shape or ())[1]
    cls_pred.has_shape((batch, None, count))
    outputs[0].has_shape((batch, product([count, 4])))
    tie_shapes(outputs[:2])
    outputs[2].has_shape((batch, count))


@operator(
    "_contrib_MultiBoxTarget",
    outputs=lambda attrs: ("loc_target", "loc_mask", "cls_target"),
    shape=_target_shape,
    differentiable=False,
)
def multibox_target(
    anchor: Array,
    label: Array,
    cls_pred: Array,
    *,
    overlap_threshold: float = 0.5,
    ignore_label: float = -1.0,
    negative_mining_ratio: float = -1.0,
    negative_mining_thresh: float = 0.5,
    minimum_negative_samples: int = 0,
    variances: Floats = _VARIANCES,
) -> list[Array]:
    """Each anchor's offsets to its object, their mask, and its class, where 0 is the background.

    A row of `label` is a class and a corner box. The first class of -1 ends an image's objects.

    Args:
        anchor: corner boxes, (1, anchors, 4), as `MultiBoxPrior` gives them.
        label: (batch, objects, 5 or more).
        cls_pred: scores, (batch, classes + 1, anchors), with the background first. Only negative mining reads
            them.
        overlap_threshold: each object gets its best anchor. Any other anchor matches the object that it
            overlaps most, if their intersection over union is above this.
        ignore_label: the class of anchors that are neither matched nor background.
        negative_mining_ratio: if positive, only this many anchors for each matched one are background: those
            that are predicted worst.
        negative_mining_thresh: in mining, only an anchor that overlaps every object less than this can be
            background.
        minimum_negative_samples: in mining, the least number of background anchors to choose.
        variances: four numbers by which the offsets in x, y, width and height are divided.

    Returns:
        The offsets and their mask, each (batch, anchors * 4), and the classes plus 1, (batch, anchors).
    """
    if label.shape[2] < 5:
        raise ValueError("each row of label must hold a class and four coordinates")
    present = jnp.cumsum(label[..., 0] == -1, 1)[:, None] == 0
    overlap = jnp.where(present, overlaps(anchor, label[..., 1:5]), -1)
    matches, closest = greedy_matches(overlap, overlap > 1e-6), overlap.max(2)
    if overlap_threshold > 0:
        matches = jnp.where((matches < 0) & (closest > overlap_threshold), overlap.argmax(2), matches)
    positive = matches >= 0
    negative = ~positive & present.any(2)
    if negative_mining_ratio > 0:  # only those that look least like background
        negative &= closest < negative_mining_thresh
        quota = (positive.sum(1, keepdims=True) * negative_mining_ratio).astype("int32")
        ranks = jnp.where(negative, jax.nn.softmax(cls_pred, 1)[:, 0], jnp.inf).argsort(1).argsort(1)
        negative &= ranks < jnp.maximum(quota, minimum_negative_samples)
    objects = jnp.take_along_axis(label, jnp.maximum(matches, 0)[..., None], 1, mode="clip")
    mask = jnp.broadcast_to(positive[..., None], (*positive.shape, 4))
    offsets = jnp.where(mask, encoded(objects[..., 1:5], anchor) / _variances(variances, anchor), 0)
    classes = jnp.where(positive, objects[..., 0] + 1, jnp.where(negative, 0, ignore_label))
    return [offsets.reshape(label.shape[0], -1), mask.reshape(label.shape[0], -1), classes]


def _detection_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    cls_prob, loc_pred, anchor = inputs
    cls_prob.has_shape((None, None, None))
    batch, _, count = cls_prob.shape or ()
    loc_pred.has_shape((batch, product([count, 4])))
    anchor.has_shape((1, count, 4))
    outputs[0].has_shape((batch, count, 6))


def _in_order(rows: Array, valid: Array) -> Array:
    """The valid rows first, and then rows of -1."""
    places = jnp.where(valid, valid.cumsum(dtype="int32") - 1, rows.shape[0])
    return jnp.full_like(rows, -1).at[places].set(rows, mode="drop")


def _suppressed(rows: Array, threshold: float, any_class: bool, topk: int) -> Array:
    """The `topk` best rows sorted by score. The others, and suppressed ones, get the class -1."""
    size = rows.shape[0]
    limit = jax.core.min_dim(topk, size) if topk > 0 else size
    order, count = best_first(rows[:, 1], rows[:, 0] >= 0, limit)
    ranked = rows[order]
    classes = None if any_class else ranked[:, 0]
    kept, _ = survivors(ranked[:, 2:], classes, count, lambda overlap: overlap >= threshold)
    alive = jnp.zeros(size, bool).at[jnp.where(kept < limit, kept, size)].set(True, mode="drop")
    rows = rows.at[:limit].set(ranked)
    return rows.at[:, 0].set(jnp.where(alive, rows[:, 0], -1))


@operator("_contrib_MultiBoxDetection", shape=_detection_shape, differentiable=False)
def multibox_detection(
    cls_prob: Array,
    loc_pred: Array,
    anchor: Array,
    *,
    clip: bool = True,
    threshold: float = 0.01,
    background_id: int = 0,
    nms_threshold: float = 0.5,
    force_suppress: bool = False,
    variances: Floats = _VARIANCES,
    nms_topk: int = -1,
) -> Array:
    """A row of class, score and corner box for each anchor. Where nothing is detected, the class is -1.

    Args:
        cls_prob: probabilities, (batch, classes + 1, anchors), with the background first.
        loc_pred: offsets, (batch, anchors * 4).
        anchor: corner boxes, (1, anchors, 4), as `MultiBoxPrior` gives them.
        clip: whether coordinates are limited to [0, 1].
        threshold: the lowest score that counts as a detection.
        background_id: must be 0.
        nms_threshold: a box is suppressed if its intersection over union with a better one is at least this.
            Outside (0, 1], none is.
        force_suppress: whether boxes of different classes suppress each other too.
        variances: four numbers by which the offsets in x, y, width and height are multiplied.
        nms_topk: if positive, only this many of the best boxes can survive suppression.

    Returns:
        (batch, anchors, 6). Classes are counted from 0, without the background.
    """
    if background_id != 0:
        raise ValueError("background_id must be 0, as MXNet takes it to be: put the background first")
    # The shape rule has checked this size, but two symbols do not show that they are related.
    if loc_pred.shape[1] != anchor.size:
        loc_pred = loc_pred.take(jnp.arange(anchor.size), 1, mode="clip")
    offsets = loc_pred.reshape(-1, *anchor.shape[1:]) * _variances(variances, anchor)
    boxes = decoded(*halves(offsets), reformatted(anchor, "corner", "center"))
    scores, classes = cls_prob[:, 1:].max(1), cls_prob[:, 1:].argmax(1).astype(boxes.dtype)
    rows = jnp.concatenate([classes[..., None], scores[..., None], boxes.clip(0, 1) if clip else boxes], -1)
    rows = jax.vmap(_in_order)(rows, scores >= threshold)
    if not 0 < nms_threshold <= 1:
        return rows
    return for_each(
        partial(_suppressed, threshold=nms_threshold, any_class=force_suppress, topk=nms_topk), rows
    )
