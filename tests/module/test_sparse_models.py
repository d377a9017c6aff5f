"""A factorization machine on CSR batches: its gradients, and that a step touches only its batch's rows."""

import math
import tracemalloc

import jax
import numpy as np
import pytest
from jax.extend.core import jaxprs_in_params

import gluonjax as mx
from gluonjax import nd, sym
from gluonjax._execution.xla.target import Target
from tests.support import assert_close

X = np.array([[0, 2, 0, -1, 0, 0], [0, 0, 0, 0, 0, 0], [3, 0.5, 0, 0, 0, 0]], "float32")
READ = [0, 1, 3]


def machine(rows, stype="csr", **options):
    x = sym.var("data", stype=stype)
    w, v = (sym.var(name, shape=(rows, size), stype="row_sparse") for name, size in (("w", 1), ("v", 2)))
    squares = sym.dot(sym.square(x), sym._internal._square_sum(v, axis=1, keepdims=True))
    net = sym.dot(x, w) + 0.5 * (sym.square(sym.dot(x, v)).sum(axis=1, keepdims=True) - squares)
    module = mx.mod.Module(net, label_names=None)
    module.bind([("data", (len(X), rows))], **options)
    return module


def with_weights(module, w, v):
    module.init_params(arg_params={"w": nd.array(w), "v": nd.array(v)})
    return module


def batch(rows):
    return mx.io.DataBatch([nd.sparse.csr_matrix((X[X != 0], X.nonzero()), shape=(len(X), rows))])


@pytest.mark.each_engine
@pytest.mark.filterwarnings("ignore:Storage type fallback")
@pytest.mark.parametrize(("stype", "inputs_need_grad"), [("csr", False), ("csr", True), ("default", False)])
def test_outputs_and_gradients_follow_the_formula(stype, inputs_need_grad, rng):
    w, v, head = rng.randn(6, 1), rng.randn(6, 2), rng.randn(3, 1)
    module = with_weights(machine(6, stype, inputs_need_grad=inputs_need_grad), w, v)
    module.forward(batch(6), is_train=True)
    module.backward([nd.array(head)])
    pairs = np.triu(v @ v.T, 1)
    assert_close(module.get_outputs()[0], X @ w + ((X @ pairs) * X).sum(1, keepdims=True))
    grads = module._exec_group.execs[0].grad_dict
    assert_close(grads["w"], X.T @ head)
    assert_close(grads["v"], X.T @ (head * (X @ v)) - (X.T**2 @ head) * v)
    if inputs_need_grad:
        assert_close(module.get_input_grads()[0], head * (w.T + X @ (pairs + pairs.T)))
    elif stype == "csr":
        assert grads["v"].indices.asnumpy().tolist() == READ


@pytest.mark.each_engine
def test_rows_that_the_batch_does_not_read_are_neither_used_nor_decayed():
    v = np.ones((6, 2))
    v[5] = np.inf
    module = with_weights(machine(6), np.ones((6, 1)), v)
    module.init_optimizer(optimizer="sgd", optimizer_params={"learning_rate": 0.1, "wd": 0.5})
    train(module, 6)
    after = module.get_params()[0]["v"].asnumpy()
    assert np.isfinite(after[READ]).all()
    assert np.flatnonzero((after != v).any(1)).tolist() == READ


def train(module, rows):
    module.forward(batch(rows), is_train=True)
    module.backward([nd.ones((len(X), 1))])
    module.update()


def ready(rows):
    module = with_weights(machine(rows), np.ones((rows, 1)), np.ones((rows, 2)))
    module.init_optimizer(optimizer="adam")
    return module


@pytest.mark.each_engine
def test_a_step_allocates_nothing_of_the_size_of_a_table():
    rows = 1_000_000
    module = ready(rows)
    for _ in range(10):  # with --promote-early, the tables change engines in these
        train(module, rows)
    tracemalloc.start()
    try:
        train(module, rows)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < rows // 4


@pytest.mark.xla
def test_the_compiled_passes_compute_nothing_of_the_size_of_a_table(monkeypatch):
    rows, large, trace = 50_021, [], Target.trace

    def note(jaxpr):
        for line in jaxpr.eqns:
            inner = list(jaxprs_in_params(line.params))
            for each in inner:
                note(each)
            if not inner and any(math.prod(each.aval.shape) >= rows for each in line.outvars):
                large[-1].append(line.primitive.name)

    def inspected(self, function, arguments, *others):
        large.append([])
        note(jax.make_jaxpr(function)(*arguments).jaxpr)
        return trace(self, function, arguments, *others)

    module = with_weights(machine(rows), np.ones((rows, 1)), np.ones((rows, 2)))
    monkeypatch.setattr(Target, "trace", inspected)
    module.forward(batch(rows), is_train=True)
    module.backward([nd.ones((len(X), 1))])
    assert large == [[], []]
