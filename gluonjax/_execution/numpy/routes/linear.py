"""Matrix products, and the lookup that stands for a product with one-hot rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._core.dtypes import INT32_MAX
from gluonjax._core.spec import Shape
from gluonjax._execution.numpy.primitives.table import Form
from gluonjax._execution.numpy.routes.arithmetic import are_plain, product, sums
from gluonjax._execution.numpy.routes.table import Route, route
from gluonjax._execution.numpy.threads import product_flops
from gluonjax._execution.numpy.work import Work
from gluonjax._ops.facts import Attrs

_LAST_EXACT_ID = {"f4": 2**24, "f8": INT32_MAX - 1, "i4": INT32_MAX - 1, "i8": INT32_MAX - 1}


def _work(inputs: Sequence[Form], needed: Sequence[bool], results: int, depth: int) -> Work:
    passes = 1 + sum(needed[:2])
    elements = (inputs[0].size + inputs[1].size) / 2 + results * len(inputs[1:])
    flops = product_flops(2 * results * depth, max(inputs[0].size, inputs[1].size))
    return Work(4, elements, flops).repeated(passes)._replace(loops=passes + len(inputs[2:]))


@route("FullyConnected")
def fully_connected(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if not are_plain(inputs):
        return None
    given, (units, features) = inputs[0].shape, inputs[1].shape
    shape = (*(given[:1] if attrs["flatten"] else given[:-1]), units)

    def forward(data: np.ndarray, weight: np.ndarray, *bias: np.ndarray) -> tuple[list[np.ndarray], Any]:
        rows = data.reshape(-1, features)
        output = product(rows, weight.T)
        if bias:
            output += bias[0]
        return [output.reshape(shape)], (rows, weight)

    def backward(saved: Any, gradient: np.ndarray) -> list[np.ndarray | None]:
        (rows, weight), sent = saved, gradient.reshape(-1, units)
        results = [
            product(sent, weight).reshape(given) if needed[0] else None,
            product(sent.T, rows) if needed[1] else None,
        ]
        return results if len(needed) == 2 else [*results, sums(sent.T) if needed[2] else None]

    return Route([shape], forward, backward, _work(inputs, needed, math.prod(shape), features))


def _matrix_product(
    attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool], stored: Sequence[Shape], shape: Shape
) -> Route | None:
    """`stored` has the shapes of the inputs as matrices or stacks of them, before any is transposed.

    `shape` is that of the output, if it is not that of their product.
    """
    flip_left, flip_right = attrs["transpose_a"], attrs["transpose_b"]
    depth = stored[0][-1 - flip_left]
    if depth != stored[1][-2 + flip_right] or attrs["forward_stype"] not in (None, "default"):
        return None
    made = (*stored[0][:-2], stored[0][-2 + flip_left], stored[1][-1 - flip_right])
    shape = shape or made

    def forward(lhs: np.ndarray, rhs: np.ndarray) -> tuple[list[np.ndarray], Any]:
        left, right = lhs.reshape(stored[0]), rhs.reshape(stored[1])
        pair = left.mT if flip_left else left, right.mT if flip_right else right
        return [product(*pair).reshape(shape)], pair

    def backward(pair: Any, gradient: np.ndarray) -> list[np.ndarray | None]:
        (left, right), sent = pair, gradient.reshape(made)
        results: list[np.ndarray | None] = [None, None]
        if needed[0]:
            to_left = product(right, sent.mT) if flip_left else product(sent, right.mT)
            results[0] = to_left.reshape(inputs[0].shape)
        if needed[1]:
            to_right = product(sent.mT, left) if flip_right else product(left.mT, sent)
            results[1] = to_right.reshape(inputs[1].shape)
        return results

    return Route([shape], forward, backward, _work(inputs, needed, math.prod(made), depth), fresh=True)


@route("dot")
def dot(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    if not are_plain(inputs):
        return None
    stored: list[Shape] = []
    shape: Shape = ()
    for (sizes, _), over_first in zip(inputs, (attrs["transpose_a"], not attrs["transpose_b"]), strict=True):
        kept = sizes[1:] if over_first else sizes[:-1]
        stored.append((sizes[0], math.prod(kept)) if over_first else (math.prod(kept), sizes[-1]))
        shape += kept
    return _matrix_product(attrs, inputs, needed, stored, shape or (1,))


@route("batch_dot")
def batch_dot(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    left, right = (form.shape for form in inputs)
    if not are_plain(inputs) or len(left) < 3 or left[:-2] != right[:-2]:
        return None
    return _matrix_product(attrs, inputs, needed, (left, right), ())


@route("Embedding")
def embedding(attrs: Attrs, inputs: Sequence[Form], needed: Sequence[bool]) -> Route | None:
    ids, table = inputs
    (count, width), kind = table.shape, ids.dtype.str[1:]
    if attrs["sparse_grad"] or not are_plain([table]) or not ids.shape or not ids.size:
        return None
    if count - 1 > _LAST_EXACT_ID.get(kind, -1):
        return None
    first, last = ids.dtype.type(0), ids.dtype.type(count - 1)

    def forward(data: np.ndarray, weight: np.ndarray) -> tuple[list[np.ndarray], Any]:
        rows = np.fmin(np.fmax(data, first), last).astype(np.intp)  # NaN reads the first row.
        return [weight.take(rows, 0)], rows

    def backward(rows: np.ndarray, gradient: np.ndarray) -> list[np.ndarray | None]:
        to_ids = np.zeros(*ids) if needed[0] else None
        if not needed[1]:
            return [to_ids, None]
        total = np.zeros(count * width, table.dtype)
        # `add.at` is fast only on one axis.
        np.add.at(total, (rows.reshape(-1, 1) * width + np.arange(width)).ravel(), gradient.ravel())
        return [to_ids, total.reshape(count, width)]

    read = ids.size * width
    work = Work(14, 10 * read + table.size, loops=3) if needed[1] else Work(4, read, loops=1)
    return Route([(*ids.shape, width)], forward, backward, work)
