"""Reading many lines of bare numbers at once. Any other text is left to a reader that can word an error."""

from typing import NamedTuple

import numpy as np

_WORD = 8
"""So many characters fit in a uint64. The first is in the lowest byte."""
_LAST_BYTES = np.array([int.from_bytes(b"\0" * (_WORD - n) + b"\xff" * n, "little") for n in range(9)], "u8")
_LOWEST_BITS = np.uint64(0x0101010101010101)
_POWERS = np.array([10**n for n in range(2 * _WORD + 1)], "float64")
_ZERO, _POINT, _MINUS, _PLUS = b"0.-+"
_OF_A_NUMBER = b"0123456789.+-eE"
_TO_COMMAS = bytes(code if code in _OF_A_NUMBER else ord(",") for code in range(256))


class Numbers(NamedTuple):
    values: np.ndarray
    """In float64, each as `float` would give it."""
    ends: np.ndarray
    """The code of the character that follows each one."""


def _from_digits(words: np.ndarray) -> np.ndarray:
    """The integers that the words spell, with a digit in each byte."""
    # Each product joins neighbours: digits into pairs, those into fours, and those into eight.
    for digits, kept in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, None)):
        words *= np.uint64(10**digits << 8 * digits | 1)
        words >>= np.uint64(8 * digits)
        if kept:
            words &= np.uint64(kept)
    return words.view("<i8")


def _spelled(words: np.ndarray, lengths: np.ndarray, has_points: bool) -> tuple[np.ndarray, np.ndarray]:
    """The last `lengths` bytes of each word as an integer, and how many of its digits are decimals.

    A point is the byte whose top bit is set. The digits after it close the gap, and a zero follows them.
    """
    words &= _LAST_BYTES.take(lengths, mode="clip")
    if not has_points:
        return _from_digits(words), np.zeros(len(words), "uint8")
    from_point = words >> np.uint64(7)
    from_point &= _LOWEST_BITS
    np.negative(from_point, out=from_point)  # this sets every bit from the lowest one up
    changes = words >> np.uint64(8)
    changes ^= words
    changes &= from_point
    words ^= changes
    return _from_digits(words), np.bitwise_count(from_point) // 8


def _words_at(aligned: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The words that begin at these bytes. Each is joined from two, as unaligned reads are slow."""
    if len(places) > 2 * len(aligned):  # for so many, it is cheaper to copy the word at every byte
        return np.ndarray((aligned.nbytes - _WORD,), "<u8", aligned, strides=(1,)).take(places)
    at, shifts = places >> 3, (places.astype("uint8") & 7) * 8
    words, following = aligned.take(at), aligned[1:].take(at)
    words >>= shifts
    following <<= 64 - shifts
    words |= following
    return words


def _unsigned(
    codes: np.ndarray, stops: np.ndarray, lengths: np.ndarray, has_points: bool
) -> tuple[np.ndarray, np.ndarray]:
    """`_spelled`, for the numbers of up to two words that end before `stops`."""
    digits = np.zeros(len(codes) // _WORD + 3, "<u8")
    np.subtract(codes, _ZERO, out=digits[2:].view("uint8")[: len(codes)])
    integers, decimals = _spelled(_words_at(digits[1:], stops), lengths, has_points)
    if lengths.max() > _WORD:
        long = np.flatnonzero(lengths > _WORD)
        heads, places = _spelled(_words_at(digits, stops.take(long)), lengths.take(long) - _WORD, has_points)
        has_point = places != 0  # then the zero that follows the head's digits is not wanted
        integers[long] += heads * np.where(has_point, 10 ** (_WORD - 1), 10**_WORD)
        decimals[long] |= (places + (_WORD - 1)) * has_point
    return integers, decimals


def _short_decimals(text: bytes) -> Numbers | None:
    """Numbers such as `7` and `-0.25`, several times as fast as `loadtxt` reads them.

    Without its point, each must be an integer that float64 holds exactly. One division then rounds it right.
    """
    codes = np.frombuffer(text, np.uint8)
    is_stop = codes - _MINUS > ord("9") - _MINUS  # between those lie the point, the slash and the digits
    if _PLUS in text:
        is_stop &= codes != _PLUS
    stops = np.flatnonzero(is_stop)
    starts = np.empty_like(stops)
    starts[0] = 0
    np.add(stops[:-1], 1, out=starts[1:])
    lengths, is_negative = stops - starts, None
    points = np.count_nonzero(codes == _POINT) if _POINT in text else 0
    if signs := np.count_nonzero(codes - _ZERO > 9) - len(stops) - points:
        first = codes.take(starts)
        is_negative = first == _MINUS
        is_signed = is_negative | (first == _PLUS)
        if np.count_nonzero(is_signed) != signs:
            return None
        lengths -= is_signed
    if lengths.max() > 2 * _WORD:
        return None
    integers, decimals = _unsigned(codes, stops, lengths, bool(points))
    has_point = decimals != 0
    if np.count_nonzero(has_point) != points or integers.max() >= 2**53:
        return None
    if (lengths - has_point if points else lengths).min() == 0:  # it has no digit
        return None
    values = integers.astype("float64")
    if points:
        values /= _POWERS.take(decimals)
    if is_negative is not None:
        values *= 1 - 2 * is_negative.view(np.int8)
    return Numbers(values, codes.take(stops))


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
