"""Attention to a key-value cache, which reads only the slots that are filled."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain, product, sums
from gluonjax._execution.numpy.routes.table import Route, route
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.facts import Attrs

_COUNT = Form((1,), np.dtype("int32"))


@route("_cached_attention")
def cached_attention(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if attrs["use_mask"] or any(needed) or not are_plain(inputs[:3]) or inputs[3] != _COUNT:
        return None
    (batch, length, heads, size), (_, groups, slots, _) = inputs[0].shape, inputs[1].shape
    if heads % groups or not inputs[1].shape == inputs[2].shape == (batch, groups, slots, size):
        return None
    later = np.triu(np.ones((length, length), bool), 1) if attrs["causal"] and length > 1 else None

    def forward(query: np.ndarray, keys: np.ndarray, values: np.ndarray, filled: np.ndarray) -> Any:
        start = min(max(int(filled[0]), 0), slots - 1)
        end = min(start + length, slots)
        queries = query.swapaxes(1, 2).reshape(batch * groups, -1, size) / math.sqrt(size)
        keys, values = (each[:, :, :end].reshape(-1, end, size) for each in (keys, values))
        scores = product(queries, keys.mT).reshape(-1, length, end)
        if later is not None:
            np.copyto(scores[..., start:], np.finfo(scores.dtype).min, where=later[:, : end - start])
        scores -= np.maximum.reduce(scores, 2, keepdims=True)
        scores /= sums(np.exp(scores, scores))[..., None]
        mixed = product(scores.reshape(batch * groups, -1, end), values)
        return [mixed.reshape(batch, heads, length, size).swapaxes(1, 2)], None

    pairs = batch * heads * length * slots
    return Route([inputs[0].shape], forward, None, Work(16, inputs[1].size + 5 * pairs, 4 * pairs * size, 5))
