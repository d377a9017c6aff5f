"""Dense, Dropout and Flatten."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from gluonjax._core.errors import located
from gluonjax._core.spec import Spec
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.nn._embedding import Embedding  # noqa: F401 (pickles name it)
from gluonjax.gluon.nn.activations import Activation


class Dense(HybridBlock):
    """A fully connected layer: `activation(x @ weight.T + bias)`.

    The input is (batch, ...) and the result (batch, units). Without `flatten`, the input is (..., in_units)
    and the result (..., units). `weight` is (units, in_units), and `bias` is (units,).

    Args:
        units: the number of outputs.
        activation: a name that Activation takes, such as "relu". By default there is none.
        use_bias: whether a learned bias is added.
        flatten: whether all axes of the input but the first are its features, or only the last.
        dtype: that of the weight and the bias.
        weight_initializer: an Initializer or its name. By default it is the one that `initialize` is given.
        bias_initializer: the same for the bias.
        in_units: the number of features. If it is 0, the first input settles it.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import gluon, nd
    >>> layer = gluon.nn.Dense(2, weight_initializer="ones")
    >>> layer.initialize()
    >>> layer(nd.array([[1, 2, 3]])).asnumpy().tolist()
    [[6.0, 6.0]]
    """

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        if isinstance(activation, Integral):
            problem = f"Dense takes the width of its output and then an activation's name, not {activation}"
            advice = (
                f"For {units} inputs and {activation} outputs, write Dense({activation}, in_units={units})"
            )
            raise TypeError(located(f"{problem}. {advice}."))
        super().__init__(**kwargs)
        self._units, self._in_units, self._flatten = units, in_units, flatten
        common = {"dtype": dtype, "allow_deferred_init": True}
        shape = (units, in_units)
        self.weight = self.params.get("weight", shape=shape, init=weight_initializer, **common)
        self.bias = None
        if use_bias:
            self.bias = self.params.get("bias", shape=(units,), init=bias_initializer, **common)
        with self.name_scope():
            self.act = None if activation is None else Activation(activation, prefix=f"{activation}_")

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        attrs = {"no_bias": bias is None, "num_hidden": self._units, "flatten": self._flatten}
        output = F.FullyConnected(x, weight, bias, name="fwd", **attrs)
        return output if self.act is None else self.act(output)

    def _uses_of_weights(self, data: Spec, output: Spec) -> int:
        return math.prod(output.shape) // self._units

    def __repr__(self) -> str:
        units, inputs = self.weight.shape
        return f"{type(self).__name__}({inputs or None} -> {units}, {self.act or 'linear'})"


class Dropout(HybridBlock):
    """In training, zeroes each element with probability `rate`, and divides the rest by `1 - rate`.

    Outside training it returns its input. `autograd.record()` turns training on.

    Args:
        rate: the share of elements to drop, from 0 to 1.
        axes: the axes along which all elements are kept or dropped together.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import autograd, gluon, nd
    >>> layer = gluon.nn.Dropout(0.5)
    >>> layer(nd.ones(3)).asnumpy().tolist()
    [1.0, 1.0, 1.0]
    >>> with autograd.record():
    ...     sorted(set(layer(nd.ones(100)).asnumpy().tolist()))
    [0.0, 2.0]
    """

    def __init__(self, rate: float, axes: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate, self._axes = rate, axes

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Dropout(x, p=self._rate, axes=self._axes, name="fwd") if self._rate else F.identity(x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p = {self._rate}, axes={self._axes})"


class Flatten(HybridBlock):
    """Merges all axes but the first: (batch, a, b, ...) becomes (batch, a * b * ...).

    Args:
        prefix, params: as for Block.
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Flatten(x)

    def __repr__(self) -> str:
        return type(self).__name__
