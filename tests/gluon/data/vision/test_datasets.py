import gzip
import hashlib
import io
import pickle
import struct
import tarfile

import numpy as np
import pytest

from gluonjax import MXNetError
from gluonjax.gluon.data import DataLoader, vision
from tests.images import pixels, png, write_records


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    """Whatever a data set fetches comes from this folder."""
    monkeypatch.setenv("MXNET_GLUON_REPO", (tmp_path / "repository").as_uri())
    monkeypatch.setenv("MXNET_HOME", str(tmp_path / "home"))

    def publish(kind, attribute, content):
        name, _ = getattr(kind, attribute)
        path = tmp_path / "repository" / "gluon" / "dataset" / kind._namespace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        monkeypatch.setattr(kind, attribute, (name, hashlib.sha1(content).hexdigest()))
        return path

    return publish


def tarred(name, content):
    stream, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def test_mnist_is_fetched_once_and_a_damaged_copy_is_named(repository, tmp_path):
    files = {
        "_test_data": struct.pack(">4i", 2051, 2, 1, 2) + b"\1\2\3\4",
        "_test_label": b"\0\0\10\1\0\0\0\2\7\11",
    }
    published = [repository(vision.FashionMNIST, key, gzip.compress(data)) for key, data in files.items()]
    image, label = vision.FashionMNIST(train=False)[1]
    assert (image.asnumpy().tolist(), image.dtype, label, label.dtype) == (
        [[[3], [4]]],
        np.uint8,
        9,
        np.int32,
    )
    for path in published:
        path.unlink()
    assert list(vision.FashionMNIST(train=False, transform=lambda x, y: (x.shape, y + 1))) == [
        ((1, 2, 1), 8),
        ((1, 2, 1), 10),
    ]
    copy = tmp_path / "home" / "datasets" / "fashion-mnist" / published[0].name
    copy.write_bytes(copy.read_bytes()[:-5])
    with pytest.raises(MXNetError, match=r"idx3-ubyte\.gz': it is damaged"):
        vision.FashionMNIST(train=False)


def test_cifar_is_unpacked_and_has_its_channels_last(repository, tmp_path):
    image = pixels(0, 32, 32)
    repository(
        vision.CIFAR100, "_archive_file", tarred("test.bin", b"\3\52" + image.transpose(2, 0, 1).tobytes())
    )
    for fine, expected in ((False, 3), (True, 42)):
        ((images, labels),) = DataLoader(vision.CIFAR100(tmp_path / "c", fine, train=False), 1)
        assert (images.asnumpy() == image).all()
        assert labels.asnumpy().tolist() == [expected]


def test_an_archive_stays_in_its_folder(repository, tmp_path):
    repository(vision.CIFAR10, "_archive_file", tarred("../test_batch.bin", bytes(3073)))
    with pytest.raises(MXNetError, match="outside"):
        vision.CIFAR10(tmp_path / "c", train=False)
    assert not (tmp_path / "test_batch.bin").exists()


def test_folders_are_classes_and_lists_name_files(tmp_path):
    for key, name in enumerate(["dog/b.PNG", "cat/a.png", "cat/notes.txt", "cat/._a.png"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(png(pixels(key)))
    with pytest.warns(UserWarning, match="and 1 more"):
        dataset = vision.ImageFolderDataset(tmp_path)
    assert (dataset.synsets, [label for _, label in dataset]) == (["cat", "dog"], [0, 1])
    assert (dataset[1][0].asnumpy() == pixels(0)).all()
    (tmp_path / "all.lst").write_text("0\t4\t5\tdog/b.PNG\n")
    for imglist in ("all.lst", [[[4, 5], "dog/b.PNG"]]):
        ((image, label),) = vision.ImageListDataset(tmp_path, imglist, flag=0)
        assert (image.shape, label.asnumpy().tolist()) == ((6, 8, 1), [4, 5])


def test_a_damaged_record_reaches_the_caller_from_a_worker(tmp_path):
    dataset = vision.ImageRecordDataset(write_records(tmp_path, [png(pixels(0)), b"junk"]))
    batches = iter(DataLoader(pickle.loads(pickle.dumps(dataset)), 1, num_workers=2))
    assert (next(batches)[0].asnumpy() == pixels(0)).all()
    with pytest.raises(MXNetError, match=r"record 1 of '.*data\.rec': it is not an image"):
        next(batches)
