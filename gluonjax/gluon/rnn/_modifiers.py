"""Dropout as a cell, and the cells that change how another one behaves."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from gluonjax import ndarray
from gluonjax._core.modes import modes
from gluonjax._runtime.handle import Handle
from gluonjax.gluon.parameter import ParameterDict
from gluonjax.gluon.rnn._base import HybridRecurrentCell, RecurrentCell
from gluonjax.gluon.rnn._composite import BidirectionalCell
from gluonjax.gluon.rnn._sequences import Unrolling


class DropoutCell(HybridRecurrentCell):
    """Dropout on the input, as a cell with no states. It goes between the cells of a stack.

    Args:
        rate, axes: as for Dropout.
        prefix, params: as for Block.
    """

    def __init__(
        self,
        rate: float,
        axes: Sequence[int] = (),
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._rate, self._axes = rate, axes

    def _alias(self) -> str:
        return "dropout"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self._rate}, axes={self._axes})"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return []

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        if self._rate:
            inputs = F.Dropout(inputs, p=self._rate, axes=self._axes, name=f"t{self._counter}_fwd")
        return inputs, states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """A merged sequence is one step, whose `axes` count the time axis. Padding is not masked."""
        self.reset()
        inputs = Unrolling(length, inputs, layout).formed(inputs, merge_outputs)
        if isinstance(inputs, Handle):
            return tuple(self(inputs, []))
        return super().unroll(length, inputs, [], layout, merge_outputs)


class Memory:
    """What a cell keeps from step to step. Arrays and each trace's symbols are kept apart."""

    def __init__(self) -> None:
        self._by_trace: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()

    def current(self) -> dict[str, Any]:
        return self._by_trace.setdefault(modes.trace or self, {})


def dropout_mask(F: Any, like: Any, rate: float) -> Any:
    return F.Dropout(F.ones_like(like), p=rate)


class ModifierCell(HybridRecurrentCell):
    """The base class of cells that wrap `base_cell`, and have its parameters and its states."""

    def __init__(self, base_cell: RecurrentCell) -> None:
        if base_cell._modified:
            raise AssertionError(f"Cell {base_cell.name} is already modified: wrap its modifier instead.")
        super().__init__(prefix=base_cell.prefix + self._alias())
        self.base_cell = base_cell
        base_cell._modified = True

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if type(value) is not Memory}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**state, "_memory": Memory()})

    @property
    def params(self) -> ParameterDict:
        return self.base_cell.params

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return self.base_cell.state_info(batch_size)

    @contextmanager
    def _unwrapped(self) -> Iterator[RecurrentCell]:
        self.base_cell._modified = False
        try:
            yield self.base_cell
        finally:
            self.base_cell._modified = True

    def begin_state(
        self, batch_size: Any = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any
    ) -> list[Any]:
        self._check_unmodified()
        if callable(batch_size):  # in MXNet, `func` comes first for these cells alone
            batch_size, func = 0, batch_size
        with self._unwrapped() as cell:
            return cell.begin_state(batch_size=batch_size, func=func, **kwargs)

    def _check_steppable(self, feature: str) -> None:
        if any(isinstance(each, BidirectionalCell) for each in self._descendants()):
            self.base_cell._modified = False
            problem = f"BidirectionalCell doesn't support {feature}, since it cannot be stepped"
            raise AssertionError(f"{problem}. Wrap the two cells inside it instead.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_cell})"


class ZoneoutCell(ModifierCell):
    """In training, each output and state element keeps its last value with the given probability.

    Args:
        base_cell: the cell to wrap. It cannot be bidirectional.
        zoneout_outputs, zoneout_states: the probability for an element of the output, and of a state.
    """

    _remembers_steps = True

    def __init__(
        self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        super().__init__(base_cell)
        self._check_steppable("zoneout")
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def _alias(self) -> str:
        return "zoneout"

    def __repr__(self) -> str:
        rates = f"p_out={self.zoneout_outputs}, p_state={self.zoneout_states}"
        return f"{type(self).__name__}({rates}, {self.base_cell})"

    def reset(self) -> None:
        super().reset()
        self._memory = Memory()

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        output, following = self.base_cell(inputs, states)
        if self.zoneout_outputs:
            memory = self._memory.current()
            last = memory["output"] if memory else F.zeros_like(output)
            output = memory["output"] = F.where(dropout_mask(F, output, self.zoneout_outputs), output, last)
        if self.zoneout_states:
            pairs = zip(following, states, strict=True)
            following = [F.where(dropout_mask(F, new, self.zoneout_states), new, old) for new, old in pairs]
        return output, following


class ResidualCell(ModifierCell):
    """Adds the input to the output of `base_cell`, so the two must have the same shape."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        output, states = self.base_cell(inputs, states)
        return F.elemwise_add(output, inputs, name=f"t{self._counter}_fwd"), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        self.reset()
        with self._unwrapped() as cell:
            outputs, states = cell.unroll(length, inputs, begin_state, layout, merge_outputs, valid_length)
        unrolling = Unrolling(length, inputs, layout)
        if valid_length is not None:
            inputs = unrolling.masked(inputs, valid_length)
        add = unrolling.F.elemwise_add
        if isinstance(outputs, Handle):
            return add(outputs, unrolling.merged(inputs)), states
        return [add(*pair) for pair in zip(outputs, unrolling.steps(inputs), strict=True)], states


class VariationalDropoutCell(ModifierCell):
    """Dropout on the inputs, the first state and the outputs, with masks that last until `reset()`.

    Args:
        base_cell: the cell to wrap. With `drop_states` it cannot be bidirectional.
        drop_inputs, drop_states, drop_outputs: the share of elements to drop from each. `unroll` draws new
            masks. If you call the cell step by step, call `reset()` before each sequence.
    """

    _remembers_steps = True

    def __init__(
        self,
        base_cell: RecurrentCell,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        super().__init__(base_cell)
        if drop_states:
            self._check_steppable("variational state dropout")
        self.drop_inputs, self.drop_states, self.drop_outputs = drop_inputs, drop_states, drop_outputs

    def _alias(self) -> str:
        return "vardrop"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out = {self.drop_outputs}, p_state = {self.drop_states})"

    def reset(self) -> None:
        super().reset()
        self._memory = Memory()

    def _dropped(self, F: Any, what: str, value: Any, rate: float) -> Any:
        if not rate:
            return value
        masks = self._memory.current()
        if what not in masks:
            masks[what] = dropout_mask(F, value, rate)
        return F.elemwise_mul(value, masks[what])

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        if self.drop_states:
            states = [self._dropped(F, "states", states[0], self.drop_states), *states[1:]]
        output, states = self.base_cell(self._dropped(F, "inputs", inputs, self.drop_inputs), states)
        return self._dropped(F, "outputs", output, self.drop_outputs), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """Unless states are dropped, `base_cell` unrolls itself, and so may be bidirectional."""
        if self.drop_states:
            return super().unroll(length, inputs, begin_state, layout, merge_outputs, valid_length)
        self.reset()
        unrolling = Unrolling(length, inputs, layout)

        def dropped(sequence: Any, rate: float) -> Any:
            return unrolling.F.Dropout(sequence, p=rate, axes=(unrolling.axis,)) if rate else sequence

        inputs = dropped(unrolling.merged(inputs), self.drop_inputs)
        with self._unwrapped() as cell:
            outputs, states = cell.unroll(length, inputs, begin_state, layout, True, valid_length)
        return unrolling.formed(dropped(outputs, self.drop_outputs), merge_outputs), states
