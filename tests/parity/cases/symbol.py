"""mx.sym: graph structure, inference, JSON, executors and control flow."""

import json

import mxnet as mx
import numpy as np

from kit import Out, backprop, both_modes, case, raises, ramp, rand


def small_net():
    s = mx.sym
    body = s.Convolution(s.var("data"), kernel=(2, 2), num_filter=2, name="conv")
    body = s.Activation(s.BatchNorm(body, fix_gamma=False, name="bn"), act_type="tanh", name="act")
    return s.FullyConnected(body, num_hidden=3, name="fc")


def listing(sym):
    return {
        "arguments": sym.list_arguments(),
        "aux": sym.list_auxiliary_states(),
        "inputs": sym.list_inputs(),
        "outputs": sym.list_outputs(),
    }


def variables(names):
    return [mx.sym.var(name) for name in names]


@case
def argument_order(rng):
    s = mx.sym
    a, b, c, w = variables("abcw")
    return {
        "net": listing(small_net()),
        "depth first": listing((c * b) + (a * c)),
        "keywords follow the operator": listing(s.FullyConnected(weight=w, data=a, num_hidden=2, name="f")),
        "no bias": listing(s.FullyConnected(a, num_hidden=2, no_bias=True, name="f")),
        "label": listing(s.SoftmaxOutput(a, name="softmax")),
        "group": listing(s.Group([b + a, c, s.split(a, 2, name="s")])),
        "prelu": listing(s.LeakyReLU(a, act_type="prelu", name="p")),
        "leaky": listing(s.LeakyReLU(a, name="l")),
        "rnn": listing(s.RNN(a, mode="lstm", state_size=2, num_layers=1, state_outputs=True, name="r")),
    }


@case
def operator_names(rng):
    s = mx.sym
    a, b = variables("ab")
    made = [
        a + b,
        a + b,
        a - b,
        a * b,
        a / b,
        a + 1,
        1 - a,
        a * 2,
        2 / a,
        a**2,
        -a,
        a > b,
        a == 1,
        s.broadcast_add(a, b),
        s.FullyConnected(a, num_hidden=1),
        s.concat(a, b),
        a.reshape((-1,)),
        a.sum(),
        s.maximum(a, 0),
        s.zeros((1,)),
    ]
    with mx.name.Prefix("stage_"):
        scoped = [s.relu(a), s.FullyConnected(a, num_hidden=1, name="fc"), s.var("v")]
    return {
        "names": [m.name for m in made],
        "prefixed": [[m.name, m.list_arguments()] for m in scoped],
        "group": s.Group([a, b]).name,
        "repr": [repr(a), repr(s.Group([a, b]))],
        "no truth value": raises(None, bool, a),
    }


@case
def internals(rng):
    net = small_net()
    inner = net.get_internals()
    parts = mx.sym.split(mx.sym.var("x"), num_outputs=3, name="parts")
    return {
        "outputs": inner.list_outputs(),
        "by name": listing(inner["bn_output"]),
        "by position": inner[3].name,
        "children": [net.get_children().list_outputs(), mx.sym.var("v").get_children()],
        "several outputs": [len(parts), [p.list_outputs() for p in parts], parts[1:].list_outputs()],
        "unknown name": raises("Cannot find output", inner.__getitem__, "bn"),
        "past the end": raises(None, parts.__getitem__, 3),
    }


@case
def compose(rng):
    a, b, x = variables("abx")
    top = mx.sym.FullyConnected(a * b, num_hidden=2, name="top")
    bottom = mx.sym.FullyConnected(x, num_hidden=3, name="bottom")
    joined = top(a=bottom, name="joined")
    values = {
        name: rand(rng, *shape)
        for name, shape in zip(joined.list_arguments(), joined.infer_shape(x=(2, 4))[0], strict=True)
    }
    return {
        "keyword": listing(joined),
        "original is untouched": listing(top),
        "value": joined.eval(**values),
        "both replaced": (a - b)(a=x, b=mx.sym.exp(x)).eval(x=ramp(3)),
        "unknown keyword": raises("nope", top, nope=x),
        "both styles": raises("not both", top, x, b=x),
    }


@case
def infer_shape(rng):
    s, net = mx.sym, small_net()
    a, b = variables("ab")
    return {
        "keyword": net.infer_shape(data=(4, 3, 5, 5)),
        "incomplete": net.infer_shape(),
        "from the variable": s.FullyConnected(s.var("v", shape=(2, 7)), num_hidden=3).infer_shape(),
        "reshape codes": a.reshape((0, -3, -2)).infer_shape(a=(2, 3, 4, 5)),
        "full reduction": a.sum().infer_shape(a=(2, 3)),
        "embedding": s.Embedding(a, input_dim=9, output_dim=4).infer_shape(a=(2, 5)),
        "label": s.SoftmaxOutput(a).infer_shape(a=(2, 5)),
        "broadcast": s.broadcast_mul(a, b).infer_shape(a=(2, 1), b=(4, 1, 3)),
        "conflict": raises(None, net.infer_shape, data=(4, 3, 5, 5), fc_weight=(3, 7)),
        "elemwise does not broadcast": raises(None, s.elemwise_add(a, b).infer_shape, a=(2, 3), b=(1, 3)),
    }


