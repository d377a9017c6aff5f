"""RecordIO beyond its bytes, which the parity cases compare with MXNet's."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gluonjax import MXNetError, image, recordio
from tests.images import pixels, write_records


def reader(folder):
    return recordio.MXIndexedRecordIO(folder / "data.idx", folder / "data.rec", "r")


def test_records_are_read_in_order_and_again_after_a_reset(tmp_path):
    with recordio.MXRecordIO(tmp_path / "a.rec", "w") as writer:
        for payload in (b"one", b"", bytearray(b"three")):
            writer.write(payload)
        with pytest.raises(TypeError, match="open for writing"):
            pickle.dumps(writer)
    records = recordio.MXRecordIO(tmp_path / "a.rec", "r")
    assert [records.read() for _ in range(4)] == [b"one", b"", b"three", None]
    records.reset()
    assert records.read() == b"one"


def test_keys_may_be_strings(tmp_path):
    files = tmp_path / "a.idx", tmp_path / "a.rec"
    with recordio.MXIndexedRecordIO(*files, "w", str) as writer:
        for key in ("name", "a b,é;", "#1"):
            writer.write_idx(key, key.encode())
        with pytest.raises(ValueError, match="tab"):
            writer.write_idx("a\tb", b"")
    records = recordio.MXIndexedRecordIO(*files, "r", str)
    assert [records.read_idx(key).decode() for key in records.keys] == ["name", "a b,é;", "#1"]


def test_a_key_that_was_written_twice_is_listed_twice(tmp_path):
    with recordio.MXIndexedRecordIO(tmp_path / "data.idx", tmp_path / "data.rec", "w") as writer:
        for key, payload in [(0, b"a"), (1, b"b"), (0, b"c")]:
            writer.write_idx(key, payload)
    records = reader(tmp_path)
    assert [records.read_idx(key) for key in records.keys] == [b"c", b"b", b"c"]  # as MXNet gives


def test_threads_share_a_reader(tmp_path):
    write_records(tmp_path, [bytes(key) for key in range(50)])
    records = reader(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        lengths = pool.map(lambda key: len(recordio.unpack(records.read_idx(key))[1]), [*range(50)] * 8)
    assert list(lengths) == [*range(50)] * 8


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("data.rec", lambda data: data[:-4], "data.rec': the record at byte 36 is cut short"),
        ("data.rec", lambda data: data[:38], "data.rec': the record at byte 36 is cut short"),
        ("data.rec", lambda data: data[:36], "data.rec': it ends at byte 36"),
        ("data.rec", lambda data: data[:36] + b"?" + data[37:], "data.rec': no record starts at byte 36"),
        ("data.rec", lambda data: b"<html>" + data, "not a RecordIO file, but a web page"),
        ("data.idx", lambda data: b"", "data.idx' is empty"),
    ],
)
def test_damage_is_placed(name, damage, cause, tmp_path):
    write_records(tmp_path, [b"1234", b"5678"])
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(MXNetError, match=cause):
        [reader(tmp_path).read_idx(key) for key in (0, 1)]


def test_a_record_without_a_header_is_refused():
    with pytest.raises(MXNetError, match="has 3 bytes"):
        recordio.unpack(b"abc")


@pytest.mark.parametrize("shape", [(6, 8), (6, 8, 3), (6, 8, 4)])
def test_png_records_lose_nothing(shape, rng):
    original = rng.randint(0, 256, shape).astype("uint8")
    header, back = recordio.unpack_img(recordio.pack_img((0, 2.5, 1, 0), original, 3, ".png"))
    assert header.label == 2.5
    np.testing.assert_array_equal(back, original, strict=True)


def test_packed_images_are_blue_first():
    blue = np.tile(np.array([250, 0, 0], "uint8"), (8, 8, 1))
    record = recordio.pack_img((0, 0, 0, 0), blue)
    np.testing.assert_allclose(image.imdecode(recordio.unpack(record)[1]).asnumpy(), blue[..., ::-1], atol=2)
    assert recordio.unpack_img(record, iscolor=0)[1].shape == (8, 8)


def test_without_pillow_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(ImportError, match=r"gluonjax\[images\]"):
        recordio.pack_img((0, 0, 0, 0), pixels(0))
