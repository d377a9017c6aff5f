"""Block machinery, every gluon.nn layer and every loss."""

import warnings

import mxnet as mx
import numpy as np

from kit import Out, backprop, both_modes, case, fill, grads, ints, raises, ramp, rand, shapes, stack, weights


def two_layers(**kwargs):
    class TwoLayers(mx.gluon.HybridBlock):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            with self.name_scope():
                self.first = mx.gluon.nn.Dense(3, activation="tanh")
                self.second = mx.gluon.nn.Dense(2)
                self.gain = self.params.get("gain", shape=(1, 2))

        def hybrid_forward(self, F, x, gain):
            return F.broadcast_mul(self.second(self.first(x)), gain)

    return TwoLayers(**kwargs)


def each(rng, layers, *shape):
    return {name: both_modes(layer, rng, rand(rng, *shape)) for name, layer in layers.items()}


@case
def automatic_names(rng):
    nn = mx.gluon.nn
    blocks = [
        nn.Dense(1),
        nn.Dense(1),
        nn.Dense(1, prefix="mine_"),
        nn.Dense(1),
        nn.Conv2D(1, 1),
        nn.Conv1D(1, 1),
        nn.Conv2DTranspose(1, 1),
        nn.MaxPool2D(),
        nn.GlobalAvgPool1D(),
        nn.Activation("relu"),
        nn.LeakyReLU(0.1),
        nn.BatchNorm(),
        nn.Embedding(2, 2),
        nn.HybridSequential(),
        nn.Sequential(),
        nn.Dropout(0.1),
        nn.PReLU(),
        nn.LayerNorm(),
        nn.Flatten(),
        mx.gluon.loss.L2Loss(),
        two_layers(),
        two_layers(prefix=""),
    ]
    return {"blocks": [[b.name, b.prefix, list(b.collect_params())] for b in blocks]}


@case
def name_scopes(rng):
    nn = mx.gluon.nn
    outer = nn.HybridSequential(prefix="net_")
    with outer.name_scope():
        outer.add(nn.Dense(2), two_layers())
        inner = nn.HybridSequential(prefix="")
        with inner.name_scope():
            inner.add(nn.Dense(2), nn.Activation("relu"), nn.Dense(2, prefix="last_"))
        outer.add(inner)
    outer.add(nn.Dense(1))
    with outer.name_scope():
        outer.add(nn.Dense(1))
    return {
        "parameters": list(outer.collect_params()),
        "own": [list(outer.params), list(outer[1].params)],
        "graph": outer(mx.sym.var("x")).get_internals().list_outputs(),
        "slice": [len(outer), type(outer[1:3]).__name__, list(outer[3:].collect_params())],
    }


@case
def sharing(rng):
    nn, x = mx.gluon.nn, rand(rng, 2, 3)
    first = nn.Dense(3, in_units=3)
    twin = nn.Dense(3, in_units=3, activation="tanh", params=first.collect_params())
    net = stack(first, twin, first)
    original = two_layers()
    clone = two_layers(params=original.collect_params())
    fill(original, rng, x)
    return {
        "names": [twin.name, twin.weight.name, twin.weight is first.weight, list(net.collect_params())],
        "gradients add up": both_modes(net, rng, x),
        "nested": [clone.name, list(clone.collect_params()), clone(x)],
        "conflicting shape": raises("does not match", nn.Dense, 4, in_units=3, params=first.params),
    }


@case
def collect_and_select(rng):
    net = fill(stack(two_layers(), mx.gluon.nn.BatchNorm()), rng, rand(rng, 2, 4))
    out = Out(
        {
            s: list(net.collect_params(s))
            for s in (".*weight", "dense0", ".*dense1|.*running", "batchnorm0_(g|b)")
        }
    )
    out["grad_req"] = [p.grad_req for p in net.collect_params().values()]
    net.collect_params(".*dense0").setattr("grad_req", "null")
    net.collect_params(".*running").setattr("grad_req", "write")
    out["after setattr"] = [p.grad_req for p in net.collect_params().values()]
    out["frozen"] = [backprop(net, rand(rng, 3, 4)), raises("grad_req='null'", net[0].first.weight.grad)]
    net.collect_params().zero_grad()
    out["zero_grad"] = grads(net)
    out["repr"] = [repr(net[0]), repr(net[0].gain)]
    return out


