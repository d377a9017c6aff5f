"""Fetching files. A file appears whole and checked, or not at all."""

import gzip
import hashlib
import os
import tempfile
import time
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, TYPE_CHECKING, BinaryIO
from urllib.parse import urlsplit

from gluonjax._core.errors import MXNetError, user_stacklevel
from gluonjax._core.progress import StatusLine, is_watched
from gluonjax._formats.files import Path, Unreadable, path_of, write_files

if TYPE_CHECKING:
    from requests import Response

_DEFAULT_REPO = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"
_CHUNK = 1 << 20
_PATIENCE_SECONDS = 60
"""The longest that a server may be silent, or have a retry wait."""
_WORTH_RETRYING = (408, 429)
_HEADERS = {"User-Agent": "gluonjax", "Accept-Encoding": "identity"}
_GZIP_SUFFIXES = (".gz", ".tgz")


class DownloadError(MXNetError, OSError):
    """A file could not be fetched. MXNet raises a RuntimeError or an OSError, by the cause."""


class WrongHash(MXNetError, UserWarning, ValueError):
    """A fetched file is not the expected one. MXNet raises either of the last two."""


class _Refused(Unreadable):
    """A failure that another attempt would not mend."""


class _NotYet(Unreadable):
    """A reply that is not the file. The next attempt is due in `seconds`."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


def _get_repo_url() -> str:
    """Where models and data sets are fetched from: `MXNET_GLUON_REPO`, or MXNet's own location."""
    return (os.environ.get("MXNET_GLUON_REPO") or _DEFAULT_REPO).removesuffix("/") + "/"


def _get_repo_file_url(namespace: str, filename: str) -> str:
    return f"{_get_repo_url()}{namespace}/{filename}"


def check_sha1(filename: Path, sha1_hash: str) -> bool:
    """Whether the SHA-1 hash of the file `filename`, in hexadecimal, is `sha1_hash`."""
    with open(filename, "rb") as stream:
        return hashlib.file_digest(stream, "sha1").hexdigest() == sha1_hash.lower()


def replace_file(src: Path, dst: Path) -> None:
    """Rename `src` to `dst` in one step, even if `dst` exists."""
    os.replace(src, dst)


@contextmanager
def _progress(name: str, total: int | None) -> Iterator[Callable[[int], None]]:
    watched, line, text, shown_at = is_watched(), StatusLine(), "", -1.0

    def show(done: int) -> None:
        nonlocal text, shown_at
        if watched and (done == total or time.monotonic() - shown_at > 0.2):
            shown_at = time.monotonic()
            share = f" of {total / 1e6:.1f} MB ({done / total:.0%})" if total else " MB"
            line.show(text := f"Downloading {name}: {done / 1e6:.1f}{share}")

    try:
        yield show
    finally:
        if text:
            line.show(text, end="\n")


