"""`x[key]`, assignment and views, in MXNet's operators. Keys keep their meaning for other shapes."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from gluonjax._formats.graph_writer import cannot_export
from gluonjax._graph.ir import Entry, Node
from gluonjax._ops import OPERATORS
from gluonjax._ops.facts import Fact, Facts
from gluonjax._ops.slicing import ARRAY, per_axis

_WHOLE = (None, None, None)


class Emitter:
    """Makes the nodes that stand in for one, and names them after it."""

    def __init__(self, node: Node) -> None:
        self.node, self._count = node, 0

    def __call__(self, name: str, *inputs: Entry, **attrs: Any) -> Entry:
        op, label = OPERATORS[name], f"{self.node.name}_{name.strip('_').lower()}{self._count}"
        self._count += 1
        return Entry(Node(op, inputs, op.parse(attrs), label, origin=self.node.origin))

    def rank(self, fact: Fact) -> int:
        if fact.shape is None:
            raise cannot_export(self.node, "it indexes a value whose number of axes is not known")
        return len(fact.shape)


def _as_slice(item: Any) -> tuple[Any, ...]:
    if isinstance(item, int):
        return item, item + 1 or None, None
    return _WHOLE if item == ARRAY else item


def _bounds(items: Sequence[Any]) -> dict[str, Any]:
    """The attributes of the `slice` that keeps an axis for every item."""
    begin, end, step = zip(*(_as_slice(item) for item in items if item is not None), strict=True)
    return {"begin": begin, "end": end, "step": step}


def _box(emit: Emitter) -> dict[str, Any] | None:
    starts, sizes = emit.node.attrs["starts"], emit.node.attrs["sizes"]
    return _bounds([(at, at + size, None) for at, size in zip(starts, sizes, strict=True)]) if sizes else None


def _basic(emit: Emitter, data: Entry, items: Sequence[Any]) -> Entry:
    """Slices, integers and new axes. An array's axis is left whole."""
    if any(item is not None and _as_slice(item) != _WHOLE for item in items):
        data = emit("slice", data, **_bounds(items))
    for axis, item in enumerate(items):
        if item is None:
            data = emit("expand_dims", data, axis=axis)
    dropped = [axis for axis, item in enumerate(items) if isinstance(item, int)]
    squeeze = "_np_squeeze" if emit.node.attrs.get("numpy") else "squeeze"
    return emit(squeeze, data, axis=dropped) if dropped else data


def _gather(emit: Emitter, data: Entry, items: Sequence[Any], arrays: Sequence[Entry], depth: int) -> Entry:
    """NumPy's rule: the arrays' `depth` axes go where they were if they were adjacent, else first."""
    advanced = [at for at, item in enumerate(items) if isinstance(item, int) or item == ARRAY]
    place = advanced[0] if advanced[-1] - advanced[0] < len(advanced) else 0
    kept = [item for item in items if not isinstance(item, int)]
    axes = [axis for axis, item in enumerate(kept) if item == ARRAY]
    if axes == [place]:
        return emit("take", data, arrays[0], axis=place, mode="wrap")
    others = [axis for axis in range(len(kept)) if axis not in axes]
    whole = [emit("Cast", each, dtype="int32") for each in arrays]
    zeros = emit("zeros_like", reduce(lambda a, b: emit("broadcast_add", a, b), whole))
    indices = emit("stack", *(emit("broadcast_add", each, zeros) for each in whole))
    result = emit("gather_nd", emit("transpose", data, axes=axes + others), indices)
    rest = range(depth, depth + len(others))
    return emit("transpose", result, axes=[*rest[:place], *range(depth), *rest[place:]]) if place else result


def _index(emit: Emitter, facts: Facts) -> Entry:
    data, *arrays = emit.node.inputs
    items, box = per_axis(emit.node.attrs["pattern"], emit.rank(facts[0])), _box(emit)
    result = _basic(emit, data if box is None else emit("slice", data, **box), items)
    return _gather(emit, result, items, arrays, max(map(emit.rank, facts[1:]))) if arrays else result


