"""MXNet's private names, used as gluoncv, gluonnlp and gluonts use them. Formats are MXNet 1.9.1's."""

import json
import pickle
import pydoc

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd, sym
from gluonjax.gluon import nn
from gluonjax.gluon.block import _flatten, _regroup
from tests.support import assert_close


class Counting(gluon.Parameter):
    """Takes over another parameter's state, and scales its value by the number of the call."""

    def __init__(self, other):
        super().__init__(other.name, shape=other._shape, allow_deferred_init=other._allow_deferred_init)
        for name in ("_var", "_data", "_grad", "_ctx_list", "_ctx_map", "_trainer"):
            setattr(self, name, getattr(other, name))
        self.calls = 0

    def data(self, ctx=None):
        self.calls += 1
        return self._check_and_get(self._data, ctx) * self.calls


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_replaced_parameter_gives_its_own_data_on_every_call(hybrid):
    layer = nn.Dense(1, in_units=2, use_bias=False, weight_initializer="ones")
    layer.initialize()
    param = layer._reg_params["weight"] = layer._params._params[layer.weight.name] = Counting(layer.weight)
    layer.hybridize(hybrid)
    x = nd.array([[1, 2]])
    layer(x)
    for _ in range(2):
        before = param.calls
        with autograd.record():
            y = layer(x)
        y.backward()
        assert param.calls == before + 1
        assert_close([y, param.grad()], [[[3 * param.calls]], [[param.calls, 2 * param.calls]]])


@pytest.mark.parametrize("hybrid", [False, True])
def test_kwargs_written_after_construction_take_effect(hybrid):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 1, strides=2, use_bias=False), nn.BatchNorm(epsilon=0))
    net[0]._kwargs.update(stride=(np.int64(1), np.int64(1)), num_filter=np.int32(2))
    net[1]._kwargs["use_global_stats"] = True
    net[0].weight._shape = [2, 1, 1, 1]
    net[1].initialize()
    net[0].weight._load_init(nd.array([2, 3]).reshape(2, 1, 1, 1), ctx=mx.cpu())
    net.hybridize(hybrid)
    with autograd.train_mode():
        assert_close(net(nd.array([[[[1, 2]]]])), np.array([[[[2, 4]], [[3, 6]]]]))


def test_numpy_scalars_are_written_as_plain_numbers():
    graph = sym.slice(sym.var("x", shape=(np.int64(3),)), [np.int64(1)], np.array([2])) * np.float32(0.5)
    attrs = [node["attrs"] for node in json.loads(graph.tojson())["nodes"]]
    assert (attrs[0]["__shape__"], attrs[1]["begin"], attrs[2]["scalar"]) == ("(3,)", "(1,)", "0.5")


def test_load_init_checks_as_a_file_is_checked():
    param = gluon.Parameter("w", shape=(0, 2))
    with pytest.raises(AssertionError, match=r"'w'.*shape incompatible"):
        param._load_init(nd.ones((2, 3)), None)
    with pytest.raises(AssertionError, match="dtype incompatible"):
        param._load_init(nd.ones((1, 2), dtype="float16"), None)
    param._load_init(nd.ones((1, 2), dtype="float16"), [mx.cpu(1), mx.cpu(0)], cast_dtype=True)
    assert param._ctx_map == [[], [1, 0]]
    assert (param._reduce().context, param._reduce().dtype, param.shape) == (mx.cpu(), np.float32, (1, 2))


def test_flatten_and_regroup():
    a = nd.ones(1)
    leaves, fmt = _flatten([a, [a, None], (a,)], "input")
    assert (len(leaves), fmt) == (4, [0, [0, -1], [0]])
    assert _regroup([1, 2, None, 3], fmt) == [1, [2, None], [3]]
    assert _flatten(sym.split(sym.var("x"), 3), "output")[1] == 3
    with pytest.raises(ValueError, match="input must be"):
        _flatten([3], "input")


def test_formats_and_the_graph_describe_the_latest_call():
    net = nn.HybridLambda(lambda F, x, pair, nothing: (pair[1] - x, [pair[0], x]))
    assert (net._in_format, net._out_format, net._cached_graph) == (None, None, ())
    net.hybridize()
    inputs = [nd.array([value]) for value in (1, 2, 5)]
    net(inputs[0], inputs[1:], None)
    assert (net._in_format, net._out_format) == ([0, [0, 0], -1], [0, [0, 0]])

    variables, graph = net._cached_graph
    assert [each.name for each in variables] == ["data0", "data1", "data2"]
    block = gluon.SymbolBlock(list(graph), variables)
    assert (block._in_format, block._out_format) == ([0, 0, 0], [0, 0, 0])
    block(*inputs)
    block._in_format, block._out_format = net._in_format, net._out_format
    first, rest = block(inputs[0], inputs[1:], None)
    assert_close([first, *rest], [[4], [2], [1]])
    with pytest.raises(ValueError, match="does not fit"):
        block._out_format = [0, 0]


def test_an_operator_without_attributes_warns_of_keywords_as_centernet_passes_them():
    with pytest.warns(UserWarning, match="zeros_like has no attributes, so dtype='int64' does nothing"):
        assert nd.zeros_like(nd.ones(1), dtype="int64").dtype == np.float32
    saved = json.loads(sym.ones_like(sym.var("x")).tojson())
    saved["nodes"][1]["attrs"] = {"dtype": "int64"}
    with pytest.warns(UserWarning, match="ones_like has no attributes"):
        assert sym.load_json(json.dumps(saved)).infer_type(x="float32")[1] == [np.float32]
    with pytest.raises(mx.MXNetError, match="sum has no attribute 'dtype'"):
        nd.sum(nd.ones(1), dtype="int64")


def test_a_function_on_symbols_is_its_forward():
    class Halve(autograd.Function):
        def forward(self, x):
            return x / 2

    assert_close(Halve()(sym.var("x")).eval(x=nd.array([3])), [[1.5]])


def test_under_the_alias_a_context_has_mxnets_class_name_but_pickles_without_it():
    assert pydoc.locate(f"{mx.Context.__module__}.Context") is mx.Context
    assert mx.Context.__module__ == "mxnet.context"
    pickled = pickle.dumps(mx.gpu(2))
    assert b"mxnet" not in pickled
    assert pickle.loads(pickled) == mx.gpu(2)


def test_an_operators_own_attributes_become_text_and_an_initializer_among_them_is_not_used():
    x = sym.var("x")
    y = sym.FullyConnected(x, num_hidden=1, attr={"__init__": mx.init.Constant(7), "__level__": 3})
    assert y.attr("__level__") == "3"
    block = gluon.SymbolBlock(y, x)
    block.initialize("ones")
    assert_close(block(nd.array([[2]])), np.array([[3]]))
