import copy
import json
import pickle

import numpy as np
import pytest

from gluonjax import MXNetError, autograd, gluon, nd, sym
from gluonjax.gluon import nn
from tests.interchange import models
from tests.support import assert_close, rand, stack, train_step, weights


def through_files(net, folder, inputs="data"):
    graph, params = net.export(folder / "net")
    return gluon.SymbolBlock.imports(graph, inputs, params)


def operators(net):
    return [node["op"] for node in json.loads(net.export(None)[0].tojson())["nodes"] if node["op"] != "null"]


@pytest.mark.parametrize("build", models.SHARED)
def test_a_model_survives_files_at_another_batch_size(build, tmp_path):
    net, sample = models.ready(build)
    assert_close(through_files(net, tmp_path)(nd.array(sample(3))), net(nd.array(sample(3))))


@pytest.mark.parametrize("name", [*models.ANY_BATCH, *models.ONE_SHAPE])
def test_what_mxnet_cannot_trace_is_exported_in_its_operators(name, tmp_path):
    function = (models.ANY_BATCH | models.ONE_SHAPE)[name]
    imported = through_files(models.traced(function, 1 if name in models.ANY_BATCH else 3), tmp_path)
    x = nd.array(models.floats(3, 4, 5))
    assert_close(imported(x), function(nd, x))


def test_arithmetic_broadcasts_only_where_it_must():
    net = models.traced(lambda F, x: (x + F.exp(x)) * F.max(x, axis=0, keepdims=True), batch=1)
    assert operators(net) == ["exp", "elemwise_add", "max", "broadcast_mul"]


def test_dropout_held_in_training_stays_on(tmp_path):
    def always(F, x):
        with autograd.train_mode():
            return F.Dropout(x, p=0.5)

    assert set(through_files(models.traced(always, 2), tmp_path)(nd.ones((2, 4, 5))).asnumpy().flat) == {0, 2}


def _adds_to_its_input(F, x):
    x += 1
    return x * 2


def _assigns_through_an_array(F, x):
    y = x * 1
    y[:, [0, 2]] = 0
    return y


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (_adds_to_its_input, "writes to its input 'data'"),
        (_assigns_through_an_array, "through an index array"),
    ],
)
def test_what_has_no_translation_is_refused_and_nothing_is_written(function, cause, tmp_path):
    with pytest.raises(MXNetError, match=cause):
        models.traced(function, 2).export(tmp_path / "net")
    assert not list(tmp_path.iterdir())


def test_a_custom_gradient_is_dropped_with_a_warning(tmp_path):
    class Rounded(autograd.Function):
        def forward(self, x):
            return nd.round(x)

        def backward(self, dy):
            return dy

    class Net(gluon.HybridBlock):
        def forward(self, x):
            return Rounded()(x)

    net, x = Net(), nd.array([0.2, 1.7])
    net.hybridize()
    with autograd.record():
        net(x)
    with pytest.warns(UserWarning, match="only its forward"):
        assert_close(through_files(net, tmp_path)(x), np.array([0, 2]))


class Nested(gluon.HybridBlock):
    def hybrid_forward(self, F, pair, named):
        return {
            "sums": [pair[0] + named["a"], [F.amp_cast(pair[1] - named["b"], dtype="float32")]],
            "note": "text",
            "none": None,
        }


def test_nested_inputs_and_outputs_survive(tmp_path):
    net, (p, q, a, b) = Nested(), (nd.array([value]) for value in (1, 20, 300, 4000))
    net.hybridize()
    net([p, q], named={"a": a, "b": b})
    names = [f"data{at}" for at in range(4)]
    for block in (once := through_files(net, tmp_path, names), through_files(once, tmp_path, names)):
        result = block([p, q], named={"b": b, "a": a})
        assert (list(result), result["note"], result["none"]) == (["sums", "note", "none"], "text", None)
        assert_close(result["sums"], [np.array([301]), [np.array([-3980])]])


def test_export_to_memory_is_a_snapshot_with_the_states(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net, x = stack(nn.Dense(2, prefix="fc_"), nn.BatchNorm(prefix="bn_")), rand(rng, 4, 3)
    net.initialize()
    net.hybridize()
    expected = net(x)
    graph, params = net.export(None)
    train_step(gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}), net, x)
    assert [key for key in params if key.startswith("aux:")] == ["aux:bn_running_mean", "aux:bn_running_var"]
    again = gluon.SymbolBlock(graph, sym.var("data"))
    again.load_dict(params)
    assert_close(again(x), expected)
    assert not list(tmp_path.iterdir())


def test_a_cast_that_is_an_output_is_removed_too():
    net = models.traced(lambda F, x: F.amp_cast(F.exp(x), dtype="float16"), 1)
    assert operators(net) == ["exp"]
    assert "amp_cast" in net.export(None, remove_amp_cast=False)[0].tojson()
    assert net(nd.ones(1)).dtype == np.float16


@pytest.mark.parametrize("build", [models.conv, models.sparse_embedding])
def test_an_imported_block_trains_as_its_source_does(build, tmp_path):
    net, sample = models.ready(build)
    imported, x = through_files(net, tmp_path), nd.array(sample(4))
    trainers = [
        gluon.Trainer(each.collect_params(), "sgd", {"learning_rate": 0.01}) for each in (net, imported)
    ]
    train_step(trainers[0], net, x)
    trainers[1].compile(imported)(x)
    assert_close([imported.collect_params()[name].data() for name in net.collect_params()], weights(net))


def test_casting_an_imported_block_spares_batch_norm(tmp_path):
    net, sample = models.ready(models.conv)
    imported, x = through_files(net, tmp_path), nd.array(sample(2))
    imported.cast("float16")
    assert_close(imported(x.astype("float16")), net(x), rtol=0.02, atol=0.02)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
@pytest.mark.parametrize("build", [models.conv, models.lstm])
def test_hybridized_and_imported_blocks_are_cloned(build, clone, tmp_path):
    net, sample = models.ready(build)
    x = nd.array(sample(2))
    outer, expected = stack(through_files(net, tmp_path), net.__class__()), net(x)
    outer.hybridize()
    outer(x)
    clones = [clone(net), clone(outer)]
    for param in (*net.collect_params().values(), *outer.collect_params().values()):
        param.set_data(param.data() * 0)
    assert_close([each(x) for each in clones], [expected, expected])
