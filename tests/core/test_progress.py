"""Long compilations show progress on a terminal, and nowhere else."""

import os
import pty
import sys
import threading
import time
import warnings

import pytest

from gluonjax import nd
from gluonjax._core import progress
from gluonjax._execution.xla.target import Target
from gluonjax.gluon import nn


@pytest.fixture
def terminal(monkeypatch):
    """Call it to put standard error on a pseudo-terminal. It gives the descriptor to read."""
    reader, writer = pty.openpty()
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.01)
    with open(writer, "w") as stream, monkeypatch.context() as patch:
        yield lambda: patch.setattr(sys, "stderr", stream) or reader
    os.close(reader)


def read_until(reader, ending):
    text = b""
    while ending not in text:
        text += os.read(reader, 1000)
    return text


@pytest.mark.xla
def test_a_long_compilation_counts_its_seconds(terminal, monkeypatch):
    reader, seen, compile = terminal(), [], Target.compile
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)

    def slow_compile(*arguments):
        deadline = time.monotonic() + 60
        while not any(line.width for line in list(progress._clock.work)) and time.monotonic() < deadline:
            time.sleep(0.01)
        seen.append(time.monotonic() < deadline)
        return compile(*arguments)

    monkeypatch.setattr(Target, "compile", slow_compile)
    net = nn.Activation("relu", prefix="a\x1b[2J_")
    net.hybridize()
    net(nd.ones(3))
    assert seen == [True]
    text = read_until(reader, b"\n")
    assert text.startswith(rb"Compiling a\x1b[2J: ", 1) and rb"Compiled a\x1b[2J in " in text


def test_short_ones_show_nothing_and_share_a_thread(terminal, monkeypatch):
    reader, threads = terminal(), set()
    monkeypatch.setattr(progress, "QUIET_SECONDS", 1e9)
    with progress.compiling("first"):
        for _ in range(50):
            with progress.compiling("tiny"):
                threads.update(each for each in threading.enumerate() if each.name == "gluonjax-progress")
    print("end", file=sys.stderr, flush=True)
    assert len(threads) == 1 and read_until(reader, b"\n") == b"end\r\n"


@pytest.mark.parametrize("switched_off", [False, True])
def test_a_pipe_or_the_switch_keeps_it_quiet(terminal, monkeypatch, switched_off):
    if switched_off:
        terminal()
        monkeypatch.setenv("GLUONJAX_PROGRESS", "0")
    with progress.compiling("net"):
        assert not progress._clock.work


def test_a_forked_child_does_not_wait_for_the_parents_clock(terminal):
    terminal()
    with progress.compiling("parent"), warnings.catch_warnings(action="ignore"):
        if (child := os.fork()) == 0:
            inherited = len(progress._clock.work)
            with progress.compiling("child"):
                os._exit(inherited)
    assert os.waitpid(child, 0)[1] == 0
