"""Reading many lines of bare numbers at once. Any other text is left to a reader that can word an error."""

from typing import NamedTuple

import numpy as np

_WORD = 8
"""So many digits fit in a uint64, one in each byte."""
_LAST_DIGITS = np.array([int.from_bytes(b"\0" * (_WORD - n) + b"\x0f" * n, "little") for n in range(9)], "u8")
_POWERS = np.array([10**n for n in range(2 * _WORD + 1)], "float64")
_OF_A_NUMBER = b"0123456789.+-eE"
_TO_COMMAS = bytes(code if code in _OF_A_NUMBER else ord(",") for code in range(256))


class Numbers(NamedTuple):
    values: np.ndarray
    """In float64, each as `float` would give it."""
    ends: np.ndarray
    """The code of the character that follows each one."""


def _from_digits(words: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The integers that the last `lengths` bytes of the words spell."""
    words &= _LAST_DIGITS.take(lengths, mode="clip")
    # Each product joins neighbours: digits into pairs, those into fours, and those into eight.
    for digits, kept in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
        words *= np.uint64(10**digits << 8 * digits | 1)
        words >>= np.uint64(8 * digits)
        words &= np.uint64(kept)
    return words.view("<i8")


def _integers(text: bytes, stops: np.ndarray, lengths: np.ndarray, longest: int) -> np.ndarray:
    """The runs of up to 16 digits that end before `stops`, in float64."""
    padded = bytes(2 * _WORD) + text
    words = np.ndarray((len(text) + _WORD,), "<u8", padded, strides=(1,))
    found = _from_digits(words[_WORD:].take(stops), lengths)
    if longest > _WORD:
        found += _from_digits(words.take(stops), lengths - _WORD) * 10**_WORD
    return found.astype("float64")


def _short_decimals(text: bytes) -> Numbers | None:
    """Numbers such as `7` and `-0.25`, about twice as fast as `loadtxt` reads them.

    Without its point, each must be an integer that float64 holds exactly. One division then rounds it right.
    """
    codes = np.frombuffer(text, np.uint8)
    stops = np.flatnonzero(codes - ord("0") > 9)
    marks, lengths = codes.take(stops), stops.copy()
    lengths[1:] -= stops[:-1] + 1
    is_point, is_sign = marks == ord("."), (marks == ord("-")) | (marks == ord("+"))
    # Digits come before every mark but a sign.
    if (longest := lengths.max()) > 2 * _WORD or ((lengths == 0) != is_sign).any():
        return None
    runs = _integers(text, stops, lengths, longest)
    is_inner = is_point | is_sign
    if not (inner := np.count_nonzero(is_inner)):
        return Numbers(runs, marks) if runs.max() < 2**53 else None
    last = np.flatnonzero(~is_inner)
    has_point = is_point.take(last - 1)
    first = last - has_point
    before = marks.take(first - 1)
    is_negative = before == ord("-")
    if np.count_nonzero(has_point) + np.count_nonzero(is_negative | (before == ord("+"))) != inner:
        return None
    scales, whole = _POWERS.take(lengths.take(last) * has_point), runs.take(last)
    whole += runs.take(first) * has_point * scales
    if whole.max() >= 2**53:
        return None
    whole /= scales
    whole *= 1 - 2 * is_negative.view(np.int8)
    return Numbers(whole, marks.take(last))


def _any_decimals(text: bytes) -> Numbers | None:
    try:
        values = np.loadtxt([text.translate(_TO_COMMAS)[:-1] or b","], delimiter=",", comments=None, ndmin=1)
    except ValueError:
        return None
    return Numbers(values, np.frombuffer(text.translate(None, _OF_A_NUMBER), np.uint8))


def bare_numbers(lines: str) -> Numbers | None:
    """None unless this is decimal numbers with one character after each. It must end with a line break."""
    if not lines.isascii():
        return None
    text = lines.encode()
    has_exponents = b"e" in text or b"E" in text
    return (None if has_exponents else _short_decimals(text)) or _any_decimals(text)
