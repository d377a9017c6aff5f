"""More rows for the table of samples.py: odd dtypes and attributes, ties, and calls that must fail."""

import numpy as np

from tests.ops.rows import A, At, X, row

NAN, INF = float("nan"), float("inf")
WHOLE = A([-7, -1, 0, 2, 9], "int32")
BYTES = A([0, 5, 200], "uint8")


def values(op, *inputs, **attrs):
    row(op, *inputs, gradient=None, **attrs)


def kink(op, *inputs, **attrs):
    """At a point where there is no derivative, the gradient is the one that MXNet chooses."""
    inputs = [At(each) if isinstance(each, list) else each for each in inputs]
    row(op, *inputs, gradient="recorded", train=True, **attrs)


def rejected(op, *inputs, **attrs):
    row(op, *inputs, rejected=True, **attrs)


# Integers and float16

for op in ("abs", "square", "rint", "degrees"):
    values(op, WHOLE)
for op in ("div", "mod"):
    values(f"broadcast_{op}", A([[-7], [7]], "int32"), A([-2, 3], "int32"))
values("broadcast_power", A([[-7], [-1], [1], [2]], "int32"), A([-2, -1, 0, 3], "int32"))
values("_mul_scalar", WHOLE, scalar=2.5)
values("_greater_equal_scalar", WHOLE, scalar=2.5)
values("_plus_scalar", BYTES, scalar=100)
values("clip", BYTES, a_min=-1, a_max=300)
values("clip", WHOLE, a_min=-1.5, a_max=INF)
values("clip", [-1, 0.5, 2], a_min=1, a_max=0)
values("Cast", [-1.7, 0.5, 300.2], dtype="uint8")
values("sum", BYTES)
values("mean", WHOLE)
values("argmax", WHOLE, axis=0)
values("argsort", BYTES, is_ascend=False)
values("topk", WHOLE, k=2, ret_typ="both", dtype="int32")
values("one_hot", A([[1], [0]], "int64"), depth=2, dtype="int32", on_value=2.7)
values("take", X(3), A([1, 2**40], "int64"))
values("take", X(3), BYTES)
values("sum", X(2, 30, dtype="float16"), axis=1)
values("softmax", X(2, 3, dtype="float16"), dtype="float64", expect=lambda x: softmax(x.astype("float64")))
values("BatchNorm", X(3, 2, dtype="float16"), [1, 2], [0, 1], [0.1, 0.2], [0.5, 2], fix_gamma=False)

# NaN, ties and kinks

for op in ("maximum", "minimum"):
    values(f"broadcast_{op}", [[1], [NAN]], [0, 2, NAN])
    kink(f"_{op}", [0, 1, 2], [1, 1, 1])
values("BatchNorm", X(3, 2), [1, 1], [0, 1], [0.1, 0.2], [0.5, 2], output_mean_var=True)
values("sign", [NAN, -INF])
values("broadcast_mod", [-7, 7], [[0], [-2]])
values("softmax", [[-INF, 0, 1], [1e4, 0, -1e4]])
kink("abs", [-1, 0, 1])
kink("relu", [-1, 0, 1])
kink("clip", [-1, 0, 1, 2], a_min=0, a_max=1)
kink("max", [[1, 3, 3], [2, 2, 2]], axis=1)
kink("MAERegressionOutput", [1, 2, -1], A([1, 0, 0]))
kink("Pooling", [[[[1, 1], [1, 1]]]], kernel=(2, 2))
kink("Pooling", [[[[1, 1], [1, 1]]]], global_pool=True)
for power in (1, 2, 3):
    kink("Pooling", [[[-1, -2, 0, 0, 1, 2]]], kernel=(2,), stride=(2,), pool_type="lp", p_value=power)
TIES = [[1, 3, 3, 0, 1], [2, 2, 2, 2, 2]]
values("argsort", TIES, is_ascend=False)
for kind in ("indices", "mask"):
    values("topk", TIES, k=2, ret_typ=kind)
    values("topk", X(2, 3), k=2, ret_typ=kind, axis=None)
values("sort", TIES, axis=None)
values("argsort", TIES, axis=None)
values("topk", X(2, 3), k=0)

# Unusual attributes and shapes

values("sum", X(2, 3), axis=(0, 1), exclude=True)
values("sum", X(2, 3), axis=(), exclude=True)
values("dot", X(3), X(3), forward_stype=None)
values("batch_dot", X(2, 1, 2, 3), X(2, 1, 3, 2), forward_stype="default")
values("log_softmax", X(3), use_length=False)
values("SoftmaxActivation", X(3))
values("FullyConnected", X(3), X(2, 1), X(2), num_hidden=2)
values("pick", X(2, 3), [[1], [0]])
values("gather_nd", X(3, 2), [[-1]])
values("Reshape", X(2, 3, 4), shape=(0, -4, -1, 3, -2))
values("Reshape", X(2, 3, 4), target_shape=(9, 0), keep_highest=True)
values("slice", X(4), begin=(9,), end=(-9,), step=(-1,))
values("slice", X(4), begin=(2,), end=(9,))
values("slice_like", X(4, 5, 4), X(2, 3), axes=(-2,))
values("Pad", X(1, 1, 3, 3), mode="constant", pad_width=(0, 0, 0, 0, -1, 0, 0, 1))
values("Pooling", X(1, 3, 2), global_pool=True, layout="NWC", pool_type="avg", cudnn_off=True)
values("Pooling", X(1, 2, 3, 3), global_pool=True, kernel=(7, 7), pad=(1, 1), pool_type="avg")
FILTERS = {"kernel": (2, 2), "num_filter": 2, "no_bias": True}
values("Convolution", X(1, 2, 3, 3), X(2, 2, 2, 2), **FILTERS, pad=(3, 0), cudnn_tune="off", workspace=3)
values("Deconvolution", X(1, 2, 3, 3), X(2, 2, 2, 2), **FILTERS, stride=(2, 1), dilate=(2, 3), pad=(1, 1))
WIDE = X(1, 2, 3, 3, dtype="float64"), X(2, 2, 2, 2, dtype="float64")
values("Deconvolution", *WIDE, **FILTERS, stride=(2, 2), target_shape=(5, 4))
row("CTCLoss", X(4, 3, 4), [[1, 1, 1], [1, 1, 2], [0, 0, 0]])  # too long, just fitting, and empty

