"""Sparse storage, sparse gradients and the optimizers that exploit them."""

import itertools

import mxnet as mx
import numpy as np

from kit import (
    Out,
    attempt,
    backprop,
    both_modes,
    case,
    descend,
    fill,
    raises,
    ramp,
    rand,
    rows,
    uniform,
    weights,
)

SHAPE = (5, 2)
STYPES = ("default", "row_sparse")


def patchy(rng, *shape):
    return uniform(rng, *shape) * (rng.rand(*shape) < 0.45)


def loosely(x):
    """Storage type and values, for results that may or may not list their all-zero rows."""
    return [x.stype, x.asnumpy()]


@case
def row_sparse_construction(rng):
    sp = mx.nd.sparse
    x = rows(rng, SHAPE, [1, 4])
    with_zero_row = sp.row_sparse_array(([[0, 0], [1, 2]], [0, 3]), shape=SHAPE)
    return {
        "parts": [x, x.data, x.indices, type(x).__name__],
        "shape inferred": sp.row_sparse_array(([[1, 2]], [2])),
        "from dense": [
            sp.row_sparse_array(np.array([[0, 0], [1, 0]], dtype="float32")),
            mx.nd.array([[0, 0], [0, 3]]).tostype("row_sparse"),
        ],
        "keeps numpy dtype": sp.row_sparse_array((np.ones((1, 2)), [0]), shape=SHAPE),
        "three axes": rows(rng, (3, 2, 2), [2]),
        "empty": [sp.zeros("row_sparse", SHAPE), mx.nd.zeros(SHAPE, stype="row_sparse").data.shape],
        "stored zeros": [
            with_zero_row,
            with_zero_row.copy(),
            with_zero_row.tostype("default").tostype("row_sparse"),
        ],
        "astype": x.astype("float64").astype("float32"),
        "repr": repr(x),
    }


@case
def csr_construction(rng):
    sp = mx.nd.sparse
    x = sp.csr_matrix(([1, 2, 3], [0, 2, 1], [0, 2, 2, 3]), shape=(3, 4))
    return {
        "parts": [x, x.data, x.indices, x.indptr, type(x).__name__],
        "shape inferred": sp.csr_matrix(([5], [2], [0, 0, 1])),
        "from dense": mx.nd.array(patchy(rng, 4, 4)).tostype("csr"),
        "empty": sp.zeros("csr", (2, 3)),
        "rows": [x[1:3], x[0], x[-1]],
        "columns": mx.nd.slice(x, begin=(0, 1), end=(3, 3)),
        "dense again": x.tostype("default"),
        "sums": [mx.nd.sum(x, axis=0), mx.nd.mean(x, axis=1), mx.nd.norm(x)],
        "concat": mx.nd.concat(x, x, dim=0),
    }


@case
def storage_of_results(rng):
    nd, out = mx.nd, Out()
    a, b, dense = rows(rng, SHAPE, [0, 3]), rows(rng, SHAPE, [3, 4]), rand(rng, *SHAPE)
    c = nd.array(patchy(rng, *SHAPE)).tostype("csr")
    results = {
        "a + b": a + b,
        "a - b": a - b,
        "a * b": loosely(a * b),
        "a + dense": a + dense,
        "a * dense": a * dense,
        "a * 2": a * 2,
        "a / 2": a / 2,
        "a + 1": a + 1,
        "-a": -a,
        "square": nd.square(a),
        "exp": nd.exp(a),
        "clip around 0": nd.clip(a, -0.2, 0.2),
        "add_n": nd.add_n(a, b, a),
        "zeros_like": nd.zeros_like(a),
        "sum": nd.sum(a),
        "csr + csr": c + c,
        "csr * 3": c * 3,
        "csr + dense": c + dense,
        "abs csr": nd.abs(c),
    }
    for name, value in results.items():
        out[name] = value
    a += b
    out["+="] = a
    a[:] = nd.array([[0, 0], [1, 1], [0, 0], [0, 0], [0, 0]])
    out["assigning dense"] = a
    out["copyto dense"] = b.copyto(dense)
    return out


@case
def retain(rng):
    x = rows(rng, SHAPE, [0, 2, 3])
    keep = mx.nd.sparse.retain
    return {
        "subset": keep(x, mx.nd.array([0, 3])),
        "absent rows": loosely(keep(x, mx.nd.array([1, 2, 4]))),
        "int64 ids": keep(x, mx.nd.array([2], dtype="int64")),
        "of nothing": loosely(keep(mx.nd.sparse.zeros("row_sparse", SHAPE), mx.nd.array([1]))),
    }


