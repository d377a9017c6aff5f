"""NDArrayIter and the wrappers. The sequences of batches are those that MXNet 1.9.1 gives."""

import pickle

import numpy as np
import pytest

from gluonjax import io, nd


def epochs(iterator, count):
    seen = []
    for _ in range(count):
        seen.append([(batch.data[0].asnumpy().tolist(), batch.pad) for batch in iterator])
        iterator.reset()
    return seen


@pytest.mark.parametrize(
    ("length", "size", "handle", "expected"),
    [
        (5, 2, "pad", 2 * [[([0, 1], 0), ([2, 3], 0), ([4, 0], 1)]]),
        (2, 5, "pad", 2 * [[([0, 1, 0, 1, 0], 3)]]),
        (5, 2, "discard", 2 * [[([0, 1], 0), ([2, 3], 0)]]),
        (2, 5, "discard", [[], []]),
        (4, 2, "roll_over", 2 * [[([0, 1], 0), ([2, 3], 0)]]),
        (
            5,
            3,
            "roll_over",
            [
                [([0, 1, 2], 0)],
                [([3, 4, 0], 2), ([1, 2, 3], 0)],
                [([4, 0, 1], 1), ([2, 3, 4], 0)],
                [([0, 1, 2], 0)],
            ],
        ),
        (2, 5, "roll_over", [[], [], [([0, 1, 0, 1, 0], 4)]]),  # MXNet fails here
    ],
)
def test_last_batch(length, size, handle, expected):
    iterator = io.NDArrayIter(np.arange(length), None, size, last_batch_handle=handle)
    assert epochs(iterator, len(expected)) == expected


def test_a_seed_gives_mxnets_order():
    np.random.seed(0)
    assert epochs(io.NDArrayIter(np.arange(5), None, 2, True, "roll_over"), 3) == [
        [([2, 0], 0), ([1, 3], 0)],
        [([4, 1], 1), ([0, 2], 0), ([4, 3], 0)],
        [([0, 3], 0), ([4, 2], 0)],
    ]


def test_arrays_are_named_sorted_and_float32_unless_they_are_ndarrays():
    x = np.zeros((4, 3), "int32")
    iterator = io.NDArrayIter({"z": x, "a": nd.array(x, dtype="int32")}, [x[:, 0], x[:, 1]], 2)
    described = [(*each, each.dtype) for each in iterator.provide_data]
    assert described == [("a", (2, 3), np.int32), ("z", (2, 3), np.float32)]
    assert iterator.provide_label == [("_0_softmax_label", (2,)), ("_1_softmax_label", (2,))]
    assert str(iterator.next()) == "DataBatch: data shapes: [(2, 3), (2, 3)] label shapes: [(2,), (2,)]"


def test_time_major_layout():
    iterator = io.NDArrayIter(np.arange(6).reshape(2, 3), None, 2, layout="TN")
    assert epochs(iterator, 1) == [[([[0, 1], [3, 4]], 0), ([[2, 0], [5, 3]], 1)]]
    assert pickle.loads(pickle.dumps(iterator.provide_data[0])).layout == "TN"


@pytest.mark.parametrize("handle", ["pad", "discard", "roll_over"])
def test_shuffled_sparse_rows_keep_their_labels(handle):
    dense = np.triu(np.arange(25).reshape(5, 5)) * [[1], [0], [1], [1], [1]]
    iterator = io.NDArrayIter(nd.array(dense).tostype("csr"), np.arange(5), 2, True, handle)
    for _ in range(2):
        for batch in iterator:
            assert batch.data[0].stype == "csr"
            assert (batch.data[0].asnumpy() == dense[batch.label[0].asnumpy().astype(int)]).all()
        iterator.reset()


def test_too_few_labels_are_refused():
    with pytest.raises(ValueError, match="'data': 4, 'softmax_label': 3"):
        io.NDArrayIter(np.zeros(4), np.zeros(3))


def test_resized_epochs_wrap_around():
    inner = io.NDArrayIter(np.arange(2), None, 1)
    assert epochs(io.ResizeIter(inner, 3, reset_internal=False), 2) == [
        [([0], 0), ([1], 0), ([0], 0)],
        [([1], 0), ([0], 0), ([1], 0)],
    ]


def test_prefetching_joins_and_renames():
    iters = [io.NDArrayIter(np.arange(3) + offset, None, 2) for offset in (0, 10)]
    joined = io.PrefetchingIter(iters, rename_data=[{"data": "a"}, {"data": "b"}])
    assert joined.provide_data == [("a", (2,)), ("b", (2,))]
    for _ in range(2):
        assert [[x.asnumpy().tolist() for x in b.data] for b in joined] == [
            [[0, 1], [10, 11]],
            [[2, 0], [12, 10]],
        ]
        joined.reset()


def test_an_error_on_the_prefetching_thread_reaches_the_caller():
    class Broken(io.NDArrayIter):
        def next(self):
            raise OSError("the disk is gone")

    with pytest.raises(OSError, match="disk is gone"):
        io.PrefetchingIter(Broken(np.zeros(2))).next()
