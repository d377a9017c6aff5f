"""Text files with a token and its vector on each line, as GloVe, fastText and word2vec write them."""

import codecs
import warnings

import numpy as np

from gluonjax._core.errors import user_stacklevel
from gluonjax._formats.files import Path, Unreadable, blaming, path_of


def _vector(cells: list[str], line: int, delimiter: str) -> np.ndarray:
    if not cells:
        raise Unreadable(f"line {line} has no {delimiter!r}. If another character separates, give elem_delim")
    try:
        return np.array(cells, "float32")
    except ValueError as error:
        raise Unreadable(f"line {line} must be a token and numbers, but NumPy says: {error}") from None


def read_word_vectors(path: Path, delimiter: str, encoding: str) -> dict[str, np.ndarray]:
    """The vector of each token, in the file's order. Of a token that comes again, the first one counts."""
    vectors: dict[str, np.ndarray] = {}
    width = 0
    encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with blaming(f"'{path_of(path)}'"), open(path, encoding=encoding) as stream:
        for number, line in enumerate(stream, 1):
            if not (text := line.rstrip().rstrip(delimiter)):
                continue
            token, *cells = text.split(delimiter)
            vector = _vector(cells, number, delimiter)
            if not vectors and len(vector) == 1 and token.isdigit():  # a header of the count and the width
                continue
            if len(vector) != (width := width or len(vector)):
                raise Unreadable(
                    f"line {number} has {len(vector)} number(s), and the lines before it {width}"
                )
            if vectors.setdefault(token, vector) is not vector:
                message = f"Line {number} of '{path}' has the token {token!r} again, and is skipped."
                warnings.warn(message, stacklevel=user_stacklevel())
        if not vectors:
            raise Unreadable("it has no vectors")
    return vectors
