"""Downloads, from a server on the loopback interface."""

import hashlib
import http.server
import io
import os
import sys
import tarfile
import threading
import zipfile

import numpy as np
import pytest

import gluonjax as mx
from gluonjax._formats.archives import unpack
from gluonjax.gluon import utils
from gluonjax.gluon.model_zoo import model_store, vision

BODY = b"weights" * 100


def sha1(data):
    return hashlib.sha1(data).hexdigest()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    """Gives the server's next answer: bytes, a status, or bytes with the length that they claim."""

    def do_GET(self):
        self.server.asked.append(self.path)
        answer = self.server.answers.pop(0)
        if isinstance(answer, int):
            self.send_error(answer)
            return
        body, length = answer if isinstance(answer, tuple) else (answer, len(answer))
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answers, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MXNET_GLUON_REPO", server.url)
        monkeypatch.setenv("MXNET_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_file_is_fetched_once_and_silently(server, tmp_path, capsys):
    server.answers += [BODY, b"new"]
    for _ in range(2):
        assert utils.download(f"{server.url}/a.bin", tmp_path, sha1_hash=sha1(BODY)) == str(
            tmp_path / "a.bin"
        )
    assert (tmp_path / "a.bin").read_bytes() == BODY
    assert server.asked == ["/a.bin"]
    utils.download(f"{server.url}/a.bin", tmp_path, overwrite=True)
    assert utils.check_sha1(tmp_path / "a.bin", sha1(b"new"))
    assert capsys.readouterr() == ("", "")


def test_a_terminal_sees_progress(server, tmp_path, capsys, monkeypatch):
    server.answers.append(BODY)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    utils.download(f"{server.url}/a.bin", tmp_path / "new" / "b.bin")
    assert capsys.readouterr().err.endswith("(100%)\n")


def test_passing_failures_are_retried(server, tmp_path):
    server.answers += [503, (BODY[:9], len(BODY)), b"other", BODY]
    utils.download(f"{server.url}/a.bin", tmp_path, sha1_hash=sha1(BODY), retries=3)
    assert (tmp_path / "a.bin").read_bytes() == BODY


@pytest.mark.parametrize(
    ("answers", "kind", "message"),
    [
        ([404], RuntimeError, "a.bin: the server said 404"),
        ([(BODY[:9], 700)] * 2, OSError, "after 9 of 700 bytes"),
        ([b"other"] * 2, UserWarning, f"has the hash {sha1(b'other')}"),
    ],
)
def test_a_failed_download_leaves_the_old_file(server, tmp_path, answers, kind, message):
    (tmp_path / "a.bin").write_bytes(b"old")
    server.answers += answers
    with pytest.raises(kind, match=message):
        utils.download(f"{server.url}/a.bin", tmp_path, sha1_hash=sha1(BODY), retries=1)
    assert len(server.asked) == len(answers)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a.bin": b"old"}


def test_pretrained_weights_come_from_the_folder_and_else_the_repository(server, tmp_path, monkeypatch):
    source = vision.mobilenet0_25(classes=2)
    source.infer_shape(mx.nd.zeros((1, 3, 8, 8)))
    source.initialize()
    source.save_parameters(tmp_path / "saved")
    weights = (tmp_path / "saved").read_bytes()
    monkeypatch.setitem(model_store._model_sha1, "mobilenet0.25", sha1(weights))
    stem, folder = f"mobilenet0.25-{sha1(weights)[:8]}", tmp_path / "models"

    server.answers += [404, zipped({f"{stem}.params": b"other"})]
    with pytest.raises(mx.MXNetError, match=r"404.*are missing.*MXNET_GLUON_REPO"):
        vision.mobilenet0_25(pretrained=True, classes=2)
    with pytest.raises(ValueError, match="with the hash"):
        vision.mobilenet0_25(pretrained=True, classes=2)
    assert os.listdir(folder) == []

    (folder / f"{stem}.params").write_bytes(weights[:100])
    server.answers.append(zipped({f"{stem}.params": weights}))
    for _ in range(2):
        net = vision.get_model("mobilenet0.25", pretrained=True, classes=2, ctx=mx.cpu(1))
        np.testing.assert_array_equal(net.output.weight.data(mx.cpu(1)), source.output.weight.data())
    assert server.asked == [f"/gluon/models/{stem}.zip"] * 3
    assert os.listdir(folder) == [f"{stem}.params"]
    model_store.purge()
    assert os.listdir(folder) == []


def write_tar(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(data, str):
                entry.type, entry.linkname, data = tarfile.SYMTYPE, data, b""
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


@pytest.mark.parametrize("write", [write_tar, lambda path, members: path.write_bytes(zipped(members))])
def test_an_archive_unpacks_only_inside_its_folder(tmp_path, write):
    archive, folder = tmp_path / "archive", tmp_path / "out"
    for outside in ("../stray", "../outer/stray", str(tmp_path / "stray")):
        write(archive, {"a/good": BODY, outside: BODY})
        with pytest.raises(mx.MXNetError, match="stray' would land outside"):
            unpack(archive, folder)
        assert os.listdir(tmp_path) == ["archive"]
    write(archive, {"a/good": BODY})
    assert unpack(archive, folder) == [str(folder / "a" / "good")]
    assert (folder / "a" / "good").read_bytes() == BODY


def test_links_and_damaged_archives_are_named(tmp_path):
    archive = tmp_path / "archive"
    write_tar(archive, {"up": ".."})
    with pytest.raises(mx.MXNetError, match="'up' is a link"):
        unpack(archive, tmp_path / "out")
    for damaged in (b"<html>", zipped({"a": BODY}).replace(b"weights", b"heights")):
        archive.write_bytes(damaged)
        with pytest.raises(mx.MXNetError, match=r"Cannot unpack '.*archive'"):
            unpack(archive, tmp_path / "out")
    assert not (tmp_path / "out" / "a").exists()
