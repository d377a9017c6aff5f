"""The kinds of check. Each runs once on MXNet, which saves what it saw, and again on gluonjax."""

import zlib
from dataclasses import dataclass, field

import mxnet as mx
import numpy as np

# Errors are relative, in the L2 norm. One ReLU that rounding flips moves a gradient by about 1e-3.
TOLERANCES = {"output": 1e-3, "gradient": 1e-2, "samples": 0.15}


def seeded(name):
    return np.random.RandomState(zlib.crc32(name.encode()))


def leaves(nested):
    if isinstance(nested, dict):
        nested = list(nested.values())
    if isinstance(nested, list | tuple):
        return [leaf for item in nested for leaf in leaves(item)]
    return [nested] if isinstance(nested, mx.nd.NDArray) else []


def as_arrays(values):
    return [mx.nd.array(value, dtype=value.dtype) for value in values]


def numbered(kind, nested):
    return {f"{kind} {at}": array.asnumpy() for at, array in enumerate(leaves(nested))}


def uniform(*shape):
    """A maker of one random input."""
    return lambda rng: [rng.uniform(-1, 1, shape).astype("float32")]


class Batches(mx.io.NDArrayIter):
    """It waits for each step, or MXNet's `fit` may read BatchNorm's statistics before their last update."""

    def next(self):
        mx.nd.waitall()
        return super().next()


def randomize(net):
    """Give each initialized parameter a value that depends only on its path and shape."""
    for path, param in net._collect_params_with_prefix().items():
        if isinstance(param, mx.gluon.Constant) or param._data is None:
            continue
        if param.grad_req == "null" and not path.endswith(("gamma", "beta")):
            continue
        values = seeded(path).uniform(-1, 1, param.shape)
        if values.ndim > 1:
            values *= np.sqrt(3 / values[0].size)
        else:
            values = values / 5 + path.endswith("gamma")
        param.set_data(mx.nd.array(values, dtype=param.dtype))


def _calibrate(net, run):
    """Set BatchNorm's variances so that activations neither vanish nor explode with depth."""

    def fit(layer, inputs):
        rng, shape = seeded(layer.name), layer.running_var.shape
        square = float((inputs[0].asnumpy() ** 2).mean())
        layer.running_var.set_data(mx.nd.array(square * rng.uniform(0.8, 1.25, shape)))
        layer.running_mean.set_data(mx.nd.array(np.sqrt(square) * rng.uniform(-0.1, 0.1, shape)))

    hooks = []
    net.apply(
        lambda block: (
            isinstance(block, mx.gluon.nn.BatchNorm) and hooks.append(block.register_forward_pre_hook(fit))
        )
    )
    run()
    for hook in hooks:
        hook.detach()


@dataclass
class Check:
    client: str
    task: str
    name: str
    modes = ("",)

    def prepare(self, stem):
        """Runs on MXNet alone, and may write files whose names start with `stem`."""


@dataclass
class Program(Check):
    """`run(folder)` gives arrays by name. A name's first word is a key of `TOLERANCES`, or "exact"."""

    run: object

    def observe(self, stem, mode, folder):
        return self.run(folder)


@dataclass
class Handover(Check):
    """`save(folder)` runs on MXNet alone. `use(folder)` then gives arrays, as a `Program` does."""

    save: object
    use: object

    def prepare(self, stem):
        stem.mkdir(exist_ok=True)
        self.save(stem)

    def observe(self, stem, mode, folder):
        return self.use(stem)


