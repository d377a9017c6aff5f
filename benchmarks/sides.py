"""The sides of the benchmark, and running each in a process of its own, at one go or in turns."""

from __future__ import annotations

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

HERE = Path(__file__).resolve().parent
Result = dict[str, Any]
Key = TypeVar("Key")

# By default MXNet takes half the visible cores for OpenMP, and no one setting is best for every workload.
CORES = str(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count())
MXNET_SETTINGS = {
    "default": {},
    "all cores": {"OMP_NUM_THREADS": CORES},
    "all cores, naive engine": {"OMP_NUM_THREADS": CORES, "MXNET_ENGINE_TYPE": "NaiveEngine"},
}


def add_interpreters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mxnet", metavar="PY", help="a Python that has MXNet 1.9")
    parser.add_argument("--gluonjax", metavar="PY", default=sys.executable, help="one that has gluonjax")


def run(command: list[Any], changes: dict[str, str], timeout: float) -> list[Result]:
    """The JSON lines that a command prints. If it fails, one with an "error" entry."""
    environment = {**os.environ, **changes}
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        return [{"error": str(error)}]
    lines = [line for line in done.stdout.splitlines() if line.startswith('{"name"')]
    if done.returncode or not lines:
        return [{"error": f"exit status {done.returncode}: {done.stderr.strip()[-300:]}"}]
    return list(map(json.loads, lines))


class FailedRunError(Exception):
    """A process ended with an error, ended early, or ran out of time."""


class TurnTaker:
    """A process that takes a turn for each line on its input, and ends the turn with a line of JSON.

    Sides take turns because a machine's speed can change by a factor of two within a minute. Between its
    turns a process is stopped, or its idle threads would spin.
    """

    def __init__(self, process: Any, errors: IO[bytes], timeout: float) -> None:
        self._process, self._errors, self._timeout = process, errors, timeout

    def turn(self) -> Any:
        with self._running():
            with suppress(BrokenPipeError):  # the exit status will say why
                self._process.stdin.write(b"\n")
            for line in self._process.stdout:
                with suppress(ValueError):  # a library may print too
                    answer = json.loads(line)
                    self._process.send_signal(signal.SIGSTOP)
                    return answer
            raise self._failure()

    def finish(self) -> None:
        with self._running():
            self._process.communicate()
            if self._process.returncode:
                raise self._failure()

    @contextmanager
    def _running(self) -> Iterator[None]:
        watchdog = threading.Timer(self._timeout, self._process.kill)
        watchdog.start()
        self._process.send_signal(signal.SIGCONT)
        try:
            yield
        finally:
            watchdog.cancel()

    def _failure(self) -> FailedRunError:
        status = self._process.wait()
        self._errors.seek(0)
        text = self._errors.read().decode(errors="replace").strip()[-300:]
        if status == -signal.SIGKILL:
            text = f"killed, for lack of memory or after {self._timeout:g} s. {text}"
        return FailedRunError(f"exit status {status}: {text}")


@contextmanager
def taking_turns(command: list[Any], changes: dict[str, str], timeout: float = 600) -> Iterator[TurnTaker]:
    """Start a process, and kill it on leaving. Each of its turns may take `timeout` seconds."""
    with tempfile.TemporaryFile() as errors:
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors, "bufsize": 0}
        with subprocess.Popen(command, env=os.environ | changes, **pipes) as process:
            try:
                yield TurnTaker(process, errors, timeout)
            finally:
                process.kill()


def take_turns(waiting: list[tuple[Key, TurnTaker]]) -> Iterator[tuple[Key, Result]]:
    """Give each process a turn, again and again, until all have ended. A failure gives an "error" entry."""
    while waiting:
        key, process = waiting.pop(0)
        try:
            if "median_ms" in (result := process.turn()):
                process.finish()
                yield key, result
            else:
                waiting.append((key, process))
        except FailedRunError as error:
            yield key, {"error": str(error)}


def markdown(rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
