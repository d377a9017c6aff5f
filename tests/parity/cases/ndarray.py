"""mx.nd: dtypes, shapes, aliasing, indexing and operators."""

import operator

import mxnet as mx
import numpy as np

from kit import Out, backprop, case, ints, raises, ramp, rand


@case
def default_dtypes(rng):
    nd = mx.nd
    out = {
        f"from numpy {t}": nd.array(np.arange(3, dtype=t)) for t in ("float64", "int64", "uint8", "float16")
    }
    whole = nd.array([1, 2], dtype="int32")
    return out | {
        "list": nd.array([[1, 2]]),
        "from NDArray": nd.array(whole),
        "zeros": nd.zeros(2),
        "full": nd.full((2,), 7),
        "arange": nd.arange(4),
        "repeat": nd.arange(1, 4, 1.5, repeat=2),
        "eye": nd.eye(2, 3, 1),
        "linspace": nd.linspace(0, 1, 4, endpoint=False),
        "like": nd.ones_like(whole),
        "dtype is a scalar type": whole.dtype is np.int32,
        "shape_array": ramp(2, 3).shape_array(),
        "context": str(whole.context),
        "repr": repr(ramp(2, 2)),
    }


@case
def promotion(rng):
    a = mx.nd.array([7, -7, 2], dtype="int32")
    b = mx.nd.array([2, 2, -3], dtype="int32")
    small = mx.nd.array([250, 3], dtype="uint8")
    f = ramp(3)
    return {
        "int / int": a / b,
        "int % int": a % b,
        "int * 2": a * 2,
        "int + 1": a + 1,
        "int / 2": a / 2,
        "uint8 wraps": small + small,
        "float % negative": (f - 1.5) % -2,
        "rpow": 2**f,
        "rsub": 1 - f,
        "int sum": a.sum(),
        "truncating cast": mx.nd.array([1.9, -1.9]).astype("int32"),
        "float + int": raises(None, operator.add, f, a),
        "float32 * float64": raises(None, operator.mul, f, f.astype("float64")),
        "float32 + float16": raises(None, operator.add, f, f.astype("float16")),
        "numpy scalar": f * np.float64(0.5),
        "numpy operand": raises("not supported", operator.add, f, np.ones(3)),
    }


@case
def comparisons(rng):
    out = {}
    for dtype in ("float32", "int32", "float64"):
        a, b = ints(rng, 3, 2, 3, dtype=dtype), ints(rng, 3, 3, dtype=dtype)
        for name in ("eq", "ne", "lt", "ge"):
            out[f"{dtype} {name}"] = [getattr(operator, name)(a, b), getattr(operator, name)(1, a)]
    a, b = mx.nd.array([0, 2, -1, 0]), mx.nd.array([0, 0, 3, 5])
    out["logical"] = [
        mx.nd.logical_and(a, b),
        mx.nd.logical_or(a, b),
        mx.nd.logical_xor(a, b),
        mx.nd.logical_not(a),
    ]
    out["where"] = [mx.nd.where(a, a, b), mx.nd.where(mx.nd.array([1, 0]), ramp(2, 3), -ramp(2, 3))]
    out["bool"] = [bool(a[1] > 1), bool(a[0]), raises("ambiguous", bool, a)]
    out["usable as a key"] = {a: 1, b: 2}[b]
    return out


@case
def reductions(rng):
    x = rand(rng, 2, 3, 4)
    out = {}
    for name in ("sum", "mean", "max", "min", "prod"):
        f = getattr(x, name)
        out[name] = [
            f(),
            f(axis=()),
            f(axis=-1),
            f(axis=(0, 2), keepdims=True),
            f(axis=1, exclude=True),
            f(keepdims=True),
        ]
    out["norm"] = [x.norm(), x.norm(ord=1, axis=1), x.norm(axis=-1, keepdims=True)]
    out["arg"] = [x.argmax(axis=1), x.argmin(axis=-1, keepdims=True), x[0, 0].argmax(axis=0)]
    out["vector"] = [
        x[0, 0].sum(axis=0),
        mx.nd.dot(x[0, 0], x[0, 1]),
        x[0, 0, 0],
        mx.nd.ones((1, 1)).squeeze(),
    ]
    out["asscalar"] = [
        x.sum().asscalar(),
        type(x.sum().asscalar()).__name__,
        raises("not a scalar", x.asscalar),
    ]
    out["nansum"] = mx.nd.nansum(mx.nd.array([1, float("nan"), 2]))
    return out


