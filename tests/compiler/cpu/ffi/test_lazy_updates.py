"""A lazy update of many rows runs in C, and gives what its rule gives on those rows in NumPy."""

import numpy as np
import pytest

from gluonjax import MXNetError, autograd, gluon, nd
from gluonjax._ops import OPERATORS
from gluonjax._runtime.dispatch import invoke
from tests.support import assert_close, train_step

HEIGHT = 5000
NUMBERS = {"lr": 0.1, "wd": 0.01, "rescale_grad": 0.5, "clip_gradient": 0.4}
LR, WD = NUMBERS["lr"], NUMBERS["wd"]


def limited(g):
    return np.clip(g, -0.4, 0.4)


def adam(w, g, mean, var):
    mean, var = 0.9 * mean + 0.1 * g, 0.999 * var + 0.001 * g**2
    return w - LR * mean / (np.sqrt(var) + 1e-8), mean, var


def momentum(w, g, mom):
    mom = 0.9 * mom - LR * (g + WD * w)
    return w + mom, mom


def ftrl(w, g, z, n):
    z = z + g - (np.sqrt(n + g**2) - np.sqrt(n)) * w / LR
    shrunk = (np.sign(z) * 0.3 - z) / ((1 + np.sqrt(n + g**2)) / LR + WD)
    return np.where(abs(z) <= 0.3, 0, shrunk), z, n + g**2


def adagrad(w, g, history):
    return w - LR * g / (np.sqrt(history + g**2) + 1e-7), history + g**2


RULES = {
    "sgd_update": ({}, lambda w, g: [w - LR * (limited(g) + WD * w)]),
    "sgd_mom_update": ({"momentum": 0.9}, lambda w, g, mom: momentum(w, limited(g), mom)),
    "adam_update": ({}, lambda w, g, *states: adam(w, limited(g + WD * w), *states)),
    "ftrl_update": ({"lamda1": 0.3}, lambda w, g, *states: ftrl(w, limited(g), *states)),
    "_release2_adam_update": ({}, lambda w, g, *states: adam(w, limited(g) + WD * w, *states)),
    "_release2__dense_adagrad_update": ({}, lambda w, g, history: adagrad(w, limited(g) + WD * w, history)),
}


def check(name, tables, ids, rows):
    attrs, formula = RULES[name]
    weight, *states = (nd.array(each).tostype("row_sparse") for each in tables)
    grad = nd.sparse.row_sparse_array((rows, ids), shape=weight.shape)
    (new,) = invoke(OPERATORS[name], [weight, grad, *states], NUMBERS | attrs, nd.NDArray)
    with np.errstate(invalid="ignore"):
        expected = formula(tables[0][ids], 0.5 * rows, *(each[ids] for each in tables[1:]))
    others = np.setdiff1d(np.arange(HEIGHT), ids)
    for found, before, own in zip([new, *states], tables, expected, strict=True):
        assert_close(found.asnumpy()[ids], own, equal_nan=True)
        np.testing.assert_array_equal(found.asnumpy()[others], before[others])


def tables_for(name, row, rng):
    return [rng.uniform(0.1, 1, (HEIGHT, *row)).astype("float32") for _ in ("weight", *OPERATORS[name].state)]


def some_ids(count, rng):
    return np.sort(rng.choice(HEIGHT, count, replace=False))


def test_every_elementwise_lazy_rule_has_a_formula_here():
    assert {op.name for op in OPERATORS.values() if op.lazy and op.flattens} == set(RULES)


@pytest.mark.parametrize("name", RULES)
def test_each_rule_also_on_values_that_are_not_finite(name, targets, rng):
    rows = rng.uniform(-2, 2, (1500, 5)).astype("float32")
    rows[7, :4] = np.nan, np.inf, -np.inf, 0
    check(name, tables_for(name, (5,), rng), some_ids(1500, rng), rows)
    assert "gluonjax_lazy_update" in targets


@pytest.mark.parametrize("row", [(), (1,), (2,), (16,), (3, 7), (128,), (129,), (300,)], ids=str)
@pytest.mark.parametrize("count", [1024, 1025])
def test_each_width_with_and_without_padding(row, count, targets, rng):
    ids = np.r_[0, np.sort(rng.choice(np.arange(1, HEIGHT - 1), count - 2, replace=False)), HEIGHT - 1]
    rows = rng.uniform(-2, 2, (count, *row)).astype("float32")
    check("adam_update", tables_for("adam_update", row, rng), ids, rows)
    assert "gluonjax_lazy_update" in targets


def test_it_has_a_gradient(targets, rng):
    weight, ids = nd.ones((HEIGHT, 4)), some_ids(1500, rng)
    grad = nd.sparse.row_sparse_array((np.ones((1500, 4), "float32"), ids), shape=weight.shape)
    weight.attach_grad()
    with autograd.record():
        new = nd.sgd_update(weight, grad, lr=0.5, wd=0.5)
    new.backward()
    expected = np.ones(weight.shape)
    expected[ids] = 0.75
    assert_close(weight.grad, expected)
    assert "gluonjax_lazy_update" in targets


def test_after_a_bad_id_no_row_changes(targets, rng):
    layer = gluon.nn.Embedding(HEIGHT, 4, sparse_grad=True)
    layer.initialize()
    trainer = gluon.Trainer(layer.collect_params(), "adam")
    before, ids = layer.weight.data().asnumpy(), some_ids(1500, rng)
    ids[700] = HEIGHT
    with pytest.raises(MXNetError, match=f"id {HEIGHT} is out of bounds"):
        trainer.compile(layer)(nd.array(ids)).asnumpy()
    np.testing.assert_array_equal(layer.weight.data().asnumpy(), before)
    assert "gluonjax_lazy_update" in targets


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("count", [2048, 32768])
def test_a_lazy_update_follows_the_formula_and_copies_no_table(compiled, count, lanes, rng):
    layer = gluon.nn.Embedding(400_000, 16, sparse_grad=True)
    layer.initialize()
    trainer = gluon.Trainer(layer.collect_params(), "sgd", {"learning_rate": 0.5, "momentum": 0.9})
    weight, momentum = layer.weight.data().asnumpy(), np.zeros(layer.weight.shape, "float32")

    def loss_of(ids):
        return layer(ids).square().sum(1)

    step = trainer.compile(loss_of)
    for _ in range(3):
        ids = (rng.zipf(1.3, count) * 7919 % len(weight)).astype("int32")
        batch = nd.array(ids, dtype="int32")
        step(batch) if compiled else train_step(trainer, loss_of, batch)
        rows, repeats = np.unique(ids, return_counts=True)
        momentum[rows] = 0.9 * momentum[rows] - 0.5 * 2 * weight[rows] * repeats[:, None] / count
        weight[rows] += momentum[rows]
    assert_close(layer.weight.data(), weight)
    lowered = step.lower(batch)
    assert "gluonjax_lazy_update" in lowered.as_text()
    assert lowered.compile().memory_analysis().temp_size_in_bytes < weight.nbytes
