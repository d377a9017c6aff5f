"""mx.autograd, and how Trainer decides that a gradient is fresh."""

import mxnet as mx

from kit import Out, backprop, case, fill, grads, raises, ramp, rand, weights


def leaf(rng, *shape, **kwargs):
    x = rand(rng, *shape)
    x.attach_grad(**kwargs)
    return x


@case
def grad_req(rng):
    out = Out()
    other = leaf(rng, 3)
    for req in ("write", "add", "null"):
        x = leaf(rng, 3, grad_req=req)
        out[f"{req}: at first"] = x.grad
        for k in (1, 2):
            with mx.autograd.record():
                y = x * x * k + x * other
            y.backward()
            out[f"{req}: pass {k}"] = x.grad
    x = leaf(rng, 3)
    buffer = x.grad
    with mx.autograd.record():
        y = x.exp()
    y.backward()
    out["the buffer is reused"] = buffer
    x.attach_grad()
    out["attaching again"] = [x.grad, buffer]
    out["never attached"] = rand(rng, 2).grad
    return out


@case
def head_gradients(rng):
    out = Out()
    x = leaf(rng, 2, 3)
    for name, heads in {
        "ones": None,
        "given": [rand(rng, 2, 3), rand(rng, 2)],
        "mixed": [None, rand(rng, 2)],
    }.items():
        with mx.autograd.record():
            y = x.tanh()
            z = (y * x).sum(axis=1)
        mx.autograd.backward([y, z], heads)
        out[name] = x.grad
    with mx.autograd.record():
        y = x * 3
    y.backward(ramp(2, 3))
    out["method"] = x.grad
    buffer = mx.nd.ones((2, 3))
    mx.autograd.mark_variables([x], [buffer], "add")
    with mx.autograd.record():
        y = x * x
    y.backward()
    out["mark_variables"] = buffer
    return out


@case
def retain_graph(rng):
    out = Out()
    x = leaf(rng, 3, grad_req="add")
    with mx.autograd.record():
        shared = x.sin()
        a, b = shared * 2, shared * shared
    for name, y in [("a", a), ("b", b), ("a again", a)]:
        y.backward(retain_graph=True)
        out[name] = x.grad
    a.backward()
    out["released"] = [x.grad, raises(None, a.backward)]
    out["never recorded"] = raises(None, (x * 2).backward)
    return out


@case
def scopes(rng):
    ag, out = mx.autograd, Out()

    def state():
        dropped = mx.nd.Dropout(mx.nd.ones(200), p=0.5).asnumpy()
        return [ag.is_recording(), ag.is_training(), sorted(set(dropped.tolist()))]

    out["outside"] = state()
    with ag.record():
        out["record"] = state()
        with ag.pause():
            out["pause"] = state()
            with ag.train_mode():
                out["pause, train_mode"] = state()
        with ag.pause(train_mode=True):
            out["pause(train_mode=True)"] = state()
        with ag.predict_mode():
            out["predict_mode"] = state()
    with ag.record(train_mode=False):
        out["record(train_mode=False)"] = state()
    out["setters return the old value"] = [
        ag.set_training(True),
        ag.set_training(False),
        ag.set_recording(False),
    ]
    return out


@case
def cutting_the_graph(rng):
    def paused(x):
        with mx.autograd.pause():
            c = x * x
        return c * x

    cuts = {
        "pause": paused,
        "detach": lambda x: (x * x).detach() * x,
        "BlockGrad": lambda x: mx.nd.BlockGrad(x * x) * x,
        "through numpy": lambda x: mx.nd.array((x * x).asnumpy()) * x,
        "comparison": lambda x: (x > 0) * x,
        "through ints": lambda x: mx.nd.round(x * 5) + x,
        "copy keeps it": lambda x: x.copy() * x.astype("float32"),
    }
    out = Out({name: backprop(f, rand(rng, 4)) for name, f in cuts.items()})
    x, unused = leaf(rng, 3), leaf(rng, 3)
    x.grad[:], unused.grad[:] = 7, 7
    with mx.autograd.record():
        middle = x * 2
        middle.attach_grad()
        y = middle * middle
    y.backward()
    out["attach_grad on an intermediate"] = [middle.grad, x.grad, unused.grad]
    return out


