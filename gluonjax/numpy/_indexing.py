"""What `mx.np` adds to indexing: masks of bools. The rest is `nd`'s."""

from typing import Any

import numpy as np

from gluonjax._core.errors import BadShape, located
from gluonjax._frontend.indexing import get_item, known_shape, parse_key, selects_everything, set_item
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._ops import OPERATORS
from gluonjax._runtime.dispatch import assign, is_traced
from gluonjax._runtime.handle import Handle, to_numpy
from gluonjax.numpy._calls import apply, as_arrays, call, dtype_of, rank_of
from gluonjax.numpy._searching import nonzero

_PLAIN = (int, slice, type(None), type(Ellipsis))


def _is_mask(item: Any) -> bool:
    dtype = dtype_of(item) if isinstance(item, Handle) else getattr(item, "dtype", None)
    return dtype is not None and dtype.kind == "b"


def _items(key: Any) -> list[Any]:
    """The parts of an index, with a NumPy array for each list and each bool."""
    parts = key if isinstance(key, tuple) else (key,)
    return [np.asarray(each) if isinstance(each, list | tuple | bool | np.bool_) else each for each in parts]


def _rank(item: Any) -> int:
    """How many axes of the array a part of an index uses."""
    if _is_mask(item):
        return rank_of(item) if isinstance(item, Handle) else int(item.ndim)
    return 0 if item is None or item is Ellipsis else 1


def _first_axis(array: Handle, items: list[Any], position: int) -> int:
    """The first axis that the mask at `position` covers, once its shape has been checked."""
    mask, axis = items[position], sum(map(_rank, items[:position]))
    if any(each is Ellipsis for each in items[:position]):
        axis = rank_of(array) - sum(map(_rank, items[position:]))
    shape, own = known_shape(array), known_shape(mask) if isinstance(mask, Handle) else mask.shape
    if shape is not None and own is not None and (axis < 0 or shape[axis : axis + len(own)] != own):
        problem = f"A boolean index of shape {own} does not match an array of shape {shape}"
        raise IndexError(located(f"{problem} at axis {axis}."))
    return axis


def _without_masks(array: Any, items: list[Any]) -> tuple[Any, ...]:
    """The index with positions in place of each mask."""
    result: list[Any] = []
    for position, item in enumerate(items):
        if not _is_mask(item):
            result.append(item)
        elif not _rank(item):
            raise IndexError(located("A single bool can index an array only on its own."))
        else:
            _first_axis(array, items, position)
            result += (
                nonzero(item) if isinstance(item, Handle) and is_traced(item) else np.nonzero(_host(item))
            )
    return tuple(result)


def _host(mask: Any) -> Any:
    return to_numpy(mask) if isinstance(mask, Handle) else mask


def _lone_mask(items: list[Any]) -> int | None:
    """The position of a mask, if the rest of the index leaves every other axis whole."""
    whole = [each is Ellipsis or (isinstance(each, slice) and each == slice(None)) for each in items]
    return whole.index(False) if whole.count(False) == 1 and _is_mask(items[whole.index(False)]) else None


def _is_traced_vector(mask: Any) -> bool:
    return isinstance(mask, Handle) and is_traced(mask) and _rank(mask) == 1


def read(array: Any, key: Any) -> Any:
    if type(key) in _PLAIN:
        return get_item(array, key)
    items = _items(key)
    position = _lone_mask(items)
    if position is not None and not _rank(items[position]):
        axis = _first_axis(array, items, position)
        array, items = call("expand_dims", array, axis=axis), [*[slice(None)] * axis, items[position][None]]
    elif (
        position is not None
        and _is_traced_vector(items[position])
        and not _first_axis(array, items, position)
    ):
        return call("_contrib_boolean_mask", array, items[position])
    return get_item(array, _without_masks(array, items))


def _write_under_mask(array: Any, mask: Any, axis: int, value: Any) -> None:
    """Of fixed shapes, whatever the mask holds, so that it compiles once and can be traced."""
    array, mask = as_arrays(array, mask)
    mask = mask if is_traced(array, mask) else mask.as_in_context(array.ctx)
    if not isinstance(value, Handle):
        op, inputs, attrs = "_npi_boolean_mask_assign_scalar", [array, mask], {"value": value}
    else:
        op, inputs, attrs = "_npi_boolean_mask_assign_tensor", [array, mask, value], {}
    if isinstance(value, Handle) and not is_traced(*inputs):
        wanted = (*array.shape[:axis], int(to_numpy(mask).sum()), *array.shape[axis + mask.ndim :])
        given = inputs[2].shape
        pairs = zip(reversed(given), reversed(wanted), strict=False)
        if len(given) > len(wanted) or any(size not in (1, other) for size, other in pairs):
            raise BadShape(located(f"A value of shape {given} cannot fill a selection of shape {wanted}."))
    apply(OPERATORS[op], inputs, {**attrs, "start_axis": axis}, in_place=True)


def write(array: Any, key: Any, value: Any) -> None:
    if isinstance(value, np.ndarray | list | tuple | range):
        value = as_arrays(array, value, dtype=dtype_of(array))[1]
    elif not isinstance(value, (Handle, *NUMBER_TYPES)):
        raise TypeError(located(f"A {type(value).__name__} cannot be assigned to an array."))
    if isinstance(value, Handle) and not is_traced(array, value):
        value = value.as_in_context(array.ctx)  # type: ignore[attr-defined]
    items = _items(key)
    if (position := _lone_mask(items)) is not None:
        _write_under_mask(array, items[position], _first_axis(array, items, position), value)
        return
    parsed = parse_key(_without_masks(array, items))
    shape = known_shape(array)
    if isinstance(value, Handle) and selects_everything(parsed) and known_shape(value) == shape is not None:
        if value is not array:
            assign(array, value.astype(array.dtype, copy=False))  # type: ignore[attr-defined]
    else:
        set_item(array, parsed, value)
