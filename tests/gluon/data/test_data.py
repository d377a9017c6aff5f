import multiprocessing
import threading

import numpy as np
import pytest

from gluonjax import nd
from gluonjax.gluon import data

NUMBERS = data.SimpleDataset(range(7))


def lists(loader):
    return [batch.asnumpy().tolist() for batch in loader]


def test_a_dataset_can_be_cut_and_filtered():
    assert [list(NUMBERS.shard(3, part)) for part in range(3)] == [[0, 1, 2], [3, 4], [5, 6]]
    assert list(NUMBERS.take(2)) == [0, 1]
    assert list(NUMBERS.take(99)) == list(NUMBERS.take(None)) == list(range(7))
    assert list(NUMBERS.filter(lambda n: n % 3 == 1)) == [1, 4]
    assert list(NUMBERS.sample(data.SequentialSampler(2, start=3))) == [3, 4]
    assert list(data.FilterSampler(str.isupper, "aBcD")) == [1, 3]


def test_a_transform_runs_on_demand_unless_it_is_not_lazy():
    seen, pairs = [], data.ArrayDataset([1, 2], [10, 20])
    lazy = pairs.transform_first(lambda x: seen.append(x) or -x)
    assert (seen, lazy[1], seen) == ([2], (-2, 20), [2])
    eager = pairs.transform(lambda x, y: seen.append(x) or x + y, lazy=False)
    assert seen == [2, 1, 2]
    assert list(eager) == [11, 22]
    assert seen == [2, 1, 2]


@pytest.mark.parametrize(
    ("last_batch", "first", "second"),
    [
        ("keep", [[0, 1, 2], [3, 4]], [[0, 1, 2], [3, 4]]),
        ("discard", [[0, 1, 2]], [[0, 1, 2]]),
        ("rollover", [[0, 1, 2]], [[3, 4, 0], [1, 2, 3]]),
    ],
)
@pytest.mark.parametrize("workers", [0, 2])
def test_the_last_batch(last_batch, first, second, workers):
    loader = data.DataLoader(NUMBERS.take(5), 3, last_batch=last_batch, num_workers=workers)
    for expected in (first, second):
        assert len(loader) == len(expected)
        assert lists(loader) == expected


def test_shuffling_follows_numpys_seed_as_in_mxnet():
    np.random.seed(0)
    loader = data.DataLoader(NUMBERS.take(6), 6, shuffle=True)
    assert lists(loader) == [[5, 2, 1, 3, 0, 4]]
    assert lists(loader) != [[5, 2, 1, 3, 0, 4]]


def test_batches_keep_each_fields_dtype_and_compile_nothing(compilations):
    images = nd.array(np.arange(12).reshape(3, 2, 2), dtype="uint8")
    dataset = data.ArrayDataset(images, nd.array([0, 1, 2]), np.arange(3), [0.5, 1.5, 2.5])
    batch = next(iter(data.DataLoader(dataset, 2)))
    assert [each.shape for each in batch] == [(2, 2, 2), (2,), (2,), (2,)]
    assert [each.dtype for each in batch] == [np.uint8, np.float32, np.int64, np.float64]
    assert batch[0].asnumpy().ravel().tolist() == list(range(8))
    assert compilations.take() == 0


@pytest.mark.parametrize("threads", [False, True])
def test_workers_overlap_and_batches_stay_in_order(threads):
    second_is_done = multiprocessing.Event()

    def load(n):
        if n == 0 and not second_is_done.wait(30):
            raise RuntimeError("the workers ran one after another")
        if n == 1:
            second_is_done.set()
        return n

    assert lists(data.DataLoader(NUMBERS.transform(load), 1, num_workers=2, thread_pool=threads)) == [
        [n] for n in range(7)
    ]


def test_workers_can_run_operators():
    dataset = data.ArrayDataset(nd.arange(40).reshape(20, 2)).transform(lambda x: nd.sum(x * 2))
    assert lists(data.DataLoader(dataset, 1, num_workers=4)) == [[[8 * n + 2]] for n in range(20)]


def test_workers_read_no_further_ahead_than_prefetch():
    asked = []
    batches = (asked.append(n) or [n] for n in range(7))
    next(iter(data.DataLoader(NUMBERS, batch_sampler=batches, num_workers=2, prefetch=3)))
    assert asked == [0, 1, 2, 3]


def test_a_workers_error_arrives_with_its_batch_and_the_loader_still_works():
    broken = {3}

    def load(n):
        if n in broken:
            raise KeyError(n)
        return n

    loader = data.DataLoader(NUMBERS.transform(load), 2, num_workers=2)
    batches = iter(loader)
    assert next(batches).asnumpy().tolist() == [0, 1]
    with pytest.raises(KeyError, match="3"):
        next(batches)
    broken.clear()
    assert lists(loader) == [[0, 1], [2, 3], [4, 5], [6]]


def test_leaving_early_ends_the_threads():
    workers = set()
    dataset = NUMBERS.transform(lambda n: workers.add(threading.current_thread()) or n)
    for _ in data.DataLoader(dataset, 1, num_workers=2, thread_pool=True):
        break
    assert threading.current_thread() not in workers
    for worker in list(workers):
        worker.join(30)
        assert not worker.is_alive()


def test_batchify_fn_gets_the_samples():
    assert list(data.DataLoader(NUMBERS, 4, batchify_fn=sum)) == [6, 15]


@pytest.mark.parametrize(
    ("make", "error", "named"),
    [
        (lambda: data.ArrayDataset([1, 2], [1]), AssertionError, r"\[2, 1\]"),
        (lambda: NUMBERS.shard(2, 2), AssertionError, "shard 2"),
        (lambda: data.DataLoader(NUMBERS), ValueError, "batch_size"),
        (lambda: data.DataLoader(NUMBERS, 0), ValueError, "batch_size"),
        (lambda: data.DataLoader(NUMBERS, 2, True, [0]), ValueError, "shuffle"),
        (lambda: data.DataLoader(NUMBERS, 2, batch_sampler=[[0]]), ValueError, "batch_sampler"),
        (lambda: data.DataLoader(NUMBERS, 2, last_batch="pad"), ValueError, "pad"),
        (lambda: data.DataLoader(NUMBERS, 2, timeout=0), AssertionError, "timeout"),
        (lambda: list(data.DataLoader([np.ones(1), np.ones(2)], 2)), ValueError, "batchify_fn"),
    ],
)
def test_bad_arguments_are_named(make, error, named):
    with pytest.raises(error, match=named):
        make()