def _pieces(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")


def _check_status(reply: "Response") -> None:
    import urllib3

    if reply.status_code == 200:
        return
    message = f"the server said {reply.status_code} {reply.reason}"
    if 400 <= reply.status_code < 500 and reply.status_code not in _WORTH_RETRYING:
        raise _Refused(message)
    try:
        seconds = urllib3.Retry().get_retry_after(reply.raw) or 0
    except urllib3.exceptions.InvalidHeader:
        seconds = 0
    raise _NotYet(message, min(seconds, _PATIENCE_SECONDS))


def _body(reply: "Response", name: str, decode: bool) -> Iterator[bytes]:
    length = reply.headers.get("Content-Length", "")
    total, done = int(length) if length.isdecimal() else None, 0
    with _progress(os.path.basename(name), total) as show:
        for chunk in reply.raw.stream(_CHUNK, decode_content=decode):
            done += len(chunk)
            show(reply.raw.tell() or done)  # a body in chunks has no position
            yield chunk


def _gunzipped(chunks: Iterator[bytes], is_gzip_file: bool) -> Iterator[bytes]:
    """The file in a body of gzip encoding. `requests` would not notice if the stream was cut short."""
    with tempfile.TemporaryFile() as packed:
        packed.writelines(chunks)
        packed.seek(0)
        with gzip.GzipFile(fileobj=packed, mode="rb") as plain:
            # Many servers call a .gz file's own compression its encoding.
            if not is_gzip_file or plain.peek(2).startswith(b"\x1f\x8b"):
                yield from _pieces(plain)
                return
            plain.seek(0, os.SEEK_END)  # this checks it to the end
        packed.seek(0)
        yield from _pieces(packed)


def _remote_chunks(url: str, name: str, verify_ssl: bool) -> Iterator[bytes]:
    import requests
    import urllib3

    try:
        with requests.get(
            url, headers=_HEADERS, stream=True, timeout=_PATIENCE_SECONDS, verify=verify_ssl
        ) as reply:
            _check_status(reply)
            encoding = reply.headers.get("Content-Encoding", "").lower()
            if encoding in ("gzip", "x-gzip"):
                is_gzip_file = any(
                    each.lower().endswith(_GZIP_SUFFIXES) for each in (name, urlsplit(url).path)
                )
                yield from _gunzipped(_body(reply, name, decode=False), is_gzip_file)
            elif encoding in {"br", "zstd", "compress"}.difference(reply.raw.CONTENT_DECODERS):
                raise _Refused(f"the server sent it in the encoding {encoding!r}, which was not asked for")
            else:
                yield from _body(reply, name, decode=True)
    except ValueError as error:  # the URL is malformed
        raise _Refused(str(error)) from error
    except urllib3.exceptions.ProtocolError as error:
        raise Unreadable(f"the connection ended before the file did ({error.args[0]})") from error
    except (OSError, EOFError, zlib.error, urllib3.exceptions.HTTPError) as error:
        raise Unreadable(str(error)) from error


def _local_chunks(url: str) -> Iterator[bytes]:
    """The file at a `file:` URL, which `requests` does not take."""
    from urllib.request import urlopen

    try:
        with urlopen(url) as stream:
            yield from _pieces(stream)
    except (OSError, ValueError) as error:
        raise _Refused(str(getattr(error, "reason", error))) from error


def _fetch(url: str, name: str, sha1_hash: str | None, verify_ssl: bool, stream: BinaryIO) -> None:
    digest = hashlib.sha1()
    is_local = url.lower().startswith("file:")
    for chunk in _local_chunks(url) if is_local else _remote_chunks(url, name, verify_ssl):
        digest.update(chunk)
        stream.write(chunk)
    if sha1_hash and digest.hexdigest() != sha1_hash.lower():
        raise WrongHash(
            f"The file at {url} has the hash {digest.hexdigest()}, and not {sha1_hash}, so it was "
            "not kept. It is damaged, or the server has another version."
        )


def download(
    url: str,
    path: Path | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetch `url` to `path`, a file or a folder (by default the current one), and return the file's name.

    A file that is already there is kept, unless `overwrite` is set or its hash is not `sha1_hash`.
    A failed download leaves it as it was.

    Args:
        retries: how many more times a failed download is tried.
        verify_ssl: whether the server's certificate is checked. Turning that off gives a warning.
    """
    name = "" if path is None else os.path.expanduser(path_of(path))
    if not name or os.path.isdir(name):
        last = url.rpartition("/")[2]
        if last in ("", ".", ".."):
            raise AssertionError(f"The URL {url} ends in no file name. Give one in `path`.")
        name = os.path.join(name, last)
    if retries < 0:
        raise AssertionError(f"retries must be at least 0, not {retries}.")
    if not verify_ssl:
        message = "Unverified HTTPS request: with verify_ssl=False, anyone could pose as the server."
        warnings.warn(message, stacklevel=user_stacklevel())
    if not overwrite and os.path.exists(name) and (not sha1_hash or check_sha1(name, sha1_hash)):
        return name
    os.makedirs(os.path.dirname(os.path.abspath(name)), exist_ok=True)
    while True:
        try:
            write_files({name: partial(_fetch, url, name, sha1_hash, verify_ssl)})
            return name
        except WrongHash:
            if not retries:
                raise
        except Unreadable as error:
            if not retries or isinstance(error, _Refused):
                raise DownloadError(f"Failed downloading url {url}: {error}.") from error.__cause__
            if isinstance(error, _NotYet):
                time.sleep(error.seconds)
        retries -= 1
