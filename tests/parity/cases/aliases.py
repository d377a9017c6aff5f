"""Which results share memory with their input, so that a write to them reaches it."""

import copy

import mxnet as mx
import numpy as np

from kit import Out, case, ramp

nd, sym, utils = mx.nd, mx.sym, mx.gluon.utils
SHAPES = [(4,), (2, 2), (4, 1)]
METHODS = {
    "T": lambda x: x.T,
    "transpose": lambda x: x.transpose(),
    "[...]": lambda x: x[...],
    "[None]": lambda x: x[None],
    "[-1]": lambda x: x[-1],
    "[:2]": lambda x: x[:2],
    "[::2]": lambda x: x[::2],
    "[..., :1]": lambda x: x[..., :1],
    "[[0]]": lambda x: x[[0]],
    "iter": lambda x: next(iter(x)),
    "reshape": lambda x: x.reshape(-1),
    "flatten": lambda x: x.flatten(),
    "squeeze": lambda x: x.squeeze(),
    "astype": lambda x: x.astype("float32"),
    "astype without copy": lambda x: x.astype("float32", copy=False),
    "copy.copy": copy.copy,
    "detach": lambda x: x.detach(),
    "as_in_context": lambda x: x.as_in_context(mx.cpu()),
    "as_np_ndarray": lambda x: x.as_np_ndarray(),
    "as_nd_ndarray": lambda x: x.as_nd_ndarray(),
    "split_data": lambda x: utils.split_data(x, 2)[1],
    "split_data, by the last axis": lambda x: utils.split_data(x, 1, batch_axis=-1)[0],
    "split_and_load": lambda x: utils.split_and_load(x, [mx.cpu(0), mx.cpu(1)])[0],
}


def shares(call, x):
    result = call(x)
    result += 1
    return bool(x.asnumpy().any())


def table(module, calls):
    return {label: [shares(call, module.zeros(shape)) for shape in SHAPES] for label, call in calls.items()}


@case
def of_nd(rng):
    functions = {
        "array": nd.array,
        "nd.reshape": lambda x: nd.reshape(x, -1),
        "expand_dims in place": lambda x: x.expand_dims(0, inplace=True),
        "tostype": lambda x: x.tostype("default"),
        "concatenate": lambda x: nd.concatenate([x], always_copy=False),
    }
    return table(nd, {**METHODS, **functions})


@case
def of_np(rng):
    mx.npx.set_np()
    names = ("array", "ravel", "squeeze", "transpose", "copy")
    return table(mx.np, {**METHODS, **{f"np.{name}": getattr(mx.np, name) for name in names}})


@case
def a_reshaped_executor(rng):
    out = Out()
    for label, shape in {"smaller": (2, 2), "as large": (2, 3)}.items():
        executor = (sym.var("x") ** 2).simple_bind(mx.cpu(), x=(3, 2))
        executor.arg_dict["x"][:] = ramp(3, 2)
        reshaped = executor.reshape(x=shape)
        out[f"{label}: output"] = reshaped.forward(is_train=True)[0]
        reshaped.backward(nd.ones(shape))
        reshaped.arg_dict["x"][:] = 9
        out[f"{label}: the first one's arrays"] = [executor.arg_dict["x"], executor.grad_dict["x"]]
    out["larger"] = executor.reshape(allow_up_sizing=True, x=(4, 2)).arg_dict["x"].shape
    return out


def with_state():
    return sym.broadcast_add(sym.var("data"), sym.var("state", shape=(2, 1)))


@case
def a_modules_states_outlast_a_new_shape(rng):
    module = mx.mod.Module(with_state(), label_names=None, state_names=["state"])
    module.bind([("data", (2, 3))], for_training=False)
    module.init_params()
    module.set_states(value=5)
    out = Out()
    for width in (3, 2, 4):
        module.forward(mx.io.DataBatch([ramp(2, width)]))
        out[width] = module.get_outputs()[0]
    return out


@case
def buckets_share_their_states(rng):
    module = mx.mod.BucketingModule(lambda key: (with_state(), ["data"], None), 3, state_names=["state"])
    module.bind([("data", (2, 3))], for_training=False)
    module.init_params()
    out = Out()
    for width in (2, 3):
        module.set_states(value=width)
        shapes = [mx.io.DataDesc("data", (2, width), np.float32)]
        module.forward(mx.io.DataBatch([ramp(2, width)], bucket_key=width, provide_data=shapes))
        out[width] = module.get_outputs()[0]
    return out
