"""What all symbolic cells share: their variables, their first states, and unrolling."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gluonjax import ndarray, symbol
from gluonjax._core.errors import BadArgument, located
from gluonjax.symbol import Symbol

Arrays = dict[str, Any]
Stepped = tuple[Any, list[Any]]
"""An output, or a sequence of them, and the states after it."""


def _normalize_sequence(
    length: int | None, inputs: Any, layout: str, merge: bool | None, in_layout: str | None = None
) -> tuple[Any, int]:
    """A sequence as one Symbol, as a list of steps, or if `merge` is None as it came; and its time axis."""
    axis, given_axis = layout.find("T"), (in_layout or layout).find("T")
    if min(axis, given_axis) < 0:
        raise BadArgument(located(f"A layout needs a time axis, as 'NTC' and 'TNC' have, but is {layout!r}."))
    if inputs is None:
        raise BadArgument(located("unroll needs inputs: a Symbol, or a list with one for each step."))
    if not isinstance(inputs, Symbol):
        if length not in (None, len(inputs)):
            raise BadArgument(
                located(f"The length is {length}, but there are inputs for {len(inputs)} steps.")
            )
        if merge:
            inputs = symbol.Concat(*[symbol.expand_dims(step, axis=axis) for step in inputs], dim=axis)
        return inputs, axis
    if merge is None or merge:
        return inputs if axis == given_axis else symbol.swapaxes(inputs, dim1=axis, dim2=given_axis), axis
    if len(inputs.list_outputs()) > 1:
        raise BadArgument(located("A group of Symbols cannot be unrolled. Pass list(inputs)."))
    return list(symbol.split(inputs, axis=given_axis, num_outputs=length, squeeze_axis=1)), axis


class RNNParams:
    """Variables by name, each with `prefix` before it. Cells that are given the same one share weights."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._params: dict[str, Symbol] = {}

    def get(self, name: str, **kwargs: Any) -> Symbol:
        """The variable `prefix + name`. The first call makes it, and gives `kwargs` to `sym.var`."""
        if (known := self._params.get(self._prefix + name)) is None:
            known = self._params[self._prefix + name] = symbol.var(self._prefix + name, **kwargs)
        return known


class BaseRNNCell:
    """The base class. A subclass defines `state_info`, and `__call__(inputs, states)` for one step.

    These cells build Symbols, for a Module. Those of `gluon.rnn` are blocks.

    Args:
        prefix: starts the names of the cell's variables and nodes.
        params: the RNNParams of another cell, to share its weights.
    """

    _cells: Sequence["BaseRNNCell"] = ()
    _num_hidden: int

    def __init__(self, prefix: str = "", params: RNNParams | None = None) -> None:
        self._prefix, self._params = prefix, RNNParams(prefix) if params is None else params
        self._own_params, self._modified = params is None, False
        self.reset()

    def reset(self) -> None:
        """Number steps and states from 0 again, for another graph."""
        self._counter = self._init_counter = -1
        for cell in self._cells:
            cell.reset()

    def __call__(self, inputs: Any, states: Any) -> Stepped:
        raise NotImplementedError(f"{type(self).__name__} cannot be called for one step. Use unroll().")

    def _next_step(self) -> str:
        """Count a step, and give what the names of its nodes start with."""
        self._counter += 1
        return f"{self._prefix}t{self._counter}_"

    @property
    def params(self) -> RNNParams:
        """The cell's variables."""
        self._own_params = False
        return self._params

    @property
    def state_info(self) -> list[Any]:
        """For each state, a dict with its `shape`, in which the batch size is 0, and its `__layout__`."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info.")

    @property
    def state_shape(self) -> list[Any]:
        """The shape of each state."""
        return [info["shape"] for info in self.state_info]

    @property
    def _gate_names(self) -> Sequence[str]:
        return ()

    def _refuse_if_wrapped(self) -> None:
        if self._modified:
            raise BadArgument(located("This cell is inside a modifier, such as ZoneoutCell. Use that one."))

    def begin_state(self, func: Callable[..., Any] = symbol.zeros, **kwargs: Any) -> list[Any]:
        """The first states. `func`, such as `sym.zeros` or `sym.var`, makes each, and gets `kwargs`."""
        self._refuse_if_wrapped()
        states = []
        for info in self.state_info:
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(func(name=name, **kwargs | (info or {})))
        return states

    def _names_by_gate(self) -> Iterator[tuple[str, list[str]]]:
        """The name of each stacked parameter, and those of its gates' parts."""
        for source in ("i2h", "h2h") if self._gate_names else ():
            for kind in ("weight", "bias"):
                stem = self._prefix + source
                yield f"{stem}_{kind}", [f"{stem}{gate}_{kind}" for gate in self._gate_names]

    def unpack_weights(self, args: Arrays) -> Arrays:
        """A copy of `args`, a dict of arrays by name, with an array for each gate.

        That form is the same for fused and unfused cells.
        """
        args = dict(args)
        for whole, parts in self._names_by_gate():
            stacked, size = args.pop(whole), self._num_hidden
            args |= {name: stacked[at * size : (at + 1) * size].copy() for at, name in enumerate(parts)}
        return args

    def pack_weights(self, args: Arrays) -> Arrays:
        """The inverse of `unpack_weights`: a copy of the dict `args`, with the gates joined again."""
        args = dict(args)
        for whole, parts in self._names_by_gate():
            args[whole] = ndarray.concatenate([args.pop(name) for name in parts])
        return args

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Stepped:
        """The outputs of `length` steps, and the last states.

        Args:
            inputs: one Symbol in `layout`, or a list with a Symbol of (batch, features) for each step.
            begin_state: the first states, by default zeros.
            layout: "NTC" for (batch, time, features), or "TNC" for (time, batch, features).
            merge_outputs: True for the outputs as one Symbol, False for a list of steps, or None to leave the
                choice to the cell.
        """
        self.reset()
        steps, _ = _normalize_sequence(length, inputs, layout, False)
        outputs, states = [], self.begin_state() if begin_state is None else begin_state
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
        return _normalize_sequence(length, outputs, layout, merge_outputs)[0], states

    def _get_activation(self, inputs: Symbol, activation: Any, **kwargs: Any) -> Any:
        if callable(activation):
            return activation(inputs, **kwargs)
        return symbol.Activation(inputs, act_type=activation, **kwargs)
