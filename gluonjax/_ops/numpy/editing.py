"""Operators that pad, insert, delete, difference or overwrite elements."""

from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._ops.attributes import IntPairs, Operand
from gluonjax._ops.facts import axis_of, shape_of_first
from gluonjax._ops.numpy.rules import OF_FIRST
from gluonjax._ops.table import operator


@operator("_npi_pad", sizes=["pad_width"])
def pad(
    data: Array,
    *,
    pad_width: IntPairs,
    mode: Literal["constant", "edge", "maximum", "minimum", "reflect", "symmetric"] = "constant",
    constant_value: float = 0.0,
    reflect_type: Literal["even", "odd"] = "even",
) -> Array:
    """Extend each axis by the amounts before and after. One pair serves all axes."""
    options: dict[str, Any] = {"reflect_type": reflect_type} if mode in ("reflect", "symmetric") else {}
    if mode == "constant":
        options["constant_values"] = np.asarray(constant_value).astype(data.dtype)
    return jnp.pad(data, pad_width, mode, **options)


@operator("_npi_diff")
def diff(a: Array, *, n: int = 1, axis: int = -1) -> Array:
    """The differences of neighbours along an axis, `n` times over."""
    return jnp.diff(a, n, axis)


@operator(
    "_npi_ediff1d",
    optional={"input2": lambda a: a["to_begin_arr_given"], "input3": lambda a: a["to_end_arr_given"]},
    dtype=OF_FIRST,
)
def ediff1d(
    input1: Array,
    input2: Any = None,
    input3: Any = None,
    *,
    to_begin_arr_given: bool = False,
    to_end_arr_given: bool = False,
    to_begin_scalar: Operand | None = None,
    to_end_scalar: Operand | None = None,
) -> Array:
    """The differences of neighbours in the flattened array, between two optional ends."""
    parts = [input2, to_begin_scalar, jnp.diff(input1.ravel()), input3, to_end_scalar]
    return jnp.concatenate([jnp.ravel(part).astype(input1.dtype) for part in parts if part is not None])


def _along(arr: Array, axis: int | None) -> tuple[Array, int]:
    return (arr.ravel(), 0) if axis is None else (arr, axis_of(axis, arr.ndim))


def _checked(index: int, size: int, limit: int) -> int:
    if not -size <= index < limit:
        raise IndexError(f"index {index} is out of bounds for an axis of size {size}")
    return index + size if index < 0 else index


@operator(
    "_npi_delete", optional={"obj": lambda a: a["int_ind"] is None and a["step"] is None}, dtype=OF_FIRST
)
def delete(
    arr: Array,
    obj: Any = None,
    *,
    start: int | None = None,
    stop: int | None = None,
    step: int | None = None,
    int_ind: int | None = None,
    axis: int | None = None,
) -> Array:
    """Leave out one position, a slice, or the positions in `obj`, which must be distinct."""
    arr, along = _along(arr, axis)
    size = arr.shape[along]
    if obj is None:
        where = slice(start, stop, step) if int_ind is None else _checked(int_ind, size, size)
        return jnp.take(arr, np.delete(np.arange(size), where), along)
    dropped = jnp.zeros(size, bool).at[obj.astype("int32")].set(True)
    return jnp.take(arr, jnp.argsort(dropped)[: size - obj.size], along)


def _declare_insert(name: str) -> None:
    def insert(
        arr: Array,
        values: Any = None,
        obj: Any = None,
        *,
        val: Operand | None = None,
        start: int | None = None,
        stop: int | None = None,
        step: int | None = None,
        int_ind: int | None = None,
        axis: int | None = None,
    ) -> Array:
        flat, along = _along(arr, axis)
        size, places = flat.shape[along], slice(start, stop, step)
        where = places if int_ind is None else _checked(int_ind, size, size + 1)
        given = jnp.asarray(val if values is None else values).astype(arr.dtype)
        return jnp.insert(flat, where if obj is None else obj.astype("int32"), given, along)

    optional = {"values": lambda attrs: attrs["val"] is None, "obj": lambda attrs: name.endswith("tensor")}
    operator(name, optional=optional, dtype=OF_FIRST)(insert)


for _name in ("_npi_insert_scalar", "_npi_insert_slice", "_npi_insert_tensor"):
    _declare_insert(_name)


def _lined_up(data: Array, mask: Array, start_axis: int) -> Array:
    """The mask, as bools that broadcast against the data."""
    if data.shape[start_axis : start_axis + mask.ndim] != mask.shape:
        raise ValueError(f"the mask must have the shape of the data's axes from {start_axis} on")
    return (mask != 0).reshape(mask.shape + (1,) * (data.ndim - start_axis - mask.ndim))


@operator("_npi_boolean_mask_assign_scalar", shape=shape_of_first, dtype=OF_FIRST)
def mask_assign_scalar(data: Array, mask: Array, *, value: Operand, start_axis: int = 0) -> Array:
    """`data` after `data[:, ..., mask] = value`."""
    return jnp.where(_lined_up(data, mask, start_axis), value, data)


@operator("_npi_boolean_mask_assign_tensor", shape=shape_of_first, dtype=OF_FIRST)
def mask_assign_tensor(data: Array, mask: Array, value: Array, *, start_axis: int = 0) -> Array:
    """`data` after `data[:, ..., mask] = value`, where the value has a slice for each true element."""
    chosen = _lined_up(data, mask, start_axis)
    rank = data.ndim - mask.ndim + 1
    value = value.astype(data.dtype).reshape((1,) * (rank - value.ndim) + value.shape)
    if value.size == 0:
        return data
    ranks = (jnp.cumsum(chosen, dtype="int32") - 1).reshape(mask.shape)
    spread = jnp.take(value, ranks, start_axis, mode="clip")
    return jnp.where(chosen, jnp.broadcast_to(spread, data.shape), data)
