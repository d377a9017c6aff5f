"""How arrays and constants nest in the arguments or the result of a call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


class Nest(NamedTuple):
    """A list, a tuple or a dict of nests, or a leaf. A leaf is a constant, or the place of an array.

    A nest holds no array, so it can be the key of a cache. That of a call is a pair: `args, kwargs`.
    """

    kind: type | None
    """The class of the container or of the constant. It is None for an array."""
    keys: tuple[Any, ...] | None = None
    """The keys, if this is a dict or a record."""
    children: tuple[Nest, ...] = ()
    is_leaf: bool = False
    value: Any = None
    """The constant, or the array's flavour."""
    is_negative_zero: bool = False
    """It equals zero, and yet gives other results."""

    @staticmethod
    def constant(value: Any) -> Nest:
        return Nest(type(value), is_leaf=True, value=value)

    @staticmethod
    def list_of(children: Iterable[Nest]) -> Nest:
        return Nest(list, children=tuple(children))

    def plain(self) -> Any:
        """The nest as pickles hold it: an array's flavour, `(kind, value)` or `(kind, keys, children)`."""
        if self.is_leaf:
            return self.value if self.is_array else (self.kind, self.value)
        return self.kind, self.keys, tuple(child.plain() for child in self.children)

    @staticmethod
    def from_plain(plain: Any) -> Nest:
        match plain:
            case (kind, keys, children):
                return Nest(kind, keys, tuple(map(Nest.from_plain, children)))
            case (_, value):
                return Nest.constant(value)
        return ARRAY if plain is None else ARRAY._replace(value=plain)

    @property
    def is_array(self) -> bool:
        return self.kind is None

    def leaves(self, above: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Nest]]:
        """Each leaf in order, after the keys and positions that lead to it."""
        if self.is_leaf:
            yield above, self
        for key, child in zip(self.keys or range(len(self.children)), self.children, strict=True):
            yield from child.leaves((*above, key))

    def constants(self) -> list[Any]:
        return [leaf.value for _, leaf in self.leaves() if not leaf.is_array]

    def paths(self) -> list[str]:
        """Where each array is, such as `/0/1/mask`."""
        return ["".join(f"/{key}" for key in path) for path, leaf in self.leaves() if leaf.is_array]


ARRAY = Nest(None, is_leaf=True)
"""The place of an array of `nd`, or a Symbol of `sym`."""
