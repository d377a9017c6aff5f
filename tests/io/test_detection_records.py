"""Boxes follow the random changes of their image. The recorded answers of MXNet cover the others."""

import numpy as np
import pytest

import gluonjax as mx
from tests.images import png, write_records

BOX = [0.25, 0.5, 0.5, 0.75]


@pytest.fixture
def batches(tmp_path):
    image = np.zeros((64, 64, 3), "uint8")
    image[32:48, 16:32] = 200

    def make(labels=([2, 5, 1, *BOX],) * 12, **options):
        path = write_records(tmp_path, [png(image)] * len(labels), labels).parent
        return mx.io.ImageDetRecordIter(
            path_imgrec=path, data_shape=(3, 64, 64), batch_size=12, **options
        ).next()

    return make


def bright_part(image):
    rows, columns = np.nonzero(image[0] > 100)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / 64


def test_the_box_stays_on_its_object(batches):
    batch = batches(
        rand_mirror_prob=0.5, rand_pad_prob=0.7, max_pad_scale=2, fill_value=0, rand_crop_prob=0.7,
        num_crop_sampler=2, min_crop_scales=(0.6, 0.8), max_crop_aspect_ratios=2,
    )  # fmt: skip
    boxes = batch.label[0].asnumpy()[:, 7:]
    assert len(np.unique(boxes, axis=0)) > 6
    np.testing.assert_allclose(boxes, list(map(bright_part, batch.data[0].asnumpy())), atol=3 / 64)


def test_a_crop_meets_its_samplers_conditions(batches):
    options = {"min_crop_scales": 0.3, "max_crop_scales": 0.4, "max_crop_trials": 2000}
    boxes = batches(rand_crop_prob=1, min_crop_overlaps=0.5, **options).label[0].asnumpy()[:, 7:]
    assert ((boxes[:, 2:] - boxes[:, :2]).prod(1) >= 0.5).all()


def test_contrast_scales_the_values(batches):
    peaks = batches(random_contrast_prob=1, max_random_contrast=0.2).data[0].asnumpy().max((1, 2, 3))
    assert 160 <= peaks.min() < peaks.max() <= 240


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": [[2, 5, 1, 0.5]]}, r"record at byte 0 of .*data\.rec.*whole objects"),
        ({"label_pad_width": 3}, "the longest label has 7"),
        ({"num_crop_sampler": 3, "min_crop_scales": (0.1, 0.2)}, "min_crop_scales has 2 values"),
    ],
)
def test_bad_input_is_named(batches, options, message):
    with pytest.raises(mx.MXNetError, match=message):
        batches(**options)
