"""Sparse models that are trained through Module on CSR batches. The same file runs on MXNet and on gluonjax.

python sparse_workloads.py NAME
python -m gluonjax run sparse_workloads.py NAME
"""

from __future__ import annotations

from typing import Any

import common as c
import mxnet as mx
import numpy as np
from gluon_workloads import main
from mxnet import sym

FACTORS, DEEP_FIELDS = 16, 8
ADAM = {"learning_rate": c.ADAM_LR}


def table(name: str, rows: int, width: int) -> Any:
    return sym.var(f"{name}_weight", shape=(rows, width), stype="row_sparse", init=mx.init.Normal(0.01))


def factorization_machine(rows: int) -> Any:
    """Rendle's model. The sum over pairs of features is half of a sum's square, less the sum of squares."""
    x, factors = sym.var("features", stype="csr"), table("factors", rows, FACTORS)
    linear = sym.broadcast_add(sym.dot(x, table("linear", rows, 1)), sym.var("linear_bias", shape=(1,)))
    squares = sym.dot(sym.square(x), sym._internal._square_sum(factors, axis=1, keepdims=True))
    pairs = sym.square(sym.dot(x, factors)).sum(axis=1, keepdims=True) - squares
    return sym.LogisticRegressionOutput(linear + 0.5 * pairs, sym.var("label"))


def wide_and_deep(rows: int) -> Any:
    """A linear model of all features, plus a perceptron on the embeddings of a few."""
    wide = sym.dot(sym.var("features", stype="csr"), table("wide", rows, 1))
    deep = sym.Embedding(sym.var("ids"), table("deep", rows, FACTORS), rows, FACTORS, sparse_grad=True)
    for width in (64, 32):
        deep = sym.relu(sym.FullyConnected(deep, num_hidden=width))
    return sym.LogisticRegressionOutput(wide + sym.FullyConnected(deep, num_hidden=1), sym.var("label"))


def inputs(ids: np.ndarray, rows: int) -> dict[str, Any]:
    """A CSR matrix with an entry for each distinct id of a sample, and the ids that are embedded."""
    columns = [np.unique(sample) for sample in ids]
    ends = np.cumsum([0, *map(len, columns)])
    parts = np.ones(ends[-1], "float32"), np.concatenate(columns), ends
    return {
        "features": mx.nd.sparse.csr_matrix(parts, shape=(len(ids), rows)),
        "ids": mx.nd.array(ids[:, :DEEP_FIELDS]),
    }


def train(name: str) -> c.Step:
    rows = c.FEATURE_COUNTS[name]
    net = factorization_machine(rows) if name.startswith("fm") else wide_and_deep(rows)
    names = [each for each in ("features", "ids") if each in net.list_arguments()]
    batches = [
        mx.io.DataBatch(list(map(inputs(ids, rows).get, names)), [mx.nd.array(labels[:, None])])
        for ids, labels in c.batches(name)
    ]
    module = mx.mod.Module(net, names, ["label"])
    shapes = [(each, array.shape) for each, array in zip(names, batches[0].data, strict=True)]
    module.bind(shapes, [("label", batches[0].label[0].shape)])
    module.init_params(mx.init.Xavier())
    module.init_optimizer(optimizer="adam", optimizer_params=ADAM)

    def step(index: int) -> Any:
        module.forward_backward(batches[index])
        module.update()
        return module.get_outputs()[0] - batches[index].label[0]

    return step


if __name__ == "__main__":
    main(dict.fromkeys(c.FEATURE_COUNTS, train))
