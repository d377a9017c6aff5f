import numpy as np
import pytest

from gluonjax import autograd, nd
from gluonjax.gluon.data import DataLoader, batchify


def test_fields_are_stacked_padded_and_listed():
    samples = [([1, 2, 3], np.float32(0.5), "a"), ([], np.float32(1.5), "b")]
    collate = batchify.Group(batchify.Pad(-1, round_to=2), batchify.Stack(), batchify.AsList())
    ((padded, stacked, listed),) = DataLoader(samples, 2, batchify_fn=collate)
    assert (padded.asnumpy().tolist(), padded.dtype) == ([[1, 2, 3, -1], [-1] * 4], np.int64)
    assert (stacked.asnumpy().tolist(), stacked.dtype, listed) == ([0.5, 1.5], np.float32, ["a", "b"])


def test_every_axis_is_padded():
    batch = batchify.Pad(dtype="int32", use_shared_mem=True)([nd.ones((1, 2)), nd.ones((2, 1))])
    assert batch.asnumpy().tolist() == [[[1, 1], [0, 0]], [[1, 0], [1, 0]]]
    assert (batch.dtype, batch.context.device_type) == (np.int32, "cpu_shared")


def test_append_keeps_the_samples_apart():
    assert [each.shape for each in batchify.Append()([[1, 2], [3]])] == [(1, 2), (1, 1)]
    assert [each.shape for each in batchify.Append(expand=False)([[1, 2], [3]])] == [(2,), (1,)]


def test_stacking_is_recorded():
    x = nd.ones((2, 2))
    x.attach_grad()
    with autograd.record():
        (batch,) = DataLoader([x[0], x[0]], 2)
    batch.backward()
    assert x.grad.asnumpy().tolist() == [[2, 2], [0, 0]]


@pytest.mark.parametrize(
    ("collate", "samples", "error", "cause"),
    [
        (batchify.Stack(), ["a", "b"], TypeError, "AsList"),
        (batchify.Stack(), [np.ones(1), np.ones(2)], ValueError, "Pad them"),
        (batchify.Pad(), [(1, 2)], NotImplementedError, "Group"),
        (batchify.Group(sum), [(1, 2)], AssertionError, "2 fields"),
    ],
)
def test_unfit_samples_are_refused(collate, samples, error, cause):
    with pytest.raises(error, match=cause):
        collate(samples)
