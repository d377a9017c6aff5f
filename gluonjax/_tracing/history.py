"""Why a block or a step was traced or compiled. Only a cache miss comes here."""

import inspect
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gluonjax._core.errors import current_origin
from gluonjax._core.modes import modes
from gluonjax._core.nest import Nest
from gluonjax._core.settings import Engine, current_settings
from gluonjax._core.spec import Spec
from gluonjax._core.text import printable
from gluonjax._execution.program import NewKernel, Observer
from gluonjax._graph.ir import Entry, output_name
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._tracing.shape_count import ShapeCount
from gluonjax._tracing.traced import Traced

LIMIT = 32
_MOST_CHANGES, _LONGEST_CHANGE = 4, 140
_ABSENT = "absent"
Circumstances = dict[str, Any]
"""What a trace or a kernel was made for, by the words that name it."""


@dataclass(frozen=True, repr=False)
class Compilation:
    """A call for which a block or a step did not have its program yet.

    Args:
        reason: what differed from the most similar earlier call.
        traced, compiled: whether the Python code ran again, and whether a new XLA program was needed.
        place: the line that made the call.
        engine: the one that was given the program, "NumPy" or "XLA", or None if an earlier program serves.
    """

    reason: str
    """What differed from the most similar earlier call."""
    traced: bool
    """Whether the Python code ran again."""
    compiled: bool
    """Whether a new XLA program was needed."""
    place: str
    """The line that made the call."""
    engine: str | None = None
    """The one that was given the program: "NumPy" or "XLA". None if an earlier program serves."""

    def __repr__(self) -> str:
        in_numpy = ["run in NumPy"] * (self.engine == Engine.NUMPY)
        work = " and ".join(["traced"] * self.traced + ["compiled"] * self.compiled + in_numpy)
        return f"<{work}: {self.reason} (at {self.place})>"


def _arguments(function: Callable[..., Any], nest: Nest) -> dict[str, Nest]:
    """The leaves of `(args, kwargs)`, named as in the function's signature."""
    args, kwargs = nest.children
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    takes_F = getattr(function, "__name__", "") == "hybrid_forward"
    names = [each.name for each in parameters[takes_F:] if each.kind <= each.POSITIONAL_OR_KEYWORD]
    count = len(args.children)
    names = names[:count] + [f"args[{at}]" for at in range(count - len(names))]
    pairs = zip([*names, *(kwargs.keys or ())], args.children + kwargs.children, strict=True)
    leaves = ((name, path, leaf) for name, value in pairs for path, leaf in value.leaves())
    return {name + "".join(f"[{key!r}]" for key in path): leaf for name, path, leaf in leaves}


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
        self._shapes = ShapeCount()

    def cleared(self, cause: str | None = None) -> None:
        if self.latest is not None:
            self._cause = cause or f"it was changed at {current_origin().place()}"
            self.latest = None

    def _reason(self, now: Circumstances, otherwise: str) -> str:
        earlier = [old for record, old in list(self.records) if record.traced or "recording" not in now]
        if not earlier:
            return otherwise if self.records else "the first call"
        changes: list[str] = []
        for found in (_changes(old, now) for old in reversed(earlier)):
            changes = found if found and (not changes or len(found) < len(changes)) else changes
            if len(changes) == 1:  # no other call can be more similar
                break
        more = [f"and {len(changes) - _MOST_CHANGES} more"] * (len(changes) > _MOST_CHANGES)
        return "; ".join(changes[:_MOST_CHANGES] + more) or otherwise

    def _add(self, reason: str, engine: Engine | None, now: Circumstances) -> None:
        """Without an engine, it is a new trace."""
        place, name = printable(current_origin().place(), 100), engine and engine.value
        record = Compilation(printable(reason), engine is None, engine is Engine.XLA, place, name)
        self.records.append((record, now))

    def traced(
        self,
        traced: Traced,
        function: Callable[..., Any],
        nest: Nest,
        arrays: Sequence[Handle],
        change: str | None,
    ) -> Observer:
        """Note a new trace, which a `change` in Python may have caused.

        The result is for its programs to call when they need a kernel.
        """
        self._cause = self._cause or (change and f"{change} changed")
        leaves, specs = _arguments(function, nest), [spec_of(each) for each in arrays]
        names = [name for name, leaf in leaves.items() if leaf.is_array]
        now: Circumstances = {"training mode": modes.training, "recording": modes.recording}
        for name, leaf in leaves.items():
            array = "an array" if leaf.value is None else "an array of mx.np"
            now[f"argument {name}"] = array if leaf.is_array else printable(repr(leaf.value), 60)
        for name, spec in zip(names, specs, strict=True):
            now |= _of_array(name, spec)
        reason = self._cause or self._reason(now, "its arguments nest differently, or its trace was dropped")
        if traced.guards and self.records and not self._cause:
            reason += f" (the trace depends on: {', '.join(sorted(traced.guards))})"
        self._add(reason, None, now)
        self.latest, self._cause, self._awaits_program = (traced, dict(enumerate(specs))), None, True
        inputs = {
            Entry(node): names[each.source] if isinstance(each.source, int) else node.name
            for node, each in zip(traced.graph.inputs, traced.bindings, strict=True)
        }
        return partial(self._prepared, traced, inputs)

    def _prepared(self, traced: Traced, names: Mapping[Entry, str], kernel: NewKernel) -> None:
        inputs, training, wrt, details, engine, is_promoted = kernel
        if engine is Engine.XLA and not is_promoted:
            self._shapes.note(tuple(spec.shape for spec in inputs.values()))
        now: Circumstances = {
            "mixed precision": "off" if current_settings().mixed_precision is None else "on"
        }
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
            record = replace(record, compiled=engine is Engine.XLA, engine=engine.value)
            self.records[-1] = (record, earlier | now)
        elif is_promoted:
            self._add("it has run often enough for compiled code to pay", engine, now)
        else:
            otherwise = "another part of its graph ran, or a program was dropped"
            self._add(self._reason(now, otherwise), engine, now)
