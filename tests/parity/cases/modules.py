"""The Module API: whole runs of `fit`, and its single steps."""

import logging
import re

import mxnet as mx
import numpy as np

from kit import Out, case, ints, raises, rand, uniform

sym = mx.sym


class Drawn(mx.init.Initializer):
    def __init__(self, rng):
        super().__init__()
        self.rng = rng

    def _init_weight(self, name, array):
        array[:] = uniform(self.rng, *array.shape)


class Lines(logging.Handler):
    """The log in a `with` block, with numbers cut to two decimals and without times."""

    def __enter__(self):
        self.lines, self.before = [], logging.root.level
        logging.root.addHandler(self)
        logging.root.setLevel(logging.INFO)
        return self.lines

    def __exit__(self, *exception):
        logging.root.removeHandler(self)
        logging.root.setLevel(self.before)

    def emit(self, record):
        line = re.sub(r"(cost=|Speed: )[\d.]+", r"\1", record.getMessage())
        if line.startswith(("Epoch", "Iter", "[")):
            self.lines.append(re.sub(r"(\.\d\d)\d+", r"\1", line))


def classifier():
    hidden = sym.FullyConnected(sym.var("data"), sym.var("a_weight", lr_mult=0.5), num_hidden=5, name="a")
    hidden = sym.tanh(sym.BatchNorm(hidden, fix_gamma=False, name="bn"))
    return sym.SoftmaxOutput(sym.FullyConnected(hidden, num_hidden=3, name="b"), name="softmax")


def samples(rng, count=30):
    return mx.io.NDArrayIter(uniform(rng, count, 4), rng.randint(0, 3, count), batch_size=8)


@case(slack=10)
def fit_score_and_predict(rng):
    out = Out()
    for label, context in (("one", mx.cpu()), ("two", [mx.cpu(0), mx.cpu(1)])):
        train, held_out = samples(rng), samples(rng, 11)
        module = mx.mod.Module(classifier(), context=context, fixed_param_names=["a_bias"])
        with Lines() as lines:
            module.fit(
                train,
                held_out,
                ["acc", "ce"],
                mx.callback.do_checkpoint("net", 2),
                [
                    mx.callback.Speedometer(8, 2),
                    mx.callback.log_train_metric(3),
                    mx.callback.ProgressBar(4, 8),
                ],
                optimizer_params={"learning_rate": 0.3, "momentum": 0.5, "wd": 0.01},
                initializer=Drawn(rng),
                num_epoch=2,
            )
        out[label] = {"log": lines, "params": module.get_params(), "predicted": module.predict(held_out)}
        out[f"{label} saved"] = mx.model.load_params("net", 2)
        out[f"{label} parts"] = [len(module.get_outputs(False)[0]), module.score(held_out, "acc", 1)]
    loaded = mx.mod.Module.load("net", 2)
    loaded.bind([("data", (8, 4))], for_training=False)
    out["array"] = loaded.predict(rand(rng, 8, 4))
    loaded.bind([("data", (8, 4))], [("softmax_label", (8,))], for_training=False, force_rebind=True)
    loaded.forward(mx.io.DataBatch([rand(rng, 3, 4)], [ints(rng, 3, 3)]))
    out["other batch size"] = loaded.get_outputs()
    out["shapes"] = [loaded.data_shapes, loaded.label_shapes, loaded.output_shapes]
    return out


@case
def single_steps(rng):
    hidden = sym.FullyConnected(sym.var("x") + sym.var("state"), num_hidden=2, name="fc")
    module, out = mx.mod.Module(hidden, ["x"], None, state_names=["state"]), Out()
    out["unbound"] = raises(None, module.init_params)
    module.bind([("x", (3, 2))], inputs_need_grad=True, grad_req="add")
    out["missing"] = raises("is not presented", module.init_params, arg_params={})
    module.init_params(Drawn(rng))
    module.init_optimizer(optimizer=mx.optimizer.Adam(0.1, wd=0.1, rescale_grad=1 / 3))
    module.set_states(value=1)
    for step in range(2):
        module.forward(mx.io.DataBatch([rand(rng, 3, 2)]))
        module.backward([rand(rng, 3, 2)])
        module.set_states(module.get_outputs(False))
        out[step] = [module.get_input_grads(), module._exec_group.grad_arrays, module.get_states(False)]
        module.update()
    out["extra"] = raises(None, module.set_params, {"other": mx.nd.ones(1)}, {}, allow_missing=True)
    module.set_params({"fc_bias": mx.nd.ones(2)}, {}, allow_missing=True)
    out["params"] = module.get_params()
    out["no such data"] = raises(None, mx.mod.Module, hidden)
    return out