@case
def reshape_codes(rng):
    x = ramp(2, 3, 4, 5)
    specs = [
        (0, -1),
        (-1, 0),
        (-2,),
        (0, -3, 0),
        (-3, -3),
        (-3, -2),
        (0, 0, -4, 2, -1, -2),
        (-4, 1, 2, -2),
        (-2, 1, 1),
        (0, -4, -1, 3, -3),
        (-1,),
    ]
    out = {str(s): [x.reshape(s).shape, mx.nd.reshape(x, shape=s).shape] for s in specs}
    out["reverse"] = [x.reshape(s, reverse=True).shape for s in [(-1, 0), (-1, 0, 0), (-1, -3)]]
    out["call styles"] = [x.reshape(6, 20).shape, x.reshape(shape=(0, -1)).shape, x.reshape(-1).shape]
    out["like"] = mx.nd.reshape_like(ramp(6), ramp(3, 2))
    out["flatten"] = [x.flatten().shape, ramp(3).flatten().shape, x.expand_dims(-1).shape, x.T.shape]
    out["two unknowns"] = raises(None, mx.nd.reshape, x, shape=(-1, -1))
    out["wrong size"] = raises(None, x.reshape, (7, 30))
    return out


@case
def views_write_through(rng):
    makers = {
        "row": lambda x: x[1],
        "rows": lambda x: x[1:3],
        "part of a row": lambda x: x[1, 1:3],
        "element": lambda x: x[2, 1],
        "everything": lambda x: x[:],
        "reshape method": lambda x: x.reshape(-1),
        "detach": lambda x: x.detach(),
        "view of a view": lambda x: x.reshape(6, 2)[2:5][1],
        "same context": lambda x: x.as_in_context(mx.cpu()),
        "astype no copy": lambda x: x.astype("float32", copy=False),
        "expand in place": lambda x: x.expand_dims(0, inplace=True),
        "first from iter": lambda x: next(iter(x)),
    }
    out = Out()
    for name, make in makers.items():
        x = ramp(3, 4)
        view = make(x)
        view[:] = -1
        out[f"{name}: base"] = x
        x *= 3
        out[f"{name}: view"] = view
    return out


@case
def copies_do_not_alias(rng):
    makers = {
        "column": lambda x: x[:, 1],
        "stride": lambda x: x[::2],
        "list": lambda x: x[[0, 1]],
        "T": lambda x: x.T,
        "reshape op": lambda x: mx.nd.reshape(x, shape=(-1,)),
        "slice op": lambda x: x.slice_axis(0, 0, 2),
        "copy": lambda x: x.copy(),
        "astype": lambda x: x.astype("float32"),
        "array": mx.nd.array,
        "expand_dims": lambda x: x.expand_dims(0),
        "flatten": lambda x: x.flatten(),
        "asnumpy": lambda x: x.asnumpy(),
    }
    out = Out()
    for name, make in makers.items():
        x = ramp(3, 3)
        make(x)[:] = -1
        out[name] = x
    source = np.ones(3, dtype="float32")
    x = mx.nd.array(source)
    source[:] = 5
    out["numpy source"] = x
    return out


@case
def in_place(rng):
    out = Out()
    x = ramp(2, 3)
    alias, row = x, x[1]
    x += ramp(3)
    x *= 2
    x -= mx.nd.ones((2, 1))
    x /= 4
    x %= 2
    out["arithmetic"] = [x is alias, alias, row]
    x **= 2
    out["power rebinds"] = [x is alias, alias, x]
    x[:, 1] += 10
    x[0][1:] *= -1
    out["indexed"] = x
    before = x + 0
    x[:] = x[::-1]
    out["self assignment"] = [before, x]
    return out


