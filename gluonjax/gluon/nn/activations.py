"""Activation functions as layers."""

import math
from typing import Any

from gluonjax import initializer
from gluonjax._core.errors import located
from gluonjax.gluon.block import HybridBlock

__all__ = ["ELU", "GELU", "SELU", "Activation", "LeakyReLU", "PReLU", "SiLU", "Swish"]

_TWICE_THE_SLOPE = 2 * math.sqrt(2 / math.pi)
"""`(1 + tanh(z)) / 2` is `sigmoid(2 * z)`."""
_FIRST_SLOPE = initializer.Constant(0.25)


class Activation(HybridBlock):
    """Applies a function to each element.

    Args:
        activation: "relu" for `max(x, 0)`, "sigmoid" for `1 / (1 + exp(-x))`, "tanh", "softrelu" for
            `log(1 + exp(x))`, "softsign" for `x / (1 + |x|)`, "log_sigmoid" for `log(sigmoid(x))`, or "mish"
            for `x * tanh(softrelu(x))`.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import gluon, nd
    >>> gluon.nn.Activation("relu")(nd.array([-1, 2])).asnumpy().tolist()
    [0.0, 2.0]
    """

    def __init__(self, activation: str, **kwargs: Any) -> None:
        if not isinstance(activation, str):
            raise TypeError(
                located(f"An activation is given by its name, such as 'relu', and not as {activation!r}.")
            )
        self._act_type = activation
        super().__init__(**kwargs)

    def _alias(self) -> str:
        return self._act_type

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Activation(x, act_type=self._act_type, name="fwd")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._act_type})"


class LeakyReLU(HybridBlock):
    """x above zero, and `alpha * x` below.

    Args:
        alpha: the slope below zero. It cannot be negative.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, alpha: float, **kwargs: Any) -> None:
        if alpha < 0:
            raise AssertionError(f"LeakyReLU's slope cannot be negative, but is {alpha}.")
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="leaky", slope=self._alpha, name="fwd")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._alpha})"


class PReLU(HybridBlock):
    """x above zero, and `alpha * x` below, where the slope `alpha` is learned.

    Args:
        alpha_initializer: for the slope, which by default starts at 0.25.
        in_channels: 1 for one slope, or the size of the input's axis 1 for a slope per channel.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, alpha_initializer: Any = _FIRST_SLOPE, in_channels: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = self.params.get("alpha", shape=(in_channels,), init=alpha_initializer)

    def hybrid_forward(self, F: Any, x: Any, alpha: Any) -> Any:
        return F.LeakyReLU(x, gamma=alpha, act_type="prelu", name="fwd")


class ELU(HybridBlock):
    """x above zero, and `alpha * (exp(x) - 1)` below.

    Args:
        alpha: the result tends to `-alpha` for very negative inputs.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="elu", slope=self._alpha)


class SELU(HybridBlock):
    """ELU with the constants that keep activations normalized.

    It is `1.0507 * x` above zero, and `1.0507 * 1.6733 * (exp(x) - 1)` below.

    Args:
        prefix, params: as for Block.
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.LeakyReLU(x, act_type="selu", name="fwd")


class GELU(HybridBlock):
    """x times the standard normal distribution function at x.

    Args:
        approximation: "erf" for the exact function, or "tanh" for GPT-2's
            `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x ** 3))) / 2`.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _approximation = "erf"

    def __init__(self, approximation: str = "erf", **kwargs: Any) -> None:
        if approximation not in ("erf", "tanh"):
            raise ValueError(located(f"approximation must be 'erf' or 'tanh', not {approximation!r}."))
        super().__init__(**kwargs)
        self._approximation = approximation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        if self._approximation == "erf":
            return F.LeakyReLU(x, act_type="gelu", name="fwd")
        return x * F.sigmoid(x * (F.square(x) * (0.044715 * _TWICE_THE_SLOPE) + _TWICE_THE_SLOPE))


class SiLU(HybridBlock):
    """`x * sigmoid(x)`.

    Args:
        prefix, params: as for Block.
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x * F.sigmoid(x, name="fwd")


class Swish(HybridBlock):
    """`x * sigmoid(beta * x)`.

    Args:
        beta: a fixed number. With 1 this is SiLU, and larger values bring it closer to ReLU.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, beta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._beta = beta

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x * F.sigmoid(self._beta * x, name="fwd")
