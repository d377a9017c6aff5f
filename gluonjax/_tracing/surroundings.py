"""Watching Python's state while a function is traced, to learn its guards and its effects."""

import io
import pickle
import random
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from gluonjax._core.context import Context, current_context
from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax._core.nest import Nest
from gluonjax._graph.ir import Entry, Node
from gluonjax._ops import OPERATORS
from gluonjax._runtime import rng
from gluonjax._runtime.handle import Handle, is_symbolic, spec_of, version_of
from gluonjax._tracing.arguments import flatten
from gluonjax._tracing.containers import MISSING, WHOLE, Path, attributes, follow, put
from gluonjax._tracing.effects import Change, Contents, Effect, containers_in
from gluonjax._tracing.reach import (
    GENERATORS,
    Place,
    Reach,
    is_block,
    is_part_of_a_model,
    is_users_class,
    parts,
)
from gluonjax._tracing.readings import WHOLE_UP_TO, Reading, Readings
from gluonjax._tracing.trace import Fetch, Trace, capture_key, entry_of

_left_behind: weakref.WeakKeyDictionary[Any, list[Change]] = weakref.WeakKeyDictionary()
"""The Symbols that a block's latest trace stored. They mean nothing to the next, which starts without."""


def _position(generator: Any) -> bytes:
    if isinstance(generator, np.random.Generator):
        return pickle.dumps(generator.bit_generator.state)
    return pickle.dumps(
        generator.getstate() if hasattr(generator, "getstate") else generator.get_state(False)
    )


def _global_position() -> list[bytes]:
    return [_position(random), _position(np.random)]


def _array_at(place: Place, path: Path, ctx: Context) -> Handle:
    return follow(place.read(), path)


def _has_only_arrays(nest: Nest) -> bool:
    """Whether MXNet takes such arguments: arrays and None, in lists."""
    return nest.is_array or (
        nest.value is None and not nest.keys and all(map(_has_only_arrays, nest.children))
    )


def _arrays_in(value: Any) -> list[Handle]:
    """Those in its containers, and in the attributes of the user's objects among them."""
    found = [each for _, each in parts(value)]
    objects = [each for each in found if isinstance(each, SimpleNamespace) or is_users_class(type(each))]
    found += [part for each in objects if not callable(each) for _, part in parts(attributes(each))]
    return [each for each in found if isinstance(each, Handle)]