@case
def out_argument(rng):
    out = Out()
    a, b, target = rand(rng, 2, 3), rand(rng, 2, 3), mx.nd.zeros((2, 3))
    out["returns it"] = [mx.nd.elemwise_add(a, b, out=target) is target, target]
    mx.nd.relu(a, out=a)
    out["same as input"] = a
    big = mx.nd.zeros((4, 2))
    mx.nd.dot(a, b, transpose_b=True, out=big[1:3])
    out["into a view"] = big
    parts = [mx.nd.zeros((1, 3)), mx.nd.zeros((1, 3))]
    mx.nd.split(b, num_outputs=2, axis=0, out=parts)
    out["several"] = parts
    whole = mx.nd.zeros((2, 3), dtype="int32")
    out["copyto casts"] = [(b * 9).copyto(whole) is whole, whole]
    out["wrong shape"] = raises(None, mx.nd.relu, a, out=mx.nd.zeros((5,)))
    return out


@case
def indexing_read(rng):
    x, s = ramp(3, 4, 2), np.s_
    keys = {
        "negative": s[-1, -2],
        "steps": s[::-1, 3:0:-2],
        "ellipsis": s[..., 1],
        "new axis": s[:, None, 0],
        "clamped": s[1:99],
        "scalar": s[2, 3, 1],
        "list": s[[2, 0, 2]],
        "paired": s[[0, 2], [1, 3]],
        "split": s[[0, 2], :, [1, 0]],
        "float index": mx.nd.array([2, 0]),
        "numpy": np.array([[0], [2]]),
        "int index": s[:, mx.nd.array([3, 1], dtype="int32")],
        "numpy integer": np.int64(1),
        "mixed": s[1, [0, 3], ::-1],
    }
    return {name: x[key] for name, key in keys.items()} | {
        "out of range": raises("out of bounds", x.__getitem__, 3),
        "sizes": [len(x), x.size, x.ndim],
        "iteration": list(ramp(3)),
    }


@case
def indexing_write(rng):
    s = np.s_
    writes = {
        "scalar": (s[1, 2], 9),
        "broadcast": (s[:2], ramp(4)),
        "numpy": (s[:, 1], np.array([7, 8, 9])),
        "list": (0, [4, 3, 2, 1]),
        "reversed": (s[::-2, ::3], ramp(2, 2)),
        "pairs": (s[[0, 2], [3, 1]], ramp(2) - 5),
        "float index": (mx.nd.array([2, 0]), -1),
        "ellipsis": (s[..., -1], 0.5),
        "all": (s[:], ramp(3, 1)),
        "other dtype": (s[:], ramp(3, 4, dtype="int32") * 2),
    }
    out = Out()
    for name, (key, value) in writes.items():
        x = ramp(3, 4)
        x[key] = value
        out[name] = x
    whole = mx.nd.zeros(3, dtype="int32")
    whole[1] = 2.7
    out["into ints"] = whole
    return out


@case
def wide_and_narrow_dtypes(rng):
    d, h = rand(rng, 3, 3, dtype="float64"), rand(rng, 2, 3, dtype="float16")
    big = mx.nd.array(np.array([2**53 + 1, -(2**40)]), dtype="int64")
    return {
        "float64": [
            d + d * d,
            mx.nd.dot(d, d),
            d.exp(),
            d.sum(),
            d.softmax(),
            d + 0.1,
            mx.nd.array([0.1], dtype="float64"),
        ],
        "float64 gradient": backprop(mx.nd.tanh, d),
        "int64": [
            big,
            big + big,
            big[::-1],
            big.max(),
            mx.nd.concat(big, big, dim=0),
            mx.nd.arange(3, dtype="int64"),
        ],
        "float16": [h * h, h + 1, h.sum(), h.astype("float32"), mx.nd.array([7e4, 2049]).astype("float16")],
        "int8": mx.nd.array([100, -100], dtype="int8") + mx.nd.array([100, -100], dtype="int8"),
    }


