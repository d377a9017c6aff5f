"""Gluon 2's spellings, on the arrays of MXNet 1."""

import copy

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, rand, stack, train_step


class Scale(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.gain = gluon.Parameter("weight", shape=(-1,), allow_deferred_init=True, init="ones")

    def infer_shape(self, x):
        self.gain.shape = x.shape[-1:]

    def forward(self, x):
        return x * self.gain.data(device=x.device)


class Net(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.hidden, self.scale, self.output = nn.Dense(2, in_units=2), Scale(), nn.Dense(2, in_units=2)

    def forward(self, x):
        return self.output(self.scale(self.hidden(x)))


def test_attributes_of_one_name_are_collected_and_trained():
    net = stack(Scale(), Scale())
    net.initialize()
    net.hybridize()
    assert list(net.collect_params()) == ["scale0_gain", "scale1_gain"]
    train_step(gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5}), net, nd.array([[1, 4]]))
    assert_close([block.gain.data() for block in net], [[0.5, -1], [0.5, -1]])


def test_a_parameter_that_old_code_collects_itself_keeps_its_name():
    block = gluon.Block()
    block.w = gluon.Parameter("mine", shape=1)
    block.params.update({"mine": block.w})
    assert [(name, param.name) for name, param in block.collect_params().items()] == [("mine", "mine")]


def test_an_attribute_is_collected_by_every_block_that_has_it():
    first, second = Scale(), gluon.Block()
    second.same = first.gain
    assert list(second.collect_params().items()) == [("scale0_gain", first.gain)]
    first.gain = gluon.Parameter("weight", shape=2)
    assert list(first.collect_params().values()) == [first.gain]


def test_attribute_paths_find_parameters():
    net = Net()
    params = net.collect_params()
    assert params["scale.gain"] is net.scale.gain is net.scale.params["gain"]
    assert params.get("hidden.bias") is net.hidden.bias
    assert "hidden.bias" in params and "hidden.gain" not in params
    assert "hidden.bias" not in net.collect_params(".*weight")
    twin = copy.deepcopy(params)
    assert twin["hidden.bias"] is twin["dense0_bias"] is not net.hidden.bias
    with pytest.raises(KeyError, match="nowhere"):
        params["nowhere"]


@pytest.mark.parametrize(
    ("select", "names"),
    [
        ("hidden|output.weight", ["dense0_weight", "dense0_bias", "dense1_weight"]),
        (r"(output|x)\.w|.*bias", ["dense0_bias", "dense1_weight", "dense1_bias"]),
        ("weight", []),
    ],
)
def test_select_takes_paths_from_the_top(select, names):
    assert list(Net().collect_params(select)) == names


def test_select_prefers_names_to_paths():
    net = gluon.Block()
    net.dense1, net.dense0 = nn.Dense(1, use_bias=False), nn.Dense(1, use_bias=False)
    assert list(net.collect_params("dense0").values()) == [net.dense1.weight]


def test_shared_parameters_replace_a_traced_blocks_own(rng):
    first, second, x = Net(), Net(), rand(rng, 1, 2)
    for net in (first, second):
        net.initialize(mx.init.Normal(1))
        net.hybridize()
        net(x)
    assert second.share_parameters(first.collect_params()) is second
    assert set(second.collect_params().values()) == set(first.collect_params().values())
    assert_close(second(x), first(x))


def test_sharing_recurrent_layers_and_single_parameters():
    first, second = gluon.rnn.GRU(2), gluon.rnn.GRU(2)
    assert second.share_parameters(first.collect_params()).l0_h2h_bias is first.l0_h2h_bias
    table, dense = nn.Embedding(3, 2), nn.Dense(3)
    with pytest.warns(UserWarning, match="other is not shared"):
        dense.share_parameters({"weight": table.weight, "other": first.l0_h2h_bias})
    assert set(dense.collect_params().values()) == {table.weight, dense.bias}
    with pytest.raises(ValueError, match="dict of Parameters"):
        dense.share_parameters([table.weight])


