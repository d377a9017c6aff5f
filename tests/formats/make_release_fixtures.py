"""Writes one small file of each kind that users store, and goes on from each.

`write FOLDER` was run by gluonjax 0.1.0. `resume FOLDER OUT` saves what is reached from the files.
"""

import contextlib
import importlib
import pickle
import pkgutil
import sys
from pathlib import Path
from types import FunctionType

import numpy as np
import optax

import gluonjax as mx
from gluonjax import autograd, gluon, nd, sym
from gluonjax.gluon import contrib, nn, rnn
from gluonjax.gluon.data.vision import transforms


def wave(*shape):
    return nd.array(np.sin(np.arange(np.prod(shape)) * 1.7).reshape(shape))


def count_calls(block, inputs):
    block.calls += 1


class Rich(gluon.HybridBlock):
    def __init__(self):
        super().__init__(prefix="rich_")
        self.calls, self.scope = 0, self.name_scope()
        with self.scope:
            self.body = nn.HybridSequential()
            self.body.add(nn.Conv2D(4, 3, use_bias=False), nn.BatchNorm(), nn.PReLU(), nn.AvgPool2D(1))
            self.body.add(contrib.nn.PixelShuffle2D(2), nn.HybridLambda("tanh"))
            self.lstm = rnn.LSTM(3, layout="NTC")
            self.cell = rnn.ZoneoutCell(rnn.GRUCell(2))
            self.head = contrib.nn.HybridConcurrent(axis=1)
            self.head.add(nn.Dense(2, weight_initializer=mx.init.Orthogonal()), contrib.nn.Identity())
            self.scale = self.params.get_constant("scale", [[1, 2, 3, 4]])
        self.hook = self.register_forward_pre_hook(count_calls)

    def hybrid_forward(self, F, x, scale):
        steps = self.lstm(self.body(x).reshape((0, 4, 4)))
        _, states = self.cell.unroll(4, steps, merge_outputs=True)
        return F.broadcast_mul(self.head(states[0]), scale)


IMAGES, ROWS = wave(3, 2, 4, 4), wave(4, 3)


def small():
    net = nn.HybridSequential(prefix="small_")
    with net.name_scope():
        net.add(nn.Dense(4, in_units=3, use_bias=False), nn.BatchNorm(in_channels=4), nn.Dense(2, in_units=4))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    return net


def adam():
    schedule = mx.lr_scheduler.FactorScheduler(1, 0.8, base_lr=0.05)
    return mx.optimizer.Adam(learning_rate=0.05, wd=0.01, lr_scheduler=schedule)


def values(net):
    return [param.data() for param in net.collect_params().values()]


def train(net, trainer, x=ROWS):
    if not isinstance(trainer, gluon.Trainer):
        trainer = gluon.Trainer(net.collect_params(), trainer)
    for _ in range(2):
        with autograd.record():
            loss = (net(x) - 1) ** 2
        loss.backward()
        trainer.step(len(x))
    return values(net)


def compiled(net):
    return gluon.Trainer(net.collect_params(), adam()).compile(lambda x: (net(x) - 1) ** 2)


def graph():
    return sym.LinearRegressionOutput(
        sym.FullyConnected(sym.var("data"), num_hidden=3, name="fc"), name="softmax"
    )


def fit(module):
    module.fit(mx.io.NDArrayIter(ROWS, ROWS * 2, 2), eval_metric="mse", optimizer="adam", num_epoch=1)
    return module


def store(weight):
    made = mx.kv.create("local")
    made.init(0, weight)
    made.set_optimizer(adam())
    return made


def pushed(made):
    made.push(0, ROWS + 2)
    made.pull(0, out=(weight := nd.zeros(ROWS.shape)))
    return weight


def public_objects():
    """Each class and function that a public module has, under one of its names."""
    found, paths = {}, [info.name for info in pkgutil.walk_packages(mx.__path__, "gluonjax.")]
    for module in (importlib.import_module(path) for path in ["gluonjax", *paths] if "._" not in path):
        for name, value in vars(module).items():
            ours = isinstance(value, type | FunctionType) and str(value.__module__).startswith("gluonjax.")
            if ours and name in getattr(module, "__all__", ()):
                found.setdefault(value, f"{module.__name__}:{name}")
    return {name: value for value, name in found.items()}


