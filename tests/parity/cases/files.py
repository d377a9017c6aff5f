"""Reading and writing MXNet's file formats."""

import json
import os
from pathlib import Path

import mxnet as mx
import numpy as np

from kit import (
    FIXTURES,
    Out,
    backprop,
    case,
    fill,
    fit,
    ints,
    nprand,
    raises,
    ramp,
    rand,
    rows,
    save,
    shapes,
    stack,
    weights,
)


def fixture(name):
    return str(FIXTURES / name)


def saved(value):
    save("arrays.nd", value)
    return [Path("arrays.nd").read_bytes(), mx.nd.load("arrays.nd")]


def conv_net():
    nn = mx.gluon.nn
    return stack(
        nn.Conv2D(2, 2), nn.BatchNorm(), nn.Activation("tanh"), nn.MaxPool2D(), nn.Flatten(), nn.Dense(3)
    )


def imported(name, inputs="data"):
    return mx.gluon.SymbolBlock.imports(f"{name}-symbol.json", inputs, f"{name}-0000.params")


def operators(path):
    return [node["op"] for node in json.loads(Path(path).read_text())["nodes"] if node["op"] != "null"]


@case
def dense_bytes(rng):
    out = {
        t: saved(ramp(2, 2, dtype=t))
        for t in ("float32", "float64", "float16", "uint8", "int8", "int32", "int64")
    }
    return out | {
        "list": saved([rand(rng, 2), ramp(1, 2, 1)]),
        "dict": saved({"b": rand(rng, 1), "arg:a": ramp(2)}),
        "view": saved(ramp(3, 2)[1:]),
        "empty list": saved([]),
    }


@case
def sparse_and_numpy_bytes(rng):
    out = Out(
        {
            "row_sparse": saved(rows(rng, (4, 2), [0, 3])),
            "csr": saved(mx.nd.array([[0, 5], [0, 0], [6, 7]]).tostype("csr")),
            "no rows": saved(mx.nd.sparse.zeros("row_sparse", (3, 2))),
        }
    )
    mx.npx.set_np()
    mx.npx.save(
        "np.nd", {"scalar": mx.np.array(2.5), "empty": mx.np.zeros((0, 2)), "mask": mx.np.array([1, 0]) > 0}
    )
    out["numpy mode"] = [Path("np.nd").read_bytes(), mx.npx.load("np.nd")]
    return out


@case
def loading_arrays(rng):
    out = {
        name: mx.nd.load(fixture(name))
        for name in ("v1-arrays.nd", "legacy-no-magic.nd", "legacy-magic-1.nd")
    }
    whole = Path(fixture("v1-arrays.nd")).read_bytes()
    Path("short.nd").write_bytes(whole[:70])
    Path("text.nd").write_text("this is not an array file")
    return out | {
        "order": list(out["v1-arrays.nd"]),
        "buffer": mx.nd.load_frombuffer(whole)["int64"],
        "truncated": raises(None, mx.nd.load, "short.nd"),
        "foreign": raises(None, mx.nd.load, "text.nd"),
        "absent": raises(None, mx.nd.load, "absent.nd"),
        "saving numpy": raises(None, mx.nd.save, "x.nd", [np.ones(2)]),
    }


@case
def save_parameters_keys(rng):
    nn, rnn, out = mx.gluon.nn, mx.gluon.rnn, Out()

    class Model(mx.gluon.Block):
        def __init__(self):
            super().__init__()
            self.scale = self.params.get("other_name", shape=(1,))
            self.body = stack(nn.Dense(2, in_units=2), nn.BatchNorm(in_channels=2))
            self.tied = nn.Dense(2, in_units=2, params=self.body[0].params)
            self.rnn = rnn.GRU(1, input_size=1, bidirectional=True)
            self.cell = rnn.RNNCell(1, input_size=1)

    model = fill(Model(), rng)
    model.save_parameters("all.params")
    out["structural names"] = mx.nd.load("all.params")
    model.save_parameters("once.params", deduplicate=True)
    out["deduplicated"] = len(mx.nd.load("once.params"))
    other = Model()
    other.load_parameters("once.params")
    out["reloaded"] = weights(other)
    model.body.collect_params().save("full.params", strip_prefix="")
    out["full names"] = list(mx.nd.load("full.params"))
    return out


