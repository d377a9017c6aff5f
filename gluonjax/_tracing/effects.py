"""What traced code stored in Python's variables and containers, which each call must then store too."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from gluonjax._core.context import Context
from gluonjax._core.nest import Nest
from gluonjax._runtime.handle import Handle
from gluonjax._runtime.views import detached
from gluonjax._tracing.arguments import is_container, unflatten
from gluonjax._tracing.containers import Path, differences, entries, follow, put
from gluonjax._tracing.reach import Place


class Change(NamedTuple):
    """A new value in a place, or in a container that `path` leads into from there."""

    place: Place | None
    """None stands for the arguments of the call, as the pair `args, kwargs`."""
    path: Path
    old: Any
    new: Any


class Contents:
    """What some containers hold now, to compare with later."""

    def __init__(self, place: Place | None, containers: Sequence[tuple[Path, Any]]) -> None:
        self._place = place
        self._before = [(path, each, entries(each)) for path, each in containers if _is_mutable(each)]

    def changes(self) -> Iterator[tuple[Any, Change]]:
        """Each change, after the container that it was made in."""
        for path, holder, before in self._before:
            for key, old, new in differences(holder, before):
                yield holder, Change(self._place, (*path, key), old, new)


def _is_mutable(container: Any) -> bool:
    return not isinstance(container, tuple | set)


def containers_in(value: Any, path: Path = (), outer: tuple[int, ...] = ()) -> Iterator[tuple[Path, Any]]:
    """The containers that `flatten` takes apart."""
    if is_container(value) and id(value) not in outer:
        yield path, value
        for key, item in entries(value).items():
            yield from containers_in(item, (*path, key), (*outer, id(value)))


class Effect(NamedTuple):
    """A change, with its arrays left open."""

    place: Place | None
    path: Path
    nest: Nest
    sources: Sequence[bool | Callable[[Context], Handle]]
    """For each array, how to find it, or else whether the next output of the graph is to be detached."""

    @property
    def name(self) -> str:
        keys = "".join(f"[{key!r}]" for key in self.path if not isinstance(key, slice))
        return "a list or a dict among its arguments" if self.place is None else self.place.name + keys

    @property
    def output_count(self) -> int:
        return sum(isinstance(source, bool) for source in self.sources)


def apply(effects: Sequence[Effect], outputs: Iterator[Handle], arguments: Any, ctx: Context) -> None:
    """Make the changes. All is read before anything is written, since two names may swap their arrays."""

    def array(source: Any) -> Handle:
        if not isinstance(source, bool):
            return source(ctx)
        output = next(outputs)
        return detached(output, type(output)) if source else output

    values = [unflatten(each.nest, list(map(array, each.sources))) for each in effects]
    holders = [
        follow(arguments if each.place is None else each.place.read(), each.path[:-1]) for each in effects
    ]
    for (place, path, *_), holder, value in zip(effects, holders, values, strict=True):
        if path:
            put(holder, path[-1], value)
        elif place is not None:
            place.write(value)
