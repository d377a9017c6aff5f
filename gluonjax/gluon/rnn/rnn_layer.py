"""RNN, LSTM and GRU: stacks of recurrent layers, each one operator in the graph."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.errors import located
from gluonjax._core.settings import Release
from gluonjax._core.spec import Spec
from gluonjax._ops.rnn import GATES, flat_layout, piece_sizes
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.parameter import Parameter
from gluonjax.gluon.rnn._sequences import make_state
from gluonjax.initializer import RNNFused

__all__ = ["GRU", "LSTM", "RNN"]

_KINDS = ("i2h_weight", "h2h_weight", "i2h_bias", "h2h_bias", "h2r_weight")


class _RNNLayer(HybridBlock):
    """What the three layers share. `initializers` are in the order of `_KINDS`."""

    def __init__(
        self,
        mode: str,
        hidden_size: int,
        num_layers: int,
        layout: str,
        dropout: float,
        bidirectional: bool,
        input_size: int,
        initializers: tuple[Any, ...],
        dtype: Any,
        projection_size: int | None = None,
        state_clip: tuple[float | None, float | None, bool] = (None, None, False),
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if layout not in ("TNC", "NTC"):
            raise AssertionError(f"Invalid layout {layout}; must be one of ['TNC' or 'NTC']")
        if mode not in GATES:
            raise ValueError(f"activation must be 'relu' or 'tanh', not {mode.removeprefix('rnn_')!r}.")
        if hidden_size < 1 or num_layers < 1:
            raise ValueError(f"hidden_size and num_layers must be positive: {hidden_size}, {num_layers}.")
        self._mode, self._gates, self._layout, self._dtype = mode, GATES[mode], layout, dtype
        self._hidden_size, self._projection_size = hidden_size, projection_size or None
        self._num_layers, self._dir, self._input_size = num_layers, 2 if bidirectional else 1, input_size
        self._dropout, self._use_sequence_length = dropout, use_sequence_length
        self._lstm_state_clip_min, self._lstm_state_clip_max, self._lstm_state_clip_nan = state_clip
        pieces = flat_layout(self._attributes(), input_size)
        if Release.major == 2:
            own = {f"{kind}_initializer": each for kind, each in zip(_KINDS, initializers, strict=False)}
            init: Any = RNNFused(mode, num_layers, hidden_size, bidirectional, self._projection_size, **own)
            shape: Any = (sum(piece_sizes(pieces)) if input_size else -1,)
            self.rnn_param = self.params.get(
                "rnn_param", shape=shape, init=init, dtype=dtype, allow_deferred_init=True
            )
            pieces = []
        for unit, kind, shape in sorted(pieces, key=lambda piece: (piece[0], _KINDS.index(piece[1]))):
            name, init = self._name_of(unit, kind), initializers[_KINDS.index(kind)]
            param = self.params.get(name, shape=shape, init=init, dtype=dtype, allow_deferred_init=True)
            setattr(self, name, param)
        self._flat_order = [self._name_of(unit, kind) for unit, kind, _ in pieces]

    def _name_of(self, unit: int, kind: str) -> str:
        layer, direction = divmod(unit, self._dir)
        return f"{'lr'[direction]}{layer}_{kind}"

    def _attributes(self) -> dict[str, Any]:
        return {
            "mode": self._mode,
            "state_size": self._hidden_size,
            "projection_size": self._projection_size,
            "num_layers": self._num_layers,
            "bidirectional": self._dir == 2,
            "p": self._dropout,
            "state_outputs": True,
            "use_sequence_length": self._use_sequence_length,
            "lstm_state_clip_min": self._lstm_state_clip_min,
            "lstm_state_clip_max": self._lstm_state_clip_max,
            "lstm_state_clip_nan": self._lstm_state_clip_nan,
        }

    def _uses_of_weights(self, data: Spec, output: Spec) -> int:
        return data.shape[0] * data.shape[1]

    def __repr__(self) -> str:
        features = self._reg_params["l0_i2h_weight"].shape[1] if self._flat_order else self._input_size
        details = [f"{features or None} -> {self._hidden_size}", self._layout]
        details += [f"num_layers={self._num_layers}"] if self._num_layers != 1 else []
        details += [f"dropout={self._dropout}"] if self._dropout else []
        details += ["bidirectional"] if self._dir == 2 else []
        return f"{type(self).__name__}({', '.join(details)})"

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """Files name the parameters as those of the cells that the layer is equal to."""
        found = {}
        for name, param in self._reg_params.items():
            if name in self._flat_order:
                unit, _, kind = name.partition("_")
                cell = f"{unit[0]}_cell." if self._dir == 2 else ""
                name = f"_unfused.{unit[1:]}.{cell}{kind}"
            found[f"{prefix}.{name}" if prefix else name] = param
        for name, child in self._children.items():
            found.update(child._collect_params_with_prefix(f"{prefix}.{name}" if prefix else name))
        return found

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._dtype = dtype

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """The shape for `batch_size` samples, the layout and the dtype of each state, as dicts."""
        sizes = [self._projection_size or self._hidden_size]
        sizes += [self._hidden_size] if self._mode == "lstm" else []
        units = self._num_layers * self._dir
        return [{"shape": (units, batch_size, n), "__layout__": "LNC", "dtype": self._dtype} for n in sizes]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any
    ) -> list[Any]:
        """The first states, as a list. Each is (layers * directions, batch_size, size).

        Args:
            batch_size: the number of samples. With `func=sym.zeros`, a size of 0 is filled in by inference.
            func: makes each state, as `func(shape=..., **kwargs)`.
            **kwargs: more arguments for `func`, such as `ctx` and `dtype`.
        """
        infos = enumerate(self.state_info(batch_size))
        return [make_state(func, f"{self.prefix}h0_{at}", info | kwargs) for at, info in infos]

    def _zero_states(self, F: Any, inputs: Any) -> list[Any]:
        dtype = np.dtype(self._reg_params["l0_i2h_weight" if self._flat_order else "rnn_param"].dtype)
        if is_traced(inputs) or inputs.ndim != 3:  # the operator reports a wrong rank
            return self.begin_state(0, F.zeros, dtype=dtype)
        return self.begin_state(inputs.shape[1], F.zeros, dtype=dtype, ctx=inputs.context)

    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any = None, sequence_length: Any = None, **params: Any
    ) -> Any:
        if (sequence_length is not None) != bool(self._use_sequence_length):
            raise ValueError(
                located("Pass sequence_length if, and only if, the layer has use_sequence_length=True.")
            )
        if self._layout == "NTC":
            inputs = F.swapaxes(inputs, dim1=0, dim2=1)
        given = [states] if isinstance(states, Handle) else states
        first = self._zero_states(F, inputs) if given is None else list(given)
        if len(first) != len(self.state_info()):
            problem = f"{type(self).__name__} takes {len(self.state_info())} state(s)"
            raise ValueError(located(f"{problem}, but was given {len(first)}. See begin_state()."))
        parts = [F.reshape(params[name], shape=-1) for name in self._flat_order]
        flat = F._internal._rnn_param_concat(*parts, dim=0) if parts else params["rnn_param"]
        output, *last = F.RNN(inputs, flat, *first, sequence_length=sequence_length, **self._attributes())
        if self._layout == "NTC":
            output = F.swapaxes(output, dim1=0, dim2=1)
        return output if states is None else (output, last)


class RNN(_RNNLayer):
    """Layers of `h = activation(W x + b + U h + c)`, over a whole sequence.

    `layer(x)` starts from zeros and gives the outputs. `layer(x, states)` gives `(outputs, states)`. The
    outputs are the last layer's h at every step, in the layout of x, with `directions * hidden_size`
    features. A state is (layers * directions, batch, hidden_size) in both layouts.

    Args:
        hidden_size: the width of h.
        num_layers: how many layers are stacked. Each reads the outputs of the one below.
        activation: "relu" or "tanh".
        layout: "TNC" if x is (time, batch, features), or "NTC" if it is (batch, time, features).
        dropout: the share of the outputs of each layer but the last that is dropped in training.
        bidirectional: whether each layer also reads backwards, and joins the features of both directions.
        i2h_weight_initializer, h2h_weight_initializer: for W and U. By default they are the one that
            `initialize` is given.
        i2h_bias_initializer, h2h_bias_initializer: for b and c.
        input_size: the number of features of x. If it is 0, the first input settles it.
        dtype: that of the parameters and the states.
        **kwargs: `prefix` and `params`, as for Block, and `use_sequence_length`. If that is true, the call
            also takes `sequence_length`, which is (batch,) and holds the length of each sample.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        inits = (i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer)
        stacking = (hidden_size, num_layers, layout, dropout, bidirectional, input_size)
        super().__init__(f"rnn_{activation}", *stacking, inits, dtype, **kwargs)


