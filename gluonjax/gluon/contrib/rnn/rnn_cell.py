"""Unrolling a cell as a loop, and MXNet 1's path to variational dropout and the projected LSTM cell."""

from typing import Any

from gluonjax import ndarray, symbol
from gluonjax.base import _as_list
from gluonjax.gluon.rnn.rnn_cell import LSTMPCell, VariationalDropoutCell

__all__ = ["LSTMPCell", "VariationalDropoutCell"]


def dynamic_unroll(
    cell: Any,
    inputs: Any,
    begin_state: Any,
    drop_inputs: float = 0,
    drop_outputs: float = 0,
    layout: str = "TNC",
    valid_length: Any = None,
) -> tuple[Any, list[Any]]:
    """`cell.unroll` as one loop, by `foreach`, so that the graph does not grow with the sequence.

    Args:
        cell: the recurrent cell to run.
        inputs: one array in `layout`, or a list of steps.
        begin_state: the list of first states.
        drop_inputs, drop_outputs: the rates of dropout before and after the cell. Each has one mask for all
            steps.
        layout: "TNC" for (time, batch, features), or "NTC" for (batch, time, features).
        valid_length: (batch,), the length of each sample, as for `RecurrentCell.unroll`.

    Returns:
        The outputs as one array in `layout`, and the list of the last states.
    """
    F: Any = symbol if isinstance(_as_list(inputs)[0], symbol.Symbol) else ndarray
    axis = layout.index("T")

    def swapped(sequence: Any) -> Any:
        return F.swapaxes(sequence, 0, axis) if axis else sequence

    def dropped(steps: Any, rate: float) -> Any:
        return F.Dropout(steps, p=rate, axes=(0,)) if rate else steps

    def counting_down(step: Any, carried: list[Any]) -> tuple[Any, list[Any]]:
        *old, left = carried
        output, new = cell(step, old)
        return output, [*(F.where(left > 0, *pair) for pair in zip(new, old, strict=True)), left - 1]

    steps = dropped(F.stack(*inputs) if isinstance(inputs, list | tuple) else swapped(inputs), drop_inputs)
    if valid_length is None:
        outputs, states = F.contrib.foreach(cell, steps, begin_state)
    else:
        outputs, (*states, _) = F.contrib.foreach(
            counting_down, steps, [*_as_list(begin_state), valid_length]
        )
        outputs = F.SequenceMask(outputs, valid_length, use_sequence_length=True)
    return swapped(dropped(outputs, drop_outputs)), states
