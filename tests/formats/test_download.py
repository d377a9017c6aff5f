"""Downloads, from a server on the loopback interface."""

import gzip
import hashlib
import http.server
import io
import os
import sys
import tarfile
import threading
import zipfile
from typing import NamedTuple

import numpy as np
import pytest

import gluonjax as mx
from gluonjax._formats import download as _download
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


class Reply(NamedTuple):
    body: bytes
    headers: dict
    """One that is None is left out."""
    status: int = 200


GZIP = {"Content-Encoding": "gzip"}
PACKED = gzip.compress(BODY)
CUT = Reply(BODY[:9], {"Content-Length": len(BODY)})


class Handler(http.server.BaseHTTPRequestHandler):
    """Gives the server's next answer: bytes, a status, or a Reply."""

    def do_GET(self):
        self.server.asked.append(self.path)
        answer = self.server.answers.pop(0)
        if isinstance(answer, int):
            self.send_error(answer)
            return
        reply = answer if isinstance(answer, Reply) else Reply(answer, {})
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body)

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
    server.answers += [503, CUT, b"other", BODY]
    utils.download(f"{server.url}/a.bin", tmp_path, sha1_hash=sha1(BODY), retries=3)
    assert (tmp_path / "a.bin").read_bytes() == BODY


@pytest.mark.parametrize(
    ("answers", "kind", "message"),
    [
        ([404], RuntimeError, "a.bin: the server said 404"),
        ([CUT] * 2, OSError, "ended before the file did"),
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


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(b"<p>Not ready yet", {}, 202), "said 202"),
        (Reply(b"", {}, 204), "said 204"),
        (Reply(BODY[:10], {"Content-Range": "bytes 0-9/700"}, 206), "said 206"),
        (Reply(b"3\r\nabc\r\n", {"Content-Length": None, "Transfer-Encoding": "chunked"}), "ended before"),
        (Reply(PACKED[:-9], {"Content-Length": None, **GZIP}), "ended before"),
        (Reply(BODY, GZIP), "Not a gzipped file"),
        (Reply(BODY, {"Content-Encoding": "compress"}), "encoding 'compress'"),
    ],
)
@pytest.mark.parametrize("name", ["a.bin", "a.gz"])
def test_only_a_whole_reply_of_200_is_the_file(server, tmp_path, reply, cause, name):
    server.answers.append(reply)
    with pytest.raises(RuntimeError, match=cause):
        utils.download(f"{server.url}/{name}", tmp_path, retries=0)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "reply", "expected"),
    [
        ("a.bin", Reply(PACKED, GZIP), BODY),
        ("a.gz", PACKED, PACKED),
        ("a.tar.gz?v=1", Reply(PACKED, GZIP), PACKED),
        ("a.gz", Reply(gzip.compress(PACKED), GZIP), PACKED),
    ],
    ids=["encoded", "gz", "gz called encoded", "gz encoded again"],
)
def test_gzip_encoding_is_decoded_and_a_gz_file_stays_one(server, tmp_path, name, reply, expected):
    server.answers.append(reply)
    utils.download(f"{server.url}/{name}", tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == expected


def test_a_url_is_quoted_once(server, tmp_path):
    for name in ("two words", "two%20words", "caf\u00e9"):
        server.answers.append(BODY)
        utils.download(f"{server.url}/{name}", tmp_path)
    assert server.asked == ["/two%20words", "/two%20words", "/caf%C3%A9"]


def test_a_retry_waits_as_long_as_the_server_asks_up_to_a_minute(server, tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr(_download.time, "sleep", waits.append)
    asked = [(503, 2), (429, 86400), (202, "Fri, 01 Jan 2100 00:00:00 GMT"), (503, "soon")]
    server.answers += [*(Reply(b"", {"Retry-After": wait}, status) for status, wait in asked), BODY]
    utils.download(f"{server.url}/a.bin", tmp_path)
    assert (waits, (tmp_path / "a.bin").read_bytes()) == ([2, 60, 60, 0], BODY)


def test_a_file_url_is_copied(tmp_path):
    (tmp_path / "two words").write_bytes(BODY)
    utils.download((tmp_path / "two words").as_uri(), tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == BODY
    with pytest.raises(OSError, match=r"Failed downloading.*No such file"):
        utils.download((tmp_path / "absent").as_uri(), tmp_path / "other")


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


@pytest.mark.parametrize(
    "damage",
    [
        lambda tar: tar[: tar.index(b"second")],
        lambda tar: tar[: tar.index(b"second") + 100],
        lambda tar: tar.replace(b"second", b"sacond"),
        lambda tar: tar + tar,
        lambda tar: gzip.compress(tar, 0).replace(b"weights", b"heights", 1),
    ],
    ids=["cut between members", "cut in a header", "bad header", "two in one", "bad checksum"],
)
def test_a_damaged_tar_archive_does_not_pass_for_a_shorter_one(tmp_path, damage):
    archive = tmp_path / "archive"
    write_tar(archive, {"first": BODY, "second": BODY})
    archive.write_bytes(damage(gzip.decompress(archive.read_bytes())))
    with pytest.raises(mx.MXNetError, match="Cannot unpack"):
        unpack(archive, tmp_path / "out")
    assert os.listdir(tmp_path) == ["archive"]


def test_a_tar_archive_that_ends_in_a_zip_file_is_not_taken_for_it(tmp_path):
    archive = tmp_path / "archive"
    write_tar(archive, {"first": BODY, "last.zip": zipped({"inner": BODY})})
    archive.write_bytes(gzip.decompress(archive.read_bytes()))
    unpack(archive, tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out")) == ["first", "last.zip"]
