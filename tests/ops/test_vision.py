"""Detection and resampling beyond what the small rows of vision.py show: real sizes, inference and files."""

import json

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import nd, sym
from gluonjax.gluon import nn
from tests.ops.vision import Boxes
from tests.support import assert_close, rand


def greedy(rows, threshold):
    kept = []
    for row in rows[np.argsort(-rows[:, 1], kind="stable")]:
        rivals = np.reshape([each[2:] for each in kept if each[0] == row[0]], (-1, 4))
        shared = (np.minimum(rivals[:, 2:], row[4:]) - np.maximum(rivals[:, :2], row[2:4])).clip(0).prod(1)
        union = (rivals[:, 2:] - rivals[:, :2]).prod(1) + (row[4:] - row[2:4]).prod() - shared
        if not (shared / union > threshold).any():
            kept.append(row)
    return np.pad(kept, [(0, len(rows) - len(kept)), (0, 0)], constant_values=-1)


def test_suppression_works_across_tiles(rng):
    scattered = Boxes(400, columns="0:6").make(rng)
    at = np.arange(400, dtype="float32")  # each overlaps only its neighbours, so every other one survives
    chain = np.stack([0 * at, 400 - at, at, 0 * at, at + 6, 0 * at + 1], 1)
    expected = [greedy(rows, 0.6) for rows in (scattered, chain)]
    assert [(each[:, 1] > 0).sum() > 128 for each in expected] == [True, True]
    assert_close(nd.contrib.box_nms(nd.array([scattered, chain]), 0.6, id_index=0), np.array(expected))


def test_suppression_converts_a_box_that_starts_outside_the_image():
    assert_close(
        nd.contrib.box_nms(nd.array([[0, 1, -1, 0, 1, 2]]), out_format="center"), [[0, 1, 0, 1, 2, 2]]
    )


def test_many_regions_read_a_ramp_at_their_centers(rng):
    corners = rng.uniform(0, 8, (100, 2))
    rois = np.c_[np.zeros(100), corners, corners + rng.uniform(1, 7, (100, 2))]
    rois[:2, 0] = -1, 1  # no such images
    ramp = nd.array(np.indices((16, 16))[None, ::-1])
    ramp.attach_grad()
    with mx.autograd.record():
        centers = nd.contrib.ROIAlign(ramp, nd.array(rois), (1, 1), 1)
    centers.backward()
    assert_close(centers.reshape(-1, 2), (rois[:, 1:3] + rois[:, 3:]) / 2 * (rois[:, :1] == 0))
    assert_close(ramp.grad.asnumpy().sum((0, 2, 3)), [98, 98])


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda F, x: F.contrib.box_nms(x), [(1, 20_000, 6)]),
        (lambda F, x, rois: F.contrib.ROIAlign(x, rois, (7, 7), 1), [(1, 16, 100, 100), (1000, 5)]),
        (lambda F, x, rois: F.ROIPooling(x, rois, (7, 7), 1), [(1, 16, 100, 100), (1000, 5)]),
    ],
    ids=["box_nms", "ROIAlign", "ROIPooling"],
)
def test_memory_stays_small_at_real_sizes(function, shapes):
    program = nn.HybridLambda(function).lower(*map(nd.zeros, shapes)).compile()
    assert program.memory_analysis().temp_size_in_bytes < 20 << 20


def test_a_detector_is_exported_for_any_batch_size(tmp_path, rng):
    def detect(F, x):
        maps = F.contrib.AdaptiveAvgPooling2D(F.contrib.BilinearResize2D(x, height=5, width=5), (3, 2))
        rois = F.contrib.box_nms(F.reshape(maps, (0, -1, 6))).reshape((-1, 6)).slice_axis(1, 0, 5).abs()
        return F.contrib.ROIAlign(x, rois, (2, 2), 3)

    block, batch = nn.HybridLambda(detect), rand(rng, 3, 2, 4, 4)
    block.hybridize()
    path = block.export_hlo(str(tmp_path / "model"), batch[:2], dynamic_batch=True)[1]
    exported = jax.export.deserialize(bytearray((tmp_path / path).read_bytes()))
    assert_close(jax.tree.leaves(exported.call(batch.to_jax())), [block(batch)])


def test_the_other_inputs_follow_from_the_data():
    data = sym.var("data", shape=(2, 4, 5, 6))
    filters = {"kernel": (3, 3), "num_filter": 8, "num_group": 2, "num_deformable_group": 4}
    shapes = sym.contrib.ModulatedDeformableConvolution(data, **filters).infer_shape()[0]
    assert shapes[1:] == [(2, 72, 3, 4), (2, 36, 3, 4), (8, 2, 3, 3), (8,)]
    warp = {"target_shape": (2, 2), "transform_type": "affine", "sampler_type": "bilinear"}
    assert sym.SpatialTransformer(data, **warp).infer_shape()[0][1:] == [(2, 6)]
    assert sym.contrib.SyncBatchNorm(data, key="a").infer_shape()[::2] == (
        [(2, 4, 5, 6), (4,), (4,)],
        [(4,)] * 2,
    )
    assert sym.contrib.Proposal(sym.var("p", shape=(1, 24, 5, 6))).infer_shape()[0][1:] == [
        (1, 48, 5, 6),
        (1, 3),
    ]


def test_a_saved_graph_has_the_attributes_that_mxnet_requires():
    def saved(node):
        return json.loads(node.tojson())["nodes"][-1]["attrs"]

    assert saved(sym.contrib.SyncBatchNorm(key="a", name="norm")) == {"key": "norm"}
    assert saved(sym.multi_all_finite(sym.var("a"), sym.var("b"), num_arrays=2)) == {"num_arrays": "2"}
    lamb = sym._internal._multi_lamb_update(*map(sym.var, "wgmv"), learning_rates=0.5, wds=0.0, step_count=3)
    assert saved(lamb) == {"learning_rates": "(0.5,)", "wds": "(0.0,)", "step_count": "(3,)"}


def test_what_cannot_be_honoured_is_an_error():
    with mx.autograd.train_mode(), pytest.raises(mx.MXNetError, match="shared among 2 separate calls"):
        nd.contrib.SyncBatchNorm(nd.ones((2, 1)), *(nd.ones(1) for _ in range(4)), ndev=2, key="a")
    with pytest.raises(mx.MXNetError, match="background_id must be 0"):
        nd.contrib.MultiBoxDetection(nd.ones((1, 2, 1)), nd.ones((1, 4)), nd.ones((1, 1, 4)), background_id=1)
