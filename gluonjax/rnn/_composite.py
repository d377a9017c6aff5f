"""Cells made of other cells."""

from collections.abc import Iterator
from typing import Any

from gluonjax import symbol
from gluonjax._core.errors import BadArgument, located
from gluonjax.rnn._base import Arrays, BaseRNNCell, RNNParams, Stepped, _normalize_sequence
from gluonjax.symbol import Symbol


class _Container(BaseRNNCell):
    """Its states and its weights are those of its cells, in order."""

    _cells: list[BaseRNNCell]

    def __init__(self, params: RNNParams | None = None) -> None:
        super().__init__("", params)
        self._cells, self._override_cell_params = [], params is not None

    def _adopt(self, cell: BaseRNNCell) -> None:
        if self._override_cell_params:
            if not cell._own_params:
                raise BadArgument(
                    located(f"Give params to the {type(self).__name__} or to its cells, not both.")
                )
            cell.params._params.update(self.params._params)
        self.params._params.update(cell.params._params)
        self._cells.append(cell)

    @property
    def state_info(self) -> list[Any]:
        return [info for cell in self._cells for info in cell.state_info]

    def begin_state(self, *args: Any, **kwargs: Any) -> list[Any]:
        """The first states of all its cells, in one list. Each cell gets `args` and `kwargs`."""
        self._refuse_if_wrapped()
        return [state for cell in self._cells for state in cell.begin_state(*args, **kwargs)]

    def _with_their_states(self, states: Any) -> Iterator[tuple[BaseRNNCell, Any]]:
        states, start = self.begin_state() if states is None else states, 0
        for cell in self._cells:
            end = start + len(cell.state_info)
            yield cell, states[start:end]
            start = end

    def unpack_weights(self, args: Arrays) -> Arrays:
        for cell in self._cells:
            args = cell.unpack_weights(args)
        return args

    def pack_weights(self, args: Arrays) -> Arrays:
        for cell in self._cells:
            args = cell.pack_weights(args)
        return args


class SequentialRNNCell(_Container):
    """A stack of cells, of which each takes the output of the one before.

    Args:
        params: an RNNParams whose variables its cells then share.
    """

    def add(self, cell: BaseRNNCell) -> None:
        """Put `cell` on top of the stack."""
        self._adopt(cell)

    def __call__(self, inputs: Any, states: Any) -> Stepped:
        self._counter += 1
        following: list[Any] = []
        for cell, own in self._with_their_states(states):
            inputs, own = cell(inputs, own)
            following += own
        return inputs, following

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Stepped:
        self.reset()
        last: list[Any] = []
        for depth, (cell, own) in enumerate(self._with_their_states(begin_state), 1):
            merge = merge_outputs if depth == len(self._cells) else None
            inputs, own = cell.unroll(
                length, inputs=inputs, begin_state=own, layout=layout, merge_outputs=merge
            )
            last += own
        return inputs, last


class BidirectionalCell(_Container):
    """Runs `l_cell` forwards and `r_cell` backwards, and joins their outputs. It can only be unrolled.

    The last states are a list with each cell's own.

    Args:
        params: an RNNParams whose variables the two cells then share.
        output_prefix: starts the names of the joined outputs.
    """

    def __init__(
        self,
        l_cell: BaseRNNCell,
        r_cell: BaseRNNCell,
        params: RNNParams | None = None,
        output_prefix: str = "bi_",
    ) -> None:
        super().__init__(params)
        self._output_prefix = output_prefix
        self._adopt(l_cell)
        self._adopt(r_cell)

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Stepped:
        self.reset()
        steps, axis = _normalize_sequence(length, inputs, layout, False)
        (ahead, ahead_states), (back, back_states) = (
            cell.unroll(length, inputs=order, begin_state=own, layout=layout, merge_outputs=merge_outputs)
            for (cell, own), order in zip(
                self._with_their_states(begin_state), (steps, list(steps)[::-1]), strict=True
            )
        )
        name = self._output_prefix
        if isinstance(ahead, Symbol) and isinstance(back, Symbol):
            outputs = symbol.Concat(ahead, symbol.reverse(back, axis=axis), dim=2, name=f"{name}out")
        else:
            ahead, back = (_normalize_sequence(length, each, layout, False)[0] for each in (ahead, back))
            outputs = [
                symbol.Concat(ahead[at], back[~at], dim=1, name=f"{name}t{at}") for at in range(length)
            ]
        return outputs, [ahead_states, back_states]
