"""Dropout, and cells that change what another cell gives."""

import numbers
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gluonjax import symbol
from gluonjax._core.errors import BadArgument, located
from gluonjax.rnn._base import Arrays, BaseRNNCell, RNNParams, Stepped, _normalize_sequence
from gluonjax.symbol import Symbol


class DropoutCell(BaseRNNCell):
    """Dropout on the input. It has no state.

    Args:
        dropout: the share of elements to drop in training.
        prefix, params: as for BaseRNNCell.
    """

    def __init__(self, dropout: float, prefix: str = "dropout_", params: RNNParams | None = None) -> None:
        super().__init__(prefix, params)
        if not isinstance(dropout, numbers.Real):
            raise BadArgument(located(f"dropout must be a probability, not {dropout!r}."))
        self.dropout: Any = dropout

    @property
    def state_info(self) -> list[Any]:
        return []

    def __call__(self, inputs: Any, states: Any) -> Stepped:
        return symbol.Dropout(inputs, p=self.dropout) if self.dropout > 0 else inputs, states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Stepped:
        self.reset()
        sequence, _ = _normalize_sequence(length, inputs, layout, merge_outputs)
        if isinstance(sequence, Symbol):
            return self(sequence, [])
        return super().unroll(length, sequence, begin_state, layout, merge_outputs)


class ModifierCell(BaseRNNCell):
    """The base of cells that wrap `base_cell`, and have its weights and its states."""

    def __init__(self, base_cell: BaseRNNCell) -> None:
        super().__init__()
        self.base_cell, base_cell._modified = base_cell, True

    @contextmanager
    def _unwrapped(self) -> Iterator[BaseRNNCell]:
        self.base_cell._modified = False
        try:
            yield self.base_cell
        finally:
            self.base_cell._modified = True

    @property
    def params(self) -> RNNParams:
        self._own_params = False
        return self.base_cell.params

    @property
    def state_info(self) -> list[Any]:
        return self.base_cell.state_info

    def begin_state(self, init_sym: Callable[..., Any] = symbol.zeros, **kwargs: Any) -> list[Any]:  # type: ignore[override]
        """The first states of the wrapped cell. `init_sym` makes each, and gets `kwargs`."""
        self._refuse_if_wrapped()
        with self._unwrapped() as cell:
            return cell.begin_state(kwargs.pop("func", init_sym), **kwargs)

    def unpack_weights(self, args: Arrays) -> Arrays:
        return self.base_cell.unpack_weights(args)

    def pack_weights(self, args: Arrays) -> Arrays:
        return self.base_cell.pack_weights(args)


def _zoned_out(rate: float, new: Symbol, old: Symbol) -> Any:
    return symbol.where(symbol.Dropout(symbol.ones_like(new), p=rate), new, old) if rate else new


class ZoneoutCell(ModifierCell):
    """In training, each element of the output and the states keeps its last value with some probability.

    Args:
        base_cell: the cell to wrap. It must be one that can be called for a single step.
        zoneout_outputs, zoneout_states: that probability for the output, and for the states.
    """

    def __init__(
        self, base_cell: BaseRNNCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        if type(base_cell).__call__ is BaseRNNCell.__call__:
            problem = f"Zoneout acts on each step, and a {type(base_cell).__name__} can only be unrolled"
            raise BadArgument(located(f"{problem}. Wrap the cells inside it, or those of unfuse()."))
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def reset(self) -> None:
        super().reset()
        self.prev_output: Any = None

    def __call__(self, inputs: Any, states: Any) -> Stepped:
        output, new_states = self.base_cell(inputs, states)
        before = symbol.zeros((0, 0)) if self.prev_output is None else self.prev_output
        self.prev_output = _zoned_out(self.zoneout_outputs, output, before)
        pairs = zip(new_states, states, strict=True)
        return self.prev_output, [_zoned_out(self.zoneout_states, *pair) for pair in pairs]


def _with_residual(output: Symbol, inputs: Symbol) -> Any:
    return symbol.elemwise_add(output, inputs, name=f"{output.name}_plus_residual")


class ResidualCell(ModifierCell):
    """Adds the input to the output of `base_cell`, so the two must have the same shape."""

    def __call__(self, inputs: Any, states: Any) -> Stepped:
        output, states = self.base_cell(inputs, states)
        return _with_residual(output, inputs), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Stepped:
        self.reset()
        with self._unwrapped() as cell:
            outputs, states = cell.unroll(
                length, inputs=inputs, begin_state=begin_state, layout=layout, merge_outputs=merge_outputs
            )
        merged = isinstance(outputs, Symbol)
        inputs, _ = _normalize_sequence(length, inputs, layout, merged)
        return _with_residual(outputs, inputs) if merged else list(
            map(_with_residual, outputs, inputs)
        ), states
