"""Activations. Their results keep the memory order of their inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain, has_nan, selected
from gluonjax._execution.numpy.routes.table import Route, route
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.facts import Attrs

MANY = 8192
"""From this many elements, passes over them matter more than calls."""


def rectified(data: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    # NumPy's maximum with a scalar is twice as slow. `clip` is fast, but leaves the sign on -0.
    if out is not None or data.size < MANY:
        return np.maximum(data, 0, out=out)
    zeros = np.zeros_like(data)
    return np.maximum(data, zeros, out=zeros)


def through_relu(output: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    passed = selected(output > 0, gradient)
    return np.where(np.isnan(output), output, passed) if has_nan(output) else passed


def logistic(data: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    result = np.negative(data, out)
    np.exp(result, result)
    result += 1
    return np.divide(1, result, result)


def through_logistic(output: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    result = 1 - output
    result *= output
    result *= gradient
    return result


def through_tanh(output: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    result = 1 - output
    result *= 1 + output
    result *= gradient
    return result


# Each has its function, the gradient from its output, and the calls and passes of one and of both.
_ACTIVATIONS: dict[str, tuple[Any, Any, tuple[int, int], tuple[float, float]]] = {
    "relu": (rectified, through_relu, (1, 6), (1, 3)),
    "sigmoid": (logistic, through_logistic, (4, 7), (4, 6)),
    "tanh": (np.tanh, through_tanh, (1, 5), (2, 5)),
}


def _plan(name: str, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if name not in _ACTIVATIONS or not are_plain(inputs):
        return None
    function, through, calls, passes = _ACTIVATIONS[name]

    def forward(data: np.ndarray) -> tuple[list[np.ndarray], Any]:
        output = function(data)
        return [output], output

    work = Work(calls[needed[0]], passes[needed[0]] * inputs[0].size, loops=1 + needed[0])
    return Route(
        [inputs[0].shape], forward, lambda output, gradient: [through(output, gradient)], work, fresh=True
    )


route("Activation")(lambda attrs, inputs, needed: _plan(attrs["act_type"], inputs, needed))
route("relu", "_npx_relu")(lambda attrs, inputs, needed: _plan("relu", inputs, needed))
route("sigmoid")(lambda attrs, inputs, needed: _plan("sigmoid", inputs, needed))
route("tanh", "_npi_tanh")(lambda attrs, inputs, needed: _plan("tanh", inputs, needed))


@route("LeakyReLU")
def leaky_relu(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if attrs["act_type"] != "leaky" or not 0 <= attrs["slope"] <= 1 or not are_plain(inputs):
        return None

    def scaled(positive: np.ndarray, values: np.ndarray) -> np.ndarray:
        slopes = positive.astype(values.dtype)
        return np.multiply(slopes.clip(attrs["slope"], 1, slopes), values, slopes)

    def forward(data: np.ndarray) -> tuple[list[np.ndarray], Any]:
        positive = data > 0
        return [scaled(positive, data)], positive

    work = Work(5, 2 * inputs[0].size).repeated(1 + needed[0])._replace(loops=1 + needed[0])
    return Route([inputs[0].shape], forward, lambda positive, gradient: [scaled(positive, gradient)], work)


@route("clip")
def clip(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if not are_plain(inputs):
        return None
    number = inputs[0].dtype.type

    def forward(data: np.ndarray, a_min: Any, a_max: Any) -> tuple[list[np.ndarray], Any]:
        low, high = number(a_min), number(a_max)
        if low <= high:
            output = data.clip(low, high)
        else:  # NumPy has other ideas about bounds that are crossed or NaN.
            output = np.where(data > high, high, np.where(data < low, low, data))
        return [output], ~((data < low) | (data > high)) if needed[0] else None

    work = Work(2 + 6 * needed[0], (1 + 2 * needed[0]) * inputs[0].size, loops=1 + needed[0])
    return Route([inputs[0].shape], forward, lambda inside, gradient: [selected(inside, gradient)], work)