@case
def dot(rng):
    sp = mx.nd.sparse
    lhs = sp.csr_matrix(([1, 2, 3, 4], [0, 3, 1, 3], [0, 2, 2, 4]), shape=(3, 5))
    out = Out(
        {
            "csr . dense": sp.dot(lhs, rand(rng, 5, 2)),
            "csr.T . dense": sp.dot(lhs, rand(rng, 3, 2), transpose_a=True),
            "csr . row_sparse": sp.dot(lhs, rows(rng, SHAPE, [1, 3])),
            "dense . csr": sp.dot(rand(rng, 2, 3), lhs),
            "forward_stype": sp.dot(lhs, rand(rng, 3, 2), transpose_a=True, forward_stype="default"),
        }
    )
    for stype in STYPES:
        w = rand(rng, *SHAPE)
        w.attach_grad(stype=stype)
        with mx.autograd.record():
            y = sp.dot(lhs, w)
        y.backward(ramp(3, 2))
        out[f"{stype} gradient"] = w.grad
    return out


@case
def embedding_sparse_grad(rng):
    layer = mx.gluon.nn.Embedding(6, 2, sparse_grad=True)
    out = Out({"duplicates": both_modes(layer, rng, mx.nd.array([[4, 1, 4], [4, 0, 1]]), wrt=[])})
    out["write forgets earlier rows"] = backprop(layer, mx.nd.array([5, 2]), wrt=[])
    out["storage"] = [layer.weight.data().stype, layer.weight.grad().stype]
    with mx.autograd.record():
        y = layer(mx.nd.array([3, 1]))
    y.backward(mx.nd.array([[0, 0], [1, 1]]))
    out["a zero row is still listed"] = layer.weight.grad()
    layer.collect_params().zero_grad()
    out["zero_grad"] = layer.weight.grad()
    return out


