"""MXNet's private names on a Parameter. docs/compatibility.md lists them."""

from typing import Any

from gluonjax._core.context import cpu
from gluonjax._core.modes import off_the_record
from gluonjax._graph.ir import Entry, Node
from gluonjax._tracing.trace import entry_of, symbolic
from gluonjax.symbol import Symbol


class ParameterSurface:
    """What gluoncv and gluonnlp ask of a Parameter."""

    _variable: Node | None

    def _reduce(self: Any) -> Any:
        """The mean over the contexts, as a new array on the CPU."""
        with off_the_record():
            return self._mean().copyto(cpu())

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
