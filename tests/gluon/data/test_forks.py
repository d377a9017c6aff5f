"""Libraries fork pools of their own, make batches there and pickle them back."""

import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import nd
from gluonjax.gluon import data
from gluonjax.gluon.data import dataloader
from gluonjax.gluon.data.vision import ImageRecordDataset, transforms
from tests.images import pixels, png, write_records
from tests.support import ROOT

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*fork"),
    pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork"),
]


def in_a_pool(dataset, batches, batchify_fn=dataloader.default_mp_batchify_fn, timeout=120):
    with multiprocessing.get_context("fork").Pool(2, dataloader._worker_initializer, [dataset]) as pool:
        return list(dataloader._MultiWorkerIter(pool, batchify_fn, batches, prefetch=2, timeout=timeout))


@pytest.fixture(autouse=True)
def computed():
    """A result of XLA, which may not be ready yet."""
    return mx.from_jax(nd.arange(8).reshape(4, 2).to_jax() + 1)


def stack_into_shared_memory(samples):
    out = nd.empty((len(samples), 1), ctx=mx.Context("cpu_shared", 0))
    return nd.stack(*[each[1:] for each in samples], out=out)


def test_workers_share_a_record_file_and_transform_its_images(tmp_path):
    dataset = ImageRecordDataset(write_records(tmp_path, [png(pixels(key)) for key in range(8)]))
    prepare = transforms.Compose([transforms.CenterCrop((8, 2)), transforms.ToTensor()])
    prepare.hybridize()
    order = [[7, 0], [1, 6], [5, 2], [3, 4]]
    for keys, (images, labels) in zip(order, in_a_pool(dataset.transform_first(prepare), order), strict=True):
        assert labels.asnumpy().tolist() == keys
        np.testing.assert_allclose(
            255 * images.asnumpy(), [pixels(k)[2:4].transpose(2, 0, 1) for k in keys], 1e-6
        )
    assert dataset[3][1] == 3


def test_workers_slice_what_the_parent_computed(computed):
    (batch,) = in_a_pool(data.ArrayDataset(computed), [[3, 0]], stack_into_shared_memory)
    assert batch.asnumpy().tolist() == [[8], [2]]


def test_workers_compute_on_what_the_parent_computed(computed):
    (batch,) = in_a_pool(data.ArrayDataset(computed).transform(lambda row: row.square() + 1), [[2]])
    assert batch.asnumpy().tolist() == [[26, 37]]


def test_what_needs_xla_in_a_worker_says_what_to_do(computed):
    with pytest.raises(mx.MXNetError, match=r"(?s)needs XLA.*forked.*threads.*sample 2"):
        in_a_pool(data.ArrayDataset(computed).transform(lambda row: (row + 1).to_jax()), [[2]])


def test_iterators_with_threads_work_or_refuse(tmp_path):
    path = write_records(tmp_path, [png(pixels(key)) for key in range(4)])
    records = mx.io.ImageRecordIter(path_imgrec=path, data_shape=(3, 2, 2), batch_size=1)
    dataset = data.SimpleDataset([records, mx.io.PrefetchingIter(mx.io.NDArrayIter(np.zeros(2)))])
    labels = dataset.transform(lambda iterator: [batch.label[0].asscalar() for batch in iterator])
    assert in_a_pool(labels, [[0]])[0].asnumpy().tolist() == [[0, 1, 2, 3]]
    with pytest.raises(mx.MXNetError, match="new one in the child"):
        in_a_pool(labels, [[1]])


def test_a_dead_worker_is_a_timeout():
    with pytest.raises(multiprocessing.TimeoutError, match="worker died"):
        in_a_pool(data.SimpleDataset([1]).transform(os._exit), [[0]], timeout=0.1)


LISTS_DEVICES_THEN_FORKS = """
import os, signal
import gluonjax as mx
mx.context.num_gpus()
if not os.fork():
    signal.alarm(60)
    print((mx.nd.ones(1) + 1).asscalar(), flush=True)
    mx.nd.ones(1).to_jax()
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's threads")
def test_listing_the_devices_is_enough_to_keep_xla_from_a_child():
    done = subprocess.run(
        [sys.executable, "-c", LISTS_DEVICES_THEN_FORKS], cwd=ROOT, capture_output=True, text=True
    )
    assert "cannot run in a process that was forked" in done.stderr
    assert done.stdout == "2.0\n1\n"  # the child ended by itself, and not by the alarm
