"""Making variables, groups and constant symbols."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from gluonjax._core.dtypes import CODES, as_dtype
from gluonjax._core.numpy_mode import is_np_shape
from gluonjax._formats.arrays import STORAGE_TYPES
from gluonjax._formats.symbol_json import marked
from gluonjax._frontend.shared import split_attributes
from gluonjax._graph.ir import Entry, variable
from gluonjax._graph.naming import scoped_annotations
from gluonjax._tracing.trace import symbolic
from gluonjax.symbol._generated import FUNCTIONS
from gluonjax.symbol._inference import partial_shape
from gluonjax.symbol.symbol import Symbol

_internal = FUNCTIONS["_internal"]


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Any = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """A named input of a graph. Further keywords are attributes, spelled `__like_this__`.

    Args:
        name: the name by which arrays are bound to it.
        attr: a dict of your own attributes, whose values are strings.
        shape: its shape, for inference. 0 is an unknown size.
        lr_mult, wd_mult: the factors of an optimizer's learning rate and weight decay for this variable.
        dtype: its dtype, for inference.
        init: the `Initializer` that a module uses for it, or that initializer's `dumps()`.
        stype: its storage type: "default", "row_sparse" or "csr".
        **kwargs: more attributes, whose names begin and end with two underscores.

    >>> from gluonjax import sym
    >>> sym.FullyConnected(sym.var("x"), num_hidden=2, name="fc").list_arguments()
    ['x', 'fc_weight', 'fc_bias']
    """
    if not isinstance(name, str):
        raise TypeError(f"A variable's name must be a string, not {type(name).__name__}.")
    for key in kwargs:
        if not (key.startswith("__") and key.endswith("__")):
            raise ValueError(f"Attribute name={key} is not supported: write it as __{key}__.")
    if stype not in (None, *STORAGE_TYPES):
        raise ValueError(f"Unknown storage type {stype!r}. Use one of: {', '.join(STORAGE_TYPES)}.")
    shape = None if shape is None else tuple(map(int, [shape] if isinstance(shape, Integral) else shape))
    dtype = None if dtype is None else as_dtype(dtype)
    declared = {
        "__shape__": shape,
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__dtype__": None if dtype is None else CODES[dtype],
        "__init__": init.dumps() if hasattr(init, "dumps") else init,
        "__storage_type__": None if stype is None else STORAGE_TYPES.index(stype),
        **kwargs,
    }
    marks = marked(scoped_annotations(attr)) | {k: str(v) for k, v in declared.items() if v is not None}
    return symbolic(Entry(variable(name, partial_shape(shape or ()), dtype, marks)), Symbol)


def Group(symbols: Iterable[Symbol]) -> Symbol:
    """One Symbol with the outputs of several.

    Args:
        symbols: a list of at least one Symbol. The outputs keep this order.
    """
    members = list(symbols)
    if not members or not all(isinstance(each, Symbol) for each in members):
        raise TypeError("Group takes a list of Symbols.")
    return Symbol._from_entries([entry for each in members for entry in each._entries()])


def _sizes(shape: Any) -> Any:
    """The operators take 0 for an unknown size, which NumPy mode writes as -1."""
    if is_np_shape() and isinstance(shape, tuple | list):
        return tuple(0 if size == -1 else size for size in shape)
    return shape


def zeros(shape: Any, dtype: Any = None, **kwargs: Any) -> Any:
    """Zeros. A size of 0 is filled in by inference.

    Args:
        shape: the size of each axis, or one number for a vector.
        dtype: the dtype of the result. By default float32.
        **kwargs: the node's `name` and `attr`.
    """
    return _internal["_zeros"](shape=_sizes(shape), dtype=as_dtype(dtype), **kwargs)


def ones(shape: Any, dtype: Any = None, **kwargs: Any) -> Any:
    """Ones. A size of 0 is filled in by inference.

    Args:
        shape: the size of each axis, or one number for a vector.
        dtype: the dtype of the result. By default float32.
        **kwargs: the node's `name` and `attr`.
    """
    return _internal["_ones"](shape=_sizes(shape), dtype=as_dtype(dtype), **kwargs)


def full(shape: Any, val: float, dtype: Any = None, **kwargs: Any) -> Any:
    """An array filled with `val`. A size of 0 is filled in by inference.

    Args:
        shape: the size of each axis, or one number for a vector.
        val: the number in every element.
        dtype: the dtype of the result. By default float32.
        **kwargs: the node's `name` and `attr`.
    """
    return _internal["_full"](shape=_sizes(shape), dtype=as_dtype(dtype), value=val, **kwargs)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: Any = None,
    **kwargs: Any,
) -> Any:
    """Evenly spaced values in [start, stop), each repeated `repeat` times.

    Args:
        start, stop: the first value, and the bound that is not reached. With no `stop`, they are 0 and
            `start`.
        step: the difference between one value and the next.
        repeat: how many times each value occurs in a row.
        infer_range: not supported without a `stop`. Use `contrib.arange_like` to follow another array's size.
        name: the name of the node.
        dtype: the dtype of the result. By default float32.
        **kwargs: the node's `attr`.
    """
    arguments = (start, stop, step, repeat, infer_range, as_dtype(dtype))
    return _internal["_arange"](*arguments, name=name, **kwargs)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    name: str | None = None,
    dtype: Any = None,
    **kwargs: Any,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`.

    Args:
        start, stop: the ends of the range.
        num: the number of values.
        endpoint: whether `stop` is the last value. If not, it would be the next.
        name: the name of the node.
        dtype: the dtype of the result. By default float32.
        **kwargs: the node's `attr`.
    """
    return _internal["_linspace"](start, stop, num, endpoint, as_dtype(dtype), name=name, **kwargs)


def eye(N: int, M: int = 0, k: int = 0, dtype: Any = None, **kwargs: Any) -> Any:
    """An N by M matrix with ones on the `k`th diagonal. M = 0 means N.

    Args:
        N, M: the numbers of rows and of columns.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
        dtype: the dtype of the result. By default float32.
        **kwargs: the node's `name` and `attr`.
    """
    return _internal["_eye"](N, M, k, as_dtype(dtype), **kwargs)


def split_v2(ary: Symbol, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
    """Split into a number of equal parts, or at the given indices.

    Args:
        ary: the array to cut.
        indices_or_sections: a number of equal parts, or a tuple of the rising positions at which new parts
            begin.
        axis: the axis to cut.
        squeeze_axis: whether to remove that axis from the parts. It must then have size 1 in them.
    """
    where = split_attributes(indices_or_sections)
    return _internal["_split_v2"](ary, axis=axis, squeeze_axis=squeeze_axis, **where)


def histogram(a: Symbol, bins: Any = 10, range: Any = None, **kwargs: Any) -> Any:
    """The counts and the edges of bins: those that a Symbol gives, or a number of them over `range`.

    Args:
        a: the values, in an array of any shape.
        bins: the number of equal bins, or a Symbol for a vector of rising edges.
        range: with a number of bins, the lowest and the highest edge. Values outside are not counted.
        **kwargs: the node's `name` and `attr`.
    """
    if isinstance(bins, Symbol):
        return _internal["_histogram"](a, bins, **kwargs)
    if range is None:
        raise ValueError("histogram of a Symbol needs a range, or the edges as bins.")
    return _internal["_histogram"](a, bin_cnt=bins, range=range, **kwargs)