@case
def custom_function(rng):
    class Scaled(mx.autograd.Function):
        """Its backward is deliberately not the derivative of its forward."""

        def forward(self, a, b):
            self.inside = [mx.autograd.is_recording()]
            self.save_for_backward(a, b)
            return a * b, a.round()

        def backward(self, d_product, d_rounded):
            a, b = self.saved_tensors
            return 10 * d_product * b + d_rounded, -d_product * a

    f = Scaled()
    a, b = rand(rng, 4), rand(rng, 4)
    return {
        "both outputs": backprop(lambda p, q: f(p * 2, q), a, b),
        "recording inside": f.inside,
        "one output": backprop(lambda p, q: Scaled()(p, q)[0].exp(), a, b),
        "unrecorded": Scaled()(a, b),
        "single use": raises("only be called once", f, a, b),
    }


@case
def grad_function(rng):
    x, w = leaf(rng, 2, 3), leaf(rng, 3)
    with mx.autograd.record():
        y = (x * w).sigmoid()
    out = Out()
    out["list"] = mx.autograd.grad(y, [w, x], head_grads=rand(rng, 2, 3), retain_graph=True)
    out["buffers untouched"] = [x.grad, w.grad]
    out["one variable"] = mx.autograd.grad([y], [x], retain_graph=True)
    out["unreachable"] = raises(None, mx.autograd.grad, y, [leaf(rng, 2)])
    return out


@case
def higher_order(rng):
    out = Out()
    for name in ("sin", "log", "sigmoid", "tanh", "sqrt"):
        x = rand(rng, 4, lo=0.3, hi=2)
        x.attach_grad()
        with mx.autograd.record():
            y = getattr(mx.nd, name)(x)
            first = mx.autograd.grad(y, [x], create_graph=True, retain_graph=True)[0]
            penalty = first * first
        penalty.backward()
        out[name] = [first, x.grad]
    return out


@case
def mutation_after_recording(rng):
    out = Out()
    x = leaf(rng, 3)
    with mx.autograd.record():
        y = x.exp()
    x[:] = 0
    y.backward()
    out["exp uses its saved output"] = x.grad
    x -= 0.5
    with mx.autograd.record():
        y = x * x
    y.backward()
    out["a leaf stays attached"] = x.grad
    return out


@case
def through_indexing(rng):
    def filled(x):
        buffer = mx.nd.zeros((3, 4))
        buffer[:] = x * x
        return buffer * 2

    paths = {
        "row": lambda x: x[1] * 2,
        "overlap": lambda x: x[:2] * x[1:],
        "stride": lambda x: x[::-1, ::2],
        "repeated": lambda x: x[[0, 0, 2]],
        "reshape": lambda x: x.reshape(-1, 2)[1:4].T,
        "element": lambda x: x[1, 2] ** 2,
        "broadcast": lambda x: x / (x.sum(axis=0, keepdims=True) + 5),
        "iteration": lambda x: sum(r * i for i, r in enumerate(x)),
        "half of a split": lambda x: x.split(2, axis=1)[1],
        "fresh buffer": filled,
    }
    return {name: backprop(f, rand(rng, 3, 4)) for name, f in paths.items()}


@case
def stale_gradients(rng):
    out, x = Out(), rand(rng, 2, 3)
    both = mx.gluon.nn.Sequential()
    both.add(mx.gluon.nn.Dense(3, in_units=3), mx.gluon.nn.Dense(3, in_units=3))
    fill(both, rng)
    trainer = mx.gluon.Trainer(both.collect_params(), "sgd", {"learning_rate": 0.5, "wd": 0.1})

    def backward(net):
        with mx.autograd.record():
            y = net(x)
        y.backward()

    out["before any backward"] = raises("has not been updated by backward", trainer.step, 1)
    backward(both)
    trainer.step(2)
    out["stepped"] = [weights(both), grads(both)]
    out["twice"] = raises("has not been updated by backward", trainer.step, 2)
    backward(both[1])
    out["one layer unused"] = raises("dense0_", trainer.step, 2)
    trainer.step(2, ignore_stale_grad=True)
    out["ignored"] = weights(both)
    return out


@case
def loss_operators(rng):
    nd, label = mx.nd, mx.nd.array([2, 0, 1])
    ops = {
        "SoftmaxOutput": lambda x: nd.SoftmaxOutput(x, label),
        "ignoring": lambda x: nd.SoftmaxOutput(
            x, label, use_ignore=True, ignore_label=0, normalization="valid", grad_scale=2
        ),
        "linear": lambda x: nd.LinearRegressionOutput(x, ramp(3, 3)),
        "logistic": lambda x: nd.LogisticRegressionOutput(x, nd.eye(3)),
        "MakeLoss": lambda x: nd.MakeLoss(x * x, grad_scale=3),
    }
    return {name: backprop(f, rand(rng, 3, 3)) for name, f in ops.items()}