class LSTM(_RNNLayer):
    """Long short-term memory layers, called as `RNN` is. The states are `[h, c]`.

    `c = f * c + i * g` and `h = o * tanh(c)`. The gates i, f and o are sigmoids, and g is the tanh, of linear
    maps of x and h.

    Args:
        hidden_size, num_layers, layout, dropout, bidirectional, input_size, dtype, **kwargs: as for RNN.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNN.
        projection_size: if it is given, one more matrix brings h, and so the outputs, to this width.
        h2r_weight_initializer: for that matrix.
        state_clip_min, state_clip_max: bounds to which c is clipped at every step. Give both or neither.
        state_clip_nan: whether that clipping turns a NaN into the lower bound.

    >>> from gluonjax import gluon, nd
    >>> layer = gluon.rnn.LSTM(8, num_layers=2, bidirectional=True)
    >>> layer.initialize()
    >>> layer(nd.ones((5, 3, 4))).shape
    (5, 3, 16)
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        inits = (i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer)
        stacking = (hidden_size, num_layers, layout, dropout, bidirectional, input_size)
        clip = (state_clip_min, state_clip_max, state_clip_nan)
        inits_with_projection = (*inits, h2r_weight_initializer)
        super().__init__("lstm", *stacking, inits_with_projection, dtype, projection_size, clip, **kwargs)


class GRU(_RNNLayer):
    """Layers of gated recurrent units, called as `RNN` is.

    `n = tanh(W x + b + r * (U h + c))` and `h = (1 - z) * n + z * h`, with gates r and z.

    Args:
        hidden_size, num_layers, layout, dropout, bidirectional, input_size, dtype, **kwargs: as for RNN.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: as for
            RNN.

    >>> from gluonjax import gluon, nd
    >>> layer = gluon.rnn.GRU(8, layout="NTC")
    >>> layer.initialize()
    >>> outputs, (h,) = layer(nd.ones((3, 5, 4)), layer.begin_state(batch_size=3))
    >>> outputs.shape, h.shape
    ((3, 5, 8), (1, 3, 8))
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        inits = (i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer)
        stacking = (hidden_size, num_layers, layout, dropout, bidirectional, input_size)
        super().__init__("gru", *stacking, inits, dtype, **kwargs)
