"""Starting and stopping the profiler, and writing what it found."""

import atexit
import json
import os
import shutil
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gluonjax._core.errors import BadArgument, MXNetError, located, user_stacklevel
from gluonjax._core.interrupts import held
from gluonjax._formats.files import Path, path_of, write_files
from gluonjax.profiler import _statistics
from gluonjax.profiler._recording import Recording, TraceEvent

_DEFAULTS: dict[str, Any] = {
    "filename": "profile.json",
    "profile_all": False,
    "profile_symbolic": True,
    "profile_imperative": True,
    "profile_memory": True,
    "profile_api": True,
    "continuous_dump": True,
    "dump_period": 1.0,
    "aggregate_stats": False,
    "profile_process": "worker",
}


class _Profile:
    lock = threading.RLock()
    config = _DEFAULTS
    running = False
    """True during a pause too."""
    events: list[TraceEvent] = []  # noqa: RUF012
    """Those for the file."""
    counted: list[TraceEvent] = []  # noqa: RUF012
    """Those for `dumps`."""
    folders: list[str] = []  # noqa: RUF012
    """JAX's own traces that are yet to be moved beside the file."""
    owner = os.getpid()


def _check_process(process: str) -> None:
    if process != "worker":
        raise MXNetError(located(f"profile_process={process!r} is not supported: there are only workers."))


def set_kvstore_handle(handle: Any) -> None:
    """Raises an error, whatever `handle` is: it served to profile parameter servers."""
    _check_process("server")


def set_config(**kwargs: Any) -> None:
    """Say what to profile and where to write it. A setting that `kwargs` leave out returns to its default.

    Args:
        filename: the file of the trace, by default "profile.json".
        profile_imperative, profile_symbolic: whether single operators, and graphs, are recorded. By default
            both are.
        profile_all: if true, both are recorded whatever those two say.
        aggregate_stats: whether the totals for `dumps` are kept. By default they are not.
        continuous_dump: whether the file is also written at each stop and at exit. By default it is.
        profile_process: it must be "worker", since there are no servers.
        profile_memory, profile_api, dump_period: are accepted, and have no effect.
    """
    if unknown := sorted(kwargs.keys() - _DEFAULTS.keys()):
        raise MXNetError(located(f"set_config has no option {unknown[0]!r}. It has: {', '.join(_DEFAULTS)}."))
    config = _DEFAULTS | kwargs
    _check_process(config["profile_process"])
    config["filename"] = os.path.abspath(path_of(config["filename"]))
    with _interrupted():
        if config["filename"] != _Profile.config["filename"] and not _Profile.folders:
            _Profile.events = []  # they are in the other file
        _Profile.config = config


def _begin() -> None:
    if Recording.active is None:
        wanted = (_Profile.config[key] for key in ("profile_imperative", "profile_symbolic"))
        Recording(*(bool(each or _Profile.config["profile_all"]) for each in wanted))


def _end() -> None:
    if (recording := Recording.active) is not None:
        events = recording.stop()
        _Profile.events += events
        _Profile.counted += events if _Profile.config["aggregate_stats"] else []
        _Profile.folders.append(recording.folder)


