"""Running JAX's profiler, and reading its trace back with our names on it."""

from __future__ import annotations

import os
import re
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.settings import Engine
from gluonjax._core.text import printable
from gluonjax._execution.kernel import HOST, Kernel

TraceEvent = dict[str, Any]
"""One event in the format of Chrome's and Perfetto's viewers."""
_INSTRUCTION = re.compile(r"^\s+(?:ROOT )?%?([\w.\-]+) = (.*)")
_COMPUTATION = re.compile(r"^(?:ENTRY )?%?([\w.\-]+) .*\{$")
_NODE = re.compile(r"([^/()\[\]]+)\[(?!\d+\])(\w+)\]")


class Note(NamedTuple):
    """What we know of an annotation in the trace."""

    name: str
    category: str
    fields: TraceEvent
    program: Any = None


def _layer(instruction: str) -> str | None:
    """The innermost node among the scopes in which an instruction was made."""
    path = re.search(r'op_name="((?:[^"\\]|\\.)*)"', instruction)
    if path is None or not (nodes := _NODE.findall(path[1])):
        return None
    name = re.sub(rb"\\([0-7]{3}|.)", _unescaped, nodes[-1][0].encode()).decode(errors="replace")
    return name + " (backward)" * ("transpose(" in path[1])


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 8)]) if len(escape[1]) == 3 else escape[1]


def _layers(program: Any) -> dict[str, str | None]:
    """The node that each of XLA's instructions came from. A fusion goes by its product, or its last step."""
    found: dict[str, str | None] = {}
    main: dict[str, tuple[bool, str]] = {}
    computation = ""
    for line in (program.as_text() or "").splitlines():
        if header := _COMPUTATION.match(line):
            computation = header[1]
        elif instruction := _INSTRUCTION.match(line):
            called = re.search(r"calls=%?([\w.\-]+)", line)
            heavy, inner = main.get(called[1] if called else "", (False, None))
            found[instruction[1]] = layer = inner if heavy else _layer(line) or inner
            heavy = heavy or bool(re.search(r" (dot|convolution)\(", line))
            if layer and heavy >= main.get(computation, (False,))[0]:
                main[computation] = (heavy, layer)
    return found


class Recording:
    """One stretch between a start and a stop. JAX can have only one at a time."""

    active: Recording | None = None

    def __init__(self, operators: bool, graphs: bool) -> None:
        self.folder = tempfile.mkdtemp(prefix="gluonjax-profile-")  # it must outlast Python's own clean-up
        self._wanted, self._notes = {True: operators, False: graphs}, dict[int, Note]()
        options = jax.profiler.ProfileOptions()
        options.python_tracer_level = 0  # or each Python function would be an event
        try:
            jax.profiler.start_trace(self.folder, profiler_options=options)
        except RuntimeError as error:
            os.rmdir(self.folder)
            raise MXNetError(located(f"The profiler cannot start: {error}")) from error
        Recording.active = self
        Kernel.listener = self

    def annotation(self, note: Note) -> Any:
        self._notes[id(note)] = note
        return jax.profiler.TraceAnnotation(printable(note.name).replace("#", "_"), gluonjax=id(note))

    def call(self, kernel: Kernel, run: Callable[[], Any]) -> Any:
        """It waits for the result, so that XLA's events fall within the call that caused them."""
        details = {"block": None if modes.block is None else modes.block.name, "scope": scopes.name}
        details["engine"] = kernel.engine.value
        fields = {"args": {key: printable(value) for key, value in details.items() if value}}
        category = "operator" if self._wanted[kernel.is_operator] else ""
        program = None if kernel.is_operator else getattr(kernel, "profiled", None)
        with self.annotation(Note(kernel.label, category, fields, program)):
            results = run()
            return results if kernel.place is HOST else jax.block_until_ready(results)

    def layer(self, name: str, run: Callable[..., Any], *arguments: Any) -> Any:
        """One node of a graph that NumPy runs."""
        with self.annotation(
            Note(name, "layer" * self._wanted[False], {"args": {"engine": Engine.NUMPY.value}})
        ):
            return run(*arguments)

    def stop(self) -> list[TraceEvent]:
        Recording.active = None
        Kernel.listener = None
        jax.profiler.stop_trace()
        files = Path(self.folder).rglob("*.xplane.pb")
        # Some releases of jaxlib warn as they make their own types, and abort if warnings are errors.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            events = [event for file in files for event in self._read(file)]
        self._notes.clear()
        return events

    def _read(self, file: Path) -> Iterator[TraceEvent]:
        planes = list(jax.profiler.ProfileData.from_file(str(file)).planes)
        epoch = max(int(dict(plane.stats).get("profile_start_time", 0)) for plane in planes)
        found = [
            (event.start_ns, event.duration_ns, dict(event.stats), plane.name, f"{line.name} {at}")
            for plane in planes
            for at, line in enumerate(plane.lines)
            for event in line.events
        ]
        running: list[tuple[float, Note]] = []
        layers: dict[Any, dict[str, str | None]] = {}
        for start, duration, stats, plane, line in sorted(found, key=lambda each: (each[0], -each[1])):
            event = {"ph": "X", "ts": (epoch + start) / 1e3, "dur": duration / 1e3, "pid": plane, "tid": line}
            running = [each for each in running if each[0] >= start]
            if (note := self._notes.get(int(stats.get("gluonjax", 0)))) is not None:
                if note.category:
                    yield {
                        **event,
                        "name": printable(note.name),
                        "cat": printable(note.category),
                        **note.fields,
                    }
                if note.category and note.program is not None:
                    running.append((start + duration, note))
                    if note.program not in layers:
                        layers[note.program] = _layers(note.program)
            elif (instruction := stats.get("hlo_op")) is not None:
                owners = [note for _, note in running if instruction in layers[note.program]]
                if owners:
                    name = layers[owners[-1].program][instruction] or f"{owners[-1].name} (other)"
                    # A loop's time is that of the events within it.
                    kind = "loop" if instruction.startswith(("while", "call", "cond")) else "layer"
                    yield {**event, "name": printable(name), "cat": kind, "args": {"hlo_op": instruction}}


class _Scopes(threading.local):
    name = ""


scopes = _Scopes()


def _forget_in_child() -> None:
    Recording.active = None
    Kernel.listener = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_child)
