"""Cells that are made of several others: stacked, or side by side in two directions."""

from collections.abc import Callable, Iterator
from typing import Any

from gluonjax import ndarray
from gluonjax._core.errors import located
from gluonjax._runtime.handle import Handle
from gluonjax.gluon.rnn._base import HybridRecurrentCell, RecurrentCell
from gluonjax.gluon.rnn._sequences import Unrolling


class _Several(RecurrentCell):
    """A cell whose states are those of its children, one after another."""

    def _cells(self) -> list[Any]:
        return list(self._children.values())

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return [info for cell in self._cells() for info in cell.state_info(batch_size)]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any
    ) -> list[Any]:
        self._check_unmodified()
        kwargs |= {"batch_size": batch_size, "func": func}
        return [state for cell in self._cells() for state in cell.begin_state(**kwargs)]

    def _with_their_states(self, states: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
        counts = [len(cell.state_info()) for cell in self._cells()]
        if isinstance(states, Handle) or len(states) != sum(counts):
            problem = f"{type(self).__name__} takes one flat list of {sum(counts)} state(s)"
            raise ValueError(located(f"{problem}. See begin_state()."))
        start = 0
        for cell, count in zip(self._cells(), counts, strict=True):
            yield cell, list(states[start : start + count])
            start += count


class _Stack(_Several):
    def add(self, cell: RecurrentCell) -> None:
        """Put `cell` on top of the stack."""
        self.register_child(cell)

    def __getitem__(self, position: int) -> Any:
        return self._cells()[position]

    def __len__(self) -> int:
        return len(self._children)

    def __repr__(self) -> str:
        lines = (f"({key}): " + repr(cell).replace("\n", "\n  ") for key, cell in self._children.items())
        return "{}(\n{}\n)".format(type(self).__name__, "\n".join(lines))

    def _step(self, inputs: Any, states: list[Any]) -> tuple[Any, list[Any]]:
        following = []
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
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """Unroll each cell over the outputs of the one below."""
        self.reset()
        unrolling = Unrolling(length, inputs, layout)
        last_states = []
        pairs = self._with_their_states(self._first_states(begin_state, unrolling))
        for count, (cell, own) in enumerate(pairs, 1):
            merge = merge_outputs if count == len(self) else None
            inputs, own = cell.unroll(length, inputs, own, layout, merge, valid_length)
            last_states += own
        return inputs, last_states


class SequentialRNNCell(_Stack):
    """A stack of cells, each of which takes the output of the one before.

    Fill it with `add`. Its states are those of all its cells, in one flat list.

    Args:
        prefix, params: as for Block.
    """

    def forward(self, inputs: Any, states: list[Any]) -> tuple[Any, list[Any]]:
        self._counter += 1
        return self._step(inputs, states)


class HybridSequentialRNNCell(_Stack, HybridRecurrentCell):
    """A stack of hybrid cells, whose step compiles as one graph.

    Fill it with `add`. Its states are those of all its cells, in one flat list.

    Args:
        prefix, params: as for Block.
    """

    def hybrid_forward(self, F: Any, inputs: Any, states: list[Any]) -> tuple[Any, list[Any]]:
        return self._step(inputs, states)


class BidirectionalCell(_Several, HybridRecurrentCell):
    """Unrolls one cell forwards and another backwards, and joins their outputs' features.

    It needs the whole sequence, so use `unroll`: it cannot be called for one step.

    Args:
        l_cell: the cell that reads from the first step to the last.
        r_cell: the cell that reads from the last step to the first.
        output_prefix: begins the names of the outputs in a graph.
    """

    def __init__(self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = "bi_") -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")
        self._output_prefix = output_prefix

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(located("Bidirectional cannot be stepped. Use unroll()."))

    def __repr__(self) -> str:
        return "{}(forward={}, backward={})".format(type(self).__name__, *self._cells())

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """The states are those of the forward cell, then those of the backward one."""
        self.reset()
        unrolling = Unrolling(length, inputs, layout)
        F, steps, prefix = unrolling.F, unrolling.steps(inputs), self._output_prefix
        (left, l_states), (right, r_states) = self._with_their_states(
            self._first_states(begin_state, unrolling)
        )
        forwards, l_states = left.unroll(length, steps, l_states, layout, merge_outputs, valid_length)
        flipped = unrolling.reversed(steps, valid_length)
        backwards, r_states = right.unroll(length, flipped, r_states, layout, False, valid_length)
        backwards = unrolling.reversed(backwards, valid_length)
        if isinstance(forwards, Handle):
            outputs = F.concat(forwards, unrolling.merged(backwards), dim=2, name=f"{prefix}out")
        else:
            pairs = enumerate(zip(forwards, backwards, strict=True))
            outputs = [F.concat(*pair, dim=1, name=f"{prefix}t{step}") for step, pair in pairs]
        return outputs, [*l_states, *r_states]
