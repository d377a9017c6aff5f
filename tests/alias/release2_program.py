"""Prints each thing that MXNet 2.0 does otherwise than 1.9. Its output on 2.0 is `release2.json`."""

import json
import math
import os
import tempfile

import mxnet as mx
from mxnet import autograd, gluon, np, npx
from mxnet.gluon import metric  # noqa: F401 (1.9 lacks it)


def ramp(*shape):
    return np.sin(np.arange(1, 1 + math.prod(shape))).reshape(shape)


def trained(name, *args, sparse=False, **options):
    optimizer, weight = (
        mx.optimizer.create(name, **options) if not args else name(*args),
        ramp(3, 2).as_nd_ndarray(),
    )
    state = optimizer.create_state(0, weight)
    for step in range(3):
        grad = (ramp(3, 2) ** 2 * np.array([[1], [1e-5], [step % 2]])).as_nd_ndarray()
        optimizer.update([0], [weight], [grad.tostype("row_sparse") if sparse else grad], [state])
    return weight


results = {"mode": [mx.__version__, npx.is_np_array()]}
for name in "sgd nag dcasgd lars adam adamax nadam ftml adagrad adadelta rmsprop ftrl signum".split():  # noqa: SIM905
    results[name] = [trained(name), trained(name, wd=0.5, clip_gradient=0.3)]
results["others"] = [trained("groupadagrad"), trained("rmsprop", centered=True, wd=0.5, clip_gradient=0.3)]
results["by position"] = trained(mx.optimizer.SGD, 0.5, 0.9)
results["sparse"] = [trained(name, sparse=True, wd=0.5) for name in ("sgd", "adam")]

x, losses = ramp(2, 4, 2), gluon.loss
results["losses"] = [
    losses.KLDivLoss()(x, abs(x)),
    losses.PoissonNLLLoss()(x, abs(x)),
    losses.CosineEmbeddingLoss()(x[0], x[1], np.array([1, -1, 0, 1])),
]
results["dense"] = [
    npx.fully_connected(x[0], x[1], x[0, :, 0], 4, **more) for more in ({}, {"no_bias": False})
]

norm, recurrent = gluon.nn.GroupNorm(2), gluon.rnn.LSTM(2)
for layer in (norm, recurrent):
    layer.initialize()
    layer(x)
recurrent.rnn_param.set_data(ramp(48))
with autograd.record():
    y = recurrent(x)
y.backward()
results["layers"] = [norm.gamma.shape, len(recurrent.collect_params()), y, recurrent.rnn_param.grad()]

with tempfile.TemporaryDirectory() as folder:
    npx.save(path := os.path.join(folder, "x"), x)
    results["loaded"] = npx.load(path).shape
print(json.dumps(results, default=lambda array: array.asnumpy().astype(float).round(8).tolist()))