def layers():
    """Blocks that have not been called, each with an input."""
    stack = rnn.SequentialRNNCell()
    stack.add(rnn.ResidualCell(rnn.RNNCell(4)))
    stack.add(rnn.DropoutCell(0))
    both = contrib.nn.Concurrent(axis=1)
    both.add(nn.Lambda("relu"), nn.Lambda(nd.array), nn.Flatten())
    steps = wave(2, 3, 4)
    return [
        *[(each, IMAGES) for each in (nn.Conv2DTranspose(1, 2), nn.GlobalMaxPool2D(), nn.InstanceNorm())],
        *[(each, IMAGES) for each in (contrib.nn.SyncBatchNorm(), contrib.cnn.DeformableConvolution(1, 3))],
        *[(each, ROWS) for each in (both, nn.LayerNorm(), nn.Swish(), nn.Dropout(0.5))],
        (nn.Embedding(3, 2, sparse_grad=True), nd.array([0, 2])),
        *[(each, steps) for each in (stack, contrib.rnn.LSTMPCell(3, 2), rnn.GRU(2, bidirectional=True))],
        (rnn.BidirectionalCell(rnn.LSTMCell(2), rnn.GRUCell(2)), steps),
        (contrib.rnn.VariationalDropoutCell(rnn.RNNCell(2), 0.5), steps),
        (contrib.rnn.Conv1DGRUCell((4, 4), 2, 3, 3), wave(3, 2, 4, 4)),
    ]


def output(block, x):
    return block.unroll(x.shape[1], x, merge_outputs=True)[0] if hasattr(block, "unroll") else block(x)


def write(folder):
    def dump(name, value):
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))

    mx.random.seed(0)
    for name, optimizer in (("adam", adam()), ("optax", optax.adam(0.05))):
        net = small()
        train(net, trainer := gluon.Trainer(net.collect_params(), optimizer))
        net.save_parameters(folder / f"{name}.params")
        trainer.save_states(folder / f"{name}.states")
    net.export(folder / "export")
    dump(
        "symbol-block",
        gluon.SymbolBlock.imports(folder / "export-symbol.json", "data", folder / "export-0000.params"),
    )

    (step := compiled(small()))(ROWS)
    step.save_checkpoint(folder / "orbax", 1)
    fit(mx.mod.Module(graph())).save_checkpoint(str(folder / "module"), 1, save_optimizer_states=True)
    pushed(made := store(ROWS))
    made.save_optimizer_states(folder / "kvstore.states", dump_optimizer=True)

    net, optimizer = Rich(), adam()
    net.initialize(mx.init.Xavier())
    net.hybridize()
    train(net, optimizer, IMAGES)
    dump("block", (net, optimizer))

    net = small()
    # 0.1.0 cannot unpickle a Trainer that has taken a step.
    dump("trainer", (net, gluon.Trainer(net.collect_params(), adam())))
    net = small()
    mx.amp.init_trainer(scaled := gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9}))
    dump("scaled-trainer", (net, scaled))

    net = small()
    net.hybridize(backend="fold_batchnorm")
    net(ROWS)
    dump("backend", net)

    (updater := mx.optimizer.get_updater(adam()))(0, ROWS + 2, ROWS.copy())
    dump("updater", updater)
    dump(
        "arrays",
        [ROWS, ROWS.tostype("csr"), ROWS.tostype("row_sparse"), mx.np.arange(3), ROWS.astype("int64")],
    )
    dump("symbols", [graph(), sym.var("data").as_np_ndarray() * 2])
    blocks = layers()
    for block, _ in blocks:
        block.initialize(mx.init.Constant(0.25))
    dump("layers", blocks)
    metrics = [mx.metric.create(name) for name in ("acc", "f1", "mcc", "ce", "pearsonr", ["acc", "nll_loss"])]
    for metric in metrics[:4] + metrics[5:]:
        metric.update([nd.array([0, 1, 1])], [nd.softmax(wave(3, 2))])
    schedules = [
        mx.lr_scheduler.CosineScheduler(9, warmup_steps=2),
        mx.lr_scheduler.MultiFactorScheduler([2], 0.5),
    ]
    losses = [gluon.loss.HuberLoss(0.5), gluon.loss.SigmoidBCELoss()]
    initializers = [mx.init.Constant(ROWS), mx.init.Mixed([".*"], [mx.init.One()])]
    dump("tools", (metrics[:4] + metrics[5:], schedules, losses, initializers))

    transform = transforms.Compose([transforms.Resize(2), transforms.ToTensor(), transforms.Normalize(1, 2)])
    dump(
        "data",
        (gluon.data.ArrayDataset(IMAGES.reshape(2, 4, 4, 3)).transform(transform), mx.io.NDArrayIter(ROWS)),
    )
    (model := mx.model.FeedForward(graph(), num_epoch=1)).fit(
        mx.io.NDArrayIter(ROWS, ROWS, 2), eval_metric="mse"
    )
    dump("feed-forward", model)
    dump("kvstore", made)
    (net := small())(ROWS)
    dump("functional", (mx.functional(net), mx.profiler.compilations(net)))

    names = {}
    for name, value in public_objects().items():
        with contextlib.suppress(pickle.PicklingError, AttributeError):
            pickle.dumps(value)
            names[name] = value
    dump("names", names)
    mx.compat.install()
    dump("under-run", small())


