"""The rules of `optimize_for`."""

import json

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, backends, gluon, nd, sym
from gluonjax.gluon import nn
from gluonjax.symbol._backends import REGISTERED
from tests.support import assert_close, stack, train_step

X = [[1.0, 2.0]]


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    """Registers the backends of these tests, and lists their calls."""
    seen = []

    def shift(symbol, args, aux, by=10, name="shift"):
        args[name] = nd.array([by])
        return sym.broadcast_add(symbol, sym.var(name))

    def square_the_shift(symbol, args, aux):
        args["squared"] = args.pop("shift") ** 2
        return symbol(shift=sym.var("squared"))

    def normalize(symbol, args, aux):
        args.update(n_gamma=nd.ones(1), n_beta=nd.zeros(1))
        aux.update(n_moving_mean=nd.zeros(1), n_moving_var=nd.full(1, 4), offset=nd.ones(1))
        return sym.broadcast_add(sym.BatchNorm(symbol, eps=0, momentum=0.5, name="n"), sym.var("offset"))

    def double_the_weight(symbol, args, aux):
        args["d_weight"] *= 2
        return symbol

    for function in (shift, square_the_shift, normalize, double_the_weight):

        def spy(symbol, args, aux, function=function, **options):
            seen.append((function.__name__, dict(args), dict(aux), options))
            return function(symbol, args, aux, **options)

        monkeypatch.setitem(REGISTERED, function.__name__, None)
        backends.register(function.__name__)(spy)
    yield seen
    REGISTERED.pop("bad", None)


def summing():
    """Gives 3 for X. Its weight is deferred."""
    net = nn.Dense(1, use_bias=False, prefix="d_")
    net.initialize("ones")
    return net


def through_files(net, folder):
    symbol_file, params_file = net.export(folder / "net")
    return gluon.SymbolBlock.imports(symbol_file, "data", params_file)


def test_it_hybridizes_without_running_and_passes_arrays_and_options(calls, compilations):
    net, marker = stack(summing(), nn.BatchNorm(prefix="b_")), object()
    net[1].initialize()
    net.optimize_for(nd.array(X), backend="shift", static_alloc=True, inline_limit=2, by=0.5)
    assert compilations.take() == 0
    ((_, args, aux, options),) = calls
    assert (sorted(args), sorted(aux)) == (
        ["b_beta", "b_gamma", "d_weight", "data"],
        ["b_running_mean", "b_running_var"],
    )
    assert all(isinstance(each, nd.NDArray) for each in (args | aux).values())
    assert options == {"by": 0.5}
    assert_close(net(nd.array(X)), [[3.5]])
    assert len(calls) == 1
    with pytest.raises(mx.MXNetError):
        net.optimize_for(nd.array(X), backend="shift", marker=marker)
    assert calls[-1][3] == {"marker": marker}  # the very object, and nothing of the call before


def test_a_backend_must_be_named_and_known():
    with pytest.raises(ValueError, match='Must specify "backend" to optimize_for'):
        summing().optimize_for(nd.array(X))
    for call in (
        lambda: summing().optimize_for(nd.array(X), backend="nope"),
        lambda: summing().hybridize(backend="nope"),
    ):
        with pytest.raises(ValueError, match=r"no backend 'nope'.*fold_batchnorm.*shift"):
            call()


def test_three_passes_chain_train_export_and_import(calls, tmp_path):
    net, x = summing(), nd.array(X)
    net.optimize_for(x, backend="shift", by=2)
    net.collect_params()["shift"].set_data(nd.array([3]))
    net.optimize_for(x, backend="square_the_shift")
    net.optimize_for(x, backend="normalize")
    assert [name for name, *_ in calls] == ["shift", "square_the_shift", "normalize"]
    assert_close(net(x), [[(3 + 9) / 2 + 1]])

    _, saved = net.export(None)
    states = {"aux:n_moving_mean", "aux:n_moving_var", "aux:offset"}
    assert set(saved) == {"arg:d_weight", "arg:squared", "arg:n_gamma", "arg:n_beta"} | states
    assert_close(through_files(net, tmp_path)(x), [[7]])

    with autograd.record():
        out = net(nd.array([[1, 2], [3, 4]]))
    out.backward()
    assert_close(
        [net.collect_params()[name].data() for name in ("n_moving_mean", "n_moving_var")], [[7], [4]]
    )
    assert_close(net.collect_params()["n_beta"].grad(), [2])


@pytest.mark.parametrize(
    "clear",
    [
        lambda net: net.optimize_for(nd.array(X), backend="MKLDNN", clear=True),
        lambda net: net.hybridize(),
        lambda net: net.cast("float32"),
        lambda net: net.hybridize(False),
    ],
)
def test_clearing_goes_back_to_the_blocks_own_graph_and_parameters(clear):
    net = summing()
    net.optimize_for(nd.array(X), backend="shift")
    net.optimize_for(nd.array(X), backend="double_the_weight")
    assert_close(net(nd.array(X)), [[16]])
    clear(net)
    assert_close(net(nd.array(X)), [[3]])
    assert list(net.collect_params()) == ["d_weight"]


