"""Ways to make a batch of samples, for DataLoader's `batchify_fn`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.context import Context
from gluonjax._core.dtypes import CODES, as_dtype
from gluonjax._core.errors import BadShape
from gluonjax._runtime.flavours import for_mode
from gluonjax.ndarray._host import is_plain, peek
from gluonjax.ndarray.ndarray import NDArray, _from_numpy

__all__ = ["Append", "AsList", "Group", "Pad", "Stack"]


def _context(use_shared_mem: bool) -> Context | None:
    return Context("cpu_shared") if use_shared_mem else None


def _array(values: np.ndarray, ctx: Context | None, sample: Any) -> NDArray:
    """An NDArray of NumPy data that no one else holds, in its own dtype."""
    if values.dtype not in CODES:
        raise TypeError(f"Samples of dtype {values.dtype} cannot be in an array. Cast them, or use AsList.")
    return for_mode(_from_numpy(values, ctx), sample)


def _stack(samples: Sequence[Any], ctx: Context | None = None, fields: Any = tuple) -> Any:
    """One array, or for samples of the type `fields` a list with a batch for each field."""
    first = samples[0]
    if isinstance(first, fields):
        return [_stack(field, ctx, fields) for field in zip(*samples, strict=True)]
    if isinstance(first, NDArray):
        if not all(map(is_plain, samples)) or len({each._cell.spec.dtype for each in samples}) > 1:
            return for_mode(ndarray.stack(*samples).as_in_context(ctx or first.context))
        ctx, samples = ctx or first.context, [peek(each) for each in samples]
    try:
        return _array(np.array(samples), ctx, first)
    except ValueError as error:
        raise BadShape("The samples of a batch differ in shape. Pad them, or pass a batchify_fn.") from error


class Stack:
    """Stacks samples of one shape. Tuples and lists give a list with a batch for each field."""

    def __init__(self, use_shared_mem: bool = False) -> None:
        self._use_shared_mem = use_shared_mem

    def __call__(self, data: Sequence[Any]) -> Any:
        return _stack(data, _context(self._use_shared_mem), tuple | list)


class Pad:
    """Stacks samples after filling each axis with `val` to the longest, or on to a multiple of `round_to`."""

    def __init__(
        self,
        val: float | None = None,
        dtype: Any = None,
        round_to: int | None = None,
        use_shared_mem: bool = False,
    ) -> None:
        self._pad_val, self._dtype, self._round_to = val or 0, dtype, round_to or 1
        self._use_shared_mem = use_shared_mem

    def __call__(self, data: Sequence[Any]) -> NDArray:
        if isinstance(data[0], tuple):
            raise NotImplementedError("Pad takes one field. For tuples, use Group(Pad(), Pad(), ...).")
        samples = [peek(each) for each in data]
        if len({each.ndim for each in samples}) > 1:
            raise BadShape(f"Samples of shapes {[each.shape for each in samples]} cannot be padded to one.")
        longest = np.max([each.shape for each in samples], 0).astype(int)
        # An empty list has no say in the dtype.
        found = np.result_type(*{each.dtype for each in samples if each.size} or [samples[0].dtype])
        dtype = found if self._dtype is None else as_dtype(self._dtype)
        batch: Any = np.full((len(samples), *(longest + -longest % self._round_to)), self._pad_val, dtype)
        for at, sample in enumerate(samples):
            batch[(at, *[slice(size) for size in sample.shape])] = sample
        return _array(batch, _context(self._use_shared_mem), data[0])


class Append:
    """A list with an array for each sample. With `expand`, each gets a batch axis of size 1."""

    def __init__(self, expand: bool = True, batch_axis: int = 0, use_shared_mem: bool = False) -> None:
        self._expand, self._batch_axis, self._use_shared_mem = expand, batch_axis, use_shared_mem

    def __call__(self, data: Sequence[Any]) -> list[NDArray]:
        ctx = _context(self._use_shared_mem)
        arrays = [
            each if isinstance(each, NDArray) and not ctx else for_mode(ndarray.array(each, ctx), each)
            for each in data
        ]
        return [each.expand_dims(self._batch_axis) for each in arrays] if self._expand else arrays


class Group:
    """A function for each field of the samples. It gives a tuple of their results."""

    def __init__(self, fn: Any, *args: Callable[[Any], Any]) -> None:
        if isinstance(fn, list | tuple) and args:
            raise ValueError("Group takes a list of functions, or the functions one by one, but not both.")
        self._fn = tuple(fn) if isinstance(fn, list | tuple) else (fn, *args)
        if not all(map(callable, self._fn)):
            raise AssertionError(f"Group takes functions, but got {self._fn}.")

    def __call__(self, data: Sequence[Any]) -> tuple[Any, ...]:
        if len(data[0]) != len(self._fn):
            raise AssertionError(
                f"A sample has {len(data[0])} fields, but Group has {len(self._fn)} functions."
            )
        return tuple(fn(list(field)) for fn, field in zip(self._fn, zip(*data, strict=True), strict=True))


class AsList:
    """Leaves the samples in a list, as for strings."""

    def __call__(self, data: Sequence[Any]) -> list[Any]:
        return list(data)
