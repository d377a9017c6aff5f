"""Checkpoints that hold an array for each gate, so that fused and unfused cells read each other's."""

from collections.abc import Callable
from typing import Any

from gluonjax._formats.files import Path
from gluonjax.base import _as_list
from gluonjax.rnn._base import Arrays, BaseRNNCell, Stepped
from gluonjax.symbol import Symbol, var
from gluonjax.symbol._checkpoints import load_checkpoint, save_checkpoint

__all__ = ["do_rnn_checkpoint", "load_rnn_checkpoint", "rnn_unroll", "save_rnn_checkpoint"]


def rnn_unroll(
    cell: BaseRNNCell,
    length: int,
    inputs: Any = None,
    begin_state: Any = None,
    input_prefix: str = "",
    layout: str = "NTC",
) -> Stepped:
    """`cell.unroll(length, inputs, begin_state, layout)`.

    Without `inputs`, they are variables named `<input_prefix>t0_data` and so on.
    """
    if inputs is None:
        inputs = [var(f"{input_prefix}t{step}_data") for step in range(length)]
    return cell.unroll(length, inputs, begin_state, layout)


def save_rnn_checkpoint(
    cells: Any, prefix: Path, epoch: int, symbol: Symbol | None, arg_params: Arrays, aux_params: Arrays
) -> None:
    """Save a checkpoint with an array for each gate, which fused and unfused cells can both load.

    Args:
        cells: a cell or a list of them, whose `unpack_weights` is applied first.
        prefix, epoch, symbol, arg_params, aux_params: as for `model.save_checkpoint`.
    """
    for cell in _as_list(cells):
        arg_params = cell.unpack_weights(arg_params)
    save_checkpoint(prefix, epoch, symbol, arg_params, aux_params)


def load_rnn_checkpoint(cells: Any, prefix: Path, epoch: int) -> tuple[Symbol, Arrays, Arrays]:
    """`model.load_checkpoint(prefix, epoch)`, and then `pack_weights` of `cells`: one, or a list."""
    symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
    for cell in _as_list(cells):
        arg_params = cell.pack_weights(arg_params)
    return symbol, arg_params, aux_params


def do_rnn_checkpoint(cells: Any, prefix: Path, period: int = 1) -> Callable[..., None]:
    """An `epoch_end_callback` that calls `save_rnn_checkpoint` after every `period` epochs.

    Args:
        cells, prefix: as for `save_rnn_checkpoint`.
    """

    def save(epoch: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (epoch + 1) % max(int(period), 1) == 0:
            save_rnn_checkpoint(cells, prefix, epoch + 1, sym, arg, aux)

    return save
