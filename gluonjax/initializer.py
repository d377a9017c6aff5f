"""Initializers: how parameters get their first values. They draw on the host and compile nothing."""

import json
import logging
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from gluonjax._core.dtypes import accumulator
from gluonjax._core.modes import off_the_record
from gluonjax._core.registry import BY_BASE_CLASS, Registry
from gluonjax._core.text import printable
from gluonjax._ops.rnn import layout_of_size, piece_sizes
from gluonjax._runtime import planned
from gluonjax._runtime.cell import host_cell
from gluonjax._runtime.dispatch import store
from gluonjax._runtime.rng import host_generator, next_seed
from gluonjax.ndarray import NDArray, zeros
from gluonjax.ndarray._files import load_named

_registry = Registry("initializer")
register, alias = _registry.register, _registry.alias


def create(init: Any, *args: Any, **kwargs: Any) -> Any:
    """An initializer from its name or its `dumps()`.

    Args:
        init: a name such as "xavier", or what `dumps()` gave. An initializer is returned as it is.
        *args, **kwargs: the arguments of its class.
    """
    return init if callable(init) else _registry.create(init, *args, **kwargs)


def _fill(array: NDArray, values: np.ndarray) -> None:
    """Hand over new values without the copy that `array[:] = values` makes."""
    store(array, host_cell(values.astype(array.dtype, copy=False).reshape(array.shape), array.context))