@case
def load_parameters_options(rng):
    nn, out = mx.gluon.nn, Out()

    def layers(*widths):
        return stack(*(nn.Dense(w) for w in widths))

    def loaded(net, path="two.params", **options):
        net.load_parameters(path, **options)
        return [net[0].weight.data(), net[0].weight.grad().dtype]

    source = fill(layers(2, 3), rng, rand(rng, 1, 4))
    source.save_parameters("two.params")
    out["without initialize"] = loaded(layers(2, 3))
    out["missing"] = [
        raises("is missing in", loaded, layers(2, 3, 1)),
        loaded(layers(2, 3, 1), allow_missing=True),
    ]
    out["extra"] = [raises("is not present in", loaded, layers(2)), loaded(layers(2), ignore_extra=True)]
    out["shape"] = raises("shape incompatible", loaded, layers(5, 3))
    source.cast("float16")
    source.save_parameters("half.params")
    out["dtype"] = raises("dtype incompatible", loaded, layers(2, 3), "half.params")
    for origin in ("current", "saved"):
        out[f"cast to {origin}"] = loaded(layers(2, 3), "half.params", cast_dtype=True, dtype_source=origin)
    return out


@case
def export(rng):
    out, net, x = Out(), conv_net(), rand(rng, 2, 1, 5, 5)
    fill(net, rng, x)
    net.hybridize()
    out["before a forward pass"] = raises("hybridize", net.export, "net")
    net(x)
    # 1.9.1 returns None and 2.0 the two names. Either is accepted here; gluon2 pins the names.
    out["returns"] = net.export("net", epoch=7) in (None, ("net-symbol.json", "net-0007.params"))
    out["files"] = sorted(os.listdir())
    out["parameters"] = mx.nd.load("net-0007.params")
    nodes = json.loads(Path("net-symbol.json").read_text())["nodes"]
    out["graph"] = [[n["op"], n["name"], [i[:2] for i in n["inputs"]]] for n in nodes]
    out["operator attributes"] = {n["name"]: n.get("attrs", {}) for n in nodes if n["op"] != "null"}
    sym, args, aux = mx.model.load_checkpoint("net", 7)
    out["as a checkpoint"] = [
        sorted(args),
        sorted(aux),
        sym.bind(mx.cpu(), {"data": x, **args}, aux_states=aux).forward(),
    ]
    return out


@case
def export_several_inputs(rng):
    class Pair(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense = mx.gluon.nn.Dense(2, in_units=2)
            self.spare = mx.gluon.nn.Dense(1, in_units=1)
            self.offset = self.params.get_constant("offset", [[1, 2]])

        def hybrid_forward(self, F, a, b, offset):
            return self.dense(b) - a, F.broadcast_add(self.dense(a), offset)

    net, a, b = fill(Pair(), rng), rand(rng, 3, 2), rand(rng, 3, 2)
    net.hybridize()
    net(a, b)
    net.export("pair")
    return {
        "inputs": mx.sym.load("pair-symbol.json").list_inputs(),
        "unused are left out": sorted(mx.nd.load("pair-0000.params")),
        "imported": imported("pair", ["data0", "data1"])(a, b),
        "swapped": imported("pair", ["data1", "data0"])(a, b),
    }


@case
def remove_amp_cast(rng):
    class Mixed(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, x):
            a, b = F.amp_multicast(x, F.exp(x), num_outputs=2)
            return F.abs(F.amp_cast(F.elemwise_mul(a, b), dtype="float16"))

    net, x, out = Mixed(), rand(rng, 4), Out()
    net.hybridize()
    out["direct"] = net(x)
    for name, options in {"default": {}, "kept": {"remove_amp_cast": False}}.items():
        net.export(name, **options)
        out[name] = [operators(f"{name}-symbol.json"), mx.sym.load(f"{name}-symbol.json").eval(data=x)]
    out["the block is unchanged"] = net(x)
    return out


@case(slack=5)
def import_and_fine_tune(rng):
    out, x, label = Out(), rand(rng, 6, 1, 5, 5), ints(rng, 2, 6)
    body = imported(fixture("v1-conv"))
    out["parameters"] = [[name, p.shape, p.grad_req] for name, p in body.collect_params().items()]
    out["prediction"] = body(x)
    top = fill(mx.gluon.nn.Dense(2, in_units=3, prefix="top_"), rng)
    net = stack(body, top)
    net.hybridize()
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.3})
    loss = mx.gluon.loss.SoftmaxCELoss()
    out["curve"] = fit(trainer, lambda _: loss(net(x), label), 6, steps=5)
    net.export("tuned")
    out["exported again"] = [mx.nd.load("tuned-0000.params"), imported("tuned")(x)]
    return out