def test_device_is_another_name_for_ctx(tmp_path):
    net, other = nn.Dense(1, in_units=1), mx.Device("cpu", 1)
    net.initialize(device=other)
    assert net.weight.list_device() == [net.weight.grad(device=other).device] == [mx.cpu(1)]
    net.reset_device(mx.current_device())
    assert net.weight.data().to_device(other).device == other != net.weight.data().device
    net.save_parameters(tmp_path / "net.params")
    loaded = nn.Dense(1)
    loaded.load_parameters(tmp_path / "net.params", device=other)
    assert loaded.collect_params().list_device() == [other]
    assert gluon.rnn.GRUCell(1).begin_state(1, device=other)[0].context == other
    with pytest.raises(TypeError, match="not both"):
        net.initialize(ctx=other, device=other)


def test_a_parameter_dict_loads_by_path():
    net = stack(nn.Dense(1, use_bias=False))
    net.collect_params().load_dict({"0.weight": nd.array([[3]])})
    net.setattr("grad_req", "null")
    assert (net[0].weight.data().asscalar(), net[0].weight.grad_req) == (3, "null")


def test_group_norm_goes_by_the_size_of_a_saved_gamma(rng):
    norm, x = nn.GroupNorm(2), rand(rng, 1, 4, 3)
    norm.initialize()
    norm.hybridize()
    plain = norm(x).asnumpy()
    norm.load_dict({"gamma": nd.arange(4), "beta": nd.zeros(4)})
    assert_close(norm(x), plain * np.arange(4)[:, None])
    assert nn.GroupNorm(2, in_channels=6).gamma.shape == (6,)
    with pytest.raises(mx.MXNetError, match="shape incompatible"):
        nn.GroupNorm(2).load_dict({"gamma": nd.ones(3), "beta": nd.ones(3)})


def test_new_layers_and_arguments(rng):
    x = rand(rng, 1, 2)
    values = x.asnumpy()
    sigmoid = 1 / (1 + np.exp(-values))

    class All(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.layers = stack(nn.SiLU(), nn.Activation("mish"), nn.Activation("log_sigmoid"))
            self.layers.add(nn.HybridLambda(lambda x: nd.exp(x)), nn.HybridLambda(lambda ns, x: ns.exp(x)))
            self.cell = gluon.rnn.GRUCell(2, activation="relu", recurrent_activation="tanh")

        def hybrid_forward(self, F, x):
            return [layer(x) for layer in self.layers], self.cell(x, [x])[0]

    net = All()
    net.initialize("ones")
    net.hybridize(partition_if_dynamic=False)
    layers, step = net(x)
    mish, total = values * np.tanh(np.log1p(np.exp(values))), values.sum()
    assert_close(layers, [values * sigmoid, mish, np.log(sigmoid), np.exp(values), np.exp(values)])
    gate = np.tanh(2 * total)
    assert_close(step, (1 - gate) * max(total + gate * total, 0) + gate * values)


def test_blocks_that_left_contrib():
    joined = nn.HybridConcatenate(axis=0)
    joined.add(nn.Identity(), nn.Identity())
    assert joined(nd.array([1, 2])).asnumpy().tolist() == [1, 2, 1, 2]
    assert gluon.rnn.Conv2DLSTMCell is gluon.contrib.rnn.Conv2DLSTMCell
    assert nn.DeformableConvolution is gluon.contrib.cnn.DeformableConvolution
    assert gluon.model_zoo.vision.get_model("squeezenet1.1", device=mx.cpu()).output is not None


def test_the_flat_vector_of_a_recurrent_layer_is_initialized_and_split_by_kind():
    init = mx.init.RNNFused("lstm", 1, 3, True, 2, mx.init.Constant(2), h2h_bias_initializer="ones")
    flat = gluon.Parameter("rnn_param", shape=156, init=mx.init.create(init.dumps()))
    flat.initialize(default_init=mx.init.Constant(5))
    parts = gluon.utils.split_rnn_params(flat.data(), "lstm", 1, 2, 3, True, 2)
    found = {name: (part.shape, *np.unique(part.asnumpy())) for name, part in parts.items() if name[0] == "r"}
    assert found == {
        "r0_i2h_weight": ((12, 2), 2),
        "r0_h2h_weight": ((12, 2), 5),
        "r0_h2r_weight": ((2, 3), 5),
        "r0_i2h_bias": ((12,), 0),
        "r0_h2h_bias": ((12,), 1),
    }
