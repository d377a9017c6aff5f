"""The WikiText datasets, for language models."""

import os
from collections import Counter
from typing import Any, ClassVar

import numpy as np

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.vocabulary import Vocabulary
from gluonjax._formats.archives import unpack
from gluonjax._formats.download import _get_repo_file_url, download
from gluonjax._formats.files import Path, blaming
from gluonjax._runtime.flavours import for_mode
from gluonjax.base import data_dir
from gluonjax.gluon.data.dataset import _DownloadedDataset
from gluonjax.ndarray.ndarray import _from_numpy

__all__ = ["WikiText2", "WikiText103"]

_END_OF_LINE = "<eos>"
_FILES = {"train": "wiki.train.tokens", "validation": "wiki.valid.tokens", "test": "wiki.test.tokens"}


class _WikiText(_DownloadedDataset):
    _name: ClassVar[str]
    _archive_sha1: ClassVar[str]

    def __init__(
        self, root: Path | None = None, segment: str = "train", vocab: Any = None, seq_len: int = 35
    ) -> None:
        if segment not in _FILES:
            raise KeyError(f"segment must be one of {', '.join(_FILES)}, not {segment!r}.")
        if seq_len < 1:
            raise ValueError(located(f"seq_len must be positive, not {seq_len}."))
        self._segment, self._vocab, self._seq_len = segment, vocab, seq_len
        super().__init__(root or os.path.join(data_dir(), "datasets", self._name), None)

    @property
    def vocabulary(self) -> Any:
        """The one that was given, or else that of this segment."""
        return self._vocab

    @property
    def frequencies(self) -> Counter[str]:
        """How often each word comes in this segment."""
        return self._counter

    def _path(self) -> str:
        """The segment's file, in `root` or in the archive's own folder there."""
        places = [os.path.join(self._root, each, _FILES[self._segment]) for each in ("", self._name)]
        if not any(map(os.path.isfile, places)):
            url = _get_repo_file_url(f"gluon/dataset/{self._name}", f"{self._name}-v1.zip")
            unpack(download(url, self._root, sha1_hash=self._archive_sha1), self._root)
        if (path := next(filter(os.path.isfile, places), None)) is None:
            raise MXNetError(f"The archive in '{self._root}' has no {_FILES[self._segment]}.")
        return path

    def _get_data(self) -> None:
        with blaming(f"'{(path := self._path())}'"), open(path, encoding="utf-8-sig") as stream:
            lines = list(filter(None, map(str.split, stream)))
        self._counter = Counter(word for line in lines for word in line)
        self._vocab = self._vocab or Vocabulary(self._counter, reserved_tokens=[_END_OF_LINE])
        ids = np.array(self._vocab.to_indices([w for line in lines for w in (*line, _END_OF_LINE)]), "int32")
        used = max(len(ids) - 1, 0) // self._seq_len * self._seq_len
        self._data, self._label = (
            for_mode(_from_numpy(ids[start : start + used].reshape(-1, self._seq_len).copy(), None))
            for start in (0, 1)
        )


class WikiText2(_WikiText):
    """Two million words of Wikipedia. A sample is `seq_len` ids, and its label the ids that follow each.

    Args:
        root: the folder of the files, by default `datasets/wikitext-2` in `MXNET_HOME` or `~/.mxnet`. A file
            that it lacks is downloaded.
        segment: "train", "validation" or "test".
        vocab: the Vocabulary that gives the ids. By default one is made of this segment, so give the training
            set's `vocabulary` to the other two.
        seq_len: the number of words in a sample. The end of a line counts as the word `<eos>`.
    """

    _name, _archive_sha1 = "wikitext-2", "3c914d17d80b1459be871a5039ac23e752a53cbe"


class WikiText103(_WikiText):
    """Like `WikiText2`, with 103 million words.

    Args:
        root, segment, vocab, seq_len: as for WikiText2. The default folder is `datasets/wikitext-103`.
    """

    _name, _archive_sha1 = "wikitext-103", "0aec09a7537b58d4bb65362fee27650eeaba625a"
