"""Rows for detection, resampling and deformable convolution."""

import numpy as np

from tests.ops.rows import At, P, X, row


class Boxes(X):
    """Random rows of a class, a score and a corner box, or some of those columns."""

    def __init__(self, *shape, columns="2:6"):
        super().__init__(*shape)
        self.columns = columns

    def make(self, rng):
        corner, size = rng.uniform(0, 0.5, (*self.shape, 2)), rng.uniform(0.2, 0.5, (*self.shape, 2))
        tags = [rng.randint(0, 3, (*self.shape, 1)), rng.uniform(0, 1, (*self.shape, 1))]
        rows = np.concatenate([*tags, corner, corner + size], -1).astype("float32")
        return rows[..., slice(*map(int, self.columns.split(":")))]

    def __repr__(self):
        return f"boxes{super().__repr__()}[{self.columns}]"


# Boxes

row("_contrib_box_iou", Boxes(2, 3), Boxes(2))
row("_contrib_box_iou", Boxes(3), [[0.5, 0.5, 0.4, 0.4], [2, 2, 0, 0]], format="center", gradient=None)
MATCHED = [[1, 0, -1], [1, 1, 1]], [[1, 0, 0], [0, 0, 1]], Boxes(2, 3), Boxes(2, 2)
row("_contrib_box_encode", *MATCHED, [0, 0.1, 0.2, 0.3], [0.1, 0.2, 0.3, 0.4])
row("_contrib_box_decode", X(2, 3, 4), Boxes(1, 3), std0=0.1, std1=0.2, std2=0.9, std3=0.8, clip=0.3)
row("_contrib_box_decode", X(2, 3, 4), Boxes(1, 3), format="corner", gradient=None)
row("_contrib_bipartite_matching", X(2, 5, 4), threshold=0.2)
row("_contrib_bipartite_matching", X(4, 5), threshold=0.9, is_ascend=True, topk=2, gradient=None)
row("_contrib_bipartite_matching", [[1, 1, 0], [1, 1, 1], [1, 0, 0.5]], threshold=0.5)
DETECTIONS = Boxes(2, 12, columns="0:6")
BY_CLASS = {"id_index": 0, "valid_thresh": 0.1, "background_id": 1, "gradient": "recorded", "train": True}
row("_contrib_box_nms", DETECTIONS, overlap_thresh=0.2, **BY_CLASS)
row(
    "_contrib_box_nms", DETECTIONS, overlap_thresh=0.3, id_index=0, force_suppress=True, topk=7, gradient=None
)
row(
    "_contrib_box_nms",
    Boxes(9, columns="1:6"),
    coord_start=1,
    score_index=0,
    in_format="center",
)
TIED = [[-1, 1, 0, 0, 1, 1], [0, 0.5, 0, 0, 2, 1], [0, 0.5, 0, 0, 1, 1], [0, 0.5, 0, 0, 2, 1.1]]
row("_contrib_box_nms", TIED, id_index=0, out_format="center")
row("_contrib_box_nms", TIED, topk=0)
row("_contrib_box_nms", X(3, 5), rejected=True)

# Single-shot detectors and proposals

row("_contrib_MultiBoxPrior", X(2, 1, 2, 3), sizes=(0.7, 0.3), ratios=(2, 1, 0.5))
row("_contrib_MultiBoxPrior", X(1, 1, 2, 3), clip=True, steps=(0.4, 0.2), offsets=(0.2, 0.7), gradient=None)
NOTHING = [-1] * 5
LABELS = [
    [[0, 0.1, 0.1, 0.5, 0.6], [2, 0.4, 0.3, 0.9, 0.8]],
    [[1, 0.2, 0.2, 0.6, 0.7], NOTHING],
    [NOTHING] * 2,
]
row("_contrib_MultiBoxTarget", Boxes(1, 12), LABELS, X(3, 4, 12), overlap_threshold=0.35)
MINING = {"negative_mining_ratio": 1.5, "negative_mining_thresh": 0.4, "ignore_label": -2}
row(
    "_contrib_MultiBoxTarget",
    Boxes(1, 12),
    LABELS,
    X(3, 4, 12),
    **MINING,
    variances=(1, 2, 3, 4),
    gradient=None,
)
PREDICTED = X(2, 3, 10, low=0), X(2, 40), Boxes(1, 10)
row("_contrib_MultiBoxDetection", *PREDICTED, threshold=0.5, nms_threshold=0.2)
row("_contrib_MultiBoxDetection", *PREDICTED, clip=False, force_suppress=True, nms_topk=6, gradient=None)
row("_contrib_MultiBoxDetection", *PREDICTED, threshold=0.6, nms_threshold=0, gradient=None)
RPN = {"scales": (2, 3), "ratios": (0.5, 2), "feature_stride": 4, "rpn_min_size": 3, "output_score": True}
RPN |= {"rpn_pre_nms_top_n": 12, "rpn_post_nms_top_n": 9, "threshold": 0.3}
row("_contrib_Proposal", P(1, 8, 3, 4), X(1, 16, 3, 4), [[11, 16, 1.5]], **RPN)
row("_contrib_MultiProposal", P(2, 8, 3, 3), X(2, 16, 3, 3), [[12, 12, 1], [12, 9, 2]], **RPN, iou_loss=True)

# Regions