def _draw(array: NDArray, normal: bool, scale: float) -> None:
    """Normal values with deviation `scale`, or uniform ones in [-scale, scale)."""
    seed, dtype = next_seed(array.context), accumulator(np.dtype(array.dtype))

    def draw(generator: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        if normal:
            values = generator.standard_normal(shape, dtype)
        else:
            values = generator.random(shape, dtype)
            values -= 0.5
        values *= scale if normal else 2 * scale
        return values

    if not planned.fill(array, planned.Plan(draw, tuple(seed.tolist()))):
        _fill(array, draw(np.random.default_rng(seed), array.shape))


def _set(array: NDArray, value: Any) -> None:
    if not (
        isinstance(value, int | float)
        and isinstance(array, NDArray)
        and planned.fill(array, planned.Plan(value))
    ):
        array[:] = value


class InitDesc(str):
    """A parameter's name, with its attributes and the initializer of the whole model.

    Args:
        name: the parameter's name, which is the value of this string.
        attrs: its attributes. "__init__" names its own initializer, if it has one.
        global_init: the initializer of the whole model.
    """

    attrs: Mapping[str, Any]
    global_init: Any

    def __new__(cls, name: str, attrs: Mapping[str, Any] | None = None, global_init: Any = None) -> Self:
        description = super().__new__(cls, name)
        description.attrs, description.global_init = attrs or {}, global_init
        return description


class Initializer:
    """The base class. A subclass defines `_init_weight(name, array)`, which fills the array.

    A parameter's name decides what it gets: one that ends in "weight" is filled by `_init_weight`, "bias" and
    "beta" are zeros, and "gamma" is ones. An initializer that is given to one parameter fills it, whatever
    its name.

    Args:
        **kwargs: the subclass's own arguments, which `dumps` writes.
    """

    _verbose = False
    _print_func: Callable[[NDArray], Any] | None = None

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def set_verbosity(self, verbose: bool = False, print_func: Any = None) -> Self:
        """If `verbose`, log a summary of each initialized array. It returns this initializer.

        The summary is `print_func(array)`, by default the root mean square.
        """
        self._verbose, self._print_func = verbose, print_func
        return self

    def dumps(self) -> str:
        """The name and the arguments as JSON, which `create` reads."""
        name = type(self).__name__.lower()
        arguments = getattr(self, "_kwargs", {})
        with off_the_record():  # a trace may be asking, and an argument may be an array
            return json.dumps([name, arguments], default=lambda value: np.asarray(value).tolist())

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fill `arr`: by the initializer that `desc` names, or else by the end of the name."""
        if not isinstance(desc, str):
            raise TypeError(f"desc must be a string, not {type(desc).__name__}.")
        if isinstance(desc, InitDesc) and desc.global_init is None:
            desc.global_init = self
        if own := getattr(desc, "attrs", {}).get("__init__"):
            chosen = create(own)
            getattr(chosen, "_init_weight", chosen)(desc, arr)
        else:
            getattr(self, _method_for(desc))(desc, arr)
        if self._verbose:
            summary = self._print_func or (lambda x: np.sqrt(np.square(x.asnumpy()).mean()))
            logging.getLogger(__name__).info("Initialized %s: %s", printable(desc), summary(arr))

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _init_weight.")

    def _init_zero(self, name: str, arr: NDArray) -> None:
        _set(arr, 0)

    def _init_one(self, name: str, arr: NDArray) -> None:
        _set(arr, 1)

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one

    def _init_bilinear(self, name: str, arr: NDArray) -> None:
        *_, height, width = arr.shape
        factor = math.ceil(width / 2)
        centre = (2 * factor - 1 - factor % 2) / (2 * factor)
        rows, columns = (1 - np.abs(np.arange(size) / factor - centre) for size in (height, width))
        arr[:] = np.broadcast_to(np.outer(rows, columns), arr.shape)

    def _init_loc_bias(self, name: str, arr: NDArray) -> None:
        """A spatial transformer starts as the identity."""
        if arr.shape != (6,):
            raise AssertionError(
                f"{printable(name)} is named as a spatial transformer's bias, of 6 values, "
                f"but is {arr.shape}."
            )
        arr[:] = np.eye(2, 3).ravel()

    def _init_default(self, name: str, arr: NDArray) -> None:
        endings = ", ".join(_BY_ENDING)
        raise ValueError(
            f"Unknown initialization pattern for {printable(name)}: its name must end in one of {endings}, "
            "or it must have an initializer of its own."
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Initializer) and type(other) is type(self) and self.dumps() == other.dumps()

    def __hash__(self) -> int:
        return hash(type(self))


BY_BASE_CLASS[Initializer] = _registry


_BY_ENDING = {
    "weight": "_init_weight",
    "bias": "_init_bias",
    "gamma": "_init_gamma",
    "beta": "_init_beta",
    "moving_mean": "_init_zero",
    "moving_avg": "_init_zero",
    "moving_inv_var": "_init_zero",
    "moving_var": "_init_one",
    "min": "_init_zero",
    "max": "_init_one",
}
_BY_PATTERN = {
    "upsampling.*": "_init_bilinear",
    "stn_loc.*weight": "_init_zero",
    "stn_loc.*bias": "_init_loc_bias",
}
"""MXNet's older rules, which hold for a name that is a plain string, and not an InitDesc."""


def _method_for(name: str) -> str:
    if not isinstance(name, InitDesc):
        for pattern, method in _BY_PATTERN.items():
            if re.fullmatch(pattern, name):
                return method
    return next((method for end, method in _BY_ENDING.items() if name.endswith(end)), "_init_default")


@alias("zero", "zeros")
class Zero(Initializer):
    """All zeros."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_zero


@alias("one", "ones")
class One(Initializer):
    """All ones."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_one


@register
class Constant(Initializer):
    """Fills a parameter with `value`: a number, or an array that is broadcast to its shape."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _set(arr, self.value)


@register
class Uniform(Initializer):
    """Draws uniformly from `[-scale, scale)`. It is the default of `Block.initialize`."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _draw(arr, False, self.scale)


@register
class Normal(Initializer):
    """Normal, with mean 0 and standard deviation `sigma`.

    >>> from gluonjax import gluon, init
    >>> layer = gluon.nn.Dense(200, in_units=200)
    >>> layer.initialize(init.Normal(sigma=0.5))
    >>> round(float(layer.weight.data().asnumpy().std()), 1)
    0.5
    """

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _draw(arr, True, self.sigma)


@register
class Orthogonal(Initializer):
    """`scale` times a matrix with orthonormal rows or columns.

    All axes of the parameter but the first count as the columns.

    Args:
        scale: the length of each row or column.
        rand_type: "uniform" or "normal": how the matrix is drawn before it is made orthonormal.
    """

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        if rand_type not in ("uniform", "normal"):
            raise ValueError(f"rand_type must be 'uniform' or 'normal', not {rand_type!r}.")
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale, self.rand_type = scale, rand_type

    def _init_weight(self, name: str, arr: NDArray) -> None:
        shape = (arr.shape[0], math.prod(arr.shape[1:]))
        source = host_generator(arr.context)
        drawn = source.normal(0, 1, shape) if self.rand_type == "normal" else source.uniform(-1, 1, shape)
        left, _, right = np.linalg.svd(drawn, full_matrices=False)
        _fill(arr, self.scale * (left if left.shape == shape else right))


@register
class Xavier(Initializer):
    """Draws weights of the size `s = sqrt(magnitude / fan)`, so that signals keep their scale.

    For a weight of (outputs, inputs, *window), the fan-in is `inputs * prod(window)` and the fan-out is
    `outputs * prod(window)`. A weight needs two axes or more.

    Args:
        rnd_type: "uniform" to draw from [-s, s), or "gaussian" for a standard deviation of s.
        factor_type: whether the fan is the fan-in ("in"), the fan-out ("out"), or their mean ("avg").
        magnitude: the numerator above.

    >>> from gluonjax import gluon, init
    >>> layer = gluon.nn.Dense(300, in_units=300)
    >>> layer.initialize(init.Xavier())
    >>> round(float(layer.weight.data().asnumpy().max()), 2)  # sqrt(3 / 300)
    0.1
    """

    def __init__(self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3) -> None:
        if rnd_type not in ("uniform", "gaussian"):
            raise ValueError(f"rnd_type must be 'uniform' or 'gaussian', not {rnd_type!r}.")
        if factor_type not in ("avg", "in", "out"):
            raise ValueError(f"factor_type must be 'avg', 'in' or 'out', not {factor_type!r}.")
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type, self.factor_type, self.magnitude = rnd_type, factor_type, float(magnitude)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if arr.ndim < 2:
            raise ValueError(
                f"Xavier initializer cannot be applied to vector {printable(name)}: it needs two axes "
                "or more. Give that parameter an initializer of its own."
            )
        outputs, inputs, *window = arr.shape
        fan = {"in": inputs, "out": outputs, "avg": (inputs + outputs) / 2}[self.factor_type]
        _draw(arr, self.rnd_type == "gaussian", math.sqrt(self.magnitude / (fan * math.prod(window))))


@register
class MSRAPrelu(Xavier):
    """He initialization: normal, with the standard deviation `sqrt(2 / ((1 + slope ** 2) * fan))`.

    Args:
        factor_type: as for Xavier.
        slope: that of the rectifiers below zero. It is 0 for ReLU.
    """

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope**2))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Bilinear(Initializer):
    """Filters with which a transposed convolution upsamples bilinearly."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_bilinear


@register
class LSTMBias(Initializer):
    """Zeros, but `forget_bias` for an LSTM's forget gate."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: str, arr: NDArray) -> None:
        values, gate = np.zeros(arr.shape), arr.shape[0] // 4
        values[gate : 2 * gate] = self.forget_bias
        _fill(arr, values)


