"""When to trace again, and how a trace becomes a program. Hybridized blocks and steps share it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from gluonjax._compiler.shape_count import ShapeCount
from gluonjax._compiler.structure import lift_numbers, numbers_in, structure_of
from gluonjax._core.cache import BoundedCache
from gluonjax._core.context import Context
from gluonjax._core.modes import modes
from gluonjax._graph.ir import Graph
from gluonjax._runtime.handle import NUMPY, Handle, in_flavour, spec_of

Traced = TypeVar("Traced")
Built = TypeVar("Built")
_LIMIT = 128


class Constant(NamedTuple):
    """A leaf of a nested structure that is not an array."""

    kind: type
    value: Any


def flatten(value: Any, arrays: list[Handle]) -> Any:
    """Append the arrays in nested lists, tuples and dicts to `arrays`, and describe the rest.

    An array's place holds its flavour, so that a trace's arguments and results keep theirs.
    """
    if isinstance(value, Handle):
        arrays.append(value)
        return value._flavour
    if isinstance(value, list | tuple):
        return (type(value), None, tuple([flatten(item, arrays) for item in value]))
    if isinstance(value, dict):
        return (type(value), tuple(value), tuple([flatten(item, arrays) for item in value.values()]))
    return Constant(type(value), value)


def unflatten(structure: Any, arrays: Iterable[Any], tuples_as: type = tuple) -> Any:
    """The inverse of `flatten`."""
    remaining = iter(arrays)
    if structure is None:
        return next(remaining)
    if structure is NUMPY:
        return in_flavour(next(remaining), NUMPY)
    if type(structure) is Constant:
        return structure.value
    kind, keys, children = structure
    items = [unflatten(child, remaining, tuples_as) for child in children]
    if keys is not None:
        return dict(zip(keys, items, strict=True))
    return kind(*items) if hasattr(kind, "_fields") else (tuples_as if kind is tuple else kind)(items)


def is_array(structure: Any) -> bool:
    return structure is None or structure is NUMPY


def has_integers(structure: Any) -> bool:
    """Whether a flattened structure holds a Python integer, which could be an index."""
    if is_array(structure):
        return False
    if type(structure) is Constant:
        return structure.kind is not bool and hasattr(structure.value, "__index__")
    return any(map(has_integers, structure[2]))


_READINGS: dict[str, Callable[[Sequence[Handle], Context], Any]] = {
    "shape": lambda arrays, ctx: tuple([spec_of(each).shape for each in arrays]),
    "rank": lambda arrays, ctx: tuple([len(spec_of(each).shape) for each in arrays]),
    "dtype": lambda arrays, ctx: tuple([spec_of(each).dtype for each in arrays]),
    "context": lambda arrays, ctx: ctx,
    "training": lambda arrays, ctx: modes.training,
    "recording": lambda arrays, ctx: modes.recording,
}


class TraceCache(Generic[Traced]):
    """One trace for each structure of arguments, and for each value of what that trace read."""

    def __init__(self) -> None:
        self._guards: BoundedCache[Any, tuple[str, ...]] = BoundedCache(_LIMIT)
        self._traces: BoundedCache[Any, Traced] = BoundedCache(_LIMIT)
        self._shapes = ShapeCount("Pad the inputs to a few sizes (bucketing), and pass their true lengths.")

    def _key(self, structure: Any, arrays: Sequence[Handle], ctx: Context) -> Any:
        guards = self._guards.get(structure, ())
        return (structure, guards, *[_READINGS[name](arrays, ctx) for name in guards])

    def find(self, structure: Any, arrays: Sequence[Handle], ctx: Context) -> Traced | None:
        self._shapes.note(_READINGS["shape"](arrays, ctx))
        try:
            return self._traces.get(self._key(structure, arrays, ctx))
        except TypeError:
            raise ValueError(
                "The arguments of a hybridized block or a compiled step must be NDArrays, numbers, "
                "strings or None, or lists, tuples and dicts of them. Convert a NumPy array with "
                "nd.array()."
            ) from None

    def add(
        self, structure: Any, arrays: Sequence[Handle], ctx: Context, guards: set[str], trace: Traced
    ) -> Traced:
        self._guards.add(structure, tuple(sorted(guards.union(self._guards.get(structure, ())))))
        return self._traces.add(self._key(structure, arrays, ctx), trace)


class Generalizer(Generic[Built]):
    """Shares what is built from a graph among graphs that differ only in runtime numbers.

    Numbers are compiled in as constants until a trace shows them to vary. So `net(x, 0.5)` and
    `net(x, 0.25)` are both traced, which is always right, and then nothing compiles again.
    """

    def __init__(self) -> None:
        self._known: BoundedCache[Any, tuple[list[Any], list[int], Built]] = BoundedCache(_LIMIT)

    def build(
        self, graph: Graph, tag: Any, builder: Callable[[Graph, int], Built]
    ) -> tuple[Built, list[Any]]:
        """`builder(graph, count of slots)`, or an earlier result, and the numbers to call it with."""
        key = (structure_of(graph), tag)
        values = [number for node in graph.all_nodes() for number in numbers_in(node)]
        first, varying, built = self._known.get(key) or (values, [], None)
        changed = {at for at, pair in enumerate(zip(first, values, strict=True)) if pair[0] != pair[1]}
        if built is None or not changed.issubset(varying):
            varying = sorted(changed.union(varying))
            built = builder(lift_numbers(graph, set(varying)) if varying else graph, len(varying))
            self._known.add(key, (first, varying, built))
        return built, [values[at] for at in varying]
