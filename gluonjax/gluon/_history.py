"""Why a block or a step was traced or compiled. Only a cache miss comes here."""

from __future__ import annotations

import inspect
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from gluonjax._compiler.precision import Policy
from gluonjax._core.errors import current_origin
from gluonjax._core.modes import modes
from gluonjax._core.spec import Spec
from gluonjax._core.text import printable
from gluonjax._graph.ir import Entry, output_name
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._runtime.trace_cache import Constant, is_array

if TYPE_CHECKING:
    from gluonjax._compiler.program import Observer
    from gluonjax.gluon._tracing import Traced

LIMIT = 32
_MOST_CHANGES, _LONGEST_CHANGE = 4, 140
_ABSENT = "absent"
Circumstances = dict[str, Any]
"""What a trace or an executable was made for, by the words that name it."""


@dataclass(frozen=True, repr=False)
class Compilation:
    """A call for which a block or a step did not have its program yet."""

    reason: str
    """What differed from the most similar earlier call."""
    traced: bool
    """Whether the Python code ran again."""
    compiled: bool
    """Whether a new XLA program was needed."""
    place: str
    """The line that made the call."""

    def __repr__(self) -> str:
        work = " and ".join(["traced"] * self.traced + ["compiled"] * self.compiled)
        return f"<{work}: {self.reason} (at {self.place})>"


def _leaves(structure: Any, name: str) -> Iterator[tuple[str, Any]]:
    if is_array(structure) or type(structure) is Constant:
        yield name, structure
        return
    _, keys, children = structure
    for key, child in zip(keys or range(len(children)), children, strict=True):
        yield from _leaves(child, f"{name}[{key!r}]")


def _arguments(function: Callable[..., Any], structure: Any) -> dict[str, Any]:
    """The leaves of `(args, kwargs)`, named as in the function's signature."""
    (_, _, args), (_, keywords, values) = structure[2]
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    takes_F = getattr(function, "__name__", "") == "hybrid_forward"
    names = [each.name for each in parameters[takes_F:] if each.kind <= each.POSITIONAL_OR_KEYWORD]
    names = names[: len(args)] + [f"args[{at}]" for at in range(len(args) - len(names))]
    pairs = zip([*names, *keywords], [*args, *values], strict=True)
    return {path: leaf for name, value in pairs for path, leaf in _leaves(value, name)}


def _of_array(name: str, spec: Spec) -> Circumstances:
    found = {"shape": spec.shape, "dtype": spec.dtype.name, "context": spec.ctx, "storage type": spec.stype}
    if spec.sparse is not None:
        found["capacity"] = spec.sparse.capacity
    return {f"the {aspect} of {name}": value for aspect, value in found.items()}


def _changes(old: Circumstances, new: Circumstances) -> list[str]:
    """A trace knows of every argument, so one that it lacks was not given."""
    if "recording" in old and "recording" in new:
        given = {key: _ABSENT for key in old | new if key.startswith("argument ")}
        old, new = given | old, given | new
    changed = {key: f" from {old[key]} to {new[key]}" for key in new if old.get(key, new[key]) != new[key]}
    return [f"{key} changed{how * (len(how) < _LONGEST_CHANGE)}" for key, how in changed.items()]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) if 0 < len(names) < 3 else f"{len(names)} arrays" if names else "nothing"


class History:
    """The latest compilations of one block or step."""

    def __init__(self) -> None:
        self.records: deque[tuple[Compilation, Circumstances]] = deque(maxlen=LIMIT)
        self.latest: tuple[Traced, dict[int, Spec]] | None = None
        """The trace that was made or compiled last, and the specs of its arguments."""
        self._cause: str | None = None
        """Why the traces were last thrown away, until the next is made."""
        self._awaits_program = False

    def cleared(self, cause: str | None = None) -> None:
        if self.latest is not None:
            self._cause = cause or f"it was changed at {current_origin().place()}"
            self.latest = None

    def _reason(self, now: Circumstances, otherwise: str) -> str:
        earlier = [old for record, old in list(self.records) if record.traced or "recording" not in now]
        if not earlier:
            return otherwise if self.records else "the first call"
        changes = min((_changes(old, now) for old in reversed(earlier)), key=lambda found: len(found) or 1e9)
        more = [f"and {len(changes) - _MOST_CHANGES} more"] * (len(changes) > _MOST_CHANGES)
        return "; ".join(changes[:_MOST_CHANGES] + more) or otherwise

    def _add(self, reason: str, traced: bool, now: Circumstances) -> None:
        place = printable(current_origin().place(), 100)
        self.records.append((Compilation(printable(reason), traced, not traced, place), now))

    def traced(
        self,
        traced: Traced,
        function: Callable[..., Any],
        structure: Any,
        arrays: Sequence[Handle],
        guards: set[str],
    ) -> Observer:
        """Note a new trace. The result is for its programs to call when they need an executable."""
        leaves, specs = _arguments(function, structure), [spec_of(each) for each in arrays]
        names = [name for name, leaf in leaves.items() if is_array(leaf)]
        now: Circumstances = {"training mode": modes.training, "recording": modes.recording}
        for name, leaf in leaves.items():
            array = "an array" if leaf is None else "an array of mx.np"
            now[f"argument {name}"] = array if is_array(leaf) else printable(repr(leaf.value), 60)
        for name, spec in zip(names, specs, strict=True):
            now |= _of_array(name, spec)
        reason = self._cause or self._reason(now, "its arguments nest differently, or its trace was dropped")
        if guards and self.records and not self._cause:
            reason += f" (the trace depends on: {', '.join(sorted(guards))})"
        self._add(reason, True, now)
        self.latest, self._cause, self._awaits_program = (traced, dict(enumerate(specs))), None, True
        inputs = {
            Entry(node): names[each.source] if isinstance(each.source, int) else node.name
            for node, each in zip(traced.graph.inputs, traced.bindings, strict=True)
        }
        return partial(self._compiled, traced, inputs)

    def _compiled(
        self,
        traced: Traced,
        names: Mapping[Entry, str],
        inputs: Mapping[Entry, Spec],
        training: bool | None,
        wrt: Sequence[int],
        details: Circumstances,
    ) -> None:
        now: Circumstances = {"mixed precision": "off" if Policy.everywhere is None else "on"}
        labels = [names.get(entry) or output_name(entry) for entry in inputs]
        for label, spec in zip(labels, inputs.values(), strict=True):
            now |= _of_array(label, spec)
        now["what takes a gradient"] = _listed([labels[at] for at in wrt])
        now |= details if training is None else {**details, "training mode": training}
        pairs = zip(map(Entry, traced.graph.inputs), traced.bindings, strict=True)
        arguments = {each.source: entry for entry, each in pairs if isinstance(each.source, int)}
        if all(entry in inputs for entry in arguments.values()):
            self.latest = (traced, {at: inputs[entry] for at, entry in arguments.items()})
        awaited, self._awaits_program = self._awaits_program, False
        if awaited and all(now.get(key, value) == value for key, value in self.records[-1][1].items()):
            record, earlier = self.records[-1]
            self.records[-1] = (replace(record, compiled=True), earlier | now)
        else:
            self._add(
                self._reason(now, "another part of its graph ran, or a program was dropped"), False, now
            )
