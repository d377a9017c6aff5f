"""Run by real MXNet 1.9.1, in this folder: records trainers' states and the old operators' results."""

import json

import mxnet as mx
import numpy as np

TRAINERS = {
    "adam": ("float32", {"learning_rate": 0.1, "wd": np.float64(0.01)}),
    "sgd": ("float16", {"learning_rate": 0.1, "momentum": 0.9, "multi_precision": True}),
    "adagrad": ("float32", {"learning_rate": 0.1}),
}
OPERATORS = [
    ("Crop", [(1, 2, 5, 6)], {"h_w": (2, 3), "offset": (1, 2)}),
    ("Crop", [(1, 1, 6, 5), (1, 2, 3, 2)], {"center_crop": True}),
    ("UpSampling", [(1, 2, 2, 3)], {"scale": 2, "sample_type": "nearest"}),
    ("UpSampling", [(1, 1, 2, 2), (1, 2, 1, 1)], {"scale": 2, "sample_type": "nearest"}),
    (
        "UpSampling",
        [(1, 1, 1, 2), (1, 1, 2, 4)],
        {"scale": 2, "sample_type": "nearest", "multi_input_mode": "sum"},
    ),
    ("UpSampling", [(1, 2, 2, 2), (2, 1, 4, 4)], {"scale": 2, "sample_type": "bilinear", "num_filter": 2}),
    ("UpSampling", [(1, 1, 2, 1), (1, 1, 5, 5)], {"scale": 3, "sample_type": "bilinear", "num_filter": 1}),
]


def ramp(shape):
    return mx.nd.array(np.arange(np.prod(shape)).reshape(shape) % 7 - 2)


def steps(weight, trainer, count):
    for _ in range(count):
        with mx.autograd.record():
            loss = (weight.data() * weight.data()).sum()
        loss.backward()
        trainer.step(2)
    return weight.data().asnumpy().tolist()


def resumed(name, dtype, options):
    weight = mx.gluon.Parameter("w", shape=(3,), dtype=dtype, init=mx.init.Constant([1, -2, 3]))
    weight.initialize()
    schedule = mx.lr_scheduler.FactorScheduler(2, 0.5)
    trainer = mx.gluon.Trainer([weight], name, {**options, "lr_scheduler": schedule})
    before = steps(weight, trainer, 3)
    trainer.save_states(f"fixtures/v1-{name}.states")
    return {"dtype": dtype, "before": before, "after": steps(weight, trainer, 3)}


def applied(name, shapes, attrs):
    inputs = [mx.sym.var(f"x{at}") for at in range(len(shapes))]
    graph = getattr(mx.sym, name)(*inputs, **attrs)
    executor = graph.bind(mx.cpu(), list(map(ramp, shapes)), list(map(mx.nd.zeros, shapes)))
    (output,) = executor.forward(is_train=True)
    executor.backward(ramp(output.shape))
    results = [each.asnumpy().tolist() for each in (output, *executor.grad_arrays)]
    return {"graph": json.loads(graph.tojson()), "shapes": shapes, "results": results}


if __name__ == "__main__":
    recorded = {
        "trainers": {name: resumed(name, *settings) for name, settings in TRAINERS.items()},
        "operators": [applied(*case) for case in OPERATORS],
    }
    with open("fixtures/recorded.json", "w") as stream:
        json.dump(recorded, stream)
