"""The iterators over files, where the parity cases cannot go: randomness, and bad input."""

import colorsys
import gzip
import struct

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import MXNetError, io
from gluonjax.io._augmentation import shifted_in_hls
from tests.images import pixels, png, write_records


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.csv").write_text("1,2\n3,4\n")
    (tmp_path / "y.csv").write_text("1\n")
    (tmp_path / "x.svm").write_text("1 0:1\n2\n3 1:3\n")
    (tmp_path / "images.gz").write_bytes(gzip.compress(struct.pack(">4i", 2051, 6, 1, 1) + bytes(range(6))))
    (tmp_path / "labels").write_bytes(struct.pack(">2i", 2049, 6) + bytes(range(6)))
    write_records(tmp_path, [png(pixels(key)) for key in range(6)])


def records(**options):
    return io.ImageRecordIter(
        **{"path_imgrec": "data.rec", "data_shape": (3, 6, 8), "batch_size": 6, **options}
    )


def images(**options):
    return records(**options).next().data[0].asnumpy()


ORIGINALS = np.array([pixels(key).transpose(2, 0, 1) for key in range(6)], "float32")


def test_csv_reads_a_folder_and_takes_options_as_text(tmp_path):
    (tmp_path / "parts").mkdir()
    for name, text in {"b": "3,4\n", "a": "x,y\n1,2\n"}.items():
        (tmp_path / "parts" / name).write_text(text)
    iterator = io.CSVIter(data_csv=tmp_path / "parts", data_shape="(2,)", batch_size="2")
    assert isinstance(iterator, io.MXDataIter)
    assert iterator.iter_next()
    assert iterator.getdata().asnumpy().tolist() == [[1, 2], [3, 4]]
    assert not iterator.iter_next()


def test_libsvm_labels_and_parts(compilations):
    files = {"data_libsvm": "x.svm", "label_libsvm": "x.svm", "data_shape": 2, "label_shape": 2}
    batch = io.LibSVMIter(**files, batch_size=2, num_parts=2, part_index=1).next()
    assert batch.label[0].stype == "csr"
    assert batch.data[0].asnumpy().tolist() == batch.label[0].asnumpy().tolist() == [[0, 0], [0, 3]]
    assert compilations.take() == 0


def test_mnist_shuffles_images_with_their_labels():
    batch = io.MNISTIter(image="images.gz", label="labels", batch_size=6, flat=True).next()
    labels = batch.label[0].asnumpy().tolist()
    assert (256 * batch.data[0].asnumpy().ravel()).tolist() == labels != sorted(labels) == list(range(6))


def test_each_epoch_of_records_has_a_new_order_and_parts_do_not_overlap():
    iterator, orders = records(shuffle=True, batch_size=2, path_imgidx="data.idx"), []
    for _ in range(2):
        batches = list(iterator)
        orders.append([int(key) for batch in batches for key in batch.label[0].asnumpy()])
        assert (np.concatenate([batch.data[0].asnumpy() for batch in batches]) == ORIGINALS[orders[-1]]).all()
        iterator.reset()
    assert orders[0] != orders[1]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(6))
    parts = [records(batch_size=3, num_parts=2, part_index=at).next().index.tolist() for at in range(2)]
    assert parts == [[0, 1, 2], [3, 4, 5]]


def test_an_index_that_repeats_a_key_loses_no_record(tmp_path):
    index = tmp_path / "data.idx"
    index.write_text("".join(f"0\t{line.split()[1]}\n" for line in index.read_text().splitlines()))
    assert (images(path_imgidx="data.idx") == ORIGINALS).all()


@pytest.mark.parametrize(
    "options",
    [
        {"rand_crop": True, "pad": 2},
        {"random_resized_crop": True, "min_random_area": 0.2, "max_aspect_ratio": 0.3, "inter_method": 10},
        {"min_crop_size": 2, "max_crop_size": 5, "inter_method": 9},
        {"max_rotate_angle": 30, "max_shear_ratio": 0.1, "min_random_scale": 0.8},
        {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4},
        {"pca_noise": 0.3},
        {"random_h": 30, "random_s": 50, "random_l": 50},
        {"max_random_contrast": 0.3},
        {"max_random_illumination": 9},
        {"rand_mirror": True},
    ],
    ids=lambda options: next(iter(options)),
)
def test_augmentation_follows_the_seed_and_not_the_threads(options):
    drawn = []
    for seed, threads in [(0, 1), (0, 3), (1, 3)]:
        mx.random.seed(seed)
        drawn.append(images(**options, preprocess_threads=threads))
    assert (drawn[0] == drawn[1]).all()
    assert (drawn[0] != drawn[2]).any()


