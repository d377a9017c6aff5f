"""Changing a model between calls, as people do in a notebook."""

import sys

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, stack

NET = """
class Net(gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        return helper(x) * {}
"""
CUSTOM = """
class Op(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], nd.array([{}]))

@mx.operator.register("redefined")
class Prop(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes, op=Op):
        return op()
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a cell in IPython, and gives its result."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.user_ns.update(mx=mx, gluon=gluon, nd=nd, x=nd.ones(1))

    def run_cell(cell):
        result = shell.run_cell(cell)
        result.raise_error()
        return result.result

    yield run_cell
    InteractiveShell.clear_instance()


def test_a_cell_that_redefines_code_takes_effect_and_others_compile_nothing(run, compilations):
    run("def helper(x): return x" + NET.format(2))
    assert run("net = gluon.nn.HybridSequential(); net.add(Net()); net.hybridize(); net(x).asscalar()") == 2
    run(NET.format(3))
    compilations.take()
    assert run("net(x).asscalar()") == 2 and compilations.take() == 0  # it is still of the old class
    run("type(net[0]).hybrid_forward = Net.hybrid_forward")
    assert run("net(x).asscalar()") == 3
    assert run("mx.profiler.why_recompiled(net)") == "its code was redefined"
    run("def helper(x): return -x")
    assert run("net(x).asscalar()") == -3


@pytest.mark.parametrize(
    "call", ["F.contrib.foreach(lambda row, _: (helper(row), []), x, [])[0]", "sum(helper(y) for y in [x])"]
)
def test_a_function_that_inner_code_calls_is_watched_too(run, call):
    run(f"def helper(x): return x * 2\nnet = gluon.nn.HybridLambda(lambda F, x: {call}); net.hybridize()")
    assert run("net(nd.ones((1, 1))).asscalar()") == 2
    run("def helper(x): return x * 3")
    assert run("net(nd.ones((1, 1))).asscalar()") == 3


def test_any_method_can_be_replaced_on_one_block():
    class Net(gluon.HybridBlock):
        def helper(self, x):
            return x * 2

        def hybrid_forward(self, F, x):
            return self.helper(x)

    net = Net()
    net.hybridize()
    assert net(nd.ones(1)).asscalar() == 2
    net.helper = lambda x: x * 3
    assert net(nd.ones(1)).asscalar() == 3


def test_autoreload_takes_effect_even_if_loaded_later(run, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = "from gluonjax import gluon\ndef helper(x): return x" + NET
    (tmp_path / "reloaded_model.py").write_text(source.format(2))
    assert run("import reloaded_model; net = reloaded_model.Net(); net.hybridize(); net(x).asscalar()") == 2
    run("%load_ext autoreload\n%autoreload 1\n%aimport reloaded_model")
    (tmp_path / "reloaded_model.py").write_text(source.format(30))
    assert run("net(x).asscalar()") == 30
    del sys.modules["reloaded_model"]


def test_a_step_follows_a_new_loss_and_a_block_a_new_custom_operator(run):
    run("net = gluon.nn.Dense(1); net.initialize('zeros'); loss = gluon.loss.L2Loss()")
    run(
        "trainer = gluon.Trainer(net.collect_params(), 'sgd', {'learning_rate': 0})\n"
        "step = trainer.compile(lambda x: loss(net(x), x))"
    )
    assert run("step(x).asscalar()") == 0.5
    run("loss = gluon.loss.L1Loss()")
    assert run("step(x).asscalar()") == 1
    run("net = gluon.nn.HybridLambda(lambda F, x: F.Custom(x, op_type='redefined')); net.hybridize()")
    for value in (4, 5):
        run(CUSTOM.format(value))
        assert run("net(x).asscalar(), nd.Custom(x, op_type='redefined').asscalar()") == (value, value)


def test_a_name_that_is_registered_again_means_the_new_class():
    for value in (1, 2):

        @mx.init.register
        class Rerun(mx.init.Initializer):
            def _init_weight(self, name, array, value=value):
                array[:] = value

        @mx.optimizer.register
        class RerunRule(mx.optimizer.Optimizer):
            def update(self, index, weight, grad, state, value=value):
                weight[:] = weight * (10 * value)

        @mx.metric.register
        class RerunScore(mx.metric.Accuracy):
            tag = value

        @mx.backends.register("rerun")
        def rerun(symbol, args, aux, value=value):
            return symbol + value

        net, x = nn.Dense(1, in_units=1, use_bias=False), nd.ones((1, 1))
        net.initialize("rerun")
        gluon.Trainer(net.collect_params(), "rerunrule").compile(net)(x)
        net.optimize_for(x, backend="rerun")
        assert net(x).asscalar() == 10 * value**2 + value and mx.metric.create("rerunscore").tag == value


@pytest.mark.filterwarnings("ignore:Updating float16")
def test_a_block_and_a_step_follow_each_change_to_the_model(tmp_path, compilations):
    def dense(value):
        layer = nn.Dense(1, in_units=1, use_bias=False)
        layer.initialize(mx.init.Constant(value))
        return layer

    net, x = stack(stack(stack(dense(2)))), nd.ones((1, 1))
    inner, weight = net[0][0], net[0][0][0].weight
    net.hybridize()
    step = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.125}).compile(net)

    def check(value, factor=1):
        """The output is weight * factor, and so the gradient is the factor."""
        assert_close([net(x), step(x), weight.data()], [[[value * factor]]] * 2 + [[[value - factor / 8]]])

    check(2)
    net.save_parameters(tmp_path / "p")
    compilations.take()
    weight.set_data(nd.array([[5]]))
    check(5)
    net.initialize(mx.init.Constant(7), force_reinit=True)
    check(7)
    net.load_parameters(tmp_path / "p")
    check(1.875)
    assert compilations.take() == 0
    inner.add(dense(3))
    check(1.75, factor=3)
    inner.register_child(nn.HybridLambda(lambda F, x: x * 4), "1")
    check(1.375, factor=4)
    inner[1].hybrid_forward = lambda F, x: x * 2
    check(0.875, factor=2)
    net.cast("float16")
    x = x.astype("float16")
    check(0.625, factor=2)
    assert weight.data().dtype == np.float16