def resume(folder):
    """Each kind of file, with the arrays that are reached from it."""

    def load(name):
        return pickle.loads((folder / f"{name}.pickle").read_bytes())

    for name, optimizer in (("adam", "sgd"), ("optax", optax.adam(0.05))):
        net = small()
        net.load_parameters(folder / f"{name}.params")
        (trainer := gluon.Trainer(net.collect_params(), optimizer)).load_states(folder / f"{name}.states")
        yield name, train(net, trainer)
    net = gluon.SymbolBlock.imports(folder / "export-symbol.json", "data", folder / "export-0000.params")
    yield "export", train(net, "sgd")
    yield "symbol-block", train(load("symbol-block"), "sgd")

    (step := compiled(net := small())).load_checkpoint(folder / "orbax")
    step(ROWS)
    yield "orbax", values(net)
    module = fit(mx.mod.Module.load(str(folder / "module"), 1, load_optimizer_states=True))
    yield "module", [array for _, array in sorted(module.get_params()[0].items())]
    (made := store(ROWS)).load_optimizer_states(folder / "kvstore.states")
    yield "kvstore", [pushed(made)]

    net, optimizer = load("block")
    weights = train(net, optimizer, IMAGES)
    net.hook.detach()
    net(IMAGES)
    with net.name_scope():
        name = nn.Dense(1).name
    yield "block", [*weights, net.calls, list(name.encode())]
    yield "trainer", train(*load("trainer"))
    yield "backend", [load("backend")(ROWS)]
    load("updater")(0, ROWS + 1, weight := ROWS.copy())
    yield "updater", [weight]
    arrays = load("arrays")
    yield "arrays", [*arrays, *(list(f"{type(each).__name__} {each.dtype}".encode()) for each in arrays)]
    first, second = load("symbols")
    yield "symbols", [first.infer_shape(data=(4, 5))[1], *second.as_nd_ndarray().eval(data=ROWS)]
    yield "layers", [output(*each) for each in load("layers")]
    metrics, schedules, losses, initializers = load("tools")
    for metric in metrics:
        metric.update([nd.array([1, 1])], [nd.softmax(wave(2, 2))])
    filled = [nd.zeros(ROWS.shape) for _ in initializers]
    for initializer, array in zip(initializers, filled, strict=True):
        initializer(mx.init.InitDesc("weight"), array)
    scores = [metric.get()[1] for metric in metrics]
    yield (
        "tools",
        [*scores, *(each(4) for each in schedules), *(each(ROWS, ROWS > 0) for each in losses), *filled],
    )
    dataset, batches = load("data")
    yield "data", [dataset[1], *batches.next().data]
    yield "feed-forward", [load("feed-forward").predict(mx.io.NDArrayIter(ROWS, ROWS, 2))]
    yield "pickled-kvstore", [pushed(load("kvstore"))]
    pure, compilations = load("functional")
    yield "functional", [pure[0](pure[1], pure[2], ROWS.asnumpy())[0], len(compilations)]
    yield "under-run", train(load("under-run"), "sgd")

    net, trainer = load("scaled-trainer")
    with autograd.record(), mx.amp.scale_loss(net(ROWS) ** 2 / 1000, trainer) as loss:
        autograd.backward(loss)
    trainer.step(4)
    yield "scaled-trainer", values(net)


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
    else:
        reached = {
            f"{kind} {at}": each.asnumpy() if hasattr(each, "asnumpy") else each
            for kind, arrays in resume(Path(sys.argv[2]))
            for at, each in enumerate(arrays)
        }
        np.savez_compressed(sys.argv[3], **reached)
