"""Sending this process a real SIGINT: at random moments, or at chosen lines."""

import contextlib
import gc
import inspect
import linecache
import os
import signal
import sys
import time
import weakref
from collections import Counter

import numpy as np

import gluonjax as mx
from tests.soak.jobs import Job

_PACKAGE = os.path.dirname(mx.__file__)


@contextlib.contextmanager
def handling(number, handler):
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


@contextlib.contextmanager
def ctrl_c_interrupts():
    """A shell's background jobs start with SIGINT ignored. And Python drops what the collector raises."""
    gc.disable()
    try:
        with handling(signal.SIGINT, signal.default_int_handler):
            yield
            assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        gc.enable()


def _watched(action, on_point, everywhere):
    """Run `action`, calling `on_point` at each call and each line of the package, or of all code."""

    def trace(frame, event, argument):
        code, entered = frame.f_code, set()
        if code.co_filename == weakref.__file__ or code.co_name == "__del__":  # what they raise is dropped
            return None
        if not (everywhere or code.co_filename.startswith(_PACKAGE)):
            return None

        def lines(frame, event, argument):
            text = linecache.getline(code.co_filename, frame.f_lineno).strip()
            if text.startswith("with ") and event == "line":
                entered.symmetric_difference_update([frame.f_lineno])
            # Python handles no signal on the way from a block's last line to `__exit__`, nor at `try:`.
            leaving = text.startswith("with ") and frame.f_lineno not in entered
            if event == "line" and not leaving and text != "try:":
                on_point((code.co_filename, frame.f_lineno))
            return lines

        if not code.co_flags & inspect.CO_GENERATOR:  # which is also called to be closed
            on_point((code.co_filename, -code.co_firstlineno))
        return lines

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(before)


def points_of(action, everywhere=False):
    """Each line that `action` runs, with the number of that visit."""
    points, visits = [], Counter()

    def note(place):
        visits[place] += 1
        points.append((place, visits[place]))

    _watched(action, note, everywhere)
    return points


def interrupted_at(point, action, everywhere=False):
    """Whether `action` came to that point. If it did, it must end with a KeyboardInterrupt."""
    place, left = point

    def count(here):
        nonlocal left
        if here == place:
            left -= 1
            if not left:
                signal.raise_signal(signal.SIGINT)

    try:
        _watched(action, count, everywhere)
    except KeyboardInterrupt:
        return True
    assert left > 0, f"the interrupt at {point} was lost"
    return False


def sweep(run, stride=1, everywhere=False):
    """Interrupt a step at the first two visits to each line, or at every `stride`-th. Counts them."""
    count = 0
    with ctrl_c_interrupts():
        rehearsals = []
        for _ in range(3):  # one that follows a rewind runs lines that the others do not
            rehearsals.append(points_of(run.job.step, everywhere))
            run.check()
        points = [point for point in min(rehearsals, key=len) if point[1] <= 2][::stride]
        for point in points:
            count += interrupted_at(point, run.job.step, everywhere)
            try:
                run.check()
            except AssertionError as error:
                error.add_note(f"after an interrupt at {point}")
                raise
    assert count > 0.9 * len(points)
    return count


def sweep_first_step(run, kind, count, everywhere=True):
    """Interrupt new jobs while they trace, initialize and compile, at points in JAX's code too."""
    hits = 0
    with ctrl_c_interrupts():
        points = points_of(Job(kind, run.job.compiled).step, everywhere)
        own = [point for point in points if point[0][0].startswith(_PACKAGE)]
        chosen = [
            each[int(at * len(each))]
            for each in (points, own)
            for at in (np.arange(count // 2) + 0.5) * 2 / count
        ]
        for point in chosen:
            job = Job(kind, run.job.compiled)
            hits += interrupted_at(point, job.step, everywhere)
            if not (job.steps or job.compiled or any(param._deferred_init for param in job.params)):
                job.set_statistics([[[0, 0], [1, 1]]])  # the forward pass may have run
            while job.steps < 2:
                job.step()
            assert job.statistics() == run.history[2][1], point
            run.check(job)
    return hits


def at_random(run, count, seed=0):
    """Interrupt a running loop `count` times, and give how many steps it took on the way."""
    rng, job, steps = np.random.default_rng(seed), run.job, 0
    start = time.perf_counter()
    job.step()
    span = 2 * min(time.perf_counter() - start, 0.01)
    # A timer's signal comes between any two instructions, and a thread's only where it gets the GIL.
    with ctrl_c_interrupts(), handling(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGINT)):
        while count:
            before = job.steps
            try:
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, span))
                while job.steps < before + 3:
                    job.step()
                signal.setitimer(signal.ITIMER_REAL, 0)
                span *= 0.9
                time.sleep(0.002)  # for a signal that is on its way
            except KeyboardInterrupt:
                count -= job.steps < before + 3
            steps += job.steps - before
            run.check()
    return steps