@register
class RNNFused(Initializer):
    """For the flat vector of the `RNN` operator: each kind of weight and bias has its own initializer.

    One that is left out is the model's, or else `Uniform()`.

    Args:
        mode: "rnn_relu", "rnn_tanh", "lstm" or "gru".
        num_layers, state_size, bidirectional, projection_size: those of the operator, which settle where each
            part lies in the vector.
        i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer: for the
            maps of the input and of the state. Biases are zeros unless they have their own.
        h2r_weight_initializer: for an LSTM's projection.
    """

    def __init__(
        self,
        mode: str,
        num_layers: int,
        state_size: int,
        bidirectional: bool = False,
        projection_size: int | None = None,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = None,
        h2h_bias_initializer: Any = None,
        h2r_weight_initializer: Any = None,
    ) -> None:
        given = {key: value for key, value in locals().items() if key not in ("self", "__class__")}
        super().__init__(**{k: v.dumps() if isinstance(v, Initializer) else v for k, v in given.items()})
        self._given = given

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if (layout := layout_of_size(self._given, arr.size)) is None:
            raise ValueError(
                f"{printable(name)} has {arr.size} values, which fit this RNN for no size of input."
            )
        default, start = getattr(name, "global_init", None), 0
        default = Uniform() if default is None or default is self else default
        for (_, kind, shape), size in zip(layout, piece_sizes(layout), strict=True):
            part, own = zeros(shape, arr.context, arr.dtype), self._given[f"{kind}_initializer"]
            default(InitDesc(f"{name}_{kind}", {"__init__": own}), part)
            arr[start : start + size] = part.reshape(-1)
            start += size


