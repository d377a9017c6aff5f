"""The gradients of twins that only move elements. Their attributes follow the data, so tracing would not end.

A rule gives a function from the call's attributes and the outputs' gradients to those of the inputs, or None.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from gluonjax._core.dtypes import accumulator
from gluonjax._execution.numpy.primitives import Form
from gluonjax._ops import Operator
from gluonjax._ops.facts import Attrs
from gluonjax._ops.layout import permutation
from gluonjax._ops.slicing import ARRAY, index, index_assign, window, window_assign

Rule = Callable[[Operator, Attrs, Sequence[Form], Sequence[bool]], Callable[..., Sequence[Any]] | None]


def _reshaping(op: Operator, attrs: Attrs, forms: Sequence[Form], needs: Sequence[bool]) -> Any:
    shape = forms[0].shape
    return lambda _, head: [head.reshape(shape)]


def _transposing(op: Operator, attrs: Attrs, forms: Sequence[Form], needs: Sequence[bool]) -> Any:
    back = np.argsort(permutation(attrs["axes"], len(forms[0].shape))).tolist()
    return lambda _, head: [head.transpose(back)]


def _undoing_itself(op: Operator, attrs: Attrs, forms: Sequence[Form], needs: Sequence[bool]) -> Any:
    return lambda attrs, head: op.apply([head], attrs)


def _viewing(op: Operator, attrs: Attrs, forms: Sequence[Form], needs: Sequence[bool]) -> Any:
    """The twin gives views, so on an array of zeros it shows where each gradient belongs."""

    def backward(attrs: Attrs, *heads: np.ndarray) -> list[np.ndarray]:
        gradient = np.zeros(*forms[0])
        for place, head in zip(op.apply([gradient], attrs), heads, strict=True):
            place[...] = head
        return [gradient]

    return backward if forms[0].shape else None


def _region(attrs: Attrs) -> Attrs:
    return {name: attrs[name] for name in ("pattern", "starts", "sizes")}


def _indexing(op: Operator, attrs: Attrs, forms: Sequence[Form], needs: Sequence[bool]) -> Any:
    def backward(attrs: Attrs, head: Any) -> list[Any]:
        zeros: Any = np.zeros(*forms[0])
        return [index_assign(zeros, head, **_region(attrs))]

    return backward if len(forms) == 1 else None  # index arrays may repeat a position


def _summed_to(gradient: Any, form: Form) -> Any:
    """The gradient of a value that was broadcast. It may have had more axes, of size 1."""
    sizes = ((1,) * gradient.ndim + form.shape)[len(form.shape) :]
    axes = tuple(axis for axis, size in enumerate(sizes) if size == 1)
    return np.sum(gradient, axes, accumulator(form.dtype)).astype(form.dtype).reshape(form.shape)


def _assigning(op: Operator, attrs: Attrs, forms: Sequence[Form], needs: Sequence[bool]) -> Any:
    values = forms[1:]

    def backward(attrs: Attrs, head: Any) -> list[Any]:
        kept: Any = np.array(head)
        zero: Any = np.zeros((), head.dtype)
        written = index(head, numpy=True, **_region(attrs))
        return [index_assign(kept, zero, **_region(attrs)), *(_summed_to(written, form) for form in values)]

    is_plain = ARRAY not in attrs["pattern"] and all(form.dtype == forms[0].dtype for form in values)
    return backward if is_plain else None


def _assigning_to_view(op: Operator, attrs: Attrs, forms: Sequence[Form], needs: Sequence[bool]) -> Any:
    def backward(attrs: Attrs, head: Any) -> list[Any]:
        kept: Any = np.array(head, order="C")
        zeros: Any = np.zeros(*forms[1])
        return [window_assign(kept, zeros, **attrs), window(head, shape=zeros.shape, **attrs)]

    return backward if forms[0].dtype == forms[1].dtype else None


def _joining(op: Operator, attrs: Attrs, forms: Sequence[Form], needs: Sequence[bool]) -> Any:
    axis, stacks = attrs.get("dim", attrs.get("axis")), op.name.endswith("stack")
    if axis is None or len({form.dtype for form in forms}) > 1:
        return None
    before = (slice(None),) * (axis % (len(forms[0].shape) + stacks))
    places: Sequence[Any] = range(len(forms))
    if not stacks:
        places = [slice(*ends) for ends in pairwise(accumulate((f.shape[axis] for f in forms), initial=0))]
    keys = [(*before, place, ...) if needed else None for place, needed in zip(places, needs, strict=True)]
    return lambda _, head: [key and head[key] for key in keys]


_FAMILIES: dict[Rule, str] = {
    _reshaping: "Reshape Flatten expand_dims squeeze _copy _np_reshape _npx_reshape _np_squeeze _np_copy",
    _transposing: "transpose",
    _undoing_itself: "SwapAxis reverse",
    _viewing: "slice slice_axis _window SliceChannel _split_v2 _np_transpose _np_moveaxis",
    _indexing: "_index",
    _assigning: "_index_assign _index_assign_scalar",
    _assigning_to_view: "_window_assign",
    _joining: "Concat _rnn_param_concat stack _npi_concatenate _npi_stack",
}
GRADIENTS = {name: rule for rule, names in _FAMILIES.items() for name in names.split()}
