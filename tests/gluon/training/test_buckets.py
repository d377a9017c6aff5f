import collections

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon.data import Buckets, DataLoader, batchify
from tests.support import assert_close


def tagger(**options):
    mx.random.seed(0)
    net, loss = gluon.nn.Embedding(5, 3), gluon.loss.SoftmaxCrossEntropyLoss(ignore_index=-1)
    net.initialize(mx.init.Uniform(1))
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
    return net, trainer.compile(lambda x, y: loss(net(x), y), **options)


def test_padded_steps_compile_once_for_each_bucket_and_train_alike(compilations):
    batches = [
        (np.random.randint(5, size=(2, n)), np.random.randint(3, size=(2, n))) for n in (4, 8, 1, 3, 5, 7)
    ]
    (padded, step), (plain, plain_step) = tagger(buckets=Buckets([8, 4], [0, -1])), tagger()
    losses = [step(*batch) for batch in batches[:2]]
    assert compilations.take() == 2
    losses += [step(*map(nd.array, batch, [None] * 2, ["int32"] * 2)) for batch in batches[2:]]
    assert compilations.take() == 0
    for loss, batch in zip(losses, batches, strict=True):
        assert_close(loss, plain_step(*batch).asnumpy())
    assert_close(padded.weight.data(), plain.weight.data().asnumpy())


def test_a_loader_pads_the_fields_that_have_a_fill():
    samples = [([1, 2, 3], 3), ([4], 1)]
    fields = batchify.Group(batchify.Pad(9), batchify.Stack())
    ((ids, lengths),) = DataLoader(samples, 2, batchify_fn=fields, buckets=Buckets([2, 5], [9, None]))
    assert (ids.asnumpy().tolist(), lengths.asnumpy().tolist()) == (
        [[1, 2, 3, 9, 9], [4, 9, 9, 9, 9]],
        [3, 1],
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Buckets([], [0]), "positive whole"),
        (lambda: Buckets([4], 0), "fill is a list"),
        (lambda: Buckets([4], [0])(nd.ones((1, 5))), "length 5.*largest bucket has 4"),
        (lambda: Buckets([4], [0])([nd.ones((1, 2))] * 2), "2 array"),
        (lambda: Buckets([4], [0])(nd.ones(2)), "axis 1"),
        (lambda: Buckets([4], [-1])(np.ones((1, 2), "uint8")), "uint8 cannot be filled"),
        (lambda: tagger(buckets=[4, 8]), "gluon.data.Buckets"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_loader_with_a_context_gives_the_batch_before_a_bad_one():
    batches = iter(DataLoader(gluon.data.SimpleDataset([1, 0]).transform(lambda x: 1 / x), 1, ctx=mx.cpu(1)))
    assert next(batches).context == mx.cpu(1)
    with pytest.raises(ZeroDivisionError):
        next(batches)


def test_padded_rows_are_not_counted_as_samples():
    net = gluon.nn.Dense(1, use_bias=False, in_units=1, weight_initializer="zeros")
    net.initialize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})
    step = trainer.compile(net, buckets=Buckets([8], [0], axis=0))
    with pytest.raises(mx.MXNetError, match="number of real samples"):
        step(nd.ones((2, 1)))
    step(nd.ones((2, 1)), batch_size=2)
    assert net.weight.data().asscalar() == -1


def test_a_named_tuple_keeps_its_names():
    batch = collections.namedtuple("Batch", "ids label")(nd.ones((1, 2)), nd.ones(1))
    assert Buckets([4], [0, None])(batch).ids.asnumpy().tolist() == [[1, 1, 0, 0]]
