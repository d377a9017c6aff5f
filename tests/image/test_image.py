"""mx.image, where the parity cases cannot go."""

import numpy as np
import pytest

from gluonjax import MXNetError, image, nd
from gluonjax.ndarray._host import peek
from tests.images import pixels, png, write_records

BOX = [2, 5, 1, 0.25, 0.25, 0.75, 0.75]


def test_no_size_compiles_anything_and_inputs_are_left_alone(compilations):
    steps = image.CreateAugmenter((3, 4, 4), 5, True, True, True, True, True, 0.3, 0.3, 0.3, 0.1, 0.1, 1)
    for height in range(5, 9):
        source = nd.array(pixels(0, height))
        assert image.SequentialAug(steps)(source).shape == (4, 4, 3)
        for step in steps:
            step(source)
        assert (source.asnumpy() == pixels(0, height)).all()
    assert compilations.take() == 0


def test_a_result_of_the_same_size_shares_no_memory():
    source = nd.array(pixels(0))
    for whole in (image.fixed_crop(source, 0, 0, 8, 6), image.imresize(source, 8, 6)):
        assert not np.shares_memory(peek(whole), peek(source))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (png(pixels(0))[:90], "the image is damaged"),
        (b"", "it is empty"),
        (b"<html>Not found", "it is not an image, but a web page"),
    ],
    ids=["cut", "empty", "page"],
)
def test_a_damaged_image_is_named(content, cause, tmp_path):
    (tmp_path / "cat.png").write_bytes(content)
    with pytest.raises(MXNetError, match=f"cat.png': {cause}"):
        image.imread(tmp_path / "cat.png")
    with pytest.raises(MXNetError, match=f"cat.png': {cause}"):
        image.ImageIter(1, (3, 2, 2), imglist=[[0, "cat.png"]], path_root=tmp_path).next()
    with pytest.raises(MXNetError, match=f"record 1 of '.*data.rec': {cause}"):
        image.ImageIter(2, (3, 2, 2), path_imgrec=write_records(tmp_path, [png(pixels(0)), content])).next()


def test_mutated_files_decode_or_raise_one_kind_of_error(rng):
    file, failures = np.frombuffer(png(pixels(0)), "uint8"), 0
    for _ in range(150):
        mutated = file.copy()
        mutated[rng.randint(len(file), size=2)] = rng.randint(256, size=2)
        try:
            assert image.imdecode(mutated).shape == (6, 8, 3)
        except MXNetError:
            failures += 1
    assert failures > 50


def test_the_older_imdecode_crops_and_subtracts():
    out = nd.zeros((2, 3, 2, 3))
    nd.imdecode(png(pixels(0)), (1, 2, 4, 4), out, 1, mean=nd.ones((3, 2, 3)))
    assert (out.asnumpy()[1] == pixels(0)[2:4, 1:4, ::-1].transpose(2, 0, 1) - 1.0).all()


def test_records_can_be_shuffled_without_an_index_and_fill_a_large_batch(tmp_path):
    path = write_records(tmp_path, [png(pixels(key)) for key in range(3)])
    batch = image.ImageIter(7, (3, 6, 8), path_imgrec=path, shuffle=True).next()
    keys = batch.label[0].asnumpy().astype(int).tolist()
    assert (sorted(keys[:3]), keys[3:], batch.pad) == ([0, 1, 2], [*keys[:3], keys[0]], 4)
    assert (batch.data[0].asnumpy() == [pixels(key).transpose(2, 0, 1) for key in keys]).all()


def test_a_list_relabels_indexed_records_and_leaves_none_out(tmp_path):
    path = write_records(tmp_path, [png(pixels(key)) for key in range(2)])
    files = {"path_imgrec": path, "path_imgidx": tmp_path / "data.idx", "path_imglist": tmp_path / "a.lst"}
    (tmp_path / "a.lst").write_text("1\t7\tb\n0\t5\ta\n")
    assert image.ImageIter(2, (3, 6, 8), **files).next().label[0].asnumpy().tolist() == [5, 7]
    (tmp_path / "a.lst").write_text("1\t7\tb\n")
    with pytest.raises(MXNetError, match="no line for record 0"):
        image.ImageIter(2, (3, 6, 8), **files).next()


def test_listed_labels_are_read_in_their_dtype(tmp_path):
    (tmp_path / "a.lst").write_text(f"1\t{2**24 + 1}\ta.png\n")
    for source in ({"path_imglist": tmp_path / "a.lst"}, {"imglist": [[2**24 + 1, "a.png"]]}):
        assert image.ImageIter(1, (3, 6, 8), dtype="int64", **source).imglist[1][0].tolist() == [2**24 + 1]


def test_an_image_without_a_box_is_refused(tmp_path):
    path = write_records(tmp_path, [png(pixels(0))] * 2, [BOX, [2, 5, 0, 0, 0, 0, 0]])
    with pytest.raises(RuntimeError, match=r"record 1 .* has no box"):
        image.ImageDetIter(1, (3, 8, 8), path)


def test_boxes_are_drawn(tmp_path):
    path = write_records(tmp_path, [png(np.zeros((8, 8, 3)))], [BOX])
    (drawn,) = image.ImageDetIter(1, (3, 8, 8), path).draw_next(color=(9, 0, 0), thickness=1)
    assert drawn[4, :, 0].tolist() == [0, 0, 9, 0, 0, 0, 9, 0]


def test_a_malformed_detection_label_is_named(tmp_path):
    with pytest.raises(MXNetError, match=r"label of record 1 of .* has 6 values"):
        image.ImageDetIter(1, (3, 8, 8), write_records(tmp_path, [png(pixels(0))] * 2, [BOX, BOX[:-1]]))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: image.imresize(x[0], 2, 2), r"not an array of shape \(8, 3\)"),
        (lambda x: image.imresize(x, 0, 2), "0 by 2"),
        (lambda x: image.imresize(x, 2, 2, 7), "interp must be"),
        (lambda x: image.fixed_crop(x, 9, 0, 2, 2), "outside"),
        (lambda x: image.copyMakeBorder(x, 1, 1, 1, -1), "must not be negative"),
        (lambda x: image.BrightnessJitterAug(0.1)(x), "Put CastAug before"),
        (lambda x: image.color_normalize(x, 1), "needs floats"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(MXNetError, match=cause):
        call(nd.array(pixels(0), dtype="uint8"))


def test_an_option_that_aug_list_overrides_is_reported():
    with pytest.warns(UserWarning, match="rand_mirror has no effect"):
        image.ImageIter(1, (3, 2, 2), imglist=[], aug_list=[], rand_mirror=True)
