"""Connectionist temporal classification, by one pass forwards in time and one backwards.

A sample's states are its labels, with a blank before, between and after them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._core.dtypes import INT32
from gluonjax._execution.numpy.primitives.casting import conversion
from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain
from gluonjax._execution.numpy.routes.table import Route, route
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.facts import Attrs
from gluonjax._ops.losses import IMPOSSIBLE, ctc_extents


def _paths(start: np.ndarray, emitted: np.ndarray, skips: np.ndarray, begins: np.ndarray) -> np.ndarray:
    """For each step and state, the logarithm of the probability of getting there, before it emits.

    Each sample sets out from its row of `start`, at the step that `begins` has for it.
    """
    arrived = np.empty_like(emitted)
    padded = np.full((start.shape[0], start.shape[1] + 2), IMPOSSIBLE)
    stay, step, jump = padded[:, 2:], padded[:, 1:-1], padded[:, :-2]
    beginnings = set(begins.tolist())
    for at, (now, emits) in enumerate(zip(arrived, emitted, strict=True)):
        if at in beginnings:
            np.copyto(stay, start, where=(begins == at)[:, None])
        np.logaddexp(stay, step, now)
        np.logaddexp(now, jump, now, where=skips)
        np.add(now, emits, stay)
    return arrived


def _skips(states: np.ndarray) -> np.ndarray:
    """Which states can be reached past the blank before them: labels that differ from the last."""
    allowed = np.zeros(states.shape, bool)
    allowed[:, 3::2] = states[:, 3::2] != states[:, 1:-2:2]
    return allowed


def _only(position: Any, states: np.ndarray) -> np.ndarray:
    chosen = np.arange(states.shape[1]) == np.broadcast_to(position, len(states))[:, None]
    return np.where(chosen, 0, IMPOSSIBLE)


@route("CTCLoss")
def ctc_loss(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    data, label = inputs[:2]
    if not are_plain([data]) or not label.size:
        return None
    (steps, batch, classes), width = data.shape, 2 * label.shape[1] + 1
    samples, blank_label = np.arange(batch), attrs["blank_label"]

    def forward(data: np.ndarray, *others: np.ndarray) -> tuple[list[np.ndarray], Any]:
        ids, *given = (conversion(each.dtype, INT32)(each) for each in others)
        lengths = given[0] if attrs["use_data_lengths"] else np.full(batch, steps)
        padding, fits = ctc_extents(
            ids, lengths, given[-1] if attrs["use_label_lengths"] else None, blank_label
        )
        lengths, last = lengths.clip(0, steps), 2 * (~padding).sum(1)
        is_running = (np.arange(steps)[:, None] < lengths)[..., None]
        scores = np.where(is_running, data, 0)
        scores -= scores.max(2, keepdims=True)
        scores -= np.log(np.exp(scores).sum(2, keepdims=True))
        states = np.full((batch, width), 0 if blank_label == "first" else classes - 1)
        states[:, 1::2] = np.where(padding, 0, ids)
        # As in the operator, a label that is no class costs nothing.
        is_class = (states >= 0) & (states < classes)
        read = scores[:, samples[:, None], np.where(is_class, states, 0)].astype("float64")
        emitted = np.where(is_class, np.maximum(read, IMPOSSIBLE), 0)
        # One more step takes the paths that end in the last label to the last blank.
        emitted = np.concatenate([emitted, np.zeros((1, batch, width))])
        arrived = _paths(_only(0, states), emitted, _skips(states), np.zeros(batch, int))
        loss = -arrived[lengths, samples, last]
        is_impossible = loss > -IMPOSSIBLE / 2
        result = np.where(fits, np.where(is_impossible, np.inf, np.maximum(loss, 0)), 0).astype(data.dtype)
        shares = (arrived + emitted)[:-1] + loss[:, None]
        saved = (
            scores,
            states,
            is_class,
            emitted[:-1],
            shares,
            lengths,
            last,
            fits & ~is_impossible & ~(loss < 0),
        )
        return [result], saved

    def backward(saved: Any, gradient: np.ndarray) -> list[np.ndarray | None]:
        scores, states, is_class, emitted, shares, lengths, last, counts = saved
        start, skips = _only(last, states)[:, ::-1], _skips(states[:, ::-1])
        rest = _paths(start, emitted[::-1, :, ::-1], skips, steps - lengths)[::-1, :, ::-1]
        # The share of the paths that pass through each state is at most 1, even if all are impossible.
        passing = np.exp(np.minimum(shares + rest, 0)) * np.where(counts, gradient, 0)[:, None]
        places = np.arange(steps * batch).reshape(steps, batch, 1) * classes + states
        taken = np.bincount(places[:, is_class].ravel(), passing[:, is_class].ravel(), data.size)
        taken = taken.reshape(data.shape).astype(data.dtype)
        own = np.exp(scores) * taken.sum(2, keepdims=True) - taken
        own = np.where((np.arange(steps)[:, None] < lengths)[..., None], own, 0)
        others = zip(inputs[1:], needed[1:], strict=True)
        return [own, *(np.zeros(*form) if needs else None for form, needs in others)]

    passes = 1 + any(needed)
    work = Work(40 + 4 * steps, 10 * data.size + 60 * steps * batch * width).repeated(passes)
    return Route([(batch,)], forward, backward, work._replace(loops=20 * passes))
