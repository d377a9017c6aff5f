"""Operators written in Python: eager, in symbols and in hybridized blocks."""

import json

import mxnet as mx
import numpy as np

from kit import Out, backprop, both_modes, case, ints, raises, rand


class Softmax(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        powers = np.exp(in_data[0].asnumpy())
        self.assign(out_data[0], req[0], mx.nd.array(powers / powers.sum(1, keepdims=True)))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_data[0] - mx.nd.one_hot(in_data[1], out_data[0].shape[1]))


@mx.operator.register("softmax_loss")
class SoftmaxProp(mx.operator.CustomOpProp):
    def __init__(self):
        super().__init__(need_top_grad=False)

    def list_arguments(self):
        return ["data", "label"]

    def infer_shape(self, in_shape):
        return [in_shape[0], (in_shape[0][0],)], [in_shape[0]], []

    def create_operator(self, ctx, shapes, dtypes):
        return Softmax()


class Gate(mx.operator.CustomOp):
    """Two outputs, a state that counts calls in training, and a value kept for the backward pass."""

    def __init__(self, scale):
        self.scale = scale

    def forward(self, is_train, req, in_data, out_data, aux):
        self.mask = in_data[0] > 0
        self.assign(out_data[0], req[0], in_data[0] * self.mask * self.scale)
        out_data[1][:] = in_data[0].sum(1)
        aux[0][:] += is_train

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_grad[0] * self.mask * self.scale + out_grad[1].expand_dims(1))


@mx.operator.register("gate")
class GateProp(mx.operator.CustomOpProp):
    def __init__(self, scale, shape="None"):
        super().__init__()
        self.scale = json.loads(scale)

    def list_outputs(self):
        return ["gated", "total"]

    def list_auxiliary_states(self):
        return ["calls"]

    def infer_shape(self, in_shape):
        return in_shape, [in_shape[0], in_shape[0][:1]], [[1]]

    def declare_backward_dependency(self, out_grad, in_data, out_data):
        return out_grad  # with the default, MXNet fails on two outputs and a state

    def create_operator(self, ctx, shapes, dtypes):
        return Gate(self.scale)


@case
def eager(rng):
    calls, out = mx.nd.zeros(1), Out()
    out["gate"] = backprop(lambda x: mx.nd.Custom(x, calls, scale=2.5, op_type="gate"), rand(rng, 3, 4))
    out["predicting"] = mx.nd.Custom(rand(rng, 3, 4), calls, scale=1, op_type="gate")
    out["calls"] = calls
    label = ints(rng, 4, 3)
    out["loss"] = backprop(lambda x: mx.nd.Custom(x, label, op_type="softmax_loss"), rand(rng, 3, 4))
    out["unknown"] = raises("Cannot find custom operator", mx.nd.Custom, label, op_type="nonesuch")
    return out


@case
def in_a_symbol(rng):
    hidden = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=4, name="fc")
    gate = mx.sym.Custom(hidden, scale=2, shape=(1, 2), op_type="gate")
    net = mx.sym.Custom(
        data=mx.sym.broadcast_mul(gate[0], gate[1].expand_dims(1)), name="top", op_type="softmax_loss"
    )
    net, out = mx.sym.load_json(net.tojson()), Out()
    out["names"] = [net.list_arguments(), net.list_auxiliary_states(), gate.list_outputs()]
    out["attrs"] = [each["attrs"] for each in json.loads(net.tojson())["nodes"] if each["op"] == "Custom"]
    out["shapes"] = net.infer_shape(data=(3, 4))
    executor = net.simple_bind(mx.cpu(), data=(3, 4), grad_req="null")
    out["y"] = executor.forward(True, data=rand(rng, 3, 4), fc_weight=rand(rng, 4, 4))
    out["states"] = executor.aux_arrays
    # MXNet's executor cannot differentiate the gate.
    executor = mx.sym.Custom(hidden, name="top", op_type="softmax_loss").simple_bind(mx.cpu(), data=(3, 4))
    executor.forward(True, data=rand(rng, 3, 4), top_label=ints(rng, 4, 3))
    executor.backward()
    return {**out, "gradient": executor.grad_dict["fc_weight"]}


@case
def in_a_block(rng):
    class Net(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            with self.name_scope():
                self.dense = mx.gluon.nn.Dense(4)
                self.calls = self.params.get("calls", shape=(1,), init="zeros", grad_req="null")

        def hybrid_forward(self, F, x, calls):
            gated, total = F.Custom(self.dense(x), calls, scale=3, op_type="gate")
            return self.dense(gated) + x, total

    net = Net()
    return {**both_modes(net, rng, rand(rng, 3, 4)), "calls": net.calls.data()}
