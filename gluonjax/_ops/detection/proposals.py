"""The proposals of Faster R-CNN. Boxes are in pixels, and include their right and bottom edges."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.platforms import for_each
from gluonjax._core.public import like
from gluonjax._ops.attributes import Floats
from gluonjax._ops.detection.boxes import decoded, halves, reformatted
from gluonjax._ops.detection.suppression import best_first, survivors
from gluonjax._ops.facts import Attrs, Facts, product
from gluonjax._ops.table import operator

_LAST_PIXEL = np.array([0, 0, 1, 1], "float32")


def _anchors(height: int, width: int, stride: int, scales: Floats, ratios: Floats) -> Array:
    """Corner boxes, as (height, width, anchors, 4)."""
    sizes = []
    for ratio in ratios:
        across = np.floor(np.sqrt(np.floor(stride**2 / np.float32(ratio))) + 0.5)
        sizes += [(across * scale, np.floor(across * ratio + 0.5) * scale) for scale in scales]
    reach = (np.array(sizes, "float32") - 1) / 2
    cells = jnp.meshgrid(jnp.arange(width, dtype="float32"), jnp.arange(height, dtype="float32"))
    centers = jnp.stack(cells, -1)[:, :, None] * stride + (stride - 1) / 2
    return jnp.concatenate([centers - reach, centers + reach], -1)


def _proposal_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    cls_prob, bbox_pred, im_info = inputs
    anchors = len(attrs["scales"]) * len(attrs["ratios"])
    cls_prob.has_shape((None, 2 * anchors, None, None))
    batch, _, height, width = cls_prob.shape or ()
    bbox_pred.has_shape((batch, 4 * anchors, height, width))
    im_info.has_shape((batch, 3))
    for output, columns in zip(outputs, (5, 1), strict=False):
        output.has_shape((product([batch, attrs["rpn_post_nms_top_n"]]), columns))


_TRAITS = {
    "outputs": lambda attrs: ("output", "score") if attrs["output_score"] else 1,
    "differentiable": False,
}


@operator("_contrib_MultiProposal", shape=_proposal_shape, **_TRAITS)
def multi_proposal(
    cls_prob: Array,
    bbox_pred: Array,
    im_info: Array,
    *,
    rpn_pre_nms_top_n: int = 6000,
    rpn_post_nms_top_n: int = 300,
    threshold: float = 0.7,
    rpn_min_size: int = 16,
    scales: Floats = (4.0, 8.0, 16.0, 32.0),
    ratios: Floats = (0.5, 1.0, 2.0),
    feature_stride: int = 16,
    output_score: bool = False,
    iou_loss: bool = False,
) -> list[Array]:
    """For each image, `rpn_post_nms_top_n` rows of its position and a box. Too few boxes are repeated.

    A row of `im_info` is an image's height, width and scale.

    Args:
        cls_prob: (batch, 2 * anchors, height, width): all background scores, then all object scores. There is
            an anchor for each ratio and scale.
        bbox_pred: (batch, 4 * anchors, height, width), the offsets of each anchor.
        im_info: (batch, 3).
        rpn_pre_nms_top_n: how many of the best boxes enter suppression. If it is not positive, all do.
        rpn_post_nms_top_n: how many boxes each image gives.
        threshold: a box is suppressed if its intersection over union with a better one is above this.
        rpn_min_size: a box with a side shorter than this, times the image's scale, gets the lowest score.
        scales: the sizes of the anchors, in units of `feature_stride`.
        ratios: their ratios of height to width.
        feature_stride: how many pixels of the image one position of the feature map stands for.
        output_score: whether the scores, (batch * rpn_post_nms_top_n, 1), are a second output.
        iou_loss: if true, the offsets are added to the corners. If not, they are shifts and logarithms of
            scales.

    Returns:
        (batch * rpn_post_nms_top_n, 5): the image's position in the batch, then left, top, right and bottom.
    """
    batch, channels, height, width = cls_prob.shape
    anchors = _anchors(height, width, feature_stride, scales, ratios).astype(cls_prob.dtype)
    total = height * width * channels // 2
    limit = min(rpn_pre_nms_top_n, total) if rpn_pre_nms_top_n > 0 else total

    def propose(image: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        scores, offsets, info = image
        if iou_loss:
            boxes = anchors + offsets
        else:
            boxes = decoded(*halves(offsets), reformatted(anchors + _LAST_PIXEL, "corner", "center"))
            boxes -= _LAST_PIXEL
        boxes = jnp.maximum(jnp.minimum(boxes, jnp.tile(info[1::-1], 2) - 1), 0)
        rows, columns = (info[:2] / feature_stride).astype("int32")
        inside = (jnp.arange(height) < rows)[:, None, None] & (jnp.arange(width) < columns)[:, None]
        smallest = rpn_min_size * info[2]
        small = (boxes[..., 2:] - boxes[..., :2] + 1 < smallest).any(-1)
        boxes = (boxes + small[..., None] * smallest * (_LAST_PIXEL - 0.5)).reshape(-1, 4)
        scores = jnp.where(inside & ~small, scores, -1).ravel()
        order, count = best_first(scores, jnp.ones(total, bool), limit)
        kept, found = survivors(
            boxes[order] + _LAST_PIXEL, None, count, lambda overlap: overlap > threshold, rpn_post_nms_top_n
        )
        chosen = order[kept[jnp.arange(rpn_post_nms_top_n, dtype="int32") % found]]
        return boxes[chosen], scores[chosen]

    foreground = jnp.moveaxis(cls_prob[:, channels // 2 :], 1, -1)
    offsets = jnp.moveaxis(bbox_pred, 1, -1).reshape(batch, *anchors.shape)
    boxes, scores = for_each(propose, (foreground, offsets, im_info))
    images = lax.broadcasted_iota(boxes.dtype, (batch, rpn_post_nms_top_n, 1), 0)
    rois = jnp.concatenate([images, boxes], -1).reshape(-1, 5)
    return [rois, scores.reshape(-1, 1)] if output_score else [rois]


def _one_image_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if inputs[0].shape and inputs[0].shape[0] not in (None, 1):
        raise ValueError("it takes one image at a time. Use MultiProposal for a batch")
    _proposal_shape(attrs, inputs, outputs)


def proposal(*inputs: Array, **attrs: Any) -> list[Array]:
    return multi_proposal(*inputs, **attrs)


proposal.__doc__ = like(multi_proposal, "`MultiProposal` for a batch of one image.")
proposal.__wrapped__ = multi_proposal  # type: ignore[attr-defined]
operator("_contrib_Proposal", shape=_one_image_shape, **_TRAITS)(proposal)