def test_a_random_crop_is_a_window_on_the_image():
    for crop, whole in zip(images(data_shape=(3, 2, 2), rand_crop=True), ORIGINALS, strict=True):
        windows = np.lib.stride_tricks.sliding_window_view(whole, (3, 2, 2))
        assert (windows == crop).all((3, 4, 5)).any()


def test_shifts_in_hls_agree_with_colorsys():
    image = pixels(0)
    for before, after in zip(image[0] / 255, shifted_in_hls(image, 18, 20, -30)[0], strict=True):
        hue, *rest = np.add(colorsys.rgb_to_hls(*before), [0.1, 20 / 255, -30 / 255])
        np.testing.assert_allclose(
            after, 255 * np.array(colorsys.hls_to_rgb(hue % 1, *np.clip(rest, 0, 1))), atol=1
        )


def test_a_mean_image_is_written_once_and_subtracted():
    np.testing.assert_allclose(images(mean_img="mean.bin"), ORIGINALS - ORIGINALS.mean(0), atol=1e-4)
    with pytest.raises(MXNetError, match=r"'mean\.bin' must hold one array of shape \(3, 2, 2\)"):
        records(mean_img="mean.bin", data_shape=(3, 2, 2))


def test_a_damaged_image_is_named_when_its_batch_is_due(tmp_path):
    write_records(tmp_path, [png(pixels(0)), png(pixels(1))[:90]])
    iterator = records(batch_size=1)
    iterator.next()
    with pytest.raises(MXNetError, match=r"record at byte \d+ of 'data.rec': the image is damaged"):
        iterator.next()


def test_an_unknown_option_is_reported():
    with pytest.warns(UserWarning, match="no argument input_shape"):
        io.MNISTIter(image="images.gz", label="labels", batch_size=2, input_shape=(1,), silent=True)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: io.CSVIter(data_csv="x.csv", data_shape=2), "needs a value for batch_size"),
        (lambda: io.CSVIter(data_csv="none", data_shape=2, batch_size=1), "'none': No such file"),
        (
            lambda: io.CSVIter(data_csv="x.csv", data_shape=2, batch_size=1, label_csv="y.csv"),
            "2 rows, but 'y",
        ),
        (lambda: io.MNISTIter(image="labels", label="labels"), "'labels': it is not an IDX file of images"),
        (lambda: io.MNISTIter(image="images.gz", label="labels"), "6 samples make no batch"),
        (lambda: records(label_width=2), "1 label.*label_width is 2"),
        (lambda: records(data_shape=(6, 8, 3)), "channels, height, width"),
        (lambda: records(rand_crop="maybe"), "rand_crop='maybe' is invalid"),
        (lambda: records(rand_crop=True, random_resized_crop=True), "cannot be combined"),
        (lambda: records(num_parts=2, part_index=2), "no part_index=2"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(MXNetError, match=cause):
        make()


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("side", "rows", "columns"), [(4, 4, 5), (5, 5, 6), (15, 15, 20)])
def test_resizing_only_the_crop_gives_the_pixels_of_resizing_all(channels, side, rows, columns):
    top, left = (rows - 3) // 2, (columns - 4) // 2
    whole = images(data_shape=(channels, 6, 8), dtype="uint8").transpose(0, 2, 3, 1)
    resized = [mx.image.imresize(mx.nd.array(each, dtype="uint8"), columns, rows).asnumpy() for each in whole]
    expected = np.array(resized)[:, top : top + 3, left : left + 4].transpose(0, 3, 1, 2)
    np.testing.assert_array_equal(images(data_shape=(channels, 3, 4), resize=side), expected)