@case
def gather_and_order(rng):
    nd, x = mx.nd, rand(rng, 3, 4)
    wild = nd.array([-1, 1, 5])
    return {
        "take": [nd.take(x, wild), nd.take(x, wild, axis=1, mode="wrap")],
        "pick": [nd.pick(x, wild), nd.pick(x, wild, axis=1, keepdims=True, mode="wrap")],
        "one_hot": [nd.one_hot(wild, 3), nd.one_hot(wild, 2, on_value=5, off_value=-1, dtype="int32")],
        "gather_nd": nd.gather_nd(x, nd.array([[0, 2], [3, 1]])),
        "scatter_nd": nd.scatter_nd(nd.array([5, 6]), nd.array([[0, 1], [2, 0]]), shape=(2, 3)),
        "topk": [
            nd.topk(x),
            nd.topk(x, k=2, ret_typ="both"),
            nd.topk(x, axis=0, k=2, ret_typ="mask", is_ascend=True),
        ],
        "sort": [nd.sort(x, is_ascend=False), nd.argsort(x, axis=0), nd.argsort(x, dtype="int32")],
        "take gradient": backprop(nd.take, x, nd.array([2, 2, 0]), wrt=[0]),
    }


@case
def layout_operators(rng):
    nd, x = mx.nd, ramp(2, 3, 2)
    lengths = nd.array([1, 2, 1])
    return {
        "concat defaults to axis 1": nd.concat(x, x),
        "stack": nd.stack(x[0], x[1], axis=-1),
        "split": [nd.split(x, 3, squeeze_axis=True), nd.split(x, 1, axis=0)],
        "slices": [
            nd.slice(x, begin=(None, 2), end=(1, None), step=(1, -1)),
            nd.slice_like(x, ramp(1, 2, 9), axes=(0, 1)),
        ],
        "repeat": [nd.repeat(x[0], 2), nd.tile(x[0], (2, 1, 2))],
        "flip": nd.flip(x, 1),
        "swap": nd.swapaxes(x, 0, 2),
        "broadcast": [nd.broadcast_to(ramp(2, 1), (0, 3)), nd.broadcast_axis(ramp(1, 2), axis=0, size=2)],
        "pad": [
            nd.pad(ramp(1, 1, 2, 3), mode=m, pad_width=(0, 0, 0, 0, 1, 0, 1, 2))
            for m in ("constant", "edge", "reflect")
        ],
        "dot": [nd.dot(x, ramp(2, 2, 2)), nd.batch_dot(x, x, transpose_a=True)],
        "sequence": [
            nd.SequenceMask(x, lengths, True, value=-1),
            nd.SequenceLast(x, lengths, True),
            nd.SequenceReverse(x, lengths, True),
            nd.SequenceMask(x),
        ],
        "elemwise does not broadcast": raises(None, nd.elemwise_add, x, x[:1]),
    }


@case
def elementwise_edges(rng):
    nd = mx.nd
    halves = nd.array([-2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5])
    out = {
        name: getattr(nd, name)(halves) for name in ("round", "rint", "fix", "floor", "ceil", "trunc", "sign")
    }
    kinks = {
        "relu": nd.relu,
        "abs": nd.abs,
        "clip": lambda v: v.clip(-1, 1),
        "maximum": lambda v: nd.maximum(v, 0),
        "minimum of two": lambda v: nd.minimum(v, nd.zeros_like(v)),
        "smooth_l1": lambda v: nd.smooth_l1(v, scalar=2),
        "hard_sigmoid": nd.hard_sigmoid,
        "softmax": lambda v: nd.softmax(v, temperature=2.0),
    }
    out |= {f"{name} gradient": backprop(f, nd.array([-2, -1, 0, 0.1, 1, 2])) for name, f in kinks.items()}
    out["tied max gradient"] = backprop(nd.max, nd.array([3, 1, 3]))
    out["non-finite"] = [nd.log(nd.array([0, -1])), nd.array([1, 0]) / 0]
    return out
