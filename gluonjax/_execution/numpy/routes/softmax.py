"""Softmax and its logarithm."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain, dots, sums
from gluonjax._execution.numpy.routes.table import ROUTES, Route
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.facts import Attrs

SHORT_ROW = 32
"""NumPy pays for each row that it loops over. Many rows shorter than this are worked on as columns."""


def _plan(logarithm: bool, attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    (shape, dtype), axis, temperature = inputs[0], attrs["axis"], attrs["temperature"]
    if attrs["use_length"] or not are_plain(inputs) or not -len(shape) <= axis < len(shape):
        return None
    if attrs["dtype"] is not None and attrs["dtype"] != dtype:
        return None
    width, moved = shape[axis], list(shape)
    moved[axis], moved[-1] = shape[-1], width
    as_columns = width < SHORT_ROW <= inputs[0].size // width

    def rows_of(values: np.ndarray) -> np.ndarray:
        rows = values.swapaxes(axis, -1).reshape(-1, width)
        return np.asfortranarray(rows) if as_columns else rows

    def forward(data: np.ndarray) -> tuple[list[np.ndarray], Any]:
        scores = rows_of(data if temperature is None else data / temperature)
        output = scores - np.maximum.reduce(scores, 1, keepdims=True)
        if logarithm:
            output -= np.log(sums(np.exp(output)))[:, None]
        else:
            output /= sums(np.exp(output, output))[:, None]
        return [output.reshape(moved).swapaxes(axis, -1)], output

    def backward(output: np.ndarray, gradient: np.ndarray) -> list[np.ndarray]:
        sent = rows_of(gradient)
        if logarithm:
            result = np.exp(output)
            result *= sums(sent)[:, None]
            np.subtract(sent, result, result)
        else:
            result = sent - dots(sent, output)[:, None]
            result *= output
        if temperature is not None:
            result /= temperature
        return [result.reshape(moved).swapaxes(axis, -1)]

    calls, passes, loops = (12, 11, 5) if needed[0] else (7, 6, 3)
    return Route([shape], forward, backward, Work(calls, passes * inputs[0].size, 2 * inputs[0].size, loops))


ROUTES.update(softmax=partial(_plan, False), log_softmax=partial(_plan, True))
