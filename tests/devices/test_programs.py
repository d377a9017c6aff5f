"""What a program does around its steps on an accelerator: workers, files, short floats and profiles."""

import json

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn
from tests.runtime.test_donation import address
from tests.support import assert_close, rand, stack, train_step, weights

LOSS = gluon.loss.SoftmaxCrossEntropyLoss()


@pytest.fixture
def samples(rng):
    images = rand(rng, 32, 2, 6, 6)
    return images, images.reshape(32, -1)[:, :4].argmax(1).astype("float32")


def classifier(ctx, dtype="float32"):
    first, last = nn.Conv2D(8, 3, use_bias=False, in_channels=2), nn.Dense(4, in_units=32)
    net = stack(first, nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(), last)
    net.cast(dtype)
    net.initialize(ctx=ctx)
    for weight in (first.weight, last.weight):
        weight.set_data(nd.array(np.random.RandomState(0).normal(0, 0.2, weight.shape)).astype(dtype))
    net.hybridize()
    options = {"learning_rate": 0.05, "momentum": 0.9, "multi_precision": True}
    return net, gluon.Trainer(net.collect_params(), "sgd", options), lambda x, y: LOSS(net(x), y)


def test_workers_that_are_forked_after_the_device_has_started_feed_it(device, samples):
    def trained(ctx, workers):
        net, trainer, loss_of = classifier(ctx)
        dataset = gluon.data.ArrayDataset(*samples).transform_first(lambda x: nd.array(x) * 2)
        for _ in range(2):
            for batch in gluon.data.DataLoader(dataset, 16, num_workers=workers, ctx=ctx):
                train_step(trainer, loss_of, *batch)
        return weights(net)

    for found, expected in zip(trained(device, 2), trained(mx.cpu(), 0), strict=True):
        assert_close(found, expected)


def test_a_checkpoint_resumes_and_an_export_loads_on_the_device(device, samples, tmp_path):
    net, trainer, loss_of = classifier(device)
    step, batch = trainer.compile(loss_of), [nd.array(each, device) for each in samples]
    step(*batch)
    step.save_checkpoint(tmp_path, 1)
    unbroken = [step(*batch).asnumpy() for _ in range(2)]
    step.load_checkpoint(tmp_path)
    assert_close([step(*batch).asnumpy() for _ in range(2)], unbroken)
    expected = net(batch[0])
    graph, values = net.export(str(tmp_path / "net"))
    loaded = gluon.SymbolBlock.imports(graph, ["data"], values, ctx=device)
    assert_close(loaded(batch[0]), expected)


@pytest.mark.parametrize("dtype, tolerance", [("float16", 0.01), ("bfloat16", 0.05), ("float64", 1e-4)])
def test_other_floats_train_as_float32_does_on_a_cpu(device, samples, dtype, tolerance):
    def losses(ctx, dtype):
        _, trainer, loss_of = classifier(ctx, dtype)
        batch = [nd.array(each, ctx).astype(dtype) for each in samples]
        return [train_step(trainer, loss_of, *batch).asnumpy().astype("float32").mean() for _ in range(5)]

    np.testing.assert_allclose(losses(device, dtype), losses(mx.cpu(), "float32"), tolerance)


def test_a_profile_names_the_layers_that_the_device_ran(device, samples, tmp_path):
    net, images = classifier(device)[0], nd.array(samples[0], device)
    mx.profiler.set_config(filename=str(tmp_path / "profile.json"))
    net(images)
    mx.profiler.set_state("run")
    net(images)
    mx.profiler.set_state("stop")
    mx.profiler.dump()
    events = json.loads((tmp_path / "profile.json").read_text())["traceEvents"]
    layers = {event["name"] for event in events if event.get("cat") == "layer"}
    assert {net[0].name + "_fwd", net[4].name + "_fwd"} <= layers


def test_a_compiled_step_follows_the_cpu_while_its_batches_and_its_memory_move(device, samples):
    arrays = [nd.array(each).asnumpy() for each in samples]

    def trained(ctx):
        net, trainer, loss_of = classifier(ctx)
        step, kept = trainer.compile(loss_of), []
        for turn in range(24):
            batch = [nd.array(np.roll(each, turn, 0)[:16], ctx) for each in arrays]
            kept += [*batch, step(*batch), net[0].weight.data().copy()]  # so no address comes twice
        return [*kept[2::4], *weights(net)]

    for found, expected in zip(trained(device), trained(mx.cpu()), strict=True):
        assert_close(found, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_bad_id_is_reported_and_makes_no_update(device, compiled):
    table = nn.Embedding(100, 4, sparse_grad=True)
    table.initialize(mx.init.One(), ctx=device)
    trainer = gluon.Trainer(table.collect_params(), "sgd", {"learning_rate": 2})
    step = trainer.compile(table) if compiled else lambda ids: train_step(trainer, table, ids)
    for ids in [[3, 5]] * 3 + [[3, 100], [3, 7]]:
        step(nd.array(ids, device))
    with pytest.raises(mx.MXNetError, match=r"(?s)100.*was not made"):
        nd.waitall()
    expected = np.ones((100, 4))
    expected[[3, 5, 7]] -= [[4], [3], [1]]
    assert_close(table.weight.data(), expected)


def test_a_step_updates_every_weight_in_its_own_memory(device):
    net = stack(*(nn.Dense(16, "tanh", in_units=16) for _ in range(3)))
    net.initialize(ctx=device)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9})
    step, places = trainer.compile(lambda x: net(x).sum(1)), []  # the loss has the shape of a bias
    for _ in range(3):
        step(nd.ones((16, 16), device))
        places.append([address(param.data()) for param in net.collect_params().values()])
    assert places[1] == places[2]