ROIS = [[1, 0.7, 1.2, 8.3, 6.1], [0, -3, 2.4, 3.1, 13], [0, 4, 4, 4.2, 4.1]]
REGIONS = {"pooled_size": (2, 3), "spatial_scale": 0.7}
row("ROIPooling", X(2, 2, 6, 7), [*ROIS, [1, 20, 20, 30, 30]], **REGIONS)
row("_contrib_ROIAlign", X(2, 2, 6, 7), ROIS, **REGIONS)
row(
    "_contrib_ROIAlign",
    X(2, 12, 4, 5),
    ROIS,
    **REGIONS,
    sample_ratio=2,
    position_sensitive=True,
    aligned=True,
    gradient=None,
)
row("_contrib_ROIAlign", X(2, 2, 6, 7), [[0, 0, 1, 1]], **REGIONS, rejected=True)
row("_contrib_RROIAlign", X(2, 2, 6, 7), [[1, 4, 3, 7, 5, 30], [0, 1, 6, 3, 0.5, -100]], **REGIONS)
SCORE_MAPS = {"spatial_scale": 0.7, "output_dim": 2, "group_size": 2, "pooled_size": 3}
row("_contrib_PSROIPooling", X(2, 8, 6, 7), ROIS, **SCORE_MAPS)
MOVED = {"part_size": 2, "sample_per_part": 2, "trans_std": 0.2}
row("_contrib_DeformablePSROIPooling", X(2, 8, 6, 7), ROIS, X(3, 4, 2, 2), **SCORE_MAPS, **MOVED)
row("_contrib_DeformablePSROIPooling", X(2, 8, 6, 7), ROIS, **SCORE_MAPS, no_trans=True, gradient=None)

# Deformable convolution

FILTER = {"kernel": (2, 3), "stride": (2, 1), "pad": (1, 1), "dilate": (1, 2), "num_filter": 2}
GROUPS = {"num_group": 2, "num_deformable_group": 2}
row("_contrib_DeformableConvolution", X(2, 4, 3, 4), X(2, 24, 2, 2), X(2, 2, 2, 3), X(2), **FILTER, **GROUPS)
MODULATED = X(2, 4, 3, 4), X(2, 24, 2, 2), X(2, 12, 2, 2), X(2, 2, 2, 3)
row("_contrib_ModulatedDeformableConvolution", *MODULATED, **FILTER, **GROUPS, no_bias=True)
# Training starts with every tap on a pixel, where the gradient of the offsets is one-sided.
UNMOVED = {
    "kernel": (1, 2),
    "pad": (0, 1),
    "num_filter": 1,
    "no_bias": True,
    "gradient": "recorded",
    "train": True,
}
STILL = X(1, 1, 2, 2), X(1, 4, 2, 3, low=0, high=0)
row("_contrib_DeformableConvolution", *STILL, X(1, 1, 1, 2), **UNMOVED)

# Resampling and patches

MAPS = X(1, 2, 3, 4)
row("_contrib_BilinearResize2D", MAPS, height=5, width=3)
row("_contrib_BilinearResize2D", X(1, 1, 2, 257), height=1, width=5, align_corners=False)
for attrs in [
    {"scale_height": 2.5, "scale_width": 0.5, "align_corners": False},
    {"scale_height": 2, "scale_width": 1.5, "mode": "odd_scale"},
    {"mode": "to_even_up"},
    {"mode": "to_odd_down"},
]:
    row("_contrib_BilinearResize2D", MAPS, **attrs, gradient=None)
row("_contrib_BilinearResize2D", MAPS, X(1, 1, 2, 5), mode="like", gradient=None)
row("_contrib_AdaptiveAvgPooling2D", X(1, 2, 5, 4), output_size=(3, 6))
for size in ((), 2):
    row("_contrib_AdaptiveAvgPooling2D", MAPS, output_size=size, gradient=None)
row("BilinearSampler", X(2, 2, 3, 4), X(2, 2, 2, 3, low=-1.5, high=1.5))
row("BilinearSampler", X(1, 1, 2, 3), At([[[[-1, 0, 1]], [[-1, 1, 0]]]]), gradient="recorded", train=True)
row("GridGenerator", X(2, 6), transform_type="affine", target_shape=(2, 3))
row("GridGenerator", X(2, 2, 3, 4), transform_type="warp")
row(
    "SpatialTransformer",
    X(2, 2, 3, 4),
    X(2, 6),
    target_shape=(2, 3),
    transform_type="affine",
    sampler_type="bilinear",
)
WINDOW = {"kernel": (2, 3), "stride": (2, 1), "pad": (1, 1), "dilate": (1, 2)}
row("im2col", X(2, 2, 3, 4), **WINDOW)
row("im2col", X(1, 1, 3), kernel=(2,), gradient=None, expect=lambda x: x[:, 0, [[0, 1], [1, 2]]])
row("col2im", X(2, 12, 4), output_size=(3, 4), **WINDOW)
row(
    "Correlation",
    X(1, 2, 5, 6),
    X(1, 2, 5, 6),
    kernel_size=3,
    max_displacement=3,
    stride1=2,
    stride2=2,
    pad_size=2,
)
row("Correlation", X(2, 2, 3, 4), X(2, 2, 3, 4), is_multiply=False, pad_size=1, gradient=None)

# Earlier and synchronized forms of layers

row("Convolution_v1", X(1, 2, 3, 4), X(2, 2, 2, 2), X(2), kernel=(2, 2), num_filter=2, gradient=None)
for kind in ("max", "avg"):
    row(
        "Pooling_v1",
        X(1, 1, 4, 4),
        kernel=(3, 2),
        stride=(2, 3),
        pad=(1, 0),
        pool_type=kind,
        pooling_convention="full",
    )
STATISTICS = X(3, 2, 2, 2), P(2), X(2), [0.1, -0.2], [0.5, 2]
row(
    "_contrib_SyncBatchNorm",
    *STATISTICS,
    fix_gamma=False,
    output_mean_var=True,
    key="a",
    train=True,
    gradient="recorded",
)
row("_contrib_SyncBatchNorm", *STATISTICS, ndev=2, key="b", gradient=None)
row("BatchNorm_v1", *STATISTICS, fix_gamma=False, momentum=0.8, train=True)
