"""JAX's primitives that are one of ONNX's operators, or a few. Each rule gives its results' names."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gluonjax._onnx.builder import Builder, Inexpressible, Value

Rule = Callable[..., Any]
"""It takes the builder, the first result's shape and dtype, the operands, and the equation's parameters."""
RULES: dict[str, Rule] = {}
_SAME = "abs acos acosh add asin asinh atan atanh ceil cos cosh div erf exp floor log mul neg sign sin sinh"
_COMPARISONS = {"eq": "Equal", "lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual"}
_FIRST = np.iinfo("int64").min


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def _computed_in(dtype: np.dtype) -> np.dtype:
    """Many operators take no bools, and runtimes have few for narrow or unsigned integers."""
    if dtype.kind not in "biu":
        return dtype
    return np.dtype("int32" if np.can_cast(dtype, "int32") else "int64")


def _numbers(b: Builder, x: Value) -> str:
    return x.name if _computed_in(x.dtype) == x.dtype else b.cast(x.name, _computed_in(x.dtype))


def _back(b: Builder, name: str, dtype: np.dtype) -> str:
    return name if _computed_in(dtype) == dtype else b.cast(name, dtype)


def _elementwise(kind: str, b: Builder, out: Value, *operands: Value, **params: Any) -> str:
    attributes = {"fmod": 1} if kind == "Mod" else {}
    return _back(b, b(kind, *(_numbers(b, each) for each in operands), **attributes), out.dtype)


def _compared(kind: str, b: Builder, out: Value, *operands: Value) -> str:
    return b(kind, *(_numbers(b, each) for each in operands))


def _logical(kind: str, b: Builder, out: Value, *operands: Value) -> str:
    return b(kind if out.dtype == bool else f"Bitwise{kind}", *(each.name for each in operands))


_ELEMENTWISE = {name: name.title() for name in (*_SAME.split(), "max", "min", "sqrt", "sub", "tan", "tanh")}
_ELEMENTWISE |= {"add_any": "Add", "logistic": "Sigmoid", "rem": "Mod", "pow": "Pow"}
RULES |= {name: partial(_elementwise, kind) for name, kind in _ELEMENTWISE.items()}
RULES |= {name + end: partial(_compared, kind) for name, kind in _COMPARISONS.items() for end in ("", "_to")}
RULES |= {name: partial(_logical, name.title()) for name in ("and", "not", "or", "xor")}


@rule("onnx")
def _direct(
    b: Builder, out: Value, *operands: Value, kind: str, results: Any, present: Any, attributes: Any
) -> Any:
    if kind == "Reshape":
        return b.reshape(operands[0].name, out.shape)
    given = iter(operands)
    return b.several(
        kind, len(results), *(next(given).name if each else "" for each in present), **dict(attributes)
    )


@rule("convert_element_type")
def _convert(b: Builder, out: Value, x: Value, **params: Any) -> str:
    return x.name if x.dtype == out.dtype else b.cast(x.name, out.dtype)


@rule("dim_as_value")
def _size(b: Builder, out: Value, *, dim: Any) -> str:
    return b.cast(b.size(dim), out.dtype)


@rule("select_n")
def _select(b: Builder, out: Value, which: Value, *cases: Value) -> str:
    result = _numbers(b, cases[0])
    for at, case in enumerate(cases[1:], 1):
        chosen = which.name if which.dtype == bool else b("Equal", which.name, b.constant(at, which.dtype))
        result = b("Where", chosen, _numbers(b, case), result)
    return _back(b, result, out.dtype)


def _spread(b: Builder, name: str, shape: Sequence[Any], axes: Sequence[int], wanted: Sequence[Any]) -> str:
    if new := [axis for axis in range(len(wanted)) if axis not in axes]:
        name = b("Unsqueeze", name, b.sizes(new))
    sizes = dict(zip(axes, shape, strict=True))
    is_done = all(sizes.get(axis, 1) == size for axis, size in enumerate(wanted))
    return name if is_done else b("Expand", name, b.sizes(wanted))


@rule("broadcast_in_dim")
def _broadcast(b: Builder, out: Value, x: Value, *, broadcast_dimensions: Any, **params: Any) -> str:
    return _spread(b, x.name, x.shape, broadcast_dimensions, out.shape)


@rule("iota")
def _iota(b: Builder, out: Value, *, dimension: int, **params: Any) -> str:
    size = out.shape[dimension]
    counted = b.cast(b("Range", b.size(0), b.size(size), b.size(1)), out.dtype)
    return _spread(b, counted, [size], [dimension], out.shape)


@rule("reshape")
def _reshape(b: Builder, out: Value, x: Value, *, dimensions: Any, **params: Any) -> str:
    return b.reshape(b.transpose(x.name, dimensions or ()), out.shape)


@rule("squeeze")
def _squeeze(b: Builder, out: Value, x: Value, *, dimensions: Any) -> str:
    return b("Squeeze", x.name, b.sizes(dimensions))


@rule("transpose")
def _transpose(b: Builder, out: Value, x: Value, *, permutation: Any) -> str:
    return b.transpose(x.name, permutation)


@rule("concatenate")
def _concatenate(b: Builder, out: Value, *parts: Value, dimension: int) -> str:
    return b("Concat", *(each.name for each in parts), axis=dimension)


@rule("split")
def _split(b: Builder, out: Value, x: Value, *, sizes: Any, axis: int) -> list[str]:
    return b.several("Split", len(sizes), x.name, b.sizes(sizes), axis=axis)


@rule("tile")
def _tile(b: Builder, out: Value, x: Value, *, reps: Any) -> str:
    return b("Tile", x.name, b.sizes(reps))


@rule("slice")
def _slice(b: Builder, out: Value, x: Value, *, start_indices: Any, limit_indices: Any, strides: Any) -> str:
    rank = len(x.shape)
    bounds = (start_indices, limit_indices, range(rank), strides or [1] * rank)
    return b("Slice", x.name, *map(b.sizes, bounds)) if rank else x.name


def reversed_along(b: Builder, name: str, axes: Sequence[int]) -> str:
    count = len(axes)
    return (
        b("Slice", name, *map(b.sizes, ([-1] * count, [_FIRST] * count, axes, [-1] * count)))
        if axes
        else name
    )


@rule("rev")
def _reverse(b: Builder, out: Value, x: Value, *, dimensions: Any) -> str:
    return reversed_along(b, x.name, dimensions)


@rule("pad")
def _pad(b: Builder, out: Value, x: Value, filler: Value, *, padding_config: Any) -> str:
    if not padding_config:
        return x.name
    before, after, _ = zip(*padding_config, strict=True)
    return _back(b, b("Pad", _numbers(b, x), b.sizes(before + after), _numbers(b, filler)), out.dtype)


def _reduced(kind: str, b: Builder, out: Value, x: Value, *, axes: Any, **params: Any) -> str:
    return _back(b, b(kind, _numbers(b, x), b.sizes(axes), keepdims=0), out.dtype) if axes else x.name


_REDUCTIONS = {"sum": "Sum", "prod": "Prod", "max": "Max", "min": "Min", "or": "Max", "and": "Min"}
RULES |= {f"reduce_{name}": partial(_reduced, f"Reduce{kind}") for name, kind in _REDUCTIONS.items()}


def _position(kind: str, b: Builder, out: Value, x: Value, *, axes: Any, **params: Any) -> str:
    return b.cast(b(kind, _numbers(b, x), axis=axes[0], keepdims=0), out.dtype)


RULES |= {"argmax": partial(_position, "ArgMax"), "argmin": partial(_position, "ArgMin")}


@rule("cumsum")
def _cumsum(b: Builder, out: Value, x: Value, *, axis: int, reverse: bool) -> str:
    return _back(b, b("CumSum", _numbers(b, x), b.size(axis), reverse=int(reverse)), out.dtype)


@rule("top_k")
def _top(b: Builder, out: Value, x: Value, *, k: Any, axis: int = -1, **params: Any) -> list[str]:
    values, positions = b.several("TopK", 2, _numbers(b, x), b.sizes([k]), axis=axis)
    return [_back(b, values, out.dtype), b.cast(positions, "int32")]


@rule("sort")
def _sort(
    b: Builder, out: Value, *operands: Value, dimension: int, num_keys: int, **params: Any
) -> list[str]:
    """TopK is stable, so it sorts by each key in turn, the last first. NaN goes last."""
    names = [each.name for each in operands]
    for at in reversed(range(num_keys)):
        key = _numbers(b, operands[at]._replace(name=names[at]))
        if operands[at].dtype.kind == "f":
            key = b("Where", b("IsNaN", key), b.constant(np.inf, operands[at].dtype), key)
        _, order = b.several("TopK", 2, key, b.sizes([out.shape[dimension]]), axis=dimension, largest=0)
        names = [b("GatherElements", name, order, axis=dimension) for name in names]
    return names


@rule("dot_general")
def _dot(b: Builder, out: Value, lhs: Value, rhs: Value, *, dimension_numbers: Any, **params: Any) -> str:
    summed, batch = dimension_numbers
    wide = _computed_in(out.dtype)
    is_by_matrix = len(rhs.shape) == 2 and len(summed[0]) == 1 and not batch[0]
    matrices, free = [], []
    for at, x in enumerate((lhs, rhs)):
        free.append([axis for axis in range(len(x.shape)) if axis not in (*summed[at], *batch[at])])
        groups = (summed[at], free[at]) if at else (free[at], summed[at])
        name = x.name if x.dtype == wide else b.cast(x.name, wide)
        name = b.transpose(name, [*batch[at], *groups[0], *groups[1]])
        if not is_by_matrix and list(map(len, groups)) != [1, 1]:
            merged = [math.prod(x.shape[axis] for axis in group) for group in groups]
            name = b.reshape(name, [*(x.shape[axis] for axis in batch[at]), *merged])
        matrices.append(name)
    product = _back(b, b("MatMul", *matrices), out.dtype)
    return product if is_by_matrix or list(map(len, free)) == [1, 1] else b.reshape(product, out.shape)


@rule("conv_general_dilated")
def _convolution(b: Builder, out: Value, lhs: Value, rhs: Value, **params: Any) -> str:
    if params["batch_group_count"] != 1:
        raise Inexpressible("a convolution with groups in its batch")
    axes, (before, after) = params["dimension_numbers"], zip(*params["padding"], strict=True)
    data = b("Pad", b.transpose(lhs.name, axes.lhs_spec), b.sizes([0, 0, *before, 0, 0, *after]))
    window = {"strides": params["window_strides"], "dilations": params["rhs_dilation"]}
    result = b(
        "Conv", data, b.transpose(rhs.name, axes.rhs_spec), group=params["feature_group_count"], **window
    )
    return b.transpose(result, np.argsort(axes.out_spec).tolist())
