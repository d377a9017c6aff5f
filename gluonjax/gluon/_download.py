"""Fetching files. A file appears whole and checked, or not at all."""

import hashlib
import http.client
import os
import ssl
import time
import urllib.error
import urllib.request
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from gluonjax._core.errors import MXNetError, user_stacklevel
from gluonjax._core.progress import StatusLine, is_watched
from gluonjax._formats.files import Path, Unreadable, path_of, write_files

_DEFAULT_REPO = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"
_CHUNK = 1 << 20
_PATIENCE_SECONDS = 60
_WORTH_RETRYING = (408, 429)


class DownloadError(MXNetError, OSError):
    """A file could not be fetched. MXNet raises a RuntimeError or an OSError, by the cause."""


class WrongHash(MXNetError, UserWarning, ValueError):
    """A fetched file is not the expected one. MXNet raises either of the last two."""


class _Refused(Unreadable):
    """A failure that another attempt would not mend."""


def _get_repo_url() -> str:
    """Where models and data sets are fetched from: `MXNET_GLUON_REPO`, or MXNet's own location."""
    return (os.environ.get("MXNET_GLUON_REPO") or _DEFAULT_REPO).removesuffix("/") + "/"


def _get_repo_file_url(namespace: str, filename: str) -> str:
    return f"{_get_repo_url()}{namespace}/{filename}"


def check_sha1(filename: Path, sha1_hash: str) -> bool:
    """Whether the file's SHA-1 hash, in hexadecimal, is `sha1_hash`."""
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


def _chunks(url: str, verify_ssl: bool) -> Iterator[bytes]:
    context = None
    if not verify_ssl:
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        request = urllib.request.Request(url, headers={"User-Agent": "gluonjax"})
        with urllib.request.urlopen(request, timeout=_PATIENCE_SECONDS, context=context) as response:
            length, done = response.headers.get("Content-Length", ""), 0
            total = int(length) if length.isdigit() else None
            with _progress(url.rpartition("/")[2], total) as show:
                while chunk := response.read(_CHUNK):
                    done += len(chunk)
                    show(done)
                    yield chunk
    except urllib.error.HTTPError as error:
        with error:
            final = error.code < 500 and error.code not in _WORTH_RETRYING
            raise (_Refused if final else Unreadable)(
                f"the server said {error.code} {error.reason}"
            ) from error
    except ValueError as error:
        raise _Refused(str(error)) from error
    except (OSError, http.client.HTTPException) as error:
        raise Unreadable(str(getattr(error, "reason", error))) from error
    if total is not None and done < total:
        raise Unreadable(f"the connection ended after {done} of {total} bytes")


def _fetch(url: str, sha1_hash: str | None, verify_ssl: bool, stream: BinaryIO) -> None:
    digest = hashlib.sha1()
    for chunk in _chunks(url, verify_ssl):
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
            write_files({name: partial(_fetch, url, sha1_hash, verify_ssl)})
            return name
        except WrongHash:
            if not retries:
                raise
        except Unreadable as error:
            if not retries or isinstance(error, _Refused):
                raise DownloadError(f"Failed downloading url {url}: {error}.") from error.__cause__
        retries -= 1