@register
class FusedRNN(Initializer):
    """For the flat vector of an `rnn.FusedRNNCell`: `init`, or else the model's, fills each gate's part.

    The biases of an LSTM's forget gates are `forget_bias`.

    Args:
        init: an initializer, its name or its `dumps()`, or None.
        num_hidden, num_layers, mode, bidirectional: those of the cell.
    """

    def __init__(
        self,
        init: Any,
        num_hidden: int,
        num_layers: int,
        mode: str,
        bidirectional: bool = False,
        forget_bias: float = 1.0,
    ) -> None:
        from gluonjax._formats.fused_rnn import FlatLayout

        self._init = None if init is None else create(init)
        self._layout, self._forget_bias = FlatLayout(mode, num_hidden, num_layers, bidirectional), forget_bias
        sizes = {"num_hidden": num_hidden, "num_layers": num_layers, "bidirectional": bidirectional}
        super().__init__(init=self._init and self._init.dumps(), mode=mode, forget_bias=forget_bias, **sizes)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        model = getattr(name, "global_init", None)
        chosen = self._init or (Uniform() if model is None or model is self else model)
        values = np.full(arr.size, self._forget_bias, arr.dtype)
        for label, (place, shape) in self._layout.parts(arr.size).items():
            if not label.endswith("_f_bias"):
                chosen(InitDesc(label, global_init=model), part := zeros(shape, arr.context, arr.dtype))
                values[place] = part.asnumpy().ravel()
        _fill(arr, values)


class Mixed:
    """Gives each parameter to the initializer of the first pattern that matches its name.

    Args:
        patterns: regular expressions, which are matched at the start of a name. End them with ".*" to catch
            the rest, since a name that matches none is an error.
        initializers: one for each pattern.
    """

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Any]) -> None:
        if len(patterns) != len(initializers):
            raise AssertionError("Mixed needs one initializer for each pattern.")
        self.map = list(zip(map(re.compile, patterns), initializers, strict=True))

    def __call__(self, name: str, arr: NDArray) -> None:
        for pattern, init in self.map:
            if pattern.match(name):
                _delegate(self, init, name, arr)
                return
        raise ValueError(
            f"Parameter name {printable(name)} did not match any pattern. End the list with '.*'."
        )


class Load(Initializer):
    """Takes values by name from a file or a dict, even for parameters with their own initializer.

    The rest are left to their own initializer, or else to `default_init`.

    Args:
        param: the name of a parameter file, or a dict of arrays. "arg:" and "aux:" before a name are dropped.
        default_init: for parameters that have neither a value there nor an initializer of their own. Without
            it, they are an error.
        verbose: whether to log where each parameter came from.
    """

    def __init__(self, param: Any, default_init: Any = None, verbose: bool = False) -> None:
        param = load_named(param) if isinstance(param, str | os.PathLike) else param
        if not isinstance(param, Mapping):
            raise TypeError(f"Load takes a file name or a dict of arrays, not a {type(param).__name__}.")
        super().__init__()
        self.param = {re.sub("^(arg|aux):", "", name): value for name, value in param.items()}
        self.default_init, self.verbose = default_init, verbose

    def __call__(self, name: str, arr: NDArray) -> None:
        if name in self.param:
            if (shape := self.param[name].shape) != arr.shape:
                raise AssertionError(
                    f"Parameter {printable(name)} has shape {arr.shape}, but Load has {shape}."
                )
            arr[:] = self.param[name]
        elif getattr(name, "attrs", {}).get("__init__") not in (None, "", self):
            Initializer()(name, arr)
        elif self.default_init is None:
            raise AssertionError(f"Load has no value for {printable(name)}, and no default_init.")
        else:
            _delegate(self, self.default_init, name, arr)
        if self.verbose:
            how = "loading" if name in self.param else "default"
            logging.getLogger(__name__).info("Initialized %s by %s", printable(name), how)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        self(name, arr)

    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = Initializer.__hash__


def _delegate(chooser: Any, init: Any, name: str, arr: NDArray) -> None:
    """Pass a parameter on. Where it names `chooser` as its initializer, it now names `init`."""
    if isinstance(name, InitDesc) and name.attrs.get("__init__") is chooser:
        name = InitDesc(name, {**name.attrs, "__init__": init}, name.global_init)
    create(init)(name, arr)