@case
def embedding_used_twice(rng):
    class Twice(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.table = mx.gluon.nn.Embedding(6, 2, sparse_grad=True)

        def hybrid_forward(self, F, a, b):
            return self.table(a) * self.table(b)

    out = Out({"two lookups": both_modes(Twice(), rng, mx.nd.array([0, 4]), mx.nd.array([4, 2]), wrt=[])})
    layer = fill(mx.gluon.nn.Embedding(6, 2, sparse_grad=True), rng)
    with mx.autograd.record():
        scores = mx.nd.dot(layer(mx.nd.array([1, 3])), layer.weight.data(), transpose_b=True)
    scores.backward()
    out["tied to a dense use"] = layer.weight.grad().asnumpy()
    return out


@case
def sparse_embedding_block(rng):
    out = Out()
    layer = mx.gluon.contrib.nn.SparseEmbedding(6, 2)
    layer.initialize()
    layer.weight.set_data(rand(rng, 6, 2).tostype("row_sparse"))
    ids = mx.nd.array([4, 1, 4])
    out["needs a Trainer"] = raises("no Trainer", layer, ids)
    trainer = mx.gluon.Trainer(layer.collect_params(), "adagrad", {"learning_rate": 0.5})
    out["data() is refused"] = raises("row_sparse_data", layer.weight.data)
    out["row_sparse_data"] = layer.weight.row_sparse_data(ids)
    out["gradient"] = backprop(layer, ids, wrt=[])
    trainer.step(1)
    out["stepped"] = layer.weight.list_row_sparse_data(mx.nd.arange(6))
    dense = fill(mx.gluon.nn.Embedding(6, 2), rng)
    out["on a dense parameter"] = raises("data()", dense.weight.row_sparse_data, ids)
    return out


def adagrad_inputs(rng, weight_stype, grad_stype, state_stype):
    """Rows 1 and 3 have a gradient; the history is non-zero so that untouched rows are visible."""
    return (
        rand(rng, *SHAPE).tostype(weight_stype),
        rows(rng, SHAPE, [1, 3], scale=2).tostype(grad_stype),
        rand(rng, *SHAPE, lo=0.1).tostype(state_stype),
    )


def adagrad_table(rng, update):
    out = {}
    for stypes in itertools.product(STYPES, repeat=3):
        for wd, clip, rescale in itertools.product((0.0, 0.1), (None, 0.3), (1.0, 0.4)):
            label = "weight={} grad={} state={}".format(*stypes) + f" wd={wd} clip={clip} rescale={rescale}"
            out[label] = attempt(update, *adagrad_inputs(rng, *stypes), wd, clip, rescale)
    return out


@case
def adagrad_operator_table(rng):
    def update(weight, grad, history, wd, clip, rescale):
        clipping = {} if clip is None else {"clip_gradient": clip}
        mx.nd.sparse.adagrad_update(
            weight, grad, history, out=weight, lr=0.5, epsilon=0.25, wd=wd, rescale_grad=rescale, **clipping
        )
        return weight, history, grad

    return adagrad_table(rng, update)


@case
def adagrad_optimizer_table(rng):
    def update(weight, grad, history, wd, clip, rescale):
        optimizer = mx.optimizer.AdaGrad(
            learning_rate=0.5, eps=0.25, wd=wd, clip_gradient=clip, rescale_grad=rescale
        )
        optimizer.update(0, weight, grad, history)
        return weight, history, grad

    return adagrad_table(rng, update)


@case
def adagrad_details(rng):
    sp, out = mx.nd.sparse, Out()
    for stype in STYPES:
        optimizer = mx.optimizer.AdaGrad(learning_rate=1.0)
        out[f"{stype}: state"] = optimizer.create_state(0, mx.nd.ones(SHAPE).tostype(stype))
        tiny = [rows(rng, SHAPE, picked, scale=3e-4) for picked in ([0, 2], [2, 4], [2])]
        out[f"{stype}: default epsilon under the root"] = descend(
            optimizer, mx.nd.ones(SHAPE).tostype(stype), tiny
        )
        weight, _, history = adagrad_inputs(rng, stype, "row_sparse", stype)
        sp.adagrad_update(weight, sp.zeros("row_sparse", SHAPE), history, out=weight, lr=0.5)
        out[f"{stype}: empty gradient"] = [weight, history]
    return out


@case
def adagrad_through_trainer(rng):
    out = Out()
    for sparse_grad, wd, wd_mult in [
        (False, 0.0, 1),
        (True, 0.0, 1),
        (False, 0.1, 1),
        (True, 0.1, 0),
        (True, 0.1, 1),
    ]:
        layer = fill(mx.gluon.nn.Embedding(5, 2, sparse_grad=sparse_grad), rng)
        layer.weight.wd_mult = wd_mult
        trainer = mx.gluon.Trainer(layer.collect_params(), "adagrad", {"learning_rate": 0.3, "wd": wd})

        def train(layer=layer, trainer=trainer):
            for ids in ([0, 3, 3], [3, 1, 0]):
                backprop(layer, mx.nd.array(ids), wrt=[])
                trainer.step(3)
            return weights(layer)

        out[f"sparse_grad={sparse_grad} wd={wd} wd_mult={wd_mult}"] = attempt(train)
    return out


def sparse_steps(rng, name, stype, **options):
    gradients = [rows(rng, SHAPE, picked) for picked in ([0, 2], [2, 3], [0])]
    return descend(
        mx.optimizer.create(name, learning_rate=0.2, **options), rand(rng, *SHAPE).tostype(stype), gradients
    )


@case
def lazy_sgd(rng):
    return {
        f"{stype} lazy={lazy} momentum={momentum}": sparse_steps(
            rng, "sgd", stype, lazy_update=lazy, momentum=momentum, wd=0.1, clip_gradient=0.6
        )
        for stype, lazy, momentum in itertools.product(STYPES, (True, False), (0.0, 0.9))
    }


@case
def lazy_adam(rng):
    out = {
        f"{stype} lazy={lazy}": sparse_steps(rng, "adam", stype, lazy_update=lazy, wd=0.1, rescale_grad=0.5)
        for stype, lazy in itertools.product(STYPES, (True, False))
    }
    out["lazy by default"] = sparse_steps(rng, "adam", "default")
    return out


@case
def ftrl_and_group_adagrad(rng):
    out = {f"ftrl {stype}": sparse_steps(rng, "ftrl", stype, lamda1=0.2, wd=0.1) for stype in STYPES}
    out |= {
        f"group {stype}": sparse_steps(rng, "groupadagrad", stype, eps=0.1, clip_gradient=0.5)
        for stype in STYPES
    }
    group = mx.optimizer.contrib.GroupAdaGrad
    out["group, dense gradient"] = descend(
        group(learning_rate=0.2), rand(rng, *SHAPE), [rand(rng, *SHAPE) for _ in range(2)]
    )
    out["group state"] = group().create_state(0, rand(rng, *SHAPE))
    out["group refuses wd"] = raises(
        "Weight decay is not supported", descend, group(wd=0.1), rand(rng, *SHAPE), [rand(rng, *SHAPE)]
    )
    return out
