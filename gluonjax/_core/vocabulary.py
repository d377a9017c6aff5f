"""Numbers for tokens, which `contrib.text` offers and the WikiText datasets use."""

from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from gluonjax._core.errors import BadArgument, located


class Vocabulary:
    """Numbers for tokens: 0 for the unknown one, then the reserved ones, and then the commonest first.

    Args:
        counter: a Counter of how often each token came.
        most_freq_count: the most tokens to take from it. By default there is no limit.
        min_freq: tokens that came less often are left out.
        unknown_token: stands for every token that has no number.
        reserved_tokens: tokens that always get a number, such as one for padding.

    >>> from collections import Counter
    >>> Vocabulary(Counter("abbccc"), min_freq=2).to_indices(["c", "b", "a"])
    [1, 2, 0]
    """

    __module__ = "gluonjax.contrib.text.vocab"  # what a pickle names

    def __init__(
        self,
        counter: Counter[Any] | None = None,
        most_freq_count: int | None = None,
        min_freq: int = 1,
        unknown_token: Any = "<unk>",
        reserved_tokens: Sequence[Any] | None = None,
    ) -> None:
        special = [unknown_token, *(reserved_tokens or ())]
        if len(set(special)) < len(special):
            raise BadArgument(located("reserved_tokens must differ from each other and from unknown_token."))
        if min_freq <= 0:
            raise BadArgument(located(f"min_freq must be positive, not {min_freq}."))
        if not isinstance(counter, Counter | None):
            raise BadArgument(
                located(f"counter must be a collections.Counter, not a {type(counter).__name__}.")
            )
        counts = counter or Counter()
        common = [token for token, count in counts.items() if count >= min_freq and token not in special]
        common.sort(key=lambda token: (-counts[token], token))
        self._unknown_token = unknown_token
        self._reserved_tokens = None if reserved_tokens is None else list(reserved_tokens)
        self._number([*special, *common[:most_freq_count]])

    def _number(self, tokens: Iterable[Any]) -> None:
        self._idx_to_token = list(tokens)
        self._token_to_idx = {token: at for at, token in enumerate(self._idx_to_token)}

    def __len__(self) -> int:
        return len(self._idx_to_token)

    @property
    def token_to_idx(self) -> dict[Any, int]:
        """A dict from each token to its number."""
        return self._token_to_idx

    @property
    def idx_to_token(self) -> list[Any]:
        """The list of the tokens, in the order of their numbers."""
        return self._idx_to_token

    @property
    def unknown_token(self) -> Any:
        """The token with the number 0, which stands for all that have none."""
        return self._unknown_token

    @property
    def reserved_tokens(self) -> list[Any] | None:
        """The list of the tokens that were reserved, or None."""
        return self._reserved_tokens

    def to_indices(self, tokens: Any) -> Any:
        """The number of a token, or of each if `tokens` is a list. An unknown one has 0."""
        if isinstance(tokens, list):
            return [self._token_to_idx.get(token, 0) for token in tokens]
        return self._token_to_idx.get(tokens, 0)

    def to_tokens(self, indices: Any) -> Any:
        """The token with a number, or with each if `indices` is a list."""
        if isinstance(indices, list):
            return list(map(self.to_tokens, indices))
        if not isinstance(indices, Integral) or not -len(self) <= int(indices) < len(self):
            raise ValueError(located(f"There is no token {indices!r} in a vocabulary of {len(self)}."))
        return self._idx_to_token[int(indices)]
