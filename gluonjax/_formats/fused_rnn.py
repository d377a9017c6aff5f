"""The names under which `mx.rnn` saves the parts of the `RNN` operator's flat vector."""

from typing import NamedTuple

from gluonjax._ops.rnn import layout_of_size, piece_sizes

GATE_NAMES = {
    "rnn_relu": ("",),
    "rnn_tanh": ("",),
    "lstm": ("_i", "_f", "_c", "_o"),
    "gru": ("_r", "_z", "_o"),
}


class FlatLayout(NamedTuple):
    """The attributes of the operator that decide how its vector is laid out."""

    mode: str
    state_size: int
    num_layers: int
    bidirectional: bool

    def parts(self, size: int) -> dict[str, tuple[slice, tuple[int, ...]]]:
        """Each gate's place and shape in a vector of `size` values, by a name such as `l0_i2h_f_bias`."""
        layout = layout_of_size({**self._asdict(), "projection_size": None}, size)
        if layout is None:
            raise ValueError(f"{size} parameters fit this {self.mode} for no size of input.")
        gates, found, start = GATE_NAMES[self.mode], {}, 0
        for (unit, kind, shape), count in zip(layout, piece_sizes(layout), strict=True):
            layer, direction = divmod(unit, 2 if self.bidirectional else 1)
            for gate in gates:
                name = f"{'lr'[direction]}{layer}_{kind.replace('_', gate + '_')}"
                end = start + count // len(gates)
                found[name], start = (slice(start, end), (self.state_size, *shape[1:])), end
        return found
