"""Showing and shortening names, which came from a file and so may hold anything."""

from collections.abc import Collection


def printable(text: object, limit: int | None = None) -> str:
    r"""`text` on one line, with each control or invisible character spelled out, and cut to `limit`.

    >>> print(printable("a\x1b[2J\n\u202e"))
    a\x1b[2J\n\u202e
    """
    shown = str(text)
    if not shown.isprintable():
        shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in shown)
    if limit is None or len(shown) <= limit:
        return shown
    head = (limit - 3) // 2
    return f"{shown[:head]}...{shown[head + 3 - limit :]}"  # names differ most at their ends


def printable_lines(text: str) -> str:
    """`printable`, for a message of several lines."""
    return "\n".join(map(printable, text.split("\n")))


def common_prefix(names: Collection[str]) -> str:
    """The longest text that all of them start with.

    >>> common_prefix(["a_x1", "a_x10", "a_y"]), common_prefix(["ab", "a"]), common_prefix([])
    ('a_', 'a', '')
    """
    first, last = min(names, default=""), max(names, default="")
    return next((first[:at] for at, letter in enumerate(first) if letter != last[at]), first)