@dataclass
class Model(Check):
    """A network's predictions, and its outputs and gradients when recorded, on MXNet's weights."""

    build: object
    inputs: object
    call: object = field(default=lambda net, *inputs: net(*inputs))
    """It may return other outputs when recording, such as only those that have a gradient."""
    train_mode: bool = True
    """Off for a network that draws random numbers in training."""
    batch_statistics: bool = False
    """Off for deep networks, in which those of a tiny batch would magnify rounding errors."""
    gradients: bool = True
    modes: tuple = ("eager", "hybridized")

    def prepare(self, stem):
        net, inputs = self.build(), self.inputs(seeded(self.name))
        net.initialize()
        self.call(net, *as_arrays(inputs))
        randomize(net)
        _calibrate(net, lambda: self.call(net, *as_arrays(inputs)))
        for param in net.collect_params().values():  # the call may not have reached all
            if param._data is None:
                param.shape = [size or 1 for size in param.shape]
                param._finish_deferred_init()
        net.save_parameters(f"{stem}.params")
        np.savez(f"{stem}-inputs.npz", *inputs)

    def _make_repeatable(self, block):
        if isinstance(block, mx.gluon.nn.Dropout):
            block._rate = 0
        if isinstance(block, mx.gluon.nn.BatchNorm) and not self.batch_statistics:
            block._kwargs["use_global_stats"] = True

    def observe(self, stem, mode, folder):
        net = self.build().apply(self._make_repeatable)
        net.load_parameters(f"{stem}.params")
        if mode == "hybridized":
            net.hybridize()
        with np.load(f"{stem}-inputs.npz") as saved:
            inputs = list(saved.values())
        seen = numbered("output", self.call(net, *as_arrays(inputs)))
        if not self.gradients:
            return seen
        with mx.autograd.record(self.train_mode):
            outputs = leaves(self.call(net, *as_arrays(inputs)))
            floats = [
                each.reshape(-1).astype("float32", copy=False)
                for each in outputs
                if np.dtype(each.dtype).kind == "f"
            ]
            joined = mx.nd.concat(*floats, dim=0)
        joined.backward(mx.nd.array(seeded("head").uniform(-1, 1, joined.shape)), train_mode=self.train_mode)
        for path, param in net._collect_params_with_prefix().items():
            if param.grad_req != "null":
                seen[f"gradient {path}"] = param.grad().asnumpy()
        return seen | numbered("output recorded", outputs)


@dataclass
class Structure(Check):
    """A network's parameters and the shapes of its outputs, for an input that is never computed on."""

    build: object
    shape_of: object

    def observe(self, stem, mode, folder):
        net = self.build()
        outputs = net(mx.sym.var("data"))
        graph = mx.sym.Group(list(outputs)) if isinstance(outputs, list | tuple) else outputs
        arguments, results, states = graph.infer_shape(data=self.shape_of(net))
        names = graph.list_arguments() + graph.list_auxiliary_states()
        facts = {
            "variables": sorted(zip(names, arguments + states, strict=True)),
            "paths": [(path, p.name, p.grad_req) for path, p in net._collect_params_with_prefix().items()],
            "outputs": results,
        }
        return {f"exact {key}": np.array([str(each) for each in listed]) for key, listed in facts.items()}


def _error(actual, expected, floor):
    actual, expected = actual.astype("float64"), expected.astype("float64")
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return np.inf
    error = np.linalg.norm(actual[finite] - expected[finite]) / max(np.linalg.norm(expected[finite]), floor)
    return float(np.nan_to_num(error, nan=np.inf))


def check_usable(seen):
    """A comparison of nothing but zeros or NaNs could not fail."""
    for kind in TOLERANCES:
        arrays = [value for key, value in seen.items() if key.startswith(kind)]
        if arrays and not (any(a.any() for a in arrays) and not any(np.isnan(a).any() for a in arrays)):
            raise ValueError(f"MXNet's values of the kind {kind!r} are all zero, or hold a NaN")


def compare(seen, expected):
    """The largest error of each kind, and what is out of bounds."""
    if seen.keys() != expected.keys():
        return {}, [f"only one side has {sorted(seen.keys() ^ expected.keys())[:5]}"]
    sizes = [np.linalg.norm(value) for key, value in expected.items() if key.startswith("gradient")]
    # Some gradients are zero but for rounding, as that of a bias before a softmax.
    floors = {"gradient": 1e-3 * np.median([size for size in sizes if size] or [0])}
    worst, problems = {}, []
    for key, wanted in expected.items():
        kind, got = key.split()[0], np.asarray(seen[key])
        if got.shape != wanted.shape or (kind != "exact" and got.dtype != wanted.dtype):
            problems.append(f"{key} is {got.dtype}{got.shape}, and not {wanted.dtype}{wanted.shape}")
        elif kind == "exact":
            if (differs := got != wanted).any():
                problems.append(f"{key} has {got[differs][0]}, and not {wanted[differs][0]}")
        else:
            error = _error(got, wanted, floors.get(kind, 1e-30))
            worst[kind] = max(error, worst.get(kind, 0))
            if error > TOLERANCES[kind]:
                problems.append(f"{key} is off by {error:.1e}")
    return worst, problems
