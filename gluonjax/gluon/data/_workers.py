"""The processes or threads that load batches for one pass over a DataLoader."""

import contextlib
import gc
import hashlib
import multiprocessing
import multiprocessing.connection
import multiprocessing.pool
import multiprocessing.util
import os
import pickle
import random
import signal
import socket
import sys
import threading
import time
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonjax._core.context import cpu
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import stay_in_numpy, using_modes
from gluonjax._core.numpy_mode import is_np_array, use_np
from gluonjax._runtime import rng
from gluonjax.gluon.data import _handover

Load = Callable[[Sequence[int]], Any]
_LONGEST_WAIT = 2e6
"""The most seconds that the system can be asked to wait."""


class TimedOut(TimeoutError, multiprocessing.TimeoutError):
    """MXNet raises the second."""

    @classmethod
    def after(cls, seconds: float) -> "TimedOut":
        return cls(f"A batch took over {seconds} s to load. Raise DataLoader's timeout.")


class Threads:
    """They are daemons, so that one that is stuck does not keep the program from ending."""

    def __init__(self, load: Load, count: int, timeout: float) -> None:
        self._load = use_np(load) if is_np_array() else load  # a scope holds on one thread only
        self._pool, self._timeout = multiprocessing.pool.ThreadPool(count, stay_in_numpy), timeout
        self._pending: deque[Any] = deque()

    def submit(self, positions: Sequence[int]) -> None:
        self._pending.append(self._pool.apply_async(self._load, [positions]))

    def receive(self) -> Any:
        batch = self._pending.popleft()
        batch.wait(self._timeout)
        if not batch.ready():
            raise TimedOut.after(self._timeout)
        return batch.get()

    def close(self) -> None:
        self._pool.terminate()


def numpy_states(first: Any, count: int) -> list[Any]:
    """A state of `numpy.random` for each worker. MXNet gives all the first, so theirs draw alike."""
    first = first or np.random.get_state(legacy=False)
    entropy = int.from_bytes(hashlib.sha256(pickle.dumps(first)).digest())
    kind = getattr(np.random, first["bit_generator"])
    seeds = np.random.SeedSequence(entropy).spawn(count - 1) if count > 1 else []
    return [first, *(np.random.RandomState(kind(seed)).get_state(legacy=False) for seed in seeds)]


class _Worker(NamedTuple):
    process: Any
    channel: socket.socket


def _end(workers: Sequence[_Worker]) -> None:
    with held:
        for worker in workers:
            worker.process.kill()
        for worker in workers:
            worker.process.join()
            worker.process.close()
            worker.channel.close()


class Processes:
    """Forked workers, which take turns. So a seed gives the same batches however they are scheduled."""

    def __init__(self, load: Load, states: list[Any], timeout: float) -> None:
        """There is a worker for each of the `numpy_states`, which are moved on as batches arrive."""
        if not hasattr(os, "fork") or multiprocessing.current_process().daemon:
            problem = (
                "DataLoader cannot fork workers here: this system has no fork, or this process is a daemon"
            )
            raise MXNetError(located(f"{problem}. Pass thread_pool=True, or num_workers=0."))
        self._states, self._timeout = states, min(timeout, _LONGEST_WAIT)
        self._workers: list[_Worker] = []
        self._sent = self._received = 0
        # It also runs at exit, before multiprocessing would wait for the workers, and never in a child.
        self.close = multiprocessing.util.Finalize(self, _end, [self._workers], exitpriority=0)
        seeds = rng.host_generator(cpu()).integers(1 << 62, size=len(states)).tolist()
        try:
            for state, seed in zip(states, seeds, strict=True):
                self._start(load, state, seed)
        except BaseException:
            self.close()
            raise

    def _start(self, load: Load, state: Any, seed: int) -> None:
        ours, theirs = socket.socketpair()
        ours.settimeout(self._timeout)
        arguments = (load, theirs, state, seed, os.getpid())
        process = multiprocessing.get_context("fork").Process(target=_work, args=arguments, daemon=True)
        with held, theirs, warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*fork")  # a worker keeps away from XLA's threads
            process.start()
            self._workers.append(_Worker(process, ours))

    def submit(self, positions: Sequence[int]) -> None:
        worker = self._workers[self._sent % len(self._workers)]
        self._sent += 1
        try:
            worker.channel.sendall(pickle.dumps(positions))
        except TimeoutError:
            raise TimedOut.after(self._timeout) from None
        except ConnectionError:
            raise _death_of(worker) from None

    def receive(self) -> Any:
        turn = self._received % len(self._workers)
        self._received += 1
        worker, by_end = self._workers[turn], {each.process.sentinel: each for each in self._workers}
        ready = multiprocessing.connection.wait([worker.channel, *by_end], self._timeout)
        if not ready:
            raise TimedOut.after(self._timeout)
        if worker.channel not in ready:
            raise _death_of(by_end[ready[0]])
        try:
            descriptors = socket.recv_fds(worker.channel, 1, 1)[1]
        except ConnectionError:
            descriptors = []
        if not descriptors:
            raise _death_of(worker)
        batch, error, self._states[turn] = _handover.read(descriptors[0])
        if error is not None:
            raise error
        return batch


def _death_of(worker: _Worker) -> MXNetError:
    worker.process.join(1)
    code = worker.process.exitcode or 0
    cause = (
        f"was killed by signal {-code} ({signal.strsignal(-code)})"
        if code < 0
        else f"exited with status {code}"
    )
    advice = "It may have run out of memory, or crashed in the dataset's code. Try num_workers=0 to see where"
    return MXNetError(located(f"A DataLoader's worker died: it {cause}. {advice}."))


def _outlive_no_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)


def _portable(error: Exception) -> Exception:
    """The error with the worker's traceback as a note, or its text if it does not survive a pickle."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError("".join(traceback.format_exception_only(error)).strip())
    error.add_note(f"The worker's traceback:\n{frames.rstrip()}")
    return error


def _work(load: Load, channel: socket.socket, state: Any, seed: int, parent: int) -> None:
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):  # the parent handles it, and then ends its workers
            signal.signal(number, signal.SIG_IGN if number != signal.SIGCHLD else signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    threading.Thread(target=_outlive_no_parent, args=[parent], daemon=True).start()
    gc.freeze()  # a collection would write to every page of the parent's objects, and so copy it
    stay_in_numpy()
    np.random.set_state(state)
    random.seed(seed)
    rng.seed(seed)
    with using_modes(False, False), cpu(), channel.makefile("rb") as tasks:
        while tasks.peek(1):
            try:
                batch = load(pickle.load(tasks))
                file = _handover.written((batch, None, np.random.get_state(legacy=False)))
            except Exception as error:
                file = _handover.written((None, _portable(error), np.random.get_state(legacy=False)))
            for stream in (sys.stdout, sys.stderr):  # the worker is killed when its last batch has arrived
                with contextlib.suppress(Exception):
                    stream.flush()
            with file:
                socket.send_fds(channel, [b"."], [file.fileno()])