@case
def infer_shape_partial(rng):
    s = mx.sym
    a, b = variables("ab")
    branches = s.FullyConnected(a, num_hidden=3, name="left") + s.FullyConnected(
        b, num_hidden=3, name="right"
    )
    inputs, outputs, _ = branches.infer_shape_partial(a=(2, 5))
    return {
        "nothing known": branches.infer_shape_partial()[0][0],
        "one branch": [inputs[:3], outputs],
        "unknown batch": s.FullyConnected(a, num_hidden=3).infer_shape_partial(a=(0, 5)),
        "unknown batch in a conv net": small_net().infer_shape_partial(data=(0, 3, 4, 4)),
        "broadcast gives nothing back": s.broadcast_add(a, b).infer_shape_partial(a=(2, 3)),
        "transpose": s.transpose(a).infer_shape_partial(a=(0, 3, 4)),
    }


@case
def inverse_inference_elementwise(rng):
    s = mx.sym
    a, b, c = variables("abc")
    return {
        "sibling": (a + b).infer_shape(a=(2, 3)),
        "through unary": (s.tanh(s.exp(a) * 2) * b).infer_shape(b=(4, 2)),
        "merging partial shapes": (a - b).infer_shape(a=(2, 0, 4), b=(0, 3, 0)),
        "add_n": s.add_n(a, b, c).infer_shape(c=(5,)),
        "zeros": (s.zeros((0, 3)) + a).get_internals().infer_shape(a=(4, 3)),
        "batch through FullyConnected": (s.FullyConnected(a, num_hidden=3) + b).infer_shape(
            a=(0, 5), b=(2, 3)
        ),
        "through transpose": (s.transpose(a) + b).infer_shape(a=(0, 0), b=(2, 3)),
        "through split": (s.split(a, 2, axis=1)[0] + b).infer_shape(a=(0, 6), b=(4, 3)),
    }


@case
def inverse_inference_concat(rng):
    s = mx.sym
    a, b, c = variables("abc")
    joined = s.concat(a, b, dim=1)
    flat_weights = s._internal._rnn_param_concat(a.reshape(-1), b.reshape(-1), dim=0)
    return {
        "other axes spread": joined.infer_shape(a=(0, 3), b=(2, 4)),
        "other axes from the output": (joined + c).infer_shape(a=(0, 3), b=(0, 4), c=(2, 7)),
        "two unknowns cannot be solved": (joined + c).infer_shape(a=(2, 0), b=(2, 0), c=(2, 7)),
        "reshape solves one unknown": (a.reshape(-1) + c).infer_shape(a=(4, 0), c=(12,)),
        "rnn_param_concat solves it": (flat_weights + c).infer_shape(a=(4, 0), b=(4, 2), c=(20,)),
        "conflict": raises(None, joined.infer_shape, a=(2, 3), b=(3, 3)),
    }


@case
def infer_type(rng):
    s = mx.sym
    a, b = variables("ab")
    return {
        "float64": small_net().infer_type(data="float64"),
        "float16 keeps BatchNorm wide": small_net().infer_type(data=np.float16),
        "backwards": (s.exp(a) + b).infer_type(b="float64"),
        "cast": (s.cast(a, "int32") + b).infer_type(a="float32"),
        "declared": (s.var("v", dtype="float16") * a).infer_type(),
        "unknown": (a + b).infer_type(),
        "partial": (s.cast(a, "float64") + b).infer_type_partial(),
        "argmax": s.argmax(a, axis=0).infer_type(a="float32"),
        "conflict": raises(None, (a + b).infer_type, a="float32", b="int32"),
    }


def marked(attrs):
    """Only the `__name__` entries: MXNet also copies an operator's attributes to the variables it creates."""
    return {k: v for k, v in attrs.items() if k.startswith("__")}


def essentials(graph):
    nodes = [
        [
            n["op"],
            n["name"],
            marked(n.get("attrs", {})) if n["op"] == "null" else n.get("attrs", {}),
            [edge[:2] for edge in n["inputs"]],
        ]
        for n in graph["nodes"]
    ]
    return {"nodes": nodes, **{k: graph[k] for k in ("arg_nodes", "node_row_ptr", "heads")}}


@case
def json_structure(rng):
    net = small_net()
    graph = json.loads(net.tojson())
    a = mx.sym.var("a", shape=(2, 4), dtype="float64", lr_mult=2)
    halves = mx.sym.split(a, num_outputs=2, name="halves")
    other = json.loads(mx.sym.Group([halves[1] * 2.5, halves[0]]).tojson())
    again = mx.sym.load_json(net.tojson())
    return {
        "top level": sorted(graph),
        "version tag": graph["attrs"]["mxnet_version"][0],
        "net": essentials(graph),
        "two heads": essentials(other),
        "round trip": [listing(again), json.loads(again.tojson())["nodes"] == graph["nodes"]],
    }


