import traceback

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, debug, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, stack, train_step, weights


class Talks(gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        debug.print("sum {:.1f}", x.sum())
        return x * 2


class Root(gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        return F.sqrt(x)


def scaled(block):
    net = stack(nn.Dense(1, use_bias=False, in_units=1, weight_initializer="ones"), block)
    net.initialize()
    return net, gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.0})


def stepping(how, net, trainer):
    net.hybridize(how == "hybridized")
    return trainer.compile(net) if how == "compiled" else lambda x: train_step(trainer, net, x)


WAYS = pytest.mark.parametrize("how", ["eager", "hybridized", "compiled"])


@WAYS
def test_print_shows_the_values_of_every_call(how, capsys):
    step = stepping(how, *scaled(Talks()))
    for value in (1, 2, 3):
        step(nd.full((2, 1), value)).wait_to_read()
    jax.effects_barrier()
    assert capsys.readouterr().out.splitlines() == ["sum 2.0", "sum 4.0", "sum 6.0"]


def test_print_runs_on_each_turn_of_a_loop_and_is_left_out_of_exports(capsys, tmp_path):
    net = nn.HybridLambda(lambda F, x: F.contrib.foreach(lambda row, _: (Talks()(row), []), x, [])[0])
    net.hybridize()
    x = nd.array([[1], [5]])
    net(x).wait_to_read()
    jax.effects_barrier()
    assert sorted(capsys.readouterr().out.splitlines()) == ["sum 1.0", "sum 5.0"]
    assert "callback" not in open(net.export_hlo(tmp_path / "net", x)[0]).read()  # noqa: SIM115
    assert "_print" not in net.export(None)[0].tojson()


def test_a_template_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="cannot fill"):
        debug.print("{} {}", nd.ones(1))


@WAYS
@pytest.mark.parametrize("watching", [debug.nans, lambda: jax.debug_nans(True)])
def test_nans_names_the_operator_the_block_and_the_line(how, watching):
    net, trainer = scaled(Root())
    step = stepping(how, net, trainer)
    with watching():
        assert_close(step(nd.full((2, 1), 4)), [[2], [2]])
        with pytest.raises(FloatingPointError, match=r"(?s)^sqrt gave NaN\.\n.*Root.*return F.sqrt\(x\)"):
            step(-nd.ones((2, 1)))
    assert_close(weights(net), [[[1]]])


@WAYS
def test_nans_names_the_operator_whose_gradient_is_nan(how):
    net, trainer = scaled(stack(Root(), nn.HybridLambda(lambda F, x: x * 0)))
    with debug.nans(), pytest.raises(FloatingPointError, match=r"(?s)gradient of sqrt gave NaN.*F.sqrt\(x\)"):
        stepping(how, net, trainer)(nd.zeros((2, 1)))
    assert_close(weights(net), [[[1]]])
    assert np.isnan(nd.sqrt(-nd.ones(1)).asscalar())


@WAYS
def test_an_error_shows_the_users_frames(how):
    class Wrong(gluon.HybridBlock):
        def hybrid_forward(self, F, x):
            return F.dot(x, x)

    step = stepping(how, *scaled(stack(stack(Wrong()))))
    with pytest.raises(mx.MXNetError) as caught, autograd.pause():
        step(nd.ones((2, 1)))
    text = "".join(traceback.format_exception(caught.value))
    assert "in hybrid_forward\n    return F.dot(x, x)" in text
    assert text.count("/gluonjax/") + text.count("/jax/") <= 2


def test_habits_from_other_libraries_are_corrected():
    with pytest.raises(TypeError, match=r"Dense\(8, in_units=4\)"):
        nn.Dense(4, 8)
    with pytest.raises(TypeError, match="Did you mean 'learning_rate'"):
        gluon.Trainer([], "adam", {"lr": 0.1})


@pytest.mark.parametrize(
    "shapes", [[(2, 3), (3, 4)], [(5, 2, 3), (3, 4)], [(5, 2, 3), (5, 3, 4)], [(3,), (3,)]]
)
def test_the_at_sign_multiplies_as_in_numpy(rng, shapes):
    a, b = (rng.normal(size=shape) for shape in shapes)
    net = nn.HybridLambda(lambda F, a, b: a @ b)
    net.hybridize()
    assert_close([nd.array(a) @ nd.array(b), net(nd.array(a), nd.array(b))], [np.atleast_1d(a @ b)] * 2)
    graph, _ = net.export(None)
    assert_close(graph.eval(data0=nd.array(a), data1=nd.array(b))[0], np.atleast_1d(a @ b))


def test_an_array_of_one_element_is_formatted_as_a_number():
    assert f"{nd.array([0.12345]):.3f}" == "0.123"
    assert f"{nd.ones(2)}" == str(nd.ones(2))
    with pytest.raises(TypeError, match="mean"):
        f"{nd.ones(2):.3f}"
