"""What parameters start as when a program names no initializer for them."""

import json

import mxnet as mx
import numpy as np

from kit import case

sym, gluon = mx.sym, mx.gluon


class Sevens(mx.init.Initializer):
    """It shows which parameters are left to the model's initializer."""

    def _init_weight(self, name, array):
        array[:] = 7


def declared(symbol):
    return {name: attrs["__init__"] for name, attrs in symbol.attr_dict().items() if "__init__" in attrs}


def prelu(**inputs):
    return sym.LeakyReLU(sym.var("data"), act_type="prelu", name="act", **inputs)


def started(symbol):
    module = mx.mod.Module(symbol, label_names=None)
    module.bind([("data", (1, 2))], for_training=False)
    module.init_params(Sevens())
    return dict(zip(("arguments", "states"), module.get_params(), strict=True))


@case
def slopes(rng):
    graphs = {
        "made by the operator": prelu(),
        "own": prelu(gamma=sym.var("own_gamma")),
        "own, named as a weight": prelu(gamma=sym.var("own_weight")),
        "own, with an initializer": prelu(gamma=sym.var("own_gamma", init=mx.init.Constant(3))),
        "computed": prelu(gamma=sym.var("own_gamma", shape=(2,)) * 2),
        "composed later": prelu()(act_gamma=sym.var("own_gamma")),
    }
    return {label: [started(each), started(sym.load_json(each.tojson()))] for label, each in graphs.items()}


@case
def statistics_with_names_of_ones_own(rng):
    return started(
        sym.BatchNorm(sym.var("data"), moving_mean=sym.var("m"), moving_var=sym.var("v"), name="bn")
    )


@case
def files_from_before_initializers_were_saved(rng):
    def loaded(version):
        document = json.loads(prelu().tojson())
        document["nodes"][1].pop("attrs")
        document["attrs"] = {"mxnet_version": ["int", version]}
        return declared(sym.load_json(json.dumps(document)))

    return {version: loaded(version) for version in (903, 904, 10100)}


@case
def a_parameter_that_feeds_a_prelu(rng):
    class Sloped(gluon.HybridBlock):
        def __init__(self):
            super().__init__(prefix="")
            self.slope = self.params.get("own_gamma", shape=(2,))

        def hybrid_forward(self, F, x, slope):
            return F.LeakyReLU(x, slope, act_type="prelu")

    block = Sloped()
    twice = block(block(sym.var("data")))
    out = {"arguments": twice.list_arguments(), "in a module": started(twice)}
    block = Sloped()
    block.initialize(Sevens())
    block.hybridize()
    out["as a block"] = block(-mx.nd.ones((1, 2)))
    block.export("sloped")
    out["exported"] = started(sym.load("sloped-symbol.json"))
    return out


def layers():
    nn, rnn, contrib = gluon.nn, gluon.rnn, gluon.contrib
    found = {
        "Dense": nn.Dense(2, in_units=2),
        "Embedding": nn.Embedding(2, 2),
        "SparseEmbedding": contrib.nn.SparseEmbedding(2, 2),
        "PReLU": nn.PReLU(),
        "SyncBatchNorm": contrib.nn.SyncBatchNorm(in_channels=2, num_devices=1),
        "LSTMPCell": contrib.rnn.LSTMPCell(2, 1, input_size=2),
        "projected LSTM": rnn.LSTM(2, input_size=2, projection_size=1),
        "GroupNorm": nn.GroupNorm(),
    }
    for name in ("BatchNorm", "BatchNormReLU", "InstanceNorm", "LayerNorm"):
        found[name] = getattr(nn, name)(in_channels=2)
    for name in ("DeformableConvolution", "ModulatedDeformableConvolution"):
        found[name] = getattr(contrib.cnn, name)(2, in_channels=2)
    for name in ("RNN", "LSTM", "GRU"):
        found[name] = getattr(rnn, name)(2, input_size=2, bidirectional=True)
        found[f"{name}Cell"] = getattr(rnn, f"{name}Cell")(2, input_size=2)
    for rank in (1, 2, 3):
        for name in (f"Conv{rank}D", f"Conv{rank}DTranspose"):
            found[name] = getattr(nn, name)(2, 1, in_channels=2)
        for name in (f"Conv{rank}D{kind}Cell" for kind in ("RNN", "LSTM", "GRU")):
            found[name] = getattr(contrib.rnn, name)((2,) * (rank + 1), 2, 1, 1)
    return found


@case
def every_layer(rng):
    out = {}
    for label, layer in layers().items():
        layer.initialize(Sevens())
        if label == "GroupNorm" or "Deformable" in label:
            layer(mx.nd.ones((1, 2, 2, 2)))
        out[label] = {
            name[len(layer.prefix) :]: [np.unique(param._data[0].asnumpy()).tolist(), param.grad_req]
            for name, param in layer.collect_params().items()
        }
    return out