@case
def attributes(rng):
    with mx.AttrScope(__group__="a"):
        v = mx.sym.var("v", attr={"__note__": "x"}, wd_mult=0.5, init=mx.init.Constant(2))
        fc = mx.sym.FullyConnected(v, num_hidden=2, name="fc", attr={"__mood__": "calm"})
    return {
        "variable": marked(v.list_attr()),
        "single": [fc.attr("num_hidden"), fc.attr("__group__"), fc.attr("absent")],
        "all": {name: marked(attrs) for name, attrs in fc.attr_dict().items()},
    }


@case
def bind(rng):
    out = Out()
    a, b, c = variables("abc")
    args = {name: rand(rng, 3) for name in "abc"}
    buffers = {name: mx.nd.ones(3) for name in "abc"}
    graph = mx.sym.Group([a * b + c, mx.sym.sum(a * a)])
    ex = graph.bind(mx.cpu(), args, args_grad=buffers, grad_req={"a": "write", "b": "add", "c": "null"})
    for step in range(2):
        out[f"forward {step}"] = ex.forward(is_train=True)
        ex.backward([ramp(3), mx.nd.ones(1)])
        out[f"backward {step}"] = buffers
        args["a"][:] = 2
    out["feeding writes into the bound array"] = [ex.forward(c=ramp(3)), args["c"], list(ex.output_dict)]
    out["missing argument"] = raises(None, graph.bind, mx.cpu(), {"a": args["a"], "b": args["b"]})
    return out


@case
def simple_bind(rng):
    out = Out()
    net = mx.sym.SoftmaxOutput(small_net(), name="softmax")
    ex = net.simple_bind(mx.cpu(), data=(3, 1, 3, 3))
    out["allocated"] = [{k: v.shape for k, v in d.items()} for d in (ex.arg_dict, ex.grad_dict, ex.aux_dict)]
    for name in net.list_arguments():
        ex.arg_dict[name][:] = rand(rng, *ex.arg_dict[name].shape)
    ex.arg_dict["softmax_label"][:] = mx.nd.array([0, 2, 1])
    ex.aux_dict["bn_moving_var"][:] = 1
    ex.forward(is_train=True)
    ex.backward()
    out["trained"] = [ex.outputs, ex.grad_dict, ex.aux_dict]
    out["predict"] = ex.forward(is_train=False)
    out["no shapes"] = raises(None, net.simple_bind, mx.cpu())
    return out


def as_block(body):
    class Wrapped(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, *args):
            return body(F, *args)

    return Wrapped()


@case
def foreach(rng):
    def scan(F, xs, h, w):
        ys, states = F.contrib.foreach(
            lambda x, s: (x * s[0], [F.tanh(s[0] * w + x), s[1] + x]), xs, [h, h * 2]
        )
        return ys, states

    def paired(F, xs, ys, h):
        return F.contrib.foreach(lambda pair, s: ([pair[0] + s, pair[1] * s], s * 0.5), [xs, ys], h)

    return {
        "closure": both_modes(as_block(scan), rng, rand(rng, 4, 2), rand(rng, 2), rand(rng, 2)),
        "two sequences": both_modes(as_block(paired), rng, rand(rng, 3, 2), rand(rng, 3, 2), rand(rng, 2)),
    }


@case
def while_loop(rng):
    def loop(F, x, start, limit):
        return F.contrib.while_loop(
            lambda i, v: i < limit, lambda i, v: (v * 2, [i + 1, F.sin(v) + x]), [start, x], max_iterations=5
        )

    out, start = Out(), mx.nd.zeros(1)
    for hybrid in (False, True):
        block = as_block(loop)
        block.hybridize(hybrid)
        for limit in (3, 9):
            steps, final = block(rand(rng, 2), start, mx.nd.array([limit]))
            # Rows past the last iteration hold undefined values.
            out[f"{hybrid}, {limit}"] = [steps.shape, steps[: min(limit, 5)], final]
    out["gradient"] = backprop(lambda x: loop(mx.nd, x, start, 3)[1][1], rand(rng, 2))
    return out


@case
def cond(rng):
    def choose(F, a, b):
        return F.contrib.cond(F.sum(a) > F.sum(b), lambda: a * b, lambda: F.exp(a) - b)

    big, small = rand(rng, 3, lo=1, hi=2), rand(rng, 3)
    block = as_block(choose)
    block.hybridize()
    return {
        "then": both_modes(as_block(choose), rng, big, small),
        "else": both_modes(as_block(choose), rng, small, big),
        "one graph takes both": [block(big, small), block(small, big)],
    }
