"""Ways to make a batch of samples, for DataLoader's `batchify_fn`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.context import Context
from gluonjax._core.dtypes import CODES, as_dtype
from gluonjax._core.errors import BadShape
from gluonjax._runtime.flavours import for_mode
from gluonjax._runtime.handle import own_spec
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
        if not all(map(is_plain, samples)) or len({own_spec(each).dtype for each in samples}) > 1:
            return for_mode(ndarray.stack(*samples).as_in_context(ctx or first.context))
        ctx, samples = ctx or first.context, [peek(each) for each in samples]
    try:
        return _array(np.array(samples), ctx, first)
    except ValueError as error:
        raise BadShape("The samples of a batch differ in shape. Pad them, or pass a batchify_fn.") from error


class Stack:
    """Stacks samples of one shape. Tuples and lists give a list with a batch for each field.

    Args:
        use_shared_mem: whether the batch is on the context `cpu_shared`.
    """

    def __init__(self, use_shared_mem: bool = False) -> None:
        self._use_shared_mem = use_shared_mem

    def __call__(self, data: Sequence[Any]) -> Any:
        return _stack(data, _context(self._use_shared_mem), tuple | list)


class Pad:
    """Stacks samples of different sizes, after filling each axis up at its end to the longest.

    Args:
        val: the filling, by default 0.
        dtype: that of the batch, by default that of the samples.
        round_to: if it is given, each size is filled further, to a multiple of this.
        use_shared_mem: whether the batch is on the context `cpu_shared`.

    >>> Pad(val=-1)([[1, 2, 3], [4]]).asnumpy().tolist()
    [[1, 2, 3], [4, -1, -1]]
    """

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
    """Gives a list with an array for each sample, so their shapes may differ.

    Args:
        expand: whether each gets a batch axis of size 1.
        batch_axis: where that axis goes.
        use_shared_mem: whether the batch is on the context `cpu_shared`.
    """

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
    """Makes a batch of each field of the samples by its own function, and gives a tuple of them.

    Args:
        fn, *args: the functions, one for each field: as a list, or one by one.
    """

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
