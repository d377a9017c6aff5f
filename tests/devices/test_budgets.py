"""What crosses to and from the devices in a warm step of each usual recipe, and how often the host waits."""

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.devices.stand_in import Traffic
from tests.runtime.test_donation import address
from tests.support import assert_close, stack

GPU, BOTH = mx.gpu(0), [mx.gpu(0), mx.gpu(1)]
X, Y = np.random.RandomState(0).rand(64, 50).astype("float32"), np.arange(64, dtype="float32") % 10
LOSS = gluon.loss.SoftmaxCrossEntropyLoss()


def warm(gpus, step):
    for _ in range(8):  # numbers that repeat go to the device after a few calls
        gpus.reset()
        step()
    return Traffic(**vars(gpus))


def classifier(ctx, hybridized=True):
    net = nn.HybridSequential()
    net.add(nn.Dense(100, "relu", in_units=50), nn.BatchNorm(in_channels=100), nn.Dropout(0.1))
    net.add(nn.Dense(10, in_units=100))
    net.initialize(ctx=ctx)
    net.hybridize(hybridized)
    return net


def descend(trainer, losses, size):
    with autograd.record():
        heads = losses()
    autograd.backward(heads)
    trainer.step(size)


@pytest.mark.parametrize("hybridized", [False, True])
def test_the_plain_loop_uploads_its_batch_and_nothing_else(gpus, hybridized):
    net = classifier(GPU, hybridized)
    net.setattr("grad_req", "add")
    trainer = gluon.Trainer(net.collect_params("(?!.*running)"), "sgd", {"momentum": 0.9})

    def step():
        net.zero_grad()
        descend(trainer, lambda: LOSS(net(nd.array(X).as_in_context(GPU)), nd.array(Y, GPU)), 64)

    assert warm(gpus, step) == Traffic(up=X.nbytes + Y.nbytes)


def has_branch(lowered):
    """Whether the host would wait for a condition. A choice by platform is gone once it is compiled."""
    return " conditional(" in lowered.compile().as_text()


def test_a_compiled_step_uploads_its_batch_and_nothing_else(gpus):
    net = classifier(GPU)
    step = gluon.Trainer(net.collect_params(), "adam").compile(lambda x, y: LOSS(net(x), y), None, 1.0)
    assert warm(gpus, lambda: step(X, Y)) == Traffic(up=X.nbytes + Y.nbytes)
    assert not has_branch(step.lower(X, Y))


@pytest.mark.parametrize("compiled", [False, True])
def test_a_sparse_table_stays_on_its_device(gpus, compiled):
    table, ids = nn.Embedding(100_000, 8, sparse_grad=True), np.arange(256, dtype="int32") * 7 % 100
    table.initialize(ctx=GPU)
    trainer = gluon.Trainer(table.collect_params(), "adagrad")
    step = trainer.compile(table)
    plain = lambda ids: descend(trainer, lambda: table(nd.array(ids, GPU, "int32")), 256)  # noqa: E731
    assert warm(gpus, lambda: (step if compiled else plain)(ids)) == Traffic(up=ids.nbytes)
    text = step.lower(ids).as_text()
    assert "stablehlo.case" not in text and "stablehlo.while" not in text


def test_two_gpus_exchange_each_gradient_once_each_way(gpus):
    net = classifier(BOTH)
    trainer = gluon.Trainer(net.collect_params(), "adam")
    gradients = sum(4 * p.grad(GPU).size for p in net.collect_params().values() if p.grad_req != "null")

    def step():
        parts = zip(*(gluon.utils.split_and_load(nd.array(each), BOTH) for each in (X, Y)), strict=True)
        descend(trainer, lambda: [LOSS(net(x), y) for x, y in parts], 64)

    assert warm(gpus, step) == Traffic(up=X.nbytes + Y.nbytes, across=2 * gradients)


def test_two_gpus_exchange_the_rows_of_a_table(gpus):
    table = nn.Embedding(100_000, 8, sparse_grad=True)
    table.initialize(ctx=BOTH)
    trainer = gluon.Trainer(table.collect_params(), "adagrad")
    found = warm(gpus, lambda: descend(trainer, lambda: [table(nd.arange(4, ctx=ctx)) for ctx in BOTH], 8))
    assert found == Traffic(across=found.across) and 0 < found.across < 1000


@pytest.mark.parametrize("name", ["acc", "top_k_accuracy", "ce", "perplexity", "loss"])
def test_a_metric_fetches_a_few_numbers_for_each_sample(gpus, name):
    scores = np.random.dirichlet(np.ones(1000), 64).astype("float32")
    ours, on_host = (mx.metric.create(name, **{"top_k": 3} if "top" in name else {}) for _ in range(2))
    on_host.update(Y, scores)
    batches = gluon.data.DataLoader(gluon.data.ArrayDataset(scores, Y), 64, ctx=GPU)
    found = warm(gpus, lambda: [ours.update(y, x) for x, y in batches])
    assert found.down <= 4 * Y.nbytes and found.waits <= 2 and found.up <= scores.nbytes + 2 * Y.nbytes
    assert ours.get()[1] == pytest.approx(on_host.get()[1], rel=1e-6)