@case
def symbol_block_from_internals(rng):
    whole = imported(fixture("v1-conv"))
    inner = mx.sym.load(fixture("v1-conv-symbol.json")).get_internals()
    features = mx.gluon.SymbolBlock(
        [inner["pool0_fwd_output"], inner["conv0_fwd_output"]],
        mx.sym.var("data"),
        params=whole.collect_params(),
    )
    blank = mx.gluon.SymbolBlock.imports(fixture("v1-conv-symbol.json"), ["data"])
    x = rand(rng, 2, 1, 5, 5)
    fill(blank, rng, x)
    return {
        "features": features(x),
        "shared": list(features.collect_params()),
        "without weights": [shapes(blank), backprop(blank, x)],
    }


@case
def release_1_models(rng):
    nn, out = mx.gluon.nn, Out()
    x, tokens = rand(rng, 2, 1, 5, 5), ints(rng, 7, 3, 2)
    net = conv_net()
    net.collect_params().load(fixture("v1-conv-0000.params"))
    out["an export loads by full name"] = net(x)
    net = conv_net()
    net.load_parameters(fixture("v1-conv.params"))
    out["conv"] = net(x)
    text = stack(nn.Embedding(7, 3), mx.gluon.rnn.LSTM(2, 2, bidirectional=True), nn.Dense(2, flatten=False))
    text.load_parameters(fixture("v1-lstm.params"))
    out["lstm"] = [text(tokens), imported(fixture("v1-lstm"))(tokens)]
    mx.npx.set_np()
    out["numpy mode"] = imported(fixture("v1-numpy"))(nprand(rng, 2, 4))
    return out


@case
def old_symbol_json(rng):
    """Operator attributes were stored under "param" in 0.8 and under "attr" before 1.0."""
    out = {}
    values = {"data": rand(rng, 2, 3), "fc_weight": rand(rng, 2, 3), "fc_bias": rand(rng, 2)}
    for key, edge, tail in [
        ("param", [0], {}),
        ("attr", [0, 0], {"attrs": {"mxnet_version": ["int", 1100]}}),
    ]:
        nodes = [{"op": "null", "name": name, "inputs": []} for name in values]
        nodes.append(
            {
                "op": "FullyConnected",
                "name": "fc",
                key: {"num_hidden": "2"},
                "inputs": [[i, *edge] for i in range(3)],
            }
        )
        sym = mx.sym.load_json(
            json.dumps({"nodes": nodes, "arg_nodes": [0, 1, 2], "heads": [[3, *edge]], **tail})
        )
        out[key] = [sym.list_arguments(), sym.eval(**values)]
    return out


@case
def graphs_without_auxiliary_inputs(rng):
    """Before 0.9 a BatchNorm node listed three inputs. Loading adds the two moving statistics."""
    nodes = [
        {"op": "null", "name": name, "param": {}, "inputs": []} for name in ("data", "bn_gamma", "bn_beta")
    ]
    nodes.append(
        {
            "op": "BatchNorm",
            "name": "bn",
            "param": {"eps": "0.1", "fix_gamma": "False"},
            "inputs": [[0, 0], [1, 0], [2, 0]],
            "backward_source_id": -1,
            "attr": {"ctx_group": "a"},
        }
    )
    sym = mx.sym.load_json(json.dumps({"nodes": nodes, "arg_nodes": [0, 1, 2], "heads": [[3, 0]]}))
    args = [rand(rng, 3, 2), rand(rng, 2), rand(rng, 2)]
    return {
        "inputs": [sym.list_arguments(), sym.list_auxiliary_states()],
        "value": sym.bind(mx.cpu(), args, aux_states=[rand(rng, 2), rand(rng, 2, lo=0.5)]).forward(),
    }


@case(api=2)
def release_2_files(rng):
    mx.npx.set_np()
    out = Out({"nd.save": {k: v.asnumpy() for k, v in mx.nd.load(fixture("v2-arrays.nd")).items()}})
    out["savez"] = mx.npx.load(fixture("v2-arrays.npz"))
    net, x = conv_net(), nprand(rng, 2, 1, 5, 5)
    net.load_parameters(fixture("v2-conv.params"))
    out["load_parameters"] = net(x)
    out["imports"] = imported(fixture("v2-conv"))(x)
    return out
