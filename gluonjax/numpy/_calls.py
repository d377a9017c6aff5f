"""How the functions of `mx.np` reach `invoke`. One function serves arrays and symbols."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax._core.context import Context, usable_context
from gluonjax._core.dtypes import CODES, FLOAT32, INT32, INT64, as_dtype
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._frontend.indexing import from_host
from gluonjax._graph.naming import scoped_name
from gluonjax._ops import OPERATORS, Operator
from gluonjax._runtime.dispatch import CallOptions, assign, invoke
from gluonjax._runtime.handle import Handle, active_trace, is_symbolic, numpy_kind, spec_of, to_numpy
from gluonjax.ndarray.ndarray import _from_numpy


class OutOfBounds(MXNetError, IndexError):
    """MXNet raises the one and NumPy the other."""


class _Creating(threading.local):
    symbols: bool = False
    """Whether an operator without inputs gives a Symbol, as it does when called through `sym.np`."""


creating = _Creating()


def apply(
    op: Operator,
    inputs: Sequence[Handle],
    attrs: Mapping[str, Any],
    ctx: Context | None = None,
    in_place: bool = False,
) -> list[Any]:
    """The operator's outputs: symbols if any input is one, and else arrays."""
    for each in inputs:
        if each._builds_graphs:
            break
    else:
        if inputs or not creating.symbols:
            return invoke(op, inputs, attrs, numpy_kind(False), ctx=ctx, in_place=in_place)
    name = scoped_name(None, op.name.partition("_np")[2].partition("_")[2] or op.name.lower())
    return invoke(op, inputs, attrs, numpy_kind(True), options=CallOptions(in_place, name=name))


def _plain(attribute: Any) -> Any:
    """An array that is given as a size, an axis or the like stands for its values."""
    if isinstance(attribute, Handle):
        return to_numpy(attribute).tolist()
    return tuple(map(_plain, attribute)) if type(attribute) in (tuple, list) else attribute


def call(name: str, /, *inputs: Any, out: Any = None, ctx: Any = None, **attrs: Any) -> Any:
    """An operator's one output, or the list of several. Inputs that are None are left out."""
    arrays = as_arrays(*(each for each in inputs if each is not None), ctx=ctx)
    attrs = {key: _plain(value) for key, value in attrs.items()}
    if not arrays and ctx is None and isinstance(out, Handle) and not is_symbolic(out):
        ctx = spec_of(out).ctx
    results = apply(OPERATORS[name], arrays, attrs, None if ctx is None or arrays else usable_context(ctx))
    return into(out, results[0]) if len(results) == 1 else results


def into(out: Any, result: Any) -> Any:
    """`result`, or `out` with the result stored in it."""
    if out is None:
        return result
    target = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    if not isinstance(target, Handle):
        raise TypeError(located(f"out must be an mx.np array, not a {type(target).__name__}."))
    if is_symbolic(target) and modes.trace is None:
        raise MXNetError(located("out= works on Symbols only in a traced block."))
    assign(target, result)
    return target


def supported(values: Any) -> np.ndarray:
    """A NumPy copy, in the nearest dtype that an array can have."""
    values = np.array(values, order="C")
    if values.dtype.kind in "iu" and values.dtype not in CODES:
        return values.astype(INT32 if values.itemsize < 4 else INT64)
    return values.astype(as_dtype(values.dtype), copy=False)


def host_values(source: Any, dtype: Any = None) -> np.ndarray:
    """A NumPy copy of data. Python's numbers and lists become float32."""
    try:
        if dtype is None and hasattr(source, "dtype"):
            return supported(source)
        return np.array(source, FLOAT32 if dtype is None else as_dtype(dtype), order="C")
    except ValueError as error:
        raise TypeError(located(f"Expected an array-like of numbers: {error}")) from None


def new_array(values: np.ndarray, ctx: Context | None = None) -> Any:
    """An array of NumPy data that no one else holds."""
    return _from_numpy(values, ctx).as_np_ndarray()


def as_arrays(*values: Any, dtype: Any = None, ctx: Context | None = None) -> list[Any]:
    """The values, with an array for each number, list or NumPy array: beside the rest, or on `ctx`."""
    if all(isinstance(each, Handle) for each in values):
        return list(values)
    beside = next((each for each in values if isinstance(each, Handle)), None)

    def convert(value: Any) -> Any:
        data = host_values(value, dtype)
        return new_array(data, ctx) if beside is None else from_host(data, beside).as_np_ndarray()

    return [each if isinstance(each, Handle) else convert(each) for each in values]


def as_array(value: Any) -> Any:
    return as_arrays(value)[0].as_np_ndarray()


def dtype_of(array: Handle) -> np.dtype | None:
    """The dtype, unless this is a Symbol whose dtype is not known."""
    if not is_symbolic(array):
        return spec_of(array).dtype
    if modes.trace is None:
        return None
    modes.trace.guards.add("dtype")
    dtype: np.dtype | None = modes.trace.fact(array).dtype
    return dtype


def rank_of(array: Any) -> int:
    """The number of axes. A trace that asks for it still serves other sizes."""
    if not is_symbolic(array):
        return len(spec_of(array).shape)
    shape = None if modes.trace is None else active_trace().fact(array).shape
    if shape is None:
        return len(array.shape)  # which says why it is not known
    modes.trace.guards.add("rank")
    return len(shape)


def only(function: str, **arguments: tuple[Any, ...]) -> None:
    """Refuse all but the listed values of arguments, each given as `(value, *allowed)`."""
    for name, (value, *allowed) in arguments.items():
        if isinstance(value, Handle | np.ndarray) or value not in allowed:
            choices = " or ".join(map(repr, allowed))
            raise NotImplementedError(located(f"{function}: {name} can only be {choices}, not {value!r}."))
