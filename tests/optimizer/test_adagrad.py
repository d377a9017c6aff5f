"""Adagrad's dispatch, for every combination of storage types and decay."""

import itertools

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax._ops.updates.adagrad import SPARSE_RULES
from tests.support import ROOT, assert_close, train_step

STYPES = ("default", "row_sparse", "csr")
WEIGHT = np.array([[0.1, -0.2], [0.3, 0.4], [-0.5, 0.6]], "float32")
GRAD = np.array([[2, -0.5], [0, 0], [1, 3]], "float32")
HISTORY = np.full((3, 2), 0.7, "float32")


def by_formula(wd):
    g = np.clip(0.5 * GRAD, -1, 1)
    history = HISTORY + g * g
    return WEIGHT - 0.1 * (g / np.sqrt(history + 0.01) + wd * WEIGHT), history


def by_operator(weight, grad, history, wd):
    options = {"lr": 0.1, "epsilon": 0.01, "wd": wd, "rescale_grad": 0.5, "clip_gradient": 1}
    nd.sparse.adagrad_update(weight, grad, history, out=weight, **options)


def by_optimizer(weight, grad, history, wd):
    optimizer = mx.optimizer.AdaGrad(0.01, learning_rate=0.1, wd=wd, rescale_grad=0.5, clip_gradient=1)
    optimizer.update(0, weight, grad, history)


@pytest.mark.parametrize("update", [by_operator, by_optimizer])
@pytest.mark.parametrize("stypes", list(itertools.product(STYPES, repeat=3)), ids="-".join)
def test_every_combination(update, stypes):
    weight_stype, grad_stype, state_stype = stypes
    for wd in (0, 0.25):
        weight, grad, history = (
            nd.array(a).tostype(s) for a, s in zip((WEIGHT, GRAD, HISTORY), stypes, strict=True)
        )
        broken = [
            grad_stype != "row_sparse" and "the gradient must be row_sparse",
            weight_stype == "csr" and "the weight must be dense or row_sparse",
            state_stype != weight_stype and "the state must have the weight's storage type",
            wd and "wd must be 0",
        ]
        if any(broken) and (update is by_operator or grad_stype == "row_sparse"):
            with pytest.raises(mx.MXNetError) as caught:
                update(weight, grad, history, wd)
            named = f"weight={weight_stype}, grad={grad_stype}, state={state_stype}"
            assert all(part in str(caught.value) for part in ("adagrad_update", named, *filter(None, broken)))
            assert_close([weight, history], [WEIGHT, HISTORY], rtol=0, atol=0)
            continue
        update(weight, grad, history, wd)
        assert (weight.stype, history.stype) == (weight_stype, state_stype)
        assert_close([weight, history], by_formula(wd))


def test_rows_that_the_gradient_lacks_keep_their_bits():
    odd = np.array([[-0.0], [np.nan], [1e-42], [1]], "float32")
    weight, history = nd.array(odd), nd.array(odd)
    by_operator(weight, nd.sparse.row_sparse_array(([[1]], [3]), shape=(4, 1)), history, 0)
    assert weight.asnumpy()[:3].tobytes() == history.asnumpy()[:3].tobytes() == odd[:3].tobytes()
    assert history.asnumpy()[3, 0] == 1.25


@pytest.mark.parametrize("compiled", [False, True])
def test_a_trainer_refuses_decay_changes_nothing_and_can_go_on(compiled):
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Embedding(3, 1, sparse_grad=True), gluon.nn.Dense(1, in_units=1))
    net.initialize("ones")
    trainer = gluon.Trainer(net.collect_params(), "adagrad", {"learning_rate": 0.5, "wd": 0.1})
    step = trainer.compile(net) if compiled else lambda ids: train_step(trainer, net, ids)
    with pytest.raises(mx.MXNetError, match="wd must be 0"):
        step(nd.array([1]))
    assert trainer.optimizer.num_update == 0
    assert_close([net[0].weight.data(), net[1].weight.data()], [np.ones((3, 1)), [[1]]])
    net[0].weight.wd_mult = 0
    step(nd.array([1]))
    assert_close(net[0].weight.data(), [[1], [0.5], [1]])


def test_the_docs_list_the_rules():
    assert "\n".join(f"- {rule}" for rule in SPARSE_RULES) in (ROOT / "docs" / "sparse.md").read_text()