def test_new_shapes_and_new_traces_keep_the_optimizations_and_the_added_values():
    net = nn.HybridLambda(lambda F, x, gain=1: x * x.shape[0] * gain)
    net.optimize_for(nd.ones(1), backend="shift")
    net.collect_params()["shift"].set_data(nd.array([100]))
    assert_close([net(nd.ones(2)), net(nd.ones(1), 5)], [[102, 102], [105]])


def test_a_backend_given_to_hybridize_waits_for_the_call_and_outlasts_a_cast(calls):
    net = stack(summing())
    net.hybridize(backend="shift", static_shape=True, by=4)
    assert calls == []
    assert_close(net(nd.array(X)), [[7]])
    net.cast("float32")
    assert_close(net(nd.array(X)), [[7]])
    assert len(calls) == 2


@pytest.mark.parametrize("how", ["plain loop", "compiled", "inside a parent"])
def test_added_parameters_train(how):
    net, x = summing(), nd.array(X)
    whole = stack(net, nn.HybridLambda(lambda F, x: x * 1)) if how == "inside a parent" else net
    whole.hybridize()
    net.optimize_for(x, backend="shift")
    trainer = gluon.Trainer(whole.collect_params(), "sgd", {"learning_rate": 1})
    loss = trainer.compile(whole)(x) if how == "compiled" else train_step(trainer, whole, x)
    assert_close([loss, net.weight.data(), whole(x)], [[[13]], [[0, -1]], [[-2 + 9]]])


def test_functional_sees_the_optimized_graph():
    net = summing()
    net.optimize_for(nd.array(X), backend="shift")
    apply, params, state = mx.functional(net)
    assert_close(apply(params | {"shift": np.float32([5])}, state, np.float32(X))[0], [[8]])


def test_a_symbol_block_keeps_its_input_names(calls, tmp_path):
    left, right = sym.var("left"), sym.var("right")
    net = gluon.SymbolBlock(left - right, [left, right])
    net.optimize_for(nd.array([5]), nd.array([1]), backend="shift")
    assert sorted(calls[0][1]) == ["left", "right"]
    files = net.export(tmp_path / "net")
    again = gluon.SymbolBlock.imports(files[0], ["left", "right"], files[1])
    assert_close([each(nd.array([5]), nd.array([1])) for each in (net, again)], [[14], [14]])


def test_a_symbol_is_optimized_with_its_dicts():
    graph, args = sym.var("a") * 2, {"a": nd.array([1]), "unrelated": nd.ones(1)}
    shifted = graph.optimize_for("shift", args, by=3)
    squared = shifted.optimize_for("square_the_shift", args)
    assert sorted(args) == ["a", "squared", "unrelated"]
    assert_close(squared.eval(**args), [[11]])
    assert [node["name"] for node in json.loads(graph.tojson())["nodes"]] == ["a", "_mulscalar0"]


def raising(symbol, args, aux):
    args["d_weight"][:] = 0
    raise KeyError("oops")


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (raising, "failed. KeyError: 'oops'"),
        (lambda s, args, aux: None, "must return a Symbol"),
        (lambda s, args, aux: sym.Group([s, s]), r"2 output\(s\), in place of 1"),
        (lambda s, args, aux: sym.reshape(s, (5,)), "invalid graph"),
        (
            lambda s, args, aux: s + sym.var("extra"),
            "param extra was added to the graph but the tensor was not added to args/aux",
        ),
    ],
)
def test_a_bad_pass_is_named_and_leaves_the_block_as_it_was(function, words):
    backends.register("bad")(function)
    net = summing()
    net.optimize_for(nd.array(X), backend="shift")
    for clear in (False, True):
        with pytest.raises(RuntimeError, match=f"Backend 'bad'.*{words}"):
            net.optimize_for(nd.array(X), backend="bad", clear=clear)
        assert_close(net(nd.array(X)), [[13]])


def test_an_installed_package_offers_a_backend(tmp_path, monkeypatch):
    (tmp_path / "negating.py").write_text("def negate(symbol, args, aux):\n    return -symbol\n")
    info = tmp_path / "negating-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: negating\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[gluonjax.backends]\nbad = negating:negate\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "bad" in backends.available()
    net = summing()
    net.optimize_for(nd.array(X), backend="bad")
    assert_close(net(nd.array(X)), [[-3]])


def test_mkldnn_is_reported_as_off():
    assert not mx.runtime.Features().is_enabled("MKLDNN")
    with pytest.raises(RuntimeError, match="unknown"):
        mx.runtime.Features().is_enabled("nope")