# Where MXNet's CPU build has no answer, or a wrong one


def softmax(scores):
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def convolved_channels_last(data, weight):
    windows = np.lib.stride_tricks.sliding_window_view(data, (2, 2), (1, 2))
    return np.einsum("nhwcij,oijc->nhwo", windows, weight)


def deconvolved_channels_last(data, weight):
    return np.einsum("nhwc,cijo->nhiwjo", data, weight).reshape(1, 6, 4, 2)


def pairs_or_last(data):
    return np.maximum(data[..., ::2], data[..., [1, 3, 4]])


LAST = {"layout": "NHWC", **FILTERS}
row("Convolution", X(1, 3, 4, 3), X(2, 2, 2, 3), **LAST, expect=convolved_channels_last)
row("Deconvolution", X(1, 3, 2, 3), X(3, 2, 2, 2), **LAST, stride=(2, 2), expect=deconvolved_channels_last)
row("Pooling", X(1, 2, 5), kernel=(2,), stride=(2,), pooling_convention="same", expect=pairs_or_last)
values("transpose", X(2, 3), axes=(-1, 0), expect=np.transpose)
values("dot", WHOLE, WHOLE, expect=lambda a, b: (a * b).sum(keepdims=True, dtype="int32"))
values("mean", A([200, 100, 6], "uint8"), expect=lambda x: np.array([102], "uint8"))
MIDDLE = {"act_type": "rrelu", "lower_bound": 0.25, "upper_bound": 0.75}
row("LeakyReLU", X(2, 4), **MIDDLE, expect=lambda x: (np.maximum(x, x / 2), (1 + np.float32(x > 0)) / 2))

# Bad calls

rejected("elemwise_add", X(2), X(1))
rejected("broadcast_add", X(2), X(3))
rejected("broadcast_add", X(5), WHOLE)
rejected("add_n", X(2), X(1))
rejected("where", [1, 0, 1], X(2, 3), X(2, 3))
rejected("sum", X(2, 3), axis=2)
rejected("sum", X(2, 3), axis=(0, 0))
rejected("sum", X(2, 3), keepdims=None)
rejected("sum", X(2, 3), axes=0)
rejected("norm", X(3), ord=3)
rejected("topk", X(2, 3), k=4)
for codes in [(-1, -1), (0, 0, 0, 0), (-3, -3), (-4, 2, 2, -2)]:
    rejected("Reshape", X(2, 3, 4), shape=codes)
rejected("squeeze", X(1, 2), axis=1)
rejected("Concat", X(2, 2), X(3, 3))
rejected("stack", X(2), X(3))
rejected("SliceChannel", X(2, 3), num_outputs=2)
rejected("SliceChannel", X(2, 4), num_outputs=0)
rejected("broadcast_to", X(2, 2), shape=(2, 3))
rejected("diag", X(2, 3), k=5)
rejected("depth_to_space", X(1, 3, 2, 2), block_size=2)
rejected("slice_axis", X(4), axis=0, begin=2, end=2)
rejected("slice_axis", X(4), axis=0, begin=0, end=9)
rejected("slice_like", X(2, 2), X(3, 3))
rejected("pick", X(2, 3), [1])
rejected("one_hot", [1], depth=-1)
rejected("scatter_nd", [1], [[1, 0]], shape=(3,))
rejected("Embedding", [1], X(3, 2), input_dim=4, output_dim=2)
rejected("SequenceMask", X(3, 2, 2), [1], use_sequence_length=True)
rejected("dot", X(2, 3), X(2, 3))
rejected("batch_dot", X(1, 2, 3), X(2, 3, 2))
rejected("FullyConnected", X(2, 3), X(2, 4), X(2), num_hidden=2)
rejected("Activation", X(2), act_type="swish")
rejected("Activation", X(2))
rejected("softmax", WHOLE)
rejected("Dropout", X(3), p=2)
rejected("Convolution", X(1, 2, 1, 3), X(2, 2, 2, 2), **FILTERS)
rejected("Convolution", X(1, 2, 3, 3), X(2, 2, 2, 2), **FILTERS, layout="NCW")
rejected("Deconvolution", X(1, 2, 3, 3), X(2, 2, 2, 2), **FILTERS, target_shape=(9, 9))
rejected("Deconvolution", X(1, 2, 3, 3), X(2, 2, 2, 2), **FILTERS, adj=(-1, 0))
rejected("Pooling", X(1, 1, 2, 2), kernel=(3, 3))
rejected("Pooling", X(1, 1, 4, 4), kernel=(2, 2), layout="NCW")
rejected("CTCLoss", X(2, 1, 4), [[1, 2, 3]])
rejected("LayerNorm", X(2, 3), X(2), X(2))
rejected("SoftmaxOutput", X(2, 3), [0, 1, 2])
rejected("_random_uniform", shape=3, dtype="int32")
rejected("_sample_normal", X(2), X(3))
