"""BatchNorm and LayerNorm. Both see the data as a matrix with a row for each mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain, dots, sums
from gluonjax._execution.numpy.routes.table import Route, route
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.facts import Attrs
from gluonjax._ops.normalization import uses_batch_statistics


def _moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centred rows, their means and their biased variances."""
    mean = sums(rows) / rows.shape[1]
    centred = rows - mean[:, None]
    return centred, mean, dots(centred, centred) / rows.shape[1]


def _through_moments(centred: np.ndarray, gradient: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """`gradient` less `slope` times the centred rows, and centred itself. The result overwrites `centred`."""
    centred *= (slope / -centred.shape[1])[:, None]
    centred += gradient
    centred -= (sums(centred) / centred.shape[1])[:, None]
    return centred


@route("BatchNorm")
def batch_norm(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if not are_plain(inputs):
        return None
    shape, channels = inputs[0].shape, inputs[1].shape[0]
    axis, eps, momentum = attrs["axis"] % len(shape), attrs["eps"], attrs["momentum"]
    of_batch, fixed, shown = uses_batch_statistics(attrs), attrs["fix_gamma"], attrs["output_mean_var"]
    # The batch goes last, where a convolution leaves it. Features that come last need no copy either way.
    others = [each for each in range(len(shape)) if each != axis]
    order = (axis, *others) if axis == len(shape) - 1 else (axis, *others[1:], others[0])
    moved, undo = [shape[each] for each in order], [order.index(each) for each in range(len(shape))]

    def forward(
        data: np.ndarray, gamma: np.ndarray, beta: np.ndarray, *states: np.ndarray
    ) -> tuple[list[np.ndarray], Any]:
        rows = data.transpose(order).reshape(channels, -1)
        if of_batch:
            output, mean, variance = _moments(rows)
            states = (
                momentum * states[0] + (1 - momentum) * mean,
                momentum * states[1] + (1 - momentum) * variance,
            )
        else:
            mean, variance = states[0].copy(), states[1]
            output = rows - mean[:, None]
        inverse = 1 / np.sqrt(variance + eps)
        scale = (inverse if fixed else gamma * inverse)[:, None]
        output *= scale
        output += beta[:, None]
        statistics = [mean, inverse] if shown else []
        return [output.reshape(moved).transpose(undo), *statistics, *states], (rows, mean, inverse, scale)

    def backward(saved: Any, gradient: np.ndarray, *_: np.ndarray) -> list[np.ndarray | None]:
        rows, mean, inverse, scale = saved
        sent = gradient.transpose(order).reshape(channels, -1)
        centred = rows - mean[:, None]
        to_gamma = dots(sent, centred) * inverse
        to_data = None
        if needed[0]:
            unscaled = _through_moments(centred, sent, to_gamma * inverse) if of_batch else sent
            to_data = np.multiply(unscaled, scale, centred).reshape(moved).transpose(undo)
        to_states = [np.zeros_like(mean) if each else None for each in needed[3:]]
        return [to_data, np.zeros_like(mean) if fixed else to_gamma, sums(sent), *to_states]

    calls, passes, loops = (22, 3.5, 4) if of_batch else (10, 2.5, 1)
    if any(needed):
        calls, passes, loops = calls + 20, passes + 5, loops + 3
    shapes = [shape, *[(channels,)] * (4 if shown else 2)]
    work = Work(calls, passes * inputs[0].size, 2 * inputs[0].size, loops, loops - 1 if len(shape) > 2 else 0)
    return Route(shapes, forward, backward, work)


@route("LayerNorm")
def layer_norm(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if not are_plain(inputs) or attrs["output_mean_var"]:
        return None
    shape, axis, eps = inputs[0].shape, attrs["axis"], attrs["eps"]
    width, moved = shape[axis], list(shape)
    moved[axis], moved[-1] = shape[-1], width

    def forward(data: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> tuple[list[np.ndarray], Any]:
        normal, _, variance = _moments(data.swapaxes(axis, -1).reshape(-1, width))
        inverse = (1 / np.sqrt(variance + eps))[:, None]
        normal *= inverse
        output = normal * gamma
        output += beta
        return [output.reshape(moved).swapaxes(axis, -1)], (normal, inverse, gamma)

    def backward(saved: Any, gradient: np.ndarray) -> list[np.ndarray | None]:
        normal, inverse, gamma = saved
        sent = gradient.swapaxes(axis, -1).reshape(-1, width)
        to_data = None
        if needed[0]:
            scaled = sent * gamma
            to_data = _through_moments(normal.copy("K"), scaled, dots(scaled, normal))
            to_data *= inverse
            to_data = to_data.reshape(moved).swapaxes(axis, -1)
        return [to_data, dots(sent.T, normal.T), sums(sent.T)]

    calls, passes, loops = (32, 12, 8) if any(needed) else (14, 5, 3)
    return Route([shape], forward, backward, Work(calls, passes * inputs[0].size, 2 * inputs[0].size, loops))
