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


def called(function, *args):
    net = nn.HybridLambda(function)
    net.hybridize()
    net(*args)
    return net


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


def _function(forward, backward):
    class Own(autograd.Function):
        def forward(self, x):
            self.save_for_backward(x)
            return forward(x)

        def backward(self, head):
            return backward(head, *self.saved_tensors)

    return lambda F, x: Own()(x)


@pytest.mark.parametrize(
    ("backward", "expected"),
    [
        (lambda head, x: head, [1, 2, 3]),
        (lambda head, x: -0.5 * head, [-0.5, -1, -1.5]),
        (lambda head, x: head * (abs(x) < 1), [1, 0, 0]),
    ],
)
def test_a_functions_backward_that_scales_each_element_is_kept(backward, expected, tmp_path):
    imported = through_files(called(_function(nd.round, backward), nd.ones(2)), tmp_path)
    x = nd.array([0.2, 1.7, np.inf])
    x.attach_grad()
    with autograd.record():
        y = imported(x)
    y.backward(nd.array([1, 2, 3]))
    assert (y.asnumpy().tolist(), x.grad.asnumpy().tolist()) == ([0, 2, np.inf], expected)


def test_another_backward_is_refused_unless_only_training_uses_it(tmp_path):
    clipped = _function(lambda x: x * 2, lambda head, x: head.clip(-1, 1))
    with pytest.raises(MXNetError, match=r"Function's backward.*is_recording"):
        called(clipped, nd.ones(2)).export(tmp_path / "net")
    with autograd.record():
        net = called(lambda F, x: clipped(F, x) if autograd.is_recording() else x * 2, nd.ones(2))
    assert_close(through_files(net, tmp_path)(nd.ones(1)), [2])


def test_an_export_is_of_the_prediction_with_the_present_attributes(tmp_path):
    settings = {"gain": 2}
    with autograd.record():
        net = called(lambda F, x: x * (100 if autograd.is_training() else settings["gain"]), nd.ones(1))
    assert_close(through_files(net, tmp_path)(nd.ones(1)), [2])
    settings["gain"] = 3
    assert_close(through_files(net, tmp_path)(nd.ones(1)), [3])


@pytest.mark.parametrize(
    ("function", "served", "refused"),
    [
        (lambda F, x: x.sum(axis=1) / x.shape[1], [(5, 2)], [(2, 4), (2, 2, 1)]),
        (lambda F, x: x * len(x), [(2, 5)], [(4, 2), (1, 4)]),
        (lambda F, x: x.reshape((x.shape[0], -1, 1)), [(1, 1), (4, 5)], []),
        (lambda F, x: x.reshape((x.shape[0] * x.shape[1],))[1:], [(4, 5)], []),
        (lambda F, x: x * 2 if x.shape[1] > 4 else x, [(5, 2)], [(2, 5)]),
        (lambda F, x: x * x.ndim, [(4, 5)], [(2,), (2, 2, 1)]),
        (lambda F, x: x[..., 0], [(4, 5)], [(2, 2, 2)]),
    ],
)
def test_a_graph_that_read_a_shape_is_right_or_refuses_another(function, served, refused, tmp_path, rng):
    imported = through_files(called(function, nd.ones((2, 2))), tmp_path)
    for x in (rand(rng, *shape) for shape in served):
        assert_close(imported(x), function(nd, x))
    for shape in refused:
        with pytest.raises(MXNetError, match=r"holds only if .*data has"):
            imported(nd.ones(shape))


def test_sizes_of_other_inputs_are_checked_too(tmp_path):
    def function(F, x, y, z):
        return (x + y if x.shape == y.shape else x - y) / z.shape[0]

    net = called(function, nd.ones(2), nd.ones(2), nd.ones(4))
    imported = through_files(net, tmp_path, ["data0", "data1", "data2"])
    assert_close(imported(nd.ones(3), nd.ones(3), nd.ones(4)), [0.5] * 3)
    for sizes in [(3, 1, 4), (2, 2, 5)]:
        with pytest.raises(MXNetError, match="holds only if axis 0"):
            imported(*map(nd.ones, sizes))


def test_an_integer_argument_does_not_fix_the_slices(tmp_path):
    net = called(lambda F, x, times: x[:, -1] * times, nd.ones((2, 3)), 2)
    assert_close(through_files(net, tmp_path)(nd.arange(10).reshape(2, 5)), [8, 18])


def test_state_that_a_block_carries_is_refused_and_what_it_only_keeps_is_not(tmp_path):
    class Net(gluon.HybridBlock):
        def __init__(self, carries):
            super().__init__()
            self.carries, self.latest = carries, None

        def forward(self, x):
            self.latest = x + self.latest if self.carries and self.latest is not None else x * 2
            return self.latest + 1

    keeping, carrying = Net(False), Net(True)
    for net in (keeping, carrying):
        net.hybridize()
        net(nd.ones(1))
    assert_close(through_files(keeping, tmp_path)(nd.ones(1)), [3])
    with pytest.raises(MXNetError, match=r"stores in Net\.latest"):
        carrying.export(tmp_path / "net")
    with pytest.raises(MXNetError, match=r"stores in Net\.latest"):
        Net(True).export_hlo(tmp_path / "net", nd.ones(1))
    assert_close([keeping.latest, carrying.latest], [[2], [2]])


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


def test_a_layer_that_is_called_twice_moves_its_statistics_in_the_same_order_from_a_file(tmp_path):
    class Twice(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.norm = nn.BatchNorm(momentum=0.5, in_channels=1, prefix="norm_")

        def hybrid_forward(self, F, x):
            first, second = self.norm(x[:2]), self.norm(x)
            return second, first

    net, x = Twice(), nd.array([[2], [2], [14]])
    net.initialize()
    net.hybridize()
    net(x)
    imported = through_files(net, tmp_path)
    with autograd.record():
        imported(x)
    assert imported.collect_params()["norm_running_mean"].data().asscalar() == 2 / 4 + 6 / 2


def test_a_slice_that_was_a_copy_stays_one_for_a_batch_of_one(tmp_path):
    def column_before_it_is_cleared(F, x):
        y = x * 1
        column = y[:, 0]
        y[:, 0] = 0
        return column

    imported = through_files(called(column_before_it_is_cleared, nd.ones((3, 2))), tmp_path)
    assert imported(nd.array([[5, 6]])).asnumpy().tolist() == [5]
