import numpy as np
import pytest

import gluonjax as mx
from gluonjax import MXNetError, gluon, nd, sym
from gluonjax.gluon import nn
from tests.formats import FIXTURES
from tests.support import assert_close, rand, stack, train_step, weights


def two_layers(width=3):
    net = stack(nn.Dense(2, in_units=2), nn.Dense(width, in_units=2))
    net.initialize()
    return net


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"1.bias": nd.zeros(4)}, r"shape incompatible: the model has \(3,\), and \(4,\)"),
        ({"1.bias": nd.zeros(3, dtype="float16")}, "dtype incompatible"),
        ({"1.bias": None}, "'1.bias' is missing"),
        ({"2.bias": nd.zeros(3)}, "'2.bias' from .* is not present"),
    ],
)
def test_a_failed_load_names_the_file_and_leaves_the_net(change, cause, tmp_path):
    two_layers().save_parameters(tmp_path / "net.params")
    arrays = nd.load(tmp_path / "net.params") | change
    nd.save(tmp_path / "net.params", {name: each for name, each in arrays.items() if each is not None})
    net = two_layers()
    before = weights(net)
    with pytest.raises(MXNetError, match=cause) as raised:
        net.load_parameters(tmp_path / "net.params")
    assert "net.params" in str(raised.value)
    assert_close(weights(net), before, rtol=0, atol=0)


def test_a_compiled_block_sees_what_is_loaded_without_compiling(rng, tmp_path, compilations):
    source, net, x = two_layers(), two_layers(), rand(rng, 4, 2)
    expected = source(x)
    source.save_parameters(tmp_path / "a")
    net.hybridize()
    net(x)
    compilations.take()
    net.load_parameters(tmp_path / "a")
    assert_close(net(x), expected)
    assert compilations.take() == 0


def test_a_loaded_dict_is_independent_of_the_net():
    net, value = nn.Dense(1, use_bias=False), nd.ones((1, 2))
    net.load_dict({"weight": value})
    value[:] = 5
    net.weight.data()[0, 0] = 2
    assert_close([net.weight.data(), value], [np.array([[2, 1]]), np.full((1, 2), 5)])


def test_loading_follows_the_contexts(tmp_path):
    two_layers().save_parameters(tmp_path / "a")
    net = stack(nn.Dense(2), nn.Dense(3))
    net.load_parameters(tmp_path / "a", ctx=[mx.cpu(0), mx.cpu(1)])
    assert [each.context for each in net[0].weight.list_data()] == [mx.cpu(0), mx.cpu(1)]
    with pytest.raises(MXNetError, match="reset_ctx"):
        net.load_parameters(tmp_path / "a", ctx=mx.cpu(2))


def test_release_2_recurrent_layers():
    net = stack(gluon.rnn.LSTM(2, 2, bidirectional=True))
    net.load_parameters(FIXTURES / "v2-lstm.params")
    with np.load(FIXTURES / "v2-lstm-results.npz") as recorded:
        assert_close(net(nd.array(recorded["x"])), recorded["y"])


def test_a_flat_recurrent_vector_is_split(rng):
    flat, x, layer = rand(rng, 4 * 2 * (3 + 2 + 2)), rand(rng, 4, 1, 3), gluon.rnn.LSTM(2)
    layer.load_dict({"rnn_param": flat})
    zeros = nd.zeros((1, 1, 2))
    assert_close(layer(x), nd.RNN(x, flat, zeros, zeros, state_size=2, num_layers=1, mode="lstm"))


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_an_exported_model_equals_its_saved_parameters(release, rng):
    net = stack(
        nn.Conv2D(2, 2), nn.BatchNorm(), nn.Activation("tanh"), nn.MaxPool2D(), nn.Flatten(), nn.Dense(3)
    )
    net.load_parameters(FIXTURES / f"{release}-conv.params")
    files = FIXTURES / f"{release}-conv-symbol.json", "data", FIXTURES / f"{release}-conv-0000.params"
    x = rand(rng, 2, 1, 5, 5)
    assert_close(gluon.SymbolBlock.imports(*files)(x), net(x))


def test_a_graph_saved_in_numpy_mode(rng):
    net, x = stack(nn.Dense(3, activation="relu"), nn.LayerNorm(), nn.Dense(2)), rand(rng, 2, 4)
    net.load_parameters(FIXTURES / "v1-numpy.params")
    files = FIXTURES / "v1-numpy-symbol.json", "data", FIXTURES / "v1-numpy-0000.params"
    assert_close(gluon.SymbolBlock.imports(*files)(x), net(x))


def test_imports_says_what_is_wrong(tmp_path):
    graph, params = FIXTURES / "v1-conv-symbol.json", FIXTURES / "v1-conv-0000.params"
    nd.save(tmp_path / "odd.params", nd.load(params) | {"arg:dense0_bias": nd.zeros(7)})
    for arguments, cause in [
        ((params, "data", graph), "symbol file comes first"),
        ((graph, str(params)), "inputs' names"),
        ((graph, "image", params), "'data' is missing.*add it to the inputs"),
        ((graph, "data", tmp_path / "odd.params"), r"dense0_bias.*odd\.params.*shape incompatible"),
    ]:
        with pytest.raises(MXNetError, match=cause):
            gluon.SymbolBlock.imports(*arguments)


def test_a_checkpoint_whose_graph_declares_no_shapes(tmp_path):
    graph = sym.SoftmaxOutput(sym.FullyConnected(sym.var("data"), num_hidden=2, name="fc"), name="softmax")
    arguments = {"fc_weight": nd.array([[0], [1]]), "fc_bias": nd.zeros(2)}
    mx.model.save_checkpoint(tmp_path / "m", 3, graph, arguments, {})
    files = tmp_path / "m-symbol.json", ["data", "softmax_label"], tmp_path / "m-0003.params"
    net = gluon.SymbolBlock.imports(*files)
    assert_close(net(softmax_label=nd.zeros(1), data=nd.array([[np.log(3)]])), np.array([[0.25, 0.75]]))
    mx.model.save_checkpoint(tmp_path / "m", 3, None, arguments | {"fc_bias": nd.zeros(5)}, {})
    with pytest.raises(MXNetError, match=r"m-0003\.params.*do not fit.*bias"):
        gluon.SymbolBlock.imports(*files)


def test_the_load_initializer_takes_a_file():
    net = nn.Dense(3, in_units=8, prefix="dense0_")
    net.initialize(mx.init.Load(FIXTURES / "v1-conv-0000.params"))
    assert_close(net.weight.data(), nd.load(FIXTURES / "v1-conv-0000.params")["arg:dense0_weight"])


@pytest.mark.parametrize("initialized", [False, True])
def test_a_table_loads_from_either_storage(initialized):
    values = nd.array([[0, 0], [1, 2], [0, 0]])
    for table, saved in [
        (nn.Embedding(3, 2), values.tostype("row_sparse")),
        (gluon.contrib.nn.SparseEmbedding(3, 2), values),
    ]:
        trainer = gluon.Trainer(table.collect_params(), "sgd", {"learning_rate": 1})
        if initialized:
            table.initialize()
        table.load_dict({"weight": saved})
        train_step(trainer, table, nd.array([2]))
        assert_close(table(nd.arange(3)), np.array([[0, 0], [1, 2], [-1, -1]]))