@case
def deferred_initialization(rng):
    nn, out = mx.gluon.nn, Out()
    for hybrid in (False, True):
        net = stack(nn.Conv2D(2, 3, prefix="c_"), nn.BatchNorm(prefix="b_"), nn.Dense(3, prefix="d_"))
        net.hybridize(hybrid)
        out[f"{hybrid}: uninitialized"] = raises("has not been initialized", net[2].weight.data)
        net.initialize(mx.init.Constant(0.25))
        out[f"{hybrid}: deferred"] = [shapes(net), raises("deferred", net[2].weight.data), net[2].bias.data()]
        out[f"{hybrid}: settled"] = [net(rand(rng, 2, 3, 4, 5)), shapes(net)]
        out[f"{hybrid}: other width"] = raises(None, net, rand(rng, 2, 3, 4, 6))
    early = nn.Dense(2)
    early.initialize()
    early.weight.set_data(ramp(2, 3))
    out["set_data while deferred"] = [early.weight.shape, early(ramp(1, 3))]
    return out


@case
def inferring_custom_parameters(rng):
    class Affine(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.w = self.params.get("w", shape=(2, 0), allow_deferred_init=True)
            self.shift = self.params.get("shift", shape=(0, 0), allow_deferred_init=True)

        def hybrid_forward(self, F, x, w, shift):
            return F.elemwise_add(F.FullyConnected(x, w, num_hidden=2, no_bias=True), shift)

    block = Affine()
    return {
        "run": both_modes(block, rng, rand(rng, 3, 5)),
        "shapes": shapes(block),
        "not allowed": raises("invalid shape", mx.gluon.Parameter("p", shape=(0, 2)).initialize),
    }


@case
def initializers(rng):
    nn, out = mx.gluon.nn, Out()

    class Count(mx.init.Initializer):
        def _init_weight(self, name, data):
            data[:] = ramp(*data.shape) + len(name)

    net = stack(
        nn.Dense(2, in_units=2),
        nn.Dense(2, in_units=2, weight_initializer="ones", bias_initializer=mx.init.Constant(3)),
        nn.BatchNorm(in_channels=2),
        nn.PReLU(),
    )
    net.initialize(Count())
    out["own initializer wins"] = weights(net)
    net.initialize(mx.init.Zero())
    out["second call ignored"] = weights(net)
    net.initialize(mx.init.Constant(2), force_reinit=True)
    out["forced"] = weights(net)
    up = nn.Conv2DTranspose(1, 4, in_channels=1)
    up.initialize(mx.init.Bilinear())
    out["bilinear"] = up.weight.data()
    for name, init in {
        "default": mx.init.Uniform(),
        "xavier": mx.init.Xavier(),
        "in": mx.init.Xavier(factor_type="in", magnitude=1),
    }.items():
        wide = nn.Dense(200, in_units=100)
        wide.initialize(init)
        out[f"{name} bound"] = round(float(np.abs(wide.weight.data().asnumpy()).max()), 2)
    return out


@case
def nested_and_none_arguments(rng):
    class Nest(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, a, pair, mask=None):
            total = a * pair[0] + pair[1][0]
            return total if mask is None else total * mask, [a * 2, (F.exp(pair[0]), a + 1)]

    a, b, c, mask = (rand(rng, 2) for _ in range(4))
    out = {
        "without": both_modes(Nest(), rng, a, [b, [c]], None),
        "with": both_modes(Nest(), rng, a, [b, [c]], mask),
    }
    block = Nest()
    block.hybridize()
    result = block(a, [b, [c]], None)
    out["containers"] = [type(result).__name__, type(result[1][1]).__name__]
    out["trailing None may be left out"] = block(a, [b, [c]])
    return out


@case
def hybridize_traces_once(rng):
    class Probe(mx.gluon.HybridBlock):
        factor, seen = 2, ()

        def hybrid_forward(self, F, x):
            self.seen += ("sym" if F is mx.sym else "nd" if F is mx.nd else "other",)
            return x * self.factor

    out, probe = Out(), Probe()
    probe(ramp(2))
    probe.hybridize()
    probe(ramp(2))
    probe.factor = 5
    out["attribute is baked in, even for new shapes"] = [probe(ramp(2)), probe(ramp(2, 2)), probe.seen]
    probe.hybridize(static_alloc=True, static_shape=True)
    out["hybridize clears"] = [probe(ramp(2)), probe.seen]
    probe.hybridize(False)
    out["off"] = [probe(ramp(2)), probe.seen]
    out["plain child"] = raises("must also be HybridBlock", stack, mx.gluon.nn.Sequential())
    plain = mx.gluon.nn.Sequential()
    plain.add(Probe())
    plain.hybridize()
    out["reaches children"] = [plain(ramp(2)), plain[0].seen]
    return out


def fusable():
    nn = mx.gluon.nn
    return stack(nn.Conv2D(2, 3), nn.BatchNorm(), nn.Activation("relu"), nn.Dense(2))


def through_files(net, x):
    net.export("net")
    return mx.gluon.SymbolBlock.imports("net-symbol.json", "data", "net-0000.params")(x)


@case
def optimize_for(rng):
    """MKLDNN is the name of the built-in fusing back end. Its results are pinned, not the graph it makes."""
    net, x, out = fusable(), rand(rng, 4, 2, 4, 4), Out()
    net.initialize(mx.init.Constant(0.1))
    out["backend is required"] = raises('Must specify "backend"', net.optimize_for, x)
    out["returns"] = net.optimize_for(x, backend="MKLDNN")
    out["settles shapes"] = shapes(net)
    out["exports without a forward pass"] = through_files(net, x)
    return out


@case
def optimize_for_again(rng):
    x, out = rand(rng, 4, 2, 4, 4), Out()
    net = fill(fusable(), rng, x)
    out["plain"] = net(x)
    net.optimize_for(x, backend="MKLDNN")
    out["optimized"] = net(x)
    net.optimize_for(x, backend="MKLDNN", clear=False)
    out["chained"] = [net(x), through_files(net, x)]
    net.optimize_for(x, backend="MKLDNN", clear=True)
    out["from scratch"] = net(x)
    net.hybridize(backend="MKLDNN", static_alloc=True)
    out["through hybridize"] = net(x)
    return out


@case
def optimize_for_on_a_symbol(rng):
    x = rand(rng, 4, 2, 4, 4)
    net = fill(fusable(), rng, x)
    graph = net(mx.sym.var("data"))
    values = {name: p.data() for name, p in net.collect_params().items()} | {"data": x}
    args = {name: values[name] for name in graph.list_arguments()}
    aux = {name: values[name] for name in graph.list_auxiliary_states()}
    before = graph.tojson()
    fused = graph.optimize_for("MKLDNN", args, aux, ctx=mx.cpu())
    return {
        "value": fused.bind(mx.cpu(), args, aux_states=aux).forward(),
        "original is untouched": graph.tojson() == before,
    }


@case
def graph_inputs_are_checked(rng):
    class Spare(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.used = mx.gluon.nn.Dense(2, in_units=2, prefix="used_")
            self.spare = mx.gluon.nn.Dense(2, in_units=2, use_bias=False, prefix="spare_")

        def hybrid_forward(self, F, x):
            return self.used(x)

    net, x = fill(Spare(), rng), rand(rng, 1, 2)
    net.hybridize()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        y = net(x)
    stray = mx.gluon.nn.HybridLambda(lambda F, v: F.elemwise_add(v, F.var("stray")))
    stray.hybridize()
    return {
        "output": y,
        "warns of an unused parameter": any("spare_weight" in str(w.message) for w in caught),
        "unknown input": raises("Unknown input to HybridBlock", stray, x),
    }


@case
def hooks(rng):
    out, log, x = Out(), [], rand(rng, 2, 4)
    net = fill(two_layers(), rng, x)
    before = net.register_forward_pre_hook(lambda b, args: log.append(["pre", b.name, len(args)]))
    net.first.register_forward_hook(
        lambda b, args, y: log.append(["post", b.name, isinstance(y, mx.sym.Symbol)])
    )
    net.register_forward_hook(lambda b, args, y: log.append(["post", b.name, y.shape]) or y * 0)
    out["return value is ignored"] = [net(x), log]
    log.clear()
    before.detach()
    net.hybridize()
    net(x)
    net(x)
    out["hybridized"] = log
    visited = []
    out["apply"] = [net.apply(lambda b: visited.append(b.name)) is net, visited]
    return out


@case
def cast(rng):
    nn, out = mx.gluon.nn, Out()
    net = fill(stack(nn.Dense(3), nn.BatchNorm(), nn.Dense(2)), rng, rand(rng, 2, 4))
    net.hybridize()
    net.cast("float64")
    out["float64"] = [net(rand(rng, 2, 4, dtype="float64")).astype("float32"), [g.dtype for g in grads(net)]]
    out["float32 input"] = raises(None, net, rand(rng, 2, 4))
    net.cast("float16")
    out["BatchNorm stays float32"] = [w.dtype for w in weights(net)]
    out["dtype argument"] = both_modes(nn.Dense(2, dtype="float64"), rng, rand(rng, 2, 3, dtype="float64"))
    return out


@case
def constants(rng):
    class Shift(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.table = self.params.get_constant("table", [[1, 2, 3]])
            self.dense = mx.gluon.nn.Dense(2)

        def hybrid_forward(self, F, x, table):
            return self.dense(F.broadcast_mul(x, table))

    block = Shift()
    out = Out(both_modes(block, rng, rand(rng, 2, 3)))
    mx.gluon.Trainer(block.collect_params(), "sgd", {"wd": 1.0}).step(1)
    out["after a step"] = weights(block)
    block.initialize(mx.init.Zero(), force_reinit=True)
    block.collect_params().setattr("grad_req", "write")
    out["stays constant"] = [block.table.name, block.table.grad_req, block.table.data()]
    return out


@case
def batchnorm_statistics(rng):
    out = Out()
    for hybrid in (False, True):
        bn = fill(mx.gluon.nn.BatchNorm(momentum=0.7, in_channels=2), rng)
        bn.hybridize(hybrid)
        for step in range(2):
            out[f"{hybrid}: train {step}"] = [backprop(bn, rand(rng, 3, 2, 2, 2, hi=3)), weights(bn)[2:]]
        x = rand(rng, 3, 2, 2, 2)
        out[f"{hybrid}: predict"] = [bn(x), weights(bn)[2:]]
        x.attach_grad()
        with mx.autograd.record(train_mode=False):
            y = bn(x)
        y.backward(train_mode=False)
        out[f"{hybrid}: recorded in predict mode"] = [y, x.grad, weights(bn)[2:]]
    return out


@case(slack=5)
def normalization_layers(rng):
    nn = mx.gluon.nn
    return each(
        rng,
        {
            "batch, last axis": nn.BatchNorm(axis=-1, epsilon=0.1),
            "batch, no scale": nn.BatchNorm(scale=False, center=False),
            "batch, global": nn.BatchNorm(use_global_stats=True),
            "layer": nn.LayerNorm(),
            "layer, axis 1": nn.LayerNorm(axis=1, center=False, epsilon=0.1),
            "instance": nn.InstanceNorm(),
            "instance, scaled": nn.InstanceNorm(scale=True, axis=2),
            "group": nn.GroupNorm(num_groups=2),
        },
        2,
        4,
        3,
    ) | each(rng, {"batch with relu": nn.BatchNormReLU()}, 2, 2, 2, 2)


@case
def dense_and_embedding(rng):
    nn = mx.gluon.nn
    out = each(
        rng,
        {
            "flattening": nn.Dense(2),
            "last axis": nn.Dense(2, flatten=False, activation="sigmoid"),
            "no bias": nn.Dense(1, use_bias=False),
            "Flatten": nn.Flatten(),
            "Dropout(0)": nn.Dropout(0),
            "named lambda": nn.HybridLambda("tanh"),
            "lambda": nn.HybridLambda(lambda F, x: F.square(x)),
        },
        2,
        3,
        2,
    )
    out["Lambda"] = backprop(nn.Lambda("exp"), rand(rng, 3))
    out["vector input"] = both_modes(nn.Dense(2), rng, rand(rng, 3))
    for dtype in ("float32", "int32"):
        out[f"Embedding of {dtype}"] = both_modes(
            nn.Embedding(4, 2), rng, ints(rng, 4, 2, 3, dtype=dtype), wrt=[]
        )
    with mx.autograd.train_mode():
        dropped = nn.Dropout(0.75, axes=(1,))(mx.nd.ones((200, 3))).asnumpy()
    out["Dropout shares its mask along axes"] = sorted({tuple(row) for row in dropped.tolist()})
    return out


@case
def activations(rng):
    nn = mx.gluon.nn
    layers = {name: nn.Activation(name) for name in ("relu", "sigmoid", "tanh", "softrelu", "softsign")}
    layers |= {
        "leaky": nn.LeakyReLU(0.2),
        "prelu": nn.PReLU(),
        "prelu per channel": nn.PReLU(in_channels=3),
        "elu": nn.ELU(0.7),
        "gelu": nn.GELU(),
        "swish": nn.Swish(1.5),
    }
    out = {name: both_modes(layer, rng, rand(rng, 2, 3, lo=-3, hi=3)) for name, layer in layers.items()}
    # MXNet's SELU gradient is wrong below zero, so only the value is pinned there.
    return out | {
        "selu": [nn.SELU()(rand(rng, 2, 3, lo=-3, hi=3)), both_modes(nn.SELU(), rng, rand(rng, 3, lo=0.1))]
    }


@case
def convolutions(rng):
    nn = mx.gluon.nn
    return (
        each(
            rng,
            {
                "1d": nn.Conv1D(2, 3, strides=2, padding=1),
                "1d dilated": nn.Conv1D(2, 2, dilation=3, activation="relu"),
            },
            2,
            2,
            6,
        )
        | each(
            rng,
            {
                "2d": nn.Conv2D(2, (2, 3), strides=(2, 1), padding=(0, 1)),
                "2d grouped": nn.Conv2D(4, 2, groups=2, dilation=(1, 2), use_bias=False),
            },
            1,
            4,
            3,
            4,
        )
        | each(rng, {"3d": nn.Conv3D(2, (1, 2, 2), padding=(1, 0, 0))}, 1, 2, 2, 3, 2)
    )


@case
def transposed_convolutions(rng):
    nn = mx.gluon.nn
    return (
        each(
            rng,
            {
                "1d": nn.Conv1DTranspose(3, 3, strides=2, padding=1, output_padding=1),
                "1d dilated": nn.Conv1DTranspose(1, 2, dilation=2),
            },
            2,
            2,
            3,
        )
        | each(
            rng,
            {
                "2d": nn.Conv2DTranspose(1, (2, 3), strides=(2, 1), padding=(0, 1)),
                "2d grouped": nn.Conv2DTranspose(2, 2, groups=2, in_channels=4),
            },
            1,
            4,
            2,
            3,
        )
        | each(rng, {"3d": nn.Conv3DTranspose(1, 2, strides=(1, 2, 1))}, 1, 2, 2, 2, 1)
    )


@case
def pooling(rng):
    nn = mx.gluon.nn
    return (
        each(
            rng,
            {
                "max 1d": nn.MaxPool1D(),
                "avg 1d": nn.AvgPool1D(3, 2, 1),
                "max 1d, channels last": nn.MaxPool1D(layout="NWC"),
                "global max 1d": nn.GlobalMaxPool1D(),
                "global avg 1d": nn.GlobalAvgPool1D(),
            },
            1,
            2,
            5,
        )
        | each(
            rng,
            {
                "max 2d": nn.MaxPool2D(3, 2, 1),
                "max ceil": nn.MaxPool2D(2, ceil_mode=True),
                "avg without pad": nn.AvgPool2D(3, 2, 1, count_include_pad=False),
                "avg ceil": nn.AvgPool2D(2, ceil_mode=True),
                "global max 2d": nn.GlobalMaxPool2D(),
                "global avg 2d": nn.GlobalAvgPool2D(),
                "reflection": nn.ReflectionPad2D(1),
            },
            1,
            1,
            5,
            4,
        )
        | each(
            rng,
            {
                "max 3d": nn.MaxPool3D(),
                "avg 3d": nn.AvgPool3D((1, 2, 2)),
                "global max 3d": nn.GlobalMaxPool3D(),
                "global avg 3d": nn.GlobalAvgPool3D(),
            },
            1,
            2,
            2,
            2,
            3,
        )
    )


@case
def contrib_layers(rng):
    extra = mx.gluon.contrib.nn
    branches = extra.HybridConcurrent(axis=1)
    branches.add(mx.gluon.nn.Dense(2), extra.Identity())
    return (
        each(rng, {"concurrent": branches}, 2, 3)
        | each(rng, {"shuffle 1d": extra.PixelShuffle1D(2)}, 1, 4, 2)
        | each(rng, {"shuffle 2d": extra.PixelShuffle2D((2, 3))}, 1, 6, 2, 1)
    )


@case
def more_contrib_layers(rng):
    contrib, out = mx.gluon.contrib, {}
    out |= each(rng, {"shuffle 3d": contrib.nn.PixelShuffle3D((2, 1, 3))}, 1, 6, 1, 2, 2)
    window = {"kernel_size": (2, 3), "padding": (0, 1), "num_deformable_group": 2, "in_channels": 2}
    for kind in (contrib.cnn.DeformableConvolution, contrib.cnn.ModulatedDeformableConvolution):
        layer = kind(4, activation="tanh", offset_use_bias=False, **window)
        layer.initialize()
        layer.hybridize()
        layer(rand(rng, 1, 2, 3, 3))
        for param in layer.collect_params().values():
            param.set_data(rand(rng, *param.shape) / 2)
        out[layer.name] = [list(layer.collect_params()), layer(rand(rng, 1, 2, 3, 3))]
    norm = contrib.nn.SyncBatchNorm(num_devices=1)
    norm.initialize()
    with mx.autograd.train_mode():
        out["synchronized"] = [repr(norm), norm(rand(rng, 3, 2, 1, 2))]
    return out


@case
def regression_losses(rng):
    loss, out = mx.gluon.loss, {}
    kinds = {
        "l2": loss.L2Loss(),
        "l2 weighted": loss.L2Loss(weight=3),
        "l1": loss.L1Loss(),
        "huber": loss.HuberLoss(rho=0.4),
        "batch axis 1": loss.L1Loss(batch_axis=1),
        "poisson": loss.PoissonNLLLoss(),
    }
    for name, f in kinds.items():
        out[name] = both_modes(f, rng, rand(rng, 2, 3), rand(rng, 2, 3, lo=0), rand(rng, 2, 1, lo=0), wrt=[0])
    out["label is reshaped"] = both_modes(loss.L2Loss(), rng, rand(rng, 3, 1), rand(rng, 3), wrt=[0])
    full = loss.PoissonNLLLoss(from_logits=False, compute_full=True)
    out["poisson full"] = full(rand(rng, 2, 3, lo=0.2), ints(rng, 4, 2, 3) + 1)
    return out


@case
def classification_losses(rng):
    loss = mx.gluon.loss
    bits, soft = ints(rng, 2, 2, 3), rand(rng, 2, 3).softmax()
    table = {
        "softmax": (loss.SoftmaxCrossEntropyLoss(), ints(rng, 3, 2), rand(rng, 2, 1, lo=0)),
        "dense label": (loss.SoftmaxCELoss(sparse_label=False), soft),
        "logits": (loss.SoftmaxCELoss(from_logits=True), ints(rng, 3, 2)),
        "axis 0": (loss.SoftmaxCELoss(axis=0, batch_axis=1), ints(rng, 2, 3)),
        "sigmoid": (loss.SigmoidBCELoss(), bits),
        "pos_weight": (loss.SigmoidBCELoss(), bits, None, rand(rng, 1, 3, lo=1, hi=3)),
        "kl": (loss.KLDivLoss(), soft),
        "kl of scores": (loss.KLDivLoss(from_logits=False), soft),
        "hinge": (loss.HingeLoss(margin=0.5), bits * 2 - 1),
        "squared hinge": (loss.SquaredHingeLoss(), bits * 2 - 1),
        "logistic": (loss.LogisticLoss(), bits * 2 - 1),
        "binary": (loss.LogisticLoss(label_format="binary"), bits),
    }
    out = {
        name: both_modes(f, rng, rand(rng, 2, 3, lo=-3, hi=3), *rest, wrt=[0])
        for name, (f, *rest) in table.items()
    }
    out["probabilities"] = both_modes(loss.SigmoidBCELoss(from_sigmoid=True), rng, soft, bits, wrt=[0])
    return out


@case
def structured_losses(rng):
    loss, nd = mx.gluon.loss, mx.nd
    a, b, c = (rand(rng, 3, 4) for _ in range(3))
    padded = nd.array([[0, 1, 1], [2, -1, -1]])
    return {
        "triplet": both_modes(loss.TripletLoss(margin=2), rng, a, b, c),
        "cosine": both_modes(
            loss.CosineEmbeddingLoss(margin=-0.5), rng, a, b, nd.array([1, -1, -1]), wrt=[0, 1]
        ),
        "sdml": backprop(loss.SDMLLoss(), a, b),
        "ctc": both_modes(loss.CTCLoss(), rng, rand(rng, 2, 5, 4), padded, wrt=[0]),
        "ctc with lengths": both_modes(
            loss.CTCLoss(layout="TNC"),
            rng,
            rand(rng, 5, 2, 4),
            padded.abs(),
            nd.array([5, 3]),
            nd.array([2, 1]),
            wrt=[0],
        ),
    }
