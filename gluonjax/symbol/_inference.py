"""Inference as Symbol's methods present it: by name, with MXNet's marks for what is unknown."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax._core.numpy_mode import is_np_shape
from gluonjax._core.text import printable
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops.facts import Fact, PartialShape, show_shape


def arguments_and_states(graph: Graph) -> tuple[list[Node], list[Node]]:
    states = graph.auxiliary
    return [n for n in graph.variables if n not in states], [n for n in graph.variables if n in states]


def by_variable(graph: Graph, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[Node, Any]:
    """Values given in the order of the arguments, or by name."""
    if args and kwargs:
        raise ValueError("Give the arguments either by position or by keyword, not both.")
    arguments = arguments_and_states(graph)[0]
    names = [node.name for node in graph.variables]
    if len(args) > len(arguments):
        raise MXNetError(located(f"{len(args)} values were given for {len(arguments)} arguments."))
    if unknown := sorted(set(kwargs).difference(names)):
        listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
        raise MXNetError(located(f"The graph has no variable {unknown[0]!r}. It has: {printable(listed)}."))
    named = {node: kwargs[node.name] for node in graph.variables if node.name in kwargs}
    given = dict(zip(arguments, args, strict=False)) | named
    return {node: value for node, value in given.items() if value is not None}


def partial_shape(shape: Any) -> PartialShape | None:
    """A shape from MXNet's notation, where 0 or -1 is an unknown size and () an unknown shape."""
    return tuple(int(size) if size > 0 else None for size in shape) or None


def _numpy_shape(shape: Any) -> PartialShape:
    """A shape from the notation of NumPy mode, where only -1 is unknown."""
    return tuple(int(size) if size >= 0 else None for size in shape)


def _spelled(shape: PartialShape | None) -> tuple[int, ...] | None:
    """A partial shape in the notation of the present mode."""
    if not is_np_shape():
        return tuple(size or 0 for size in shape or ())
    return None if shape is None else tuple(-1 if size is None else size for size in shape)


def _solve(graph: Graph, facts: Inference) -> list[list[Fact]]:
    facts.add(entry.node for entry in graph.outputs)
    facts.settle()
    arguments, states = arguments_and_states(graph)
    groups = (map(Entry, arguments), graph.outputs, map(Entry, states))
    return [[facts[entry] for entry in group] for group in groups]


def shapes(graph: Graph, args: Sequence[Any], kwargs: Mapping[str, Any], partial: bool) -> Any:
    facts = Inference(dtypes=False)
    for node, shape in by_variable(graph, args, kwargs).items():
        if not isinstance(shape, tuple):
            raise TypeError(
                f"The shape of {printable(node.name)} must be a tuple, not {type(shape).__name__}."
            )
        facts.assume(node, (_numpy_shape if is_np_shape() else partial_shape)(shape), None)
    groups = _solve(graph, facts)
    if partial or all(fact.complete for group in groups for fact in group):
        return tuple([_spelled(f.shape) for f in group] for group in groups)
    left = {node.name: facts[Entry(node)] for node in graph.variables}
    unknown = [f"{printable(name)}: {show_shape(f.shape)}" for name, f in left.items() if not f.complete]
    message = f"Cannot decide shape for {', '.join(unknown[:10]) or 'the outputs'}."
    warnings.warn(f"{message} Give more shapes.", stacklevel=user_stacklevel())
    return None, None, None


def dtypes(graph: Graph, args: Sequence[Any], kwargs: Mapping[str, Any], partial: bool) -> Any:
    facts = Inference(shapes=False)
    for node, dtype in by_variable(graph, args, kwargs).items():
        facts.assume(node, None, as_dtype(dtype))
    groups = _solve(graph, facts)
    if partial or all(fact.dtype is not None for group in groups for fact in group):
        return tuple([None if f.dtype is None else f.dtype.type for f in group] for group in groups)
    warnings.warn("Cannot decide every dtype. Give more of them.", stacklevel=user_stacklevel())
    return None, None, None
