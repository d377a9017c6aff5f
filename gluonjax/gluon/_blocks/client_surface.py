"""MXNet's private names that other packages use, and that gluonjax itself has no need of.

They are derived from what blocks really keep. docs/compatibility.md lists them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gluonjax._core.nest import ARRAY, Nest
from gluonjax._graph.ir import Entry
from gluonjax._runtime.handle import Handle
from gluonjax._tracing.trace import symbolic
from gluonjax.symbol import Symbol, var

Format = int | list["Format"]
"""How values nest: 0 is an array, -1 is None, and a larger number is a Symbol of that many outputs."""


def _flatten(args: Any, inout_str: str) -> tuple[list[Any], Format]:
    """The arrays and Nones in nested lists, and their format. `inout_str` names them in an error."""
    if args is None:
        return [None], -1
    if isinstance(args, Handle):
        count = len(args.list_outputs()) if isinstance(args, Symbol) else 1
        return [args], count if count > 1 else 0
    if not isinstance(args, list | tuple):
        raise ValueError(f"The {inout_str} must be NDArrays or Symbols in nested lists, not {args!r}.")
    parts = [_flatten(each, inout_str) for each in args]
    return [leaf for leaves, _ in parts for leaf in leaves], [fmt for _, fmt in parts]


def _regroup(args: Any, fmt: Format) -> Any:
    """The inverse of `_flatten`."""

    def take(remaining: Iterator[Any], fmt: Format) -> Any:
        if not isinstance(fmt, int):
            return [take(remaining, each) for each in fmt]
        return [next(remaining) for _ in range(fmt)] if fmt > 0 else next(remaining)

    try:
        return take(iter(args), fmt)
    except StopIteration:
        raise ValueError(f"{len(args)} values are too few for the format {fmt}.") from None


def format_of(nest: Nest) -> Format:
    if nest.is_leaf:
        return 0 if nest.is_array else -1
    return [format_of(child) for child in nest.children]


def nest_of(fmt: Format) -> Nest:
    if isinstance(fmt, int) and fmt <= 0:
        return ARRAY if fmt == 0 else Nest.constant(None)
    return Nest.list_of([ARRAY] * fmt if isinstance(fmt, int) else map(nest_of, fmt))


class HybridBlockSurface:
    """What gluonts and export scripts ask of a HybridBlock. All describe its latest compiled call."""

    @property
    def _in_format(self: Any) -> Format | None:
        if self._cache.latest is None:
            return None
        args, _ = self._cache.latest.nest.children
        return format_of(args)

    @property
    def _out_format(self: Any) -> Format | None:
        latest = self._cache.latest
        return None if latest is None else format_of(latest.traced.structure)

    @property
    def _cached_graph(self: Any) -> tuple[Any, ...]:
        """The input variables and the output Symbol."""
        if self._cache.latest is None:
            return ()
        model = self._model()
        inputs = sorted(
            (n for n in model.graph.variables if n.name not in model.values), key=lambda n: n.serial
        )
        return [symbolic(Entry(node), Symbol) for node in inputs], Symbol._from_entries(model.graph.outputs)


class SymbolBlockSurface:
    """gluonts writes the formats beside an exported model, and sets them on the block that it imports."""

    _given_in_format: Format | None = None

    @property
    def _in_format(self: Any) -> Format:
        return [0] * len(self._input_names) if self._given_in_format is None else self._given_in_format

    @_in_format.setter
    def _in_format(self, fmt: Format) -> None:
        self._given_in_format = fmt  # a call takes its arrays however they nest

    @property
    def _out_format(self: Any) -> Format:
        return format_of(self._structure)

    @_out_format.setter
    def _out_format(self: Any, fmt: Format) -> None:
        if fmt == self._out_format:  # a format cannot say that a list was a dict
            return
        structure, count = nest_of(fmt), len(self._symbol._entries())
        if len(structure.paths()) != count:
            raise ValueError(f"The format {fmt} does not fit a block of {count} output(s).")
        self._structure = structure
        self._clear_cached_op()

    @property
    def _cached_graph(self: Any) -> tuple[Any, ...]:
        return [var(name) for name in self._input_names], self._symbol