def _put(emit: Emitter, data: Entry, value: Entry, bounds: dict[str, Any]) -> Entry:
    """`data` with `value`, which has a slice's shape, in that slice.

    MXNet hybridizes no graph that it cannot differentiate, and `_slice_assign` has no gradient. So
    that places only the positions of the new elements, counted from 1.
    """
    blank, shaped = (emit("Cast", emit("zeros_like", each), dtype="float64") for each in (data, value))
    placed = emit("_slice_assign", blank, emit("_contrib_arange_like", shaped, start=1), **bounds)
    places = emit("BlockGrad", placed)
    spread = emit("take", emit("Reshape", value, shape=-1), emit("_minus_scalar", places, scalar=1))
    return emit("where", places, spread, data)


def _index_assign(emit: Emitter, facts: Facts) -> Entry:
    node, box = emit.node, _box(emit)
    items = per_axis(node.attrs["pattern"], emit.rank(facts[0]))
    if ARRAY in items:
        raise cannot_export(node, "it assigns through an index array. Use F.where or F.scatter_nd")
    target = node.inputs[0] if box is None else emit("slice", node.inputs[0], **box)
    blank = emit("zeros_like", _basic(emit, target, items))
    if "scalar" in node.attrs:
        value = emit("_plus_scalar", blank, scalar=node.attrs["scalar"])
    elif facts[0].dtype is not None and facts[1].dtype != facts[0].dtype:
        value = emit("broadcast_add", blank, emit("Cast", node.inputs[1], dtype=facts[0].dtype))
    else:
        value = emit("broadcast_add", blank, node.inputs[1])
    if facts[0].shape == ():
        return emit("_np_reshape", value, newshape=())
    value = emit("reshape_like", value, emit("slice", target, **_bounds(items)))
    result = _put(emit, target, value, _bounds(items))
    return result if box is None else _put(emit, node.inputs[0], result, box)


def _window(emit: Emitter, facts: Facts) -> Entry:
    offset, shape = emit.node.attrs["offset"], emit.node.attrs["shape"]
    flat = emit("Reshape", emit.node.inputs[0], shape=-1)
    part = emit("slice", flat, begin=offset, end=offset + math.prod(shape))
    return emit("Reshape", part, shape=shape) if shape else emit("_np_reshape", part, newshape=())


def _window_assign(emit: Emitter, facts: Facts) -> Entry:
    offset, sizes = emit.node.attrs["offset"], [size or 0 for size in facts[1].shape or ()]
    data, value = (emit("Reshape", each, shape=-1) for each in emit.node.inputs)
    changed = _put(emit, data, value, {"begin": offset, "end": offset + math.prod(sizes)})
    return emit("reshape_like", changed, emit.node.inputs[0])


def _mask_assign(emit: Emitter, facts: Facts) -> Entry:
    """MXNet runs its own operator for this only in place, and so never in a graph."""
    (data, mask, *given), axis = emit.node.inputs, emit.node.attrs["start_axis"]
    rank, covered = emit.rank(facts[0]), emit.rank(facts[1])
    lined_up = mask
    for _ in range(rank - axis - covered):
        lined_up = emit("expand_dims", lined_up, axis=-1)
    if not given:
        return emit("_npi_where_lscalar", lined_up, data, scalar=emit.node.attrs["value"])
    value = given[0] if facts[0].dtype is None else emit("Cast", given[0], dtype=facts[0].dtype)
    for _ in range(rank - covered + 1 - emit.rank(facts[2])):
        value = emit("expand_dims", value, axis=0)
    counted = emit("_npi_subtract_scalar", emit("_np_cumsum", emit("Cast", mask, dtype="int32")), scalar=1)
    places = emit("reshape_like", counted, emit("Cast", mask, dtype="int32"))
    return emit("_npi_where", lined_up, emit("take", value, places, axis=axis, mode="clip"), data)


INDEXING: dict[str, Callable[[Emitter, Facts], Entry]] = {
    "_index": _index,
    "_index_assign": _index_assign,
    "_index_assign_scalar": _index_assign,
    "_npi_boolean_mask_assign_scalar": _mask_assign,
    "_npi_boolean_mask_assign_tensor": _mask_assign,
    "_window": _window,
    "_window_assign": _window_assign,
}