class Surroundings:
    """Made before a trace. Afterwards `settle` puts back what the code changed, for each call to change.

    A hybridized block that carries no array from call to call is treated as in MXNet: whatever else its code
    does to Python happens when it is traced, and not again. If MXNet could have hybridized it, it also keeps
    the values that it read, as programs for MXNet expect.
    """

    def __init__(self, trace: Trace, root: Any, nest: Nest, arguments: Any) -> None:
        self._trace, self._root, self._takes_only_arrays = trace, root, _has_only_arrays(nest)
        for change in _left_behind.pop(root, ()) if is_block(root) else ():
            if change.place is not None and change.place.read() is change.new:
                change.place.write(change.old)
        self._reach = Reach(root, nest.constants())
        self._readings = list(map(Reading, self._reach.places))
        self._contents = [Contents(each.place, each.containers) for each in self._readings]
        self._contents.append(Contents(None, list(containers_in(arguments))))
        sources = self._reach.sources.values()
        self._positions = [
            (each, name, _position(each)) for each, name in sources if isinstance(each, GENERATORS)
        ]
        self._global_position, self._streams = _global_position(), rng.streams()
        self._fetches: dict[Any, Fetch] = {}
        self.effects: list[Effect] = []
        self.outputs: list[Entry] = []
        """What the graph must compute for the effects."""
        self._is_strict = trace.is_step
        self._moved_on: str | None = None
        """The name of something in a library's object, such as a queue, that the code has changed."""
        self._replaced: list[tuple[Effect, list[Handle]]] = []
        """Each effect, with the arrays that were there before it."""

    def _changes(self) -> Iterator[tuple[Callable[[Any], None], Change]]:
        """What the code has changed, each after the function that stores a value there."""
        assigned = [(each.place, each.value) for each in self._readings]
        for place, old in [*assigned, *((place, MISSING) for place in self._reach.new_places())]:
            new = place.read()
            is_same = new is old or (not place.is_users and type(new) in (int, float) and new == old)
            if not is_same and not is_part_of_a_model(new):
                yield place.write, Change(place, (), old, new)
        for contents in self._contents:
            for holder, change in contents.changes():
                yield partial(put, holder, change.path[-1]), change

    def undo(self) -> None:
        """Put back all that has changed, as after a trace that failed."""
        for store, change in list(self._changes()):
            if change.place is not None and change.place.is_users:
                store(change.old)

    def _is_carried(self, change: Change) -> bool:
        """Whether arrays are stored. Symbols that MXNet would let a block keep stay Symbols, as there."""
        new = _arrays_in(change.new)
        if any(map(self._trace.is_local, new)) and not (change.place and change.place.is_of_a_layer):
            if self._trace.is_of_symbols:
                return False
            problem = "In a graph, the body of foreach, while_loop or cond cannot store an array outside it"
            where = "an argument" if change.place is None else change.place.name
            raise MXNetError(located(f"{problem}, as in {where}. Return it as an output or a state."))
        if change.place is None:
            return not (self._trace.is_of_symbols and change.path[-1] is WHOLE)
        if change.place.is_of_a_layer or any(getattr(each, "_parts", None) for each in new):
            return False
        if self._trace.is_of_symbols and all(each._builds_graphs for each in new):
            was_array = any(not is_symbolic(each) for each in _arrays_in(change.old))
            return bool(new) and (was_array or any(each._cell in self._trace.same_storage for each in new))
        return bool(new)

    def settle(self) -> None:
        """Find the effects. It is called at the end of the trace, while that is still the mode."""
        changes = list(self._changes())
        carried = [self._is_carried(change) for _, change in changes]
        self._is_strict = self._trace.is_step or any(carried)
        kept, left = list[tuple[Any, Change]](), list[tuple[Any, Change]]()
        for (store, change), is_carried in zip(changes, carried, strict=True):
            is_plain = change.place is not None and change.place.is_users and not _arrays_in(change.new)
            (kept if is_carried or (self._is_strict and is_plain) else left).append((store, change))
        moved = (c.place for _, c in left if c.place and not (c.place.is_users or c.place.is_of_a_layer))
        self._moved_on = next((place.name for place in moved), None)
        unguarded = {id(change.place) for _, change in left}
        self._readings = [each for each in self._readings if id(each.place) not in unguarded]
        added = {id(c.place): c.place for _, c in kept if c.place and c.old is MISSING and not c.path}
        for reading in reversed(self._readings):
            for path, array in reading.arrays:
                self._fetches[capture_key(array)] = partial(_array_at, reading.place, path)
        for store, change in kept:
            self._add_effect(change)
            if change.place is not None:
                store(change.old)
        self._readings += map(Reading, added.values())
        self._replaced = [
            (effect, _arrays_in(c.old)) for effect, (_, c) in zip(self.effects, kept, strict=True)
        ]
        self._trace.fetch_from(self._fetches)
        if is_block(self._root):
            symbols = [
                c for _, c in left if c.place and c.place.is_users and not c.path and _arrays_in(c.new)
            ]
            _left_behind[self._root] = symbols

    def _add_effect(self, change: Change) -> None:
        arrays: list[Handle] = []
        nest = flatten(change.new, arrays)
        sources: list[bool | Fetch] = []
        for array in arrays:
            if is_symbolic(array):
                self.outputs.append(entry := entry_of(array))
                sources.append(entry.node.op is OPERATORS["BlockGrad"])
            else:
                sources.append(self._fetches.get(capture_key(array)) or partial(_itself, array))
        self.effects.append(
            Effect(change.place, change.path, nest if arrays else Nest.constant(change.new), sources)
        )

    def state(self, used: set[Node], results: Sequence[Entry]) -> str | None:
        """The name of an array that this call has from the last, or that its caller gets by an effect."""
        outputs = iter(self.outputs)
        for effect, old in self._replaced:
            stored = [next(outputs) for _ in range(effect.output_count)]
            if effect.place is None and not set(stored).issubset(results):
                return effect.name
            if effect.place is not None and any(self._trace.variable_for(each) in used for each in old):
                return effect.name
        return None

    def numbers(self) -> set[float]:
        """The numbers that the user may change."""
        return {number for each in self._readings if each.place.is_users for number in each.numbers}

    def readings(self) -> Readings:
        """The guard. It raises if the code has used what neither a guard nor an effect can follow."""
        trace = self._trace
        checks: list[tuple[str, Callable[[], bool]]] = []
        for node, version in trace.values_read.items():
            fetch: Any = trace.bindings[node].source
            checks.append((f"the value of {node.name}", partial(_has_version, fetch, trace.ctx, version)))
        made = [b.source for b in trace.bindings.values() if not b.keeps_writes and callable(b.source)]
        copied = sum(spec_of(source(trace.ctx)).nbytes for source in made)
        for reading in self._readings:
            large = [each for each in reading.numpy if WHOLE_UP_TO < each.nbytes <= 8 * copied]
            checks += [(reading.place.name, partial(_has_bytes, each, each.tobytes())) for each in large]
        is_as_in_mxnet = trace.is_within_mxnet and self._takes_only_arrays and not self.effects
        readings = Readings(self._readings, checks, only_warns=is_as_in_mxnet)
        if (cause := self._unrepeatable()) is not None:
            return Readings((), [(cause, lambda: False)])
        return readings

    def _unrepeatable(self) -> str | None:
        """Why the trace serves only this call, if it does."""
        reach = self._reach
        drawn = [name for each, name, before in self._positions if _position(each) != before]
        takes = next((name for name in ("next", "__next__") if name in reach.lines), None)
        iterators = [
            (each, name) for each, name in reach.sources.values() if not isinstance(each, GENERATORS)
        ]
        line = next((reach.lines[name] for name in drawn if name in reach.lines), None)
        if not self._is_strict:
            if drawn and not self._trace.has_initialized:
                problem = "A hybridized block draws this random number once, and not on each call"
                message = located(f"{problem}. Use F.random or nd.random.", line)
                warnings.warn(message, stacklevel=user_stacklevel())
            return None
        # Code that sets something up may draw for that, and its next trace shows whether it draws again.
        sets_up = self._trace.has_initialized or any(not old and e.place for e, old in self._replaced)
        if drawn and not sets_up:
            problem = (
                "Compiled code cannot draw random numbers from NumPy or Python: it would repeat one draw"
            )
            advice = "Use nd.random, or draw outside and pass the result as an argument"
            raise MXNetError(located(f"{problem}. {advice}.", line))
        if takes and (taken := [name for each, name in iterators if not isinstance(each, io.IOBase)]):
            problem = f"Compiled code cannot take items from the iterator {taken[0]!r}: it would repeat one"
            raise MXNetError(
                located(f"{problem}. Take the item outside, and pass it in.", reach.lines[takes])
            )
        is_alone = threading.active_count() == 1  # or another thread may be the one that draws
        if (
            drawn
            or rng.streams() != self._streams
            or (is_alone and _global_position() != self._global_position)
        ):
            return "the state of a random generator"
        # An iterator that is written in Python shows in its attributes whether it has moved.
        opaque = [name for each, name in iterators if isinstance(each, io.IOBase) or not attributes(each)]
        return self._moved_on or next(iter(opaque), None if reach.is_repeatable else "a clock or a seed")


@contextmanager
def restoring(block: Any) -> Iterator[None]:
    """At the end, whatever a call of the block may change in Python is as it was."""
    surroundings = Surroundings(Trace(current_context()), block, Nest.list_of([]), None)
    try:
        yield
    finally:
        surroundings.undo()


def _itself(array: Handle, ctx: Context) -> Handle:
    return array


def _has_version(fetch: Fetch, ctx: Context, version: int) -> bool:
    return version_of(fetch(ctx)) == version


def _has_bytes(array: np.ndarray, data: Sequence[int]) -> bool:
    return array.tobytes() == data
