"""Keeping one call's arrays so that a later call can write into their memory."""

import weakref
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

SMALLEST = 128 << 10
"""An array of fewer bytes is not worth keeping."""


class Loan:
    """While anything refers to it, the arrays that it was given for are in use.

    Its end runs no code, because a finalizer would swallow a Ctrl-C.
    """


class Borrowed(list[Any]):
    """A list that keeps a loan alive."""

    def __init__(self, items: Iterable[Any], loan: Loan) -> None:
        super().__init__(items)
        self.loan = loan


class Spares:
    """Sets of arrays of the same shapes. Threads need no lock: a set is looked at outside the queue."""

    _all: ClassVar[set[weakref.ref["Spares"]]] = set()

    def __init__(self) -> None:
        self._sets: deque[tuple[weakref.ref[Loan], Sequence[Any]]] = deque()
        self._all.add(weakref.ref(self, self._all.discard))

    def lend(self, arrays: Sequence[Any]) -> Loan:
        self._sets.append((weakref.ref(loan := Loan()), arrays))
        return loan

    def take(self) -> Sequence[Any] | None:
        """A set that is no longer in use.

        If there is none, the caller will make one. All idle sets then go first, so that the arrays which are
        kept never take more memory than was once in use at one time.
        """
        if (arrays := next(self._idle(), None)) is None:
            self.drop_all_idle()
        return arrays

    @classmethod
    def drop_all_idle(cls) -> None:
        for reference in cls._all.copy():
            if spares := reference():
                list(spares._idle())

    def _idle(self) -> Iterator[Sequence[Any]]:
        """Each set that it gives has been taken out."""
        with suppress(IndexError):  # another thread took the last one
            for _ in range(len(self._sets)):
                loan, arrays = entry = self._sets.popleft()
                if loan() is None:
                    yield arrays
                else:
                    self._sets.append(entry)


class Shelf:
    """Single arrays of one shape, dtype and device. It lasts as long as a program that can take them."""

    _all: ClassVar[dict[Hashable, weakref.ref["Shelf"]]] = {}

    def __init__(self) -> None:
        self._arrays: deque[Any] = deque()
        self._room = 0

    @classmethod
    def of(cls, kind: Hashable, room: int) -> "Shelf":
        """The shelf for arrays of this kind, which from now on keeps at least `room` of them."""
        if (shelf := cls._find(kind)) is None:
            cls._all[kind] = weakref.ref(shelf := cls(), partial(cls._all.pop, kind))
        shelf._room = max(shelf._room, room)
        return shelf

    @classmethod
    def offer(cls, kind: Hashable, array: Any) -> None:
        """Nothing else may refer to `array`."""
        if (shelf := cls._find(kind)) and len(shelf._arrays) < shelf._room:
            shelf._arrays.append(array)

    @classmethod
    def _find(cls, kind: Hashable) -> "Shelf | None":
        reference = cls._all.get(kind)
        return reference() if reference else None

    @classmethod
    def empty_all(cls) -> None:
        for kind in cls._all.copy():
            if shelf := cls._find(kind):
                shelf._arrays.clear()

    def take(self) -> Any:
        """An array, or None."""
        with suppress(IndexError):
            return self._arrays.popleft()