@case
def resuming(rng):
    def step(module, batch):
        module.forward_backward(batch)
        module.update()

    def bound(module):
        module.bind([("data", (8, 4))], [("softmax_label", (8,))])
        module.init_params(Drawn(rng))
        module.init_optimizer(optimizer_params={"momentum": 0.9})
        return module

    batch, module = samples(rng).next(), bound(mx.mod.Module(classifier()))
    step(module, batch)
    module.save_checkpoint("net", 1, save_optimizer_states=True)
    module = bound(mx.mod.Module.load("net", 1, load_optimizer_states=True))
    step(module, batch)
    return {"resumed": module.get_params()}


@case(slack=10)
def buckets(rng):
    def generate(length):
        words = sym.Embedding(sym.var("data"), input_dim=6, output_dim=2)
        scores = sym.FullyConnected(words.sum(axis=1) / length, num_hidden=3)
        return sym.SoftmaxOutput(scores, name="softmax"), ["data"], ["softmax_label"]

    def batch(length):
        shapes = {"provide_data": [("data", (4, length))], "provide_label": [("softmax_label", (4,))]}
        return mx.io.DataBatch([ints(rng, 6, 4, length)], [ints(rng, 3, 4)], bucket_key=length, **shapes)

    module, first = mx.mod.BucketingModule(generate, 5), batch(5)
    module.bind(first.provide_data, first.provide_label)
    module.init_params(Drawn(rng))
    module.init_optimizer(optimizer_params={"learning_rate": 0.5, "momentum": 0.9})
    for length in (2, 5, 2):
        module.forward_backward(batch(length))
        module.update()
    module.save_checkpoint("net", 3)
    loaded = mx.mod.BucketingModule.load("net", 3, generate, 5)
    loaded.bind(first.provide_data, first.provide_label, for_training=False)
    loaded.forward(first)
    return {"params": module.get_params(), "loaded": loaded.get_outputs(), "shapes": module.data_shapes}


@case(slack=10)
def chain(rng):
    def dense(name):
        return mx.mod.Module(sym.FullyConnected(sym.var("data"), num_hidden=3, name=name), label_names=None)

    loss = mx.mod.PythonLossModule(
        grad_func=lambda y, label: y.asnumpy() - np.eye(3)[label.asnumpy().astype(int)]
    )
    module = mx.mod.SequentialModule().add(dense("a")).add(dense("b"), auto_wiring=True)
    module.add(loss, take_labels=True, auto_wiring=True)
    data = samples(rng)
    module.fit(data, initializer=Drawn(rng), optimizer_params={"learning_rate": 0.1}, num_epoch=1)
    return {"params": module.get_params(), "score": module.score(data, "acc"), "shapes": module.output_shapes}


@case
def sparse_linear_model(rng):
    weight = sym.var("w_weight", shape=(6, 1), stype="row_sparse")
    net = sym.LinearRegressionOutput(sym.sparse.dot(sym.var("data", stype="csr"), weight), name="out")
    module = mx.mod.Module(net, label_names=["out_label"])
    module.bind([("data", (2, 6))], [("out_label", (2, 1))])
    module.init_params(Drawn(rng))
    module.init_optimizer(optimizer_params={"learning_rate": 0.5, "momentum": 0.9, "wd": 0.1})
    for column in (0, 3):
        data = mx.nd.array(np.eye(6)[column : column + 2]).tostype("csr")
        module.forward_backward(mx.io.DataBatch([data], [rand(rng, 2, 1)]))
        module.update()
    return module.get_params()[0]


@case
def monitor(rng):
    module, watcher = mx.mod.Module(classifier()), mx.mon.Monitor(2, pattern="a_output|b_weight", sort=True)
    module.bind([("data", (8, 4))], [("softmax_label", (8,))], for_training=False)
    module.init_params(Drawn(rng))
    module.install_monitor(watcher)
    seen = []
    for batch in samples(rng, 24):
        watcher.tic()
        module.forward(batch)
        seen.append([(step, name, float(text)) for step, name, text in watcher.toc()])
    return {"seen": seen}


@case(slack=10)
def feed_forward(rng):
    data = samples(rng, 16)
    params = {"a_weight": rand(rng, 5, 4), "b_weight": rand(rng, 3, 5)}
    model = mx.model.FeedForward.create(classifier(), data, num_epoch=2, arg_params=params, learning_rate=0.2)
    model.save("net")
    loaded = mx.model.FeedForward.load("net", 2)
    return {"predicted": loaded.predict(uniform(rng, 8, 4)), "score": float(loaded.score(data))}
