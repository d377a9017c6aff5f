"""The base classes of recurrent cells."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.dtypes import FLOAT32, is_float
from gluonjax._core.errors import located
from gluonjax._runtime.handle import in_flavour
from gluonjax.gluon.block import Block, HybridBlock
from gluonjax.gluon.parameter import ParameterDict
from gluonjax.gluon.rnn._sequences import Unrolling, make_state


class RecurrentCell(Block):
    """One step of a recurrent network: `output, states = cell(x, states)`, where states is a list.

    `begin_state` makes the first states, and `unroll` takes many steps. A subclass defines `state_info` and
    `forward`.

    Args:
        prefix, params: as for Block.
    """

    _remembers_steps = False
    """Whether a step depends on earlier ones by more than its states."""

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._modified = False
        self.reset()

    def reset(self) -> None:
        """Start a new sequence. `unroll` does this itself."""
        self._init_counter = self._counter = -1
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """A dict for each state, with its "shape" for `batch_size` samples and its "__layout__".

        A subclass defines it.
        """
        raise NotImplementedError(f"{type(self).__name__} must define state_info.")

    def _check_unmodified(self) -> None:
        if self._modified:
            problem = f"{self.name} is inside a modifier cell, such as ZoneoutCell"
            raise AssertionError(located(f"{problem}. Call the modifier cell instead."))

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any
    ) -> list[Any]:
        """The first states, as a list.

        Args:
            batch_size: the number of samples. With `func=sym.zeros`, a size of 0 is filled in by inference.
            func: makes each state, as `func(shape=..., **kwargs)`.
            **kwargs: more arguments for `func`, such as `ctx` and `dtype`.
        """
        self._check_unmodified()
        states = []
        for info in self.state_info(batch_size):
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(make_state(func, name, (info or {}) | kwargs))
        return states

    def _first_states(self, begin_state: Any, unrolling: Unrolling) -> list[Any]:
        """The given states, or zeros of the weights' dtype."""
        if begin_state is not None:
            return begin_state
        dtypes = (np.dtype(param.dtype) for param in self.collect_params().values())
        dtype = next(filter(is_float, dtypes), FLOAT32)
        settings = unrolling.zero_settings()
        if dtype != FLOAT32:  # a user's own `begin_state` may not take one
            settings["dtype"] = dtype
        return [in_flavour(each, unrolling.flavour) for each in self.begin_state(**settings)]

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """Run the cell over a sequence.

        Args:
            length: the number of steps.
            inputs: one array in `layout`, or a list of `length` arrays of (batch, features).
            begin_state: the first states. By default they are zeros.
            layout: "NTC" for (batch, time, features), or "TNC" for (time, batch, features).
            merge_outputs: True for the outputs as one array in `layout`, False for a list of steps, or None
                for whichever is at hand.
            valid_length: (batch,), the length of each sample. Later outputs are zero, and the states are
                those after each sample's last valid step.

        Returns:
            The outputs, and the list of the last states.
        """
        self.reset()
        unrolling = Unrolling(length, inputs, layout)
        F, steps = unrolling.F, unrolling.steps(inputs)
        states = self._first_states(begin_state, unrolling)
        outputs: Any = []
        history = []
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
            if valid_length is not None:
                history.append(states)
        if valid_length is not None:
            stacks = (F.stack(*state) for state in zip(*history, strict=True))
            states = [F.SequenceLast(each, valid_length, use_sequence_length=True) for each in stacks]
            outputs = unrolling.masked(outputs, valid_length)
        return unrolling.formed(outputs, merge_outputs), states

    def _get_activation(self, F: Any, inputs: Any, activation: Any, **kwargs: Any) -> Any:
        """Apply an activation that is given by name, or as a block or a function."""
        if isinstance(activation, str):
            return F.Activation(inputs, act_type=activation, **kwargs)
        return activation(inputs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Take one step. `args` are the input and the list of states, and `kwargs` go with them."""
        self._counter += 1
        return super().forward(*args, **kwargs)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A cell that defines `hybrid_forward(self, F, x, states)`, and can be compiled.

    Args:
        prefix, params: as for Block.
    """

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        super().hybridize(active, **kwargs)
        # One graph for a step would forget a dropout mask between steps. The cells inside compile.
        if any(isinstance(each, RecurrentCell) and each._remembers_steps for each in self._descendants()):
            self._active = False
