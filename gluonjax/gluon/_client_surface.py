"""MXNet's private names that other packages use, and that gluonjax itself has no need of.

They are derived from what blocks and parameters really keep. docs/compatibility.md lists them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gluonjax._core.context import cpu
from gluonjax._core.modes import off_the_record
from gluonjax._graph.ir import Entry, Node
from gluonjax._runtime.handle import Handle
from gluonjax._runtime.trace_cache import Constant, is_array
from gluonjax._runtime.tracing import entry_of, symbolic
from gluonjax.gluon._nesting import paths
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


def format_of(structure: Any) -> Format:
    if is_array(structure):
        return 0
    return -1 if type(structure) is Constant else [format_of(child) for child in structure[2]]


def structure_of(fmt: Format) -> Any:
    if isinstance(fmt, int) and fmt <= 0:
        return None if fmt == 0 else Constant(type(None), None)
    return list, None, (None,) * fmt if isinstance(fmt, int) else tuple(map(structure_of, fmt))


class ParameterSurface:
    """What gluoncv and gluonnlp ask of a Parameter."""

    _variable: Node | None

    def _load_init(
        self: Any, data: Any, ctx: Any, cast_dtype: bool = False, dtype_source: str = "current"
    ) -> None:
        """Take a value as if from a file, whether or not the parameter is initialized."""
        from gluonjax.gluon._loading import load_into

        options: dict[str, Any] = {"cast_dtype": cast_dtype, "dtype_source": dtype_source}
        load_into([{"value": self}], {"value": data}, f"the array given for '{self.name}'", ctx, **options)

    def _reduce(self: Any) -> Any:
        """A copy of the value on the CPU."""
        with off_the_record():
            return self._values()[0].copyto(cpu())

    @property
    def _var(self) -> Symbol | None:
        return None if self._variable is None else symbolic(Entry(self._variable), Symbol)

    @_var.setter
    def _var(self, variable: Symbol | None) -> None:
        self._variable = None if variable is None else entry_of(variable).node

    @property
    def _ctx_map(self: Any) -> list[list[int | None]] | None:
        """Each context's position in `_ctx_list`, by the parity of its type and then by its number."""
        table: list[list[int | None]] = [[], []]
        for position, ctx in enumerate(self._ctx_list):
            row = table[ctx.device_typeid & 1]
            row += [None] * (ctx.device_id + 1 - len(row))
            row[ctx.device_id] = position
        return table if self._ctx_list else None

    @_ctx_map.setter
    def _ctx_map(self, table: Any) -> None:
        if table != self._ctx_map:
            raise ValueError("_ctx_map follows from _ctx_list. Set that first, or call reset_ctx().")


class HybridBlockSurface:
    """What gluonts and export scripts ask of a HybridBlock. All describe its latest compiled call."""

    @property
    def _in_format(self: Any) -> Format | None:
        latest = self._cache.latest
        return None if latest is None else format_of(latest[1][2][0])

    @property
    def _out_format(self: Any) -> Format | None:
        latest = self._cache.latest
        return None if latest is None else format_of(latest[0].structure)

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
        structure, count = structure_of(fmt), len(self._symbol._entries())
        if len(list(paths(structure))) != count:
            raise ValueError(f"The format {fmt} does not fit a block of {count} output(s).")
        self._structure = structure
        self._clear_cached_op()

    @property
    def _cached_graph(self: Any) -> tuple[Any, ...]:
        return [var(name) for name in self._input_names], self._symbol