def test_cross_entropy_of_logits_on_another_axis_leaves_out_ignored_labels(gpus):
    logits, labels = 50 * np.random.randn(4, 6, 3).astype("float32"), np.random.randint(-1, 6, (4, 3))
    metric = mx.metric.CrossEntropy(eps=0, ignore_label=-1, axis=1, from_logits=True)
    metric.update(nd.array(labels, GPU), nd.array(logits, GPU))
    picked = np.take_along_axis(np.asarray(jax.nn.log_softmax(logits, 1)), labels[:, None], 1)[:, 0]
    assert metric.get()[1] == pytest.approx(-picked[labels >= 0].mean(), rel=1e-5)


@pytest.mark.parametrize("loader", ["NDArrayIter", "DataLoader"])
def test_a_dataset_on_a_gpu_stays_there(gpus, loader):
    data, seen = nd.array(X, GPU), []
    if loader == "NDArrayIter":
        batches = mx.io.NDArrayIter(data, batch_size=16, shuffle=True)
        epoch = lambda: seen.append([batch.data[0] for batch in batches]) or batches.reset()  # noqa: E731
    else:
        epoch = lambda: seen.append(list(gluon.data.DataLoader(data, 16, shuffle=True)))  # noqa: E731
        data = gluon.data.ArrayDataset(data)
    found = warm(gpus, epoch)
    assert found == Traffic(up=found.up) and found.up <= 2 * 4 * len(X)
    assert_close(np.sort(nd.concat(*seen[-1], dim=0).asnumpy(), 0), np.sort(X, 0), rtol=0, atol=0)


def test_a_loader_uploads_the_next_batch_before_it_hands_out_this_one(gpus):
    batches = iter(gluon.data.DataLoader(gluon.data.ArrayDataset(X), 16, ctx=GPU))
    first = next(batches)
    assert (first.context, gpus.up) == (GPU, X.nbytes // 2)
    assert_close(nd.concat(first, *batches, dim=0), X)


def test_an_index_on_the_device_is_checked_there(gpus):
    data, index = nd.array(X, GPU), nd.array([3, -1], GPU)
    assert warm(gpus, lambda: data[index]) == Traffic()
    assert_close(data[index], X[[3, -1]])
    with pytest.raises(IndexError, match="64"):
        data[index + 61].asnumpy()


def test_bytes_are_cast_after_they_have_crossed(gpus):
    pixels = nd.zeros((100, 100), dtype="uint8")
    assert warm(gpus, lambda: pixels.as_in_context(GPU).astype("float32")[:50] / 255) == Traffic(up=10_000)


@pytest.mark.parametrize("name", ["cumprod", "median", "kron", "nanmean"])
def test_numpys_long_tail_runs_on_the_device(gpus, name):
    values = X[:4, :3]
    arguments = lambda a: (a, a) if name == "kron" else (a, 1)  # noqa: E731
    array, function = mx.np.array(values, ctx=GPU), getattr(mx.np, name)
    assert warm(gpus, lambda: function(*arguments(array))) == Traffic()
    assert_close(function(*arguments(array)), getattr(np, name)(*arguments(values)))


def test_a_device_store_sums_on_a_device(gpus):
    store, gradients = mx.kv.create("device"), [nd.ones(1000, ctx) for ctx in BOTH]
    store.init(0, nd.zeros(1000))
    assert warm(gpus, lambda: store.pushpull(0, gradients)) == Traffic(across=8000)
    assert_close(gradients[1], np.full(1000, 2**8))


def test_loss_scaling_on_a_mesh_reads_one_flag(gpus):
    nets = [nn.Dense(10, in_units=50, weight_initializer="ones") for _ in range(2)]
    steps = []
    for net, mesh in zip(nets, [None, jax.sharding.Mesh(jax.local_devices(backend="gpu"), "x")], strict=True):
        net.initialize()
        trainer = gluon.Trainer(net.collect_params(), "adam")
        gluon.trainer.train_state_of(trainer).scaler = mx.optimizer._loss_scaler.LossScaler()
        steps.append(trainer.compile(lambda x, y, net=net: LOSS(net(x), y), mesh, 1.0))
        steps[-1](X * np.inf, Y)
    warm(gpus, lambda: steps[0](X, Y))
    found = warm(gpus, lambda: steps[1](X, Y))
    assert (found.down, found.waits) == (4, 1)
    assert_close(nets[1].weight.data(), nets[0].weight.data().asnumpy())


def test_a_compiled_step_updates_each_of_two_tables_of_one_shape_in_its_own_memory(gpus):
    users, items = (nn.Embedding(100_000, 8, sparse_grad=True) for _ in range(2))
    net, ids = stack(users, items), np.arange(256, dtype="int32")
    net.initialize(ctx=GPU)
    step = gluon.Trainer(net.collect_params(), "adagrad").compile(lambda ids: items(ids) * users(ids))
    places = []
    for _ in range(2):
        step(ids)
        places.append([address(table.weight.data()) for table in net])
    assert places[0] == places[1]  # to exchange them, XLA would copy both
