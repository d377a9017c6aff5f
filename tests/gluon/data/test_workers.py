"""A DataLoader's workers are processes, which share nothing and leave nothing behind."""

import gc
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import nd
from gluonjax.gluon import data
from gluonjax.ndarray._host import peek
from tests.support import ROOT

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


def loader(function, count=4, batch_size=1, **options):
    return data.DataLoader(data.SimpleDataset(range(count)).transform(function), batch_size, **options)


def values(batches):
    return [value for batch in batches for value in batch.asnumpy().tolist()]


def test_workers_share_no_file_position_and_no_seed(tmp_path):
    (tmp_path / "samples").write_bytes(bytes(range(4)))
    streams, together = [], multiprocessing.Barrier(2, timeout=30)

    def load(at):
        streams[:] = streams or [(tmp_path / "samples").open("rb", buffering=0)]
        streams[0].seek(at)
        np.random.seed(at)
        together.wait()
        return np.array([streams[0].read(1)[0], np.random.randint(1000)])

    assert values(loader(load, num_workers=2)) == [
        [n, np.random.RandomState(n).randint(1000)] for n in range(4)
    ]
    assert not streams


def test_draws_differ_between_workers_and_passes_and_repeat_with_the_seeds():
    def two_passes():
        mx.random.seed(1)
        np.random.seed(1)
        draws = loader(
            lambda _: np.array([np.random.rand(), random.random(), nd.random.uniform().asscalar()]),
            num_workers=2,
        )
        return values(draws) + values(draws)

    first = two_passes()
    assert len(np.unique(first)) == 24 and two_passes() == first


def test_one_worker_goes_on_from_numpys_state_when_the_loader_was_made_as_in_mxnet():
    np.random.seed(3)
    draws = loader(lambda _: np.random.rand(), shuffle=True, num_workers=1)
    assert values(draws) + values(draws) == np.random.RandomState(3).rand(8).tolist()


def test_batches_keep_their_kinds_and_can_be_written():
    def batchify(samples):
        table = nd.array([[0, 2]]).tostype("csr")
        return {
            "nd": nd.array(samples, dtype="int8")[1:],
            "np": mx.np.array(2.5),
            "empty": nd.zeros((0, 2)),
            "others": [np.arange(6).reshape(2, 3).T, np.array(["a"]), "text", table],
        }

    (batch,) = loader(int, 3, 3, batchify_fn=batchify, num_workers=1)
    batch["nd"][0] = 7
    assert (batch["nd"].asnumpy().tolist(), batch["nd"].dtype, batch["nd"].context) == (
        [7, 2],
        np.int8,
        mx.cpu(),
    )
    assert (type(batch["np"]), batch["np"].shape, batch["empty"].shape) == (mx.np.ndarray, (), (0, 2))
    turned, letters, text, table = batch["others"]
    assert (turned.tolist(), letters.tolist(), text) == ([[0, 3], [1, 4], [2, 5]], ["a"], "text")
    assert (table.stype, table.asnumpy().tolist()) == ("csr", [[0, 2]])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_large_batch_is_the_workers_memory_and_holds_no_file():
    def maps():
        with open("/proc/self/maps") as listing:
            # A Python that was built without memfd_create uses a temporary file, which Linux names by "#".
            batches = [line for line in listing if "memfd:batch" in line or "/#" in line]
        return [int(line.partition("-")[0], 16) for line in batches]

    gc.collect()
    files = len(os.listdir("/proc/self/fd"))
    batches = list(loader(lambda n: (np.full(1 << 17, n, "float32"), n), num_workers=2))
    assert sorted(peek(images).ctypes.data for images, _ in batches) == maps()
    assert len(os.listdir("/proc/self/fd")) <= files
    assert [images.asnumpy().max() + 1 for images, _ in batches] == [1, 2, 3, 4]
    batches = [labels for _, labels in batches]
    assert maps() == [] and values(batches) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("end", "cause"), [(lambda: os._exit(3), "status 3"), (lambda: signal.raise_signal(9), "signal 9")]
)
def test_a_dead_worker_is_reported_while_another_is_awaited(end, cause):
    with pytest.raises(mx.MXNetError, match=f"worker died.*{cause}"):
        list(loader(lambda n: end() if n else time.sleep(600), num_workers=2))


@pytest.mark.parametrize("threads", [False, True])
def test_a_stuck_worker_is_a_timeout(threads):
    release = threading.Event()
    with pytest.raises(TimeoutError, match="timeout") as caught:
        list(loader(lambda n: release.wait(600), num_workers=1, timeout=0.01, thread_pool=threads))
    assert isinstance(caught.value, multiprocessing.TimeoutError)
    assert all(each.daemon for each in threading.enumerate() if "worker" in each.name)
    release.set()


def test_ctrl_c_reaches_the_loop_and_not_the_workers():
    parent = os.getpid()

    def load(n):
        if n:
            signal.raise_signal(signal.SIGINT)
            os.kill(parent, signal.SIGINT)
            time.sleep(600)
        return n

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(loader(load, 2, num_workers=2))
    finally:
        signal.signal(signal.SIGINT, before)


def test_leaving_early_ends_the_workers():
    for _ in loader(lambda n: time.sleep(600 * n) or n, num_workers=2):
        break


def test_what_cannot_be_pickled_is_an_error_that_says_so():
    class Local(Exception):
        pass

    def load(n):
        raise Local("broken")

    with pytest.raises(RuntimeError, match=r"(?s)Local: broken.*sample 0.*in load"):
        list(loader(load, num_workers=1))
    with pytest.raises(TypeError, match="pickle"):
        list(loader(int, batchify_fn=lambda samples: threading.Lock(), num_workers=1))


KILLED_WITH_A_STUCK_WORKER = """
import os, time
from gluonjax.gluon import data
parent = os.getpid()
dataset = data.SimpleDataset([0]).transform(lambda n: os.kill(parent, 9) or time.sleep(600))
list(data.DataLoader(dataset, 1, num_workers=1))
"""


def test_a_worker_does_not_outlive_a_killed_parent():
    command = [sys.executable, "-c", KILLED_WITH_A_STUCK_WORKER]
    # The worker has the pipes too, so this returns only once it has ended.
    assert subprocess.run(command, cwd=ROOT, capture_output=True, timeout=120).returncode == -9
