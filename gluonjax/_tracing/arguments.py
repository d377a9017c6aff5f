"""Taking the arrays out of nested arguments, putting them back, and finding their context."""

import math
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from gluonjax._core.context import Context, current_context, platform_of
from gluonjax._core.errors import BadShape, located
from gluonjax._core.modes import modes
from gluonjax._core.nest import ARRAY, Nest
from gluonjax._runtime.handle import NUMPY, Handle, in_flavour, is_symbolic, spec_of
from gluonjax._tracing.containers import attributes, keys_and_items, rebuilt

_PLACES = {None: ARRAY, NUMPY: ARRAY._replace(value=NUMPY)}
_NO_KEYWORDS = Nest(dict, keys=())
_PLAIN, _FLOATS = {type(None), bool, int, float, str}, (float, np.floating)
_new = tuple.__new__  # every call of a block makes nests, and Nest's own constructor takes twice as long


def _is_record(value: Any) -> bool:
    """A dataclass or, in a trace, any plain object that the code has put traced arrays in."""
    if callable(value) or isinstance(value, ModuleType):
        return False
    if hasattr(type(value), "__dataclass_fields__"):
        return True
    return modes.trace is not None and any(map(_holds_traced, attributes(value).values()))


def _holds_traced(value: Any) -> bool:
    if isinstance(value, (tuple, list, dict)):
        return any(map(_holds_traced, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Handle) and is_symbolic(value)


def is_container(value: Any) -> bool:
    """Whether `flatten` takes it apart."""
    return isinstance(value, (tuple, list, dict)) or (not isinstance(value, Handle) and _is_record(value))


def flatten(value: Any, arrays: list[Handle], outer: tuple[int, ...] = ()) -> Nest:
    """Append the arrays in nested lists, tuples, dicts and dataclasses to `arrays`, and describe the rest.

    An array's place holds its flavour, so that a trace's arguments and results keep theirs. `outer` has
    the ids of the records around this value, which it may refer back to.
    """
    if isinstance(value, Handle):
        arrays.append(value)
        return _PLACES[value._flavour]
    keys: Any
    kind, items = type(value), value
    if isinstance(value, (tuple, list)):
        keys = None
    elif kind is dict:
        if not value:
            return _NO_KEYWORDS
        keys, items = tuple(value), value.values()
    elif kind not in _PLAIN and id(value) not in outer and (isinstance(value, dict) or _is_record(value)):
        (keys, items), outer = keys_and_items(value), (*outer, id(value))
    else:
        is_negative_zero = isinstance(value, _FLOATS) and value == 0 and math.copysign(1, value) < 0
        return _new(Nest, (kind, None, (), True, value, is_negative_zero))
    children: list[Nest] = []
    for item in items:
        children.append(flatten(item, arrays, outer))
    return _new(Nest, (kind, keys, tuple(children), False, None, False))


def unflatten(nest: Nest, arrays: Iterable[Any], tuples_as: type = tuple) -> Any:
    """The inverse of `flatten`."""
    remaining = iter(arrays)
    if nest is ARRAY:
        return next(remaining)
    kind, keys, children, is_leaf, value, _ = nest
    if kind is None:
        return in_flavour(next(remaining), value)
    if is_leaf:
        return value
    items = [unflatten(child, remaining, tuples_as) for child in children]
    if keys is not None:
        return dict(zip(keys, items, strict=True)) if kind is dict else rebuilt(kind, keys, items)
    return kind(*items) if hasattr(kind, "_fields") else (tuples_as if kind is tuple else kind)(items)


def context_of(arrays: Sequence[Handle]) -> Context:
    """Where a block runs on these arguments."""
    if modes.trace is not None and (not arrays or is_symbolic(arrays[0])):
        return modes.trace.ctx
    return spec_of(arrays[0]).ctx if arrays else current_context()


def check_one_context(arrays: Sequence[Handle], ctx: Context) -> None:
    for array in arrays:
        other = array._cell.spec.ctx
        if other is not ctx and other != ctx and not _both_on_the_host(other, ctx):
            problem = f"Find multiple contexts in the input, {ctx} and {other}"
            raise BadShape(located(f"{problem}. Move the arrays to one with as_in_context()."))


def _both_on_the_host(a: Context, b: Context) -> bool:
    return platform_of(a) == platform_of(b) == "cpu" and a.device_id == b.device_id
