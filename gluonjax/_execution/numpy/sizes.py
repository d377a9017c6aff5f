"""Symbols for the sizes that vary, so that one trace of an operator serves many shapes."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import jax

from gluonjax._core.sparse import Sparse
from gluonjax._execution.numpy.primitives import Form
from gluonjax._graph.ir import Node

AnyForm: TypeAlias = Form | Sparse
"""A sparse value's form is its pytree, with shapes in place of arrays."""
Sizes: TypeAlias = dict[str, int]
"""The number for each symbol."""

_FUNCTIONS = {"floordiv": int.__floordiv__, "mod": int.__mod__, "max": max, "min": min}


def is_symbolic(value: Any) -> bool:
    """Whether a size, or any in nested tuples, is not a number."""
    if isinstance(value, tuple | list):
        return any(map(is_symbolic, value))
    return type(value) is not int and jax.export.is_symbolic_dim(value)


def sizes_in(form: AnyForm) -> Sequence[Any]:
    if isinstance(form, Form):
        return form.shape
    return [*form.shape, *(size for leaf in jax.tree.leaves(form) for size in leaf.shape)]


def resized(form: AnyForm, new: Callable[[Any], Any]) -> AnyForm:
    """The form with other sizes, which are asked for in the order of `sizes_in`."""
    shape = tuple(map(new, form.shape))
    if isinstance(form, Form):
        return Form(shape, form.dtype)
    parts = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(tuple(map(new, leaf.shape)), leaf.dtype), form)
    return replace(parts, shape=shape)


def _is_size(value: Any) -> bool:
    """A negative number is a code, such as for a size that is to be kept."""
    return type(value) is int and value >= 0


def stated_sizes(node: Node, names: Sequence[str]) -> list[int]:
    """Those in the attributes of these names."""
    return [each for name in names for each in jax.tree.leaves(node.attrs[name]) if _is_size(each)]


def restated(node: Node, names: Sequence[str], new: Callable[[int], Any]) -> Node:
    """The node with other sizes, which are asked for in the order of `stated_sizes`."""
    changed = {
        name: jax.tree.map(lambda each: new(each) if _is_size(each) else each, node.attrs[name])
        for name in names
    }
    return node.replace(given={**node.given, **changed})


@functools.cache
def _scope() -> Any:
    """With one scope, JAX's own caches know a function that it has traced for the same symbols."""
    return jax.export.SymbolicScope()


@functools.lru_cache(maxsize=1024)
def symbol(number: int, least: int) -> Any:
    """A size that JAX knows to be `least` or more. Its own symbols start at 1."""
    (free,) = jax.export.symbolic_shape(f"s{number}", scope=_scope())
    return free + (least - 1)


def solution(values: Iterable[int], least: Iterable[int]) -> Sizes:
    """For symbols that were made with these bounds, and now stand for these values."""
    pairs = enumerate(zip(values, least, strict=True))
    return {f"s{number}": value - bound + 1 for number, (value, bound) in pairs}


def _written(sizes: Any) -> str:
    """JAX writes a size as arithmetic on our own symbols, in nearly Python's notation."""
    if isinstance(sizes, tuple | list):
        return f"({''.join([_written(each) + ',' for each in sizes])})"
    return str(sizes).replace("^", "**")


def formula(sizes: Any) -> Callable[[Sizes], Any]:
    """What gives the numbers for nested tuples of sizes."""
    if not is_symbolic(sizes):
        return lambda _: sizes
    return functools.partial(eval, compile(_written(sizes), "<sizes>", "eval"), _FUNCTIONS)


def forms_by_sizes(forms: Sequence[AnyForm]) -> Callable[[Sizes], list[Any]]:
    numbers = formula(list(map(sizes_in, forms)))

    def solved(form: AnyForm, sizes: Sequence[int]) -> AnyForm:
        if type(form) is Form:
            return Form(tuple(sizes), form.dtype)
        remaining = iter(sizes)
        return resized(form, lambda _: next(remaining))

    return lambda sizes: list(map(solved, forms, numbers(sizes)))