@contextmanager
def _interrupted() -> Iterator[None]:
    """JAX gives its events only when it stops."""
    with _Profile.lock, held:
        was_on = Recording.active is not None
        _end()
        try:
            yield
        finally:
            if was_on and _Profile.running:
                _begin()


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Start profiling if `state` is "run", and stop if it is "stop".

    Args:
        profile_process: it must be "worker", since there are no servers.
    """
    _check_process(profile_process)
    if state not in ("run", "stop"):
        raise BadArgument(f"The profiler's state is 'run' or 'stop', not {state!r}.")
    with _Profile.lock, held:
        (_begin if state == "run" else _end)()
        _Profile.running = state == "run"
        if state == "stop" and _Profile.config["continuous_dump"] and _Profile.folders:
            _write()


def start() -> None:
    """`set_state("run")`."""
    set_state("run")


def stop() -> None:
    """`set_state("stop")`."""
    set_state("stop")


def pause(profile_process: str = "worker") -> None:
    """Leave what follows out of the profile, until `resume`.

    Args:
        profile_process: it must be "worker", since there are no servers.
    """
    _check_process(profile_process)
    with _Profile.lock, held:
        _end()


def resume(profile_process: str = "worker") -> None:
    """End a pause.

    Args:
        profile_process: it must be "worker", since there are no servers.
    """
    _check_process(profile_process)
    with _Profile.lock, held:
        if _Profile.running:
            _begin()


def _numbered(events: list[TraceEvent]) -> Iterator[TraceEvent]:
    """Viewers want numbers for processes and threads, and their names as events."""
    ids: dict[Any, int] = {}
    for event in events:
        process, thread = event["pid"], (event["pid"], event["tid"])
        for key, kind, name in ((process, "process_name", process), (thread, "thread_name", thread[1])):
            if key not in ids:
                ids[key] = len(ids) + 1
                yield {"ph": "M", "name": kind, "pid": ids[process], "tid": ids[key], "args": {"name": name}}
        yield {**event, "pid": ids[process], "tid": ids[thread]}


def _write() -> None:
    filename: str = _Profile.config["filename"]
    text = json.dumps({"traceEvents": list(_numbered(_Profile.events)), "displayTimeUnit": "ms"})
    write_files({filename: lambda stream: stream.write(text.encode())})
    while _Profile.folders:
        runs = os.path.join(_Profile.folders[0], "plugins", "profile")
        for run in os.listdir(runs):  # JAX names a run by the second in which it ended
            unique = f"{run}_{os.path.basename(_Profile.folders[0])[-8:]}"
            target = os.path.join(f"{os.path.splitext(filename)[0]}-xprof", "plugins", "profile", unique)
            shutil.move(os.path.join(runs, run), target)
        shutil.rmtree(_Profile.folders.pop(0))


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Write the trace, and beside it JAX's own in `NAME-xprof`. With `finished`, stop and start afresh.

    Args:
        profile_process: it must be "worker", since there are no servers.
    """
    _check_process(profile_process)
    with _interrupted():
        if _Profile.events or _Profile.folders or not os.path.exists(_Profile.config["filename"]):
            _write()
        if finished:
            _Profile.running, _Profile.events = False, []


def dumps(reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False) -> str:
    """Counts and times by operator and by layer, as text. It is empty unless `aggregate_stats` is set.

    Args:
        reset: whether the totals start again afterwards.
        format: "table" or "json".
        sort_by: "total", "avg", "min", "max" or "count".
        ascending: whether the smallest comes first.
    """
    _statistics.check_options(format, sort_by, ascending)
    with _interrupted():
        found = _statistics.totals(_Profile.counted, sort_by, ascending)
        if reset:
            _Profile.counted = []
    if not _Profile.config["aggregate_stats"]:
        return ""
    return _statistics.as_json(found) if format == "json" else _statistics.as_table(found)


def _renamed(old: str, new: str) -> None:
    warnings.warn(f"profiler.{old}() is deprecated: use profiler.{new}().", stacklevel=user_stacklevel())


def profiler_set_config(mode: str = "symbolic", filename: Path = "profile.json") -> None:
    """The older `set_config`, with its `filename`. `mode` is "symbolic" or "all"."""
    _renamed("profiler_set_config", "set_config")
    if mode not in ("symbolic", "all"):
        raise BadArgument(f"mode is 'symbolic' or 'all', not {mode!r}.")
    set_config(filename=filename, profile_imperative=mode == "all")


def profiler_set_state(state: str = "stop") -> None:
    """The older name of `set_state(state)`."""
    _renamed("profiler_set_state", "set_state")
    set_state(state)


def dump_profile() -> None:
    """The older name of `dump`."""
    _renamed("dump_profile", "dump")
    dump()


@atexit.register
def _finish() -> None:
    if _Profile.owner == os.getpid():
        if _Profile.running:
            stop()
        for folder in _Profile.folders:
            shutil.rmtree(folder, ignore_errors=True)
