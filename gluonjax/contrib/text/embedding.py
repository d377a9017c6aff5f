"""Vocabularies with a vector for each token."""

import os
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from gluonjax import ndarray
from gluonjax._core.errors import BadArgument, located
from gluonjax._core.registry import Registry
from gluonjax._formats.archives import unpack
from gluonjax._formats.download import _get_repo_file_url, download
from gluonjax._formats.files import Path, path_of
from gluonjax._formats.word_vectors import read_word_vectors
from gluonjax._runtime.flavours import for_mode
from gluonjax.base import _as_list, data_dir
from gluonjax.contrib.text._published import FAST_TEXT, GLOVE, Archive
from gluonjax.contrib.text.vocab import Vocabulary

__all__ = [
    "CompositeEmbedding",
    "CustomEmbedding",
    "FastText",
    "GloVe",
    "create",
    "get_pretrained_file_names",
    "register",
]

_registry = Registry("token embedding")


def register(embedding_cls: type) -> type:
    """A decorator that makes the class `embedding_cls` known to `create`, by its name in lower case."""
    return _registry.register(embedding_cls)


def create(embedding_name: str, **kwargs: Any) -> Any:
    """An instance of `embedding_name`: "glove", "fasttext" or a registered class. It gets `kwargs`."""
    return _registry.create(embedding_name, **kwargs)


def get_pretrained_file_names(embedding_name: str | None = None) -> Any:
    """The files that the kind `embedding_name` offers, or a dict with those of every kind."""
    files = {name: list(kind.pretrained_file_name_sha1) for name, kind in _registry.items()}
    if embedding_name not in (None, *files):
        raise KeyError(f"There is no embedding {embedding_name!r}. Choose from: {', '.join(files)}.")
    return files if embedding_name is None else files[embedding_name]


class _TokenEmbedding(Vocabulary):
    """A vocabulary whose row of `idx_to_vec` is each token's vector."""

    _idx_to_vec: Any

    @property
    def vec_len(self) -> int:
        """The length of a token's vector."""
        return self._idx_to_vec.shape[1]

    @property
    def idx_to_vec(self) -> Any:
        """An array of (tokens, vec_len), with each token's vector in the row of its number."""
        return self._idx_to_vec

    def _load_embedding(
        self, path: Path, elem_delim: str, init_unknown_vec: Callable[..., Any], encoding: str = "utf8"
    ) -> None:
        """Add a file's tokens. Those that were here before, and that it lacks, count as unknown."""
        if not os.path.isfile(path := os.path.expanduser(path_of(path))):
            raise ValueError(located(f"There is no file of vectors at '{path}'."))
        vectors = read_word_vectors(path, elem_delim, encoding)
        if (unknown := vectors.get(self.unknown_token)) is None:
            unknown = np.asarray(init_unknown_vec(shape=len(next(iter(vectors.values())))))
        self._number(dict.fromkeys([*self.idx_to_token, *vectors]))
        self._idx_to_vec = for_mode(
            ndarray.array(np.stack([vectors.get(t, unknown) for t in self.idx_to_token]))
        )

    def _take_from(self, vocabulary: Vocabulary, sources: Sequence["_TokenEmbedding"]) -> None:
        """Have the tokens of `vocabulary`, each with its vectors from all sources side by side."""
        if not isinstance(vocabulary, Vocabulary) or not all(isinstance(s, _TokenEmbedding) for s in sources):
            raise BadArgument(located("Expected a contrib.text Vocabulary, and embeddings of contrib.text."))
        tokens = vocabulary.idx_to_token
        parts = [each.idx_to_vec.asnumpy()[[0, *each.to_indices(tokens[1:])]] for each in sources]
        Vocabulary.__init__(self, None, None, 1, vocabulary.unknown_token, vocabulary.reserved_tokens)
        self._number(tokens)
        self._idx_to_vec = for_mode(ndarray.array(np.hstack(parts)))

    def _rows(self, tokens: Sequence[Any]) -> Any:
        return for_mode(ndarray.array(self.to_indices(list(tokens)), dtype="int32"))

    def get_vecs_by_tokens(self, tokens: Any, lower_case_backup: bool = False) -> Any:
        """The vector of a token, or a row for each if `tokens` is a list.

        An unknown token has the unknown token's vector. With `lower_case_backup` it is first tried in lower
        case.
        """
        listed = tokens if isinstance(tokens, list) else [tokens]
        if lower_case_backup:
            listed = [token if token in self.token_to_idx else token.lower() for token in listed]
        vectors = self._idx_to_vec[self._rows(listed)]
        return vectors if isinstance(tokens, list) else vectors[0]

    def update_token_vectors(self, tokens: Any, new_vectors: Any) -> None:
        """Replace the vectors of `tokens`, one or a list, by the rows of `new_vectors`."""
        listed = tokens if isinstance(tokens, list) else [tokens]
        shape = (len(listed), self.vec_len)
        if getattr(new_vectors, "shape", None) not in (shape, shape[len(listed) == 1 :]):
            raise BadArgument(located(f"new_vectors must be an array of shape {shape}."))
        if strangers := [token for token in listed if token not in self.token_to_idx]:
            advice = f"To change the vector of all unknown tokens, name {self.unknown_token!r}"
            raise ValueError(located(f"The token {strangers[0]!r} is unknown. {advice}."))
        self._idx_to_vec[self._rows(listed)] = new_vectors.reshape(shape)


