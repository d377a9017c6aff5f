"""What parity/cases/custom_operators.py leaves out: errors, sparse arrays and the life of an instance."""

import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd, sym
from tests.support import assert_close


def define(name, forward, backward=None, **methods):
    """Register an operator, and give the list of its instances."""
    made = []
    kind = type("Op", (mx.operator.CustomOp,), {"forward": forward, "backward": backward})

    def create_operator(self, ctx, shapes, dtypes):
        made.append(kind())
        return made[-1]

    prop = type("Prop", (mx.operator.CustomOpProp,), {"create_operator": create_operator, **methods})
    mx.operator.register(name)(prop)
    return made


def copy(self, is_train, req, in_data, out_data, aux):
    self.assign(out_data[0], req[0], in_data[0])


def test_an_executor_keeps_its_instance_and_other_calls_get_their_own(compilations):
    made = define("copy", copy)
    x = nd.array([1, 2])
    executor = sym.Custom(sym.var("x"), op_type="copy").bind(mx.cpu(), [x])
    for _ in range(2):
        assert_close(executor.forward()[0], x)
    assert len(made) == 1
    compilations.take()
    assert_close([nd.Custom(x, op_type="copy") for _ in range(2)], [x, x])
    assert (len(made), compilations.take()) == (3, 0)


def test_the_users_error_is_the_cause():
    define("broken", lambda self, **arrays: 1 / 0)
    with pytest.raises(mx.MXNetError, match="'broken' failed in forward: ZeroDivisionError") as caught:
        nd.Custom(nd.ones(2), op_type="broken")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert not autograd.is_recording()


def test_wrong_descriptions_and_calls_are_named():
    define("two", copy, infer_shape=lambda self, shapes: (shapes, shapes * 2))
    with pytest.raises(mx.MXNetError, match=r"lengths \[1, 1, 0\], but theirs are \[1, 2, 0\]"):
        nd.Custom(nd.ones(2), op_type="two")
    with pytest.raises(mx.MXNetError, match="but was given 2"):
        nd.Custom(nd.ones(2), nd.ones(2), op_type="two")
    with pytest.raises(mx.MXNetError, match="needs op_type"):
        nd.Custom(nd.ones(2))


def test_sparse_inputs_need_a_storage_rule():
    rows = nd.sparse.row_sparse_array(([[1, 2]], [1]), shape=(3, 2))
    define("copy", copy)
    with pytest.raises(mx.MXNetError, match="define infer_storage_type"):
        nd.Custom(rows, op_type="copy")
    define("copy", copy, infer_storage_type=lambda self, stypes: (stypes, stypes, []))
    result = nd.Custom(rows, op_type="copy")
    assert (result.stype, result.indices.asnumpy().tolist()) == ("row_sparse", [1])


def test_a_compiled_step_refuses_it_by_name():
    define("copy", copy)
    net = gluon.nn.Dense(1, in_units=2)
    net.initialize()
    step = gluon.Trainer(net.collect_params(), "sgd").compile(lambda x: nd.Custom(net(x), op_type="copy"))
    with pytest.raises(mx.MXNetError, match="Custom: it runs Python code"):
        step(nd.ones((1, 2)))


def test_built_in_operators_can_be_listed():
    assert {"Activation", "concat"} < set(mx.operator.get_all_registered_operators()) - {"_vjp"}
    assert mx.operator.get_operator_arguments("Activation")[:2] == (2, ["data", "act_type"])


def test_a_second_derivative_is_refused():
    def pass_back(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_grad[0])

    define("passing", copy, pass_back)
    x = nd.array([2])
    x.attach_grad()
    with autograd.record():
        (slope,) = autograd.grad(nd.Custom(x, op_type="passing") * x, [x], create_graph=True)
    assert slope.asscalar() == 4
    with pytest.raises(mx.MXNetError, match="Second derivatives through the Custom operator 'passing'"):
        slope.backward()
