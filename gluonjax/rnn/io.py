"""Sentences as numbers, and batches of them by length."""

import bisect
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.errors import BadArgument, located
from gluonjax.io import DataBatch, DataDesc, DataIter

__all__ = ["BucketSentenceIter", "encode_sentences"]


def encode_sentences(
    sentences: Iterable[Iterable[Any]],
    vocab: dict[Any, int] | None = None,
    invalid_label: int = -1,
    invalid_key: Any = "\n",
    start_label: int = 0,
    unknown_token: Any = None,
) -> tuple[list[list[int]], dict[Any, int]]:
    """Each sentence as a list of ids, and the vocabulary.

    Args:
        sentences: lists of words.
        vocab: a dict from words to ids. Without it, words are numbered as they come.
        invalid_label, invalid_key: the id that is kept for padding, and the word that has it in a new
            vocabulary.
        start_label: the first id that a new word may get.
        unknown_token: every word that the vocabulary lacks counts as this one. Without it, a word that
            `vocab` lacks is an error.
    """
    known = {invalid_key: invalid_label} if vocab is None else vocab
    taken, following = {invalid_label, *known.values()}, start_label

    def id_of(word: Any) -> int:
        nonlocal following
        if word not in known and unknown_token:
            word = unknown_token
        elif word not in known and vocab is not None:
            raise BadArgument(located(f"Unknown token {word!r}. Add it to vocab, or give unknown_token."))
        if word not in known:
            while following in taken:
                following += 1
            known[word], following = following, following + 1
        return known[word]

    return [list(map(id_of, sentence)) for sentence in sentences], known


class BucketSentenceIter(DataIter):
    """Batches for a language model and a `BucketingModule`. The label of each word is the next one.

    Args:
        sentences: lists of ids.
        batch_size: the number of sentences in a batch. Those that do not fill a batch are left out of an
            epoch.
        buckets: the lengths of the batches. A sentence goes to the shortest that holds it, and is left out if
            none does. By default they are the lengths that fill a batch.
        invalid_label: the id with which sentences are padded.
        data_name, label_name: the names of the variables that the batches feed.
        dtype: that of the batches.
        layout: "NT" for (batch, length), or "TN" for (length, batch).
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[int]],
        batch_size: int,
        buckets: Sequence[int] | None = None,
        invalid_label: int = -1,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        layout: str = "NT",
    ) -> None:
        super().__init__(batch_size)
        self.layout, self.major_axis = layout, layout.find("N")
        if self.major_axis not in (0, 1):
            raise ValueError(located(f"layout must be 'NT' or 'TN', not {layout!r}."))
        self.data_name, self.label_name = data_name, label_name
        self.dtype, self.invalid_label = dtype, invalid_label
        counts = Counter(map(len, sentences))
        lengths = sorted(buckets or (size for size, count in counts.items() if count >= batch_size))
        rows = defaultdict(list)
        for sentence in sentences:
            if (at := bisect.bisect_left(lengths, len(sentence))) < len(lengths):
                rows[lengths[at]].append([*sentence, *[invalid_label] * (lengths[at] - len(sentence))])
        if not rows:
            raise ValueError(located(f"No sentence fits the buckets {lengths}. Give longer ones."))
        if left_out := len(sentences) - sum(map(len, rows.values())):
            print(f"WARNING: {left_out} sentence(s) are longer than {lengths[-1]} words, and are left out.")
        self.buckets = sorted(rows)
        self.data = [np.array(rows[length], dtype) for length in self.buckets]
        self.default_bucket_key = self.buckets[-1]
        self.provide_data, self.provide_label = self._described(self.default_bucket_key)
        self.idx = [
            (bucket, batch * batch_size)
            for bucket, table in enumerate(self.data)
            for batch in range(len(table) // batch_size)
        ]
        self.reset()

    def _described(self, length: int) -> list[list[DataDesc]]:
        shape = (length, self.batch_size) if self.major_axis else (self.batch_size, length)
        return [[DataDesc(name, shape, layout=self.layout)] for name in (self.data_name, self.label_name)]

    def reset(self) -> None:
        """Shuffle the batches by `random`, and each bucket's sentences by `numpy.random`."""
        self.curr_idx = 0
        random.shuffle(self.idx)
        for table in self.data:
            np.random.shuffle(table)

    def next(self) -> DataBatch:
        if self.curr_idx >= len(self.idx):
            raise StopIteration
        bucket, start = self.idx[self.curr_idx]
        self.curr_idx += 1
        words = self.data[bucket][start : start + self.batch_size]
        following = np.roll(words, -1, 1)
        following[:, -1] = self.invalid_label
        data, label = (
            [ndarray.array(each.T if self.major_axis else each, dtype=self.dtype)]
            for each in (words, following)
        )
        return DataBatch(data, label, 0, None, self.buckets[bucket], *self._described(self.buckets[bucket]))
