import io
import os
import signal
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from gluonjax import MXNetError, nd
from gluonjax._formats.arrays import read_arrays, write_arrays
from tests.formats import FIXTURES
from tests.support import ROOT, assert_close


def python(code, cwd):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("name", ["v1-arrays.nd", "v1-conv-0000.params", "v1-lstm.params", "v2-arrays.nd"])
def test_writes_the_bytes_that_mxnet_wrote(name):
    original = (FIXTURES / name).read_bytes()
    arrays, copy = read_arrays(io.BytesIO(original)), io.BytesIO()
    write_arrays(copy, arrays.values(), len(arrays), list(arrays))
    # MXNet 2 writes the same fields under the magic number of NumPy mode.
    assert copy.getvalue() == original.replace(b"\xca\xfa\x93\xf9", b"\xc9\xfa\x93\xf9")


@pytest.mark.parametrize(("name", "shape"), [("legacy-no-magic.nd", (2, 3)), ("legacy-magic-1.nd", (3, 2))])
def test_reads_the_oldest_layouts(name, shape):
    assert_close(nd.load(FIXTURES / name), [np.arange(6).reshape(shape)])


def test_reads_what_we_wrote_before():
    loaded = nd.load(FIXTURES / "gluonjax-arrays.nd")
    assert {name: each.asnumpy().tolist() for name, each in loaded.items()} == {"v2": [[1, 2]], "v3": 3}


@pytest.mark.parametrize("name", ["v2-arrays.npz", "v2-conv.params", "v2-conv-0000.params"])
def test_reads_release_2_as_numpy_does(name):
    loaded, expected = nd.load(FIXTURES / name), np.load(FIXTURES / name)
    assert list(loaded) == list(expected)
    for key, value in loaded.items():
        assert value.dtype == expected[key].dtype
        assert_close(value, expected[key])


def test_reads_compressed_transposed_and_big_endian_numpy_files(tmp_path):
    values = np.arange(6, dtype="float32").reshape(2, 3)
    np.savez_compressed(tmp_path / "a.npz", transposed=values.T, big=values.astype(">f4"))
    np.save(tmp_path / "a.npy", values)
    assert_close(
        [*nd.load(tmp_path / "a.npz").values(), *nd.load(tmp_path / "a.npy")], [values.T, values, values]
    )


@pytest.mark.parametrize("dtype", ["bfloat16", "bool", "int64", "float64"])
def test_round_trip(dtype, tmp_path):
    arrays = {"größe": nd.array([[0, 1], [1, 1]], dtype=dtype)[1:], "empty": nd.zeros((0, 2), dtype=dtype)}
    nd.save(tmp_path / "a", arrays)
    for (name, loaded), (key, saved) in zip(nd.load(tmp_path / "a").items(), arrays.items(), strict=True):
        assert (name, loaded.dtype, loaded.shape) == (key, saved.dtype, saved.shape)
        assert loaded.asnumpy().tobytes() == saved.asnumpy().tobytes()


def _zipped(name, data):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, data)
    return stream.getvalue()


def _npy(header):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header


