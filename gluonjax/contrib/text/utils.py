"""Counting tokens."""

import re
from collections import Counter

__all__ = ["count_tokens_from_str"]


def count_tokens_from_str(
    source_str: str,
    token_delim: str = " ",
    seq_delim: str = "\n",
    to_lower: bool = False,
    counter_to_update: Counter[str] | None = None,
) -> Counter[str]:
    """A Counter of how often each token comes in the text `source_str`.

    Args:
        token_delim, seq_delim: regular expressions for what separates tokens, and sequences of them.
        to_lower: whether tokens are counted in lower case.
        counter_to_update: a Counter to add to and return, in place of a new one.
    """
    counts = Counter[str]() if counter_to_update is None else counter_to_update
    tokens = re.split(f"{token_delim}|{seq_delim}", source_str)
    counts.update(token.lower() if to_lower else token for token in tokens if token)
    return counts