class CustomEmbedding(_TokenEmbedding):
    """The vectors of a text file, each line of which is a token and numbers.

    Args:
        pretrained_file_path: the file.
        elem_delim: what separates the parts of a line.
        encoding: that of the file.
        init_unknown_vec: is called with `shape=` to make the unknown token's vector, unless the file has it.
        vocabulary: if it is given, the tokens and their numbers are this Vocabulary's.
        **kwargs: the arguments of Vocabulary, such as `unknown_token`.
    """

    def __init__(
        self,
        pretrained_file_path: Path,
        elem_delim: str = " ",
        encoding: str = "utf8",
        init_unknown_vec: Callable[..., Any] = ndarray.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._load_embedding(pretrained_file_path, elem_delim, init_unknown_vec, encoding)
        if vocabulary is not None:
            self._take_from(vocabulary, [self])


class _Published(CustomEmbedding):
    _folder: ClassVar[str]
    _usual_file: ClassVar[str]
    pretrained_file_name_sha1: ClassVar[dict[str, Archive]]

    def __init__(
        self,
        pretrained_file_name: str | None = None,
        embedding_root: Path | None = None,
        init_unknown_vec: Callable[..., Any] = ndarray.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        name = pretrained_file_name or self._usual_file
        if name not in self.pretrained_file_name_sha1:
            raise KeyError(f"{self._folder} has no file {name!r}. See get_pretrained_file_names().")
        root = os.path.expanduser(embedding_root or os.path.join(data_dir(), "embeddings"))
        folder = os.path.join(root, self._folder)
        if not os.path.isfile(path := os.path.join(folder, name)):
            archive, sha1 = self.pretrained_file_name_sha1[name]
            url = _get_repo_file_url(f"gluon/embeddings/{self._folder}", archive)
            unpack(download(url, os.path.join(folder, archive), sha1_hash=sha1), folder)
        super().__init__(path, " ", "utf8", init_unknown_vec, vocabulary, **kwargs)


@register
class GloVe(_Published):
    """Stanford's vectors. A file that `<embedding_root>/glove` lacks is downloaded.

    Args:
        pretrained_file_name: one of those that `get_pretrained_file_names` lists.
        embedding_root: the folder of all embeddings, by default `embeddings` in `MXNET_HOME` or `~/.mxnet`.
        init_unknown_vec, vocabulary, **kwargs: as for CustomEmbedding.
    """

    _folder, _usual_file, pretrained_file_name_sha1 = "glove", "glove.840B.300d.txt", GLOVE


@register
class FastText(_Published):
    """Facebook's vectors. A file that `<embedding_root>/fasttext` lacks is downloaded.

    Args:
        pretrained_file_name: one of those that `get_pretrained_file_names` lists.
        embedding_root: the folder of all embeddings, by default `embeddings` in `MXNET_HOME` or `~/.mxnet`.
        init_unknown_vec, vocabulary, **kwargs: as for CustomEmbedding.
    """

    _folder, _usual_file, pretrained_file_name_sha1 = "fasttext", "wiki.simple.vec", FAST_TEXT


class CompositeEmbedding(_TokenEmbedding):
    """For each token of `vocabulary`, its vectors from `token_embeddings`, side by side.

    `token_embeddings` is one embedding, or a list of them.
    """

    def __init__(self, vocabulary: Vocabulary, token_embeddings: Any) -> None:
        self._take_from(vocabulary, _as_list(token_embeddings))