ONE_ARRAY = struct.pack("<QQQIi", 0x112, 0, 1, 0xF993FAC9, 0)
BAD_FILES = {
    "it is empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "web page": b"\n<!DOCTYPE html>",
    "symbol file comes first": (FIXTURES / "v1-conv-symbol.json").read_bytes(),
    "in array 3 of 8, the file is truncated": (FIXTURES / "v1-conv.params").read_bytes()[:190],
    "zip archive is truncated": (FIXTURES / "v2-conv.params").read_bytes()[:900],
    "holds 'archive/data.pkl'": _zipped("archive/data.pkl", b""),
    "4398046511104 more bytes": ONE_ARRAY + struct.pack("<iqiii", 1, 2**40, 1, 0, 0),
    "4000000000000 more bytes": _npy(b"{'descr': '<f4', 'fortran_order': False, 'shape': (1000000000000,)}"),
    "dtype, object": _npy(b"{'descr': '|O', 'fortran_order': False, 'shape': (1,)}"),
    "header is damaged": _npy(b"print('evaluated')"),
    "claims 33 axes": ONE_ARRAY + struct.pack("<i", 33),
    "code 13": ONE_ARRAY + struct.pack("<iqiii", 1, 1, 1, 0, 13),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(cause, tmp_path):
    (tmp_path / "bad.params").write_bytes(BAD_FILES[cause])
    with pytest.raises(MXNetError, match=rf"bad\.params.*{cause}"):
        nd.load(tmp_path / "bad.params")


def test_saving_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to("real")
    nd.save(tmp_path / "link", nd.ones(2))
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640
    assert_close(nd.load(tmp_path / "real"), [np.ones(2)])


def test_a_full_disk_and_a_kill_leave_the_previous_file(tmp_path):
    nd.save(tmp_path / "a", nd.ones(2))
    done = python(
        """if True:
        import os, resource, signal
        from gluonjax import MXNetError, nd
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        try:
            nd.save("a", nd.zeros(10000))
        except MXNetError as error:
            print(error, os.listdir(), flush=True)
        os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
        nd.save("a", nd.zeros(3))
        """,
        tmp_path,
    )
    assert done.stdout == "Cannot save 'a': File too large. ['a']\n"
    assert done.returncode == -signal.SIGKILL
    assert_close(nd.load(tmp_path / "a"), [np.ones(2)])


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("engine", ["numpy", "xla"])
def test_loading_a_gigabyte_into_a_block_makes_no_copy(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("GLUONJAX_ENGINE", engine)
    with open(tmp_path / "big.params", "wb") as stream:  # a hole, which takes no disk
        stream.write(ONE_ARRAY + struct.pack("<iqqiii", 2, 250_000, 1000, 1, 0, 0))
        stream.seek(10**9, os.SEEK_CUR)
        stream.write(struct.pack("<QQ", 1, 6) + b"weight")
    done = python(
        """if True:
        import re
        from gluonjax import gluon, nd
        read = lambda key: 1024 * int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
        (nd.ones(1) * 2).asnumpy()
        net, before = gluon.nn.Embedding(250_000, 1000), read("VmRSS")
        net.load_parameters("big.params")
        net(nd.array([7])).asnumpy()
        print(read("VmHWM") - before)
        """,
        tmp_path,
    )
    assert 1.0e9 < int(done.stdout) < 1.3e9, done.stderr


@pytest.mark.parametrize("name", ["v1-arrays.nd", "v2-sparse.npz"])
def test_sparse_arrays_keep_their_storage(name, tmp_path):
    loaded = nd.load(FIXTURES / name)
    assert (loaded["rows"].stype, loaded["csr"].stype) == ("row_sparse", "csr")
    assert_close(loaded["csr"], np.array([[0, 1, 0], [2, 0, 3]]))
    assert loaded["rows"].indices.asnumpy().tolist() == ([1, 3] if name.startswith("v1") else [1])
    if name.startswith("v1"):
        nd.save(tmp_path / "again", loaded)
        assert (tmp_path / "again").read_bytes() == (FIXTURES / name).read_bytes()


@pytest.mark.parametrize("stype", ["row_sparse", "csr"])
def test_a_sparse_array_of_zeros(stype, tmp_path):
    nd.save(tmp_path / "a", nd.sparse.zeros(stype, (3, 2)))
    (loaded,) = nd.load(tmp_path / "a")
    assert (loaded.stype, loaded.shape, loaded.data.size) == (stype, (3, 2), 0)


@pytest.mark.parametrize(
    ("code", "stored", "read"), [(8, "i2", "i4"), (9, "u2", "i4"), (10, "u4", "i8"), (11, "u8", "i8")]
)
def test_the_integers_that_mxnet_2_added_are_read_as_wider_ones(tmp_path, code, stored, read):
    values = np.array([np.iinfo(stored).min, min(np.iinfo(stored).max, 2**63 - 1)], stored)
    array = struct.pack("<Iiiqiii", 0xF993FAC9, 0, 1, 2, 1, 0, code) + values.tobytes()
    (tmp_path / "saved").write_bytes(struct.pack("<QQQ", 0x112, 0, 1) + array + struct.pack("<Q", 0))
    np.save(tmp_path / "saved.npy", values)
    for (loaded,) in map(nd.load, (tmp_path / "saved", tmp_path / "saved.npy")):
        assert (loaded.asnumpy().tolist(), loaded.dtype) == (values.tolist(), np.dtype(read))
