"""Sample calls of every operator. test_operators.py runs each through all of its checks.

To add one, write `row(name, *inputs, **attributes)`. Either give `expect=`, a NumPy function of the
inputs, or run record.py to take MXNet's answer. rows.py explains the inputs and the other options.
"""

import numpy as np

from tests.ops.rows import A, P, X, row

# Elementwise

for op in """abs arcsin arccos arcsinh arctan arctanh cbrt cos cosh degrees erf erfinv exp expm1 negative
    radians relu sigmoid sin sinh softsign square tan tanh hard_sigmoid _copy BlockGrad ones_like
    zeros_like""".split():  # noqa: SIM905
    row(op, X(2, 3, low=-0.9, high=0.9))
for op in "gamma gammaln log log10 log1p log2 rcbrt reciprocal rsqrt sqrt".split():  # noqa: SIM905
    row(op, P(2, 3))
for op in ("ceil", "fix", "floor", "logical_not", "rint", "round", "sign", "trunc"):
    row(op, [-2.5, -1.5, -0.7, -0.5, 0, 0.2, 0.5, 1.5, 2.5])
row("arccosh", X(4, low=1.2, high=3))
row("hard_sigmoid", X(8), alpha=1.5, beta=0.4)
row("smooth_l1", X(8), scalar=1.5)
row("clip", X(8), a_min=-0.5, a_max=0.3)
row("Cast", X(4, low=-9, high=9), dtype="int32", gradient=None)
row("Cast", X(4), dtype="float64")
row("add_n", X(2, 3), X(2, 3), X(2, 3))
row("multi_all_finite", X(2, 3), X(4), expect=lambda a, b: np.float32([np.isfinite(np.append(a, b)).all()]))
row("where", [[1, 0, 2], [0, 0, -1]], X(2, 3), X(2, 3))
row("where", [0, 1], X(2, 3), X(2, 3))

# Two operands

for op in ("add", "sub", "mul", "div"):
    row(f"broadcast_{op}", X(2, 1, 3), P(2, 1))
    row(f"elemwise_{op}", X(2, 3), P(2, 3))
for op in ("mod", "power", "hypot", "maximum", "minimum"):
    row(f"broadcast_{op}", P(2, 1, 3), P(2, 1))
    row(f"_{op}", P(2, 3), P(2, 3))
for op in "plus minus rminus mul div rdiv mod rmod power rpower hypot maximum minimum".split():  # noqa: SIM905
    row(f"_{op}_scalar", P(2, 3), scalar=1.25)
COMPARISONS = ["equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal"]
for op in (*COMPARISONS, "logical_and", "logical_or", "logical_xor"):
    row(f"broadcast_{op}", [[0], [1]], [-1, 0, 1])
    row(f"_{op}", [0, 0, 1, 1, 2], [0, 1, 0, 1, 1])
    row(f"_{op}_scalar", [0, 1, 2], scalar=1)

# Operators of saved graphs. MXNet's own answers for Crop and UpSampling are in formats/test_graphs.py.

row("Crop", X(1, 2, 4, 5), h_w=(2, 3), offset=(1, 2), expect=lambda x: x[..., 1:3, 2:])
row("UpSampling", X(1, 2, 2, 3), scale=2, sample_type="nearest", expect=lambda x: x.repeat(2, 2).repeat(2, 3))
row("amp_cast", X(4), dtype="float64", expect=lambda x: x.astype("float64"))
row("amp_multicast", X(2), X(3), num_outputs=2, expect=lambda a, b: (a, b))
row("_slice_assign", X(4), X(2), begin=(1,), end=(3,), expect=lambda x, y: np.hstack([x[:1], y, x[3:]]))
row(
    "_slice_assign_scalar",
    X(4),
    scalar=2,
    begin=(2,),
    end=(None,),
    expect=lambda x: np.append(x[:2], np.full_like(x[2:], 2)),
)

# Reductions and order

for op in ("sum", "mean", "prod", "max", "min"):
    row(op, X(2, 3, 4), axis=(0, -1), keepdims=True)
    row(op, X(2, 3), gradient=None)
row("sum", X(2, 3, 4), axis=1, exclude=True)
for op in ("nansum", "nanprod"):
    row(op, X(2, 3), axis=1)
    row(op, [[2, float("nan")], [3, 4]], axis=1)
row("norm", X(2, 3))
row("norm", X(2, 3, 4), ord=1, axis=-1, keepdims=True)
row("moments", X(2, 3, 4), axes=(0, 2))
for op in ("argmax", "argmin"):
    row(op, [[1, 3, 3], [2, 0, 0]], axis=-1)
row("argmax_channel", X(3, 4))
row("sort", X(3, 4), axis=0, is_ascend=False)
row("argsort", X(3, 4), dtype="int32")
row("topk", X(3, 4), k=2)
row("topk", X(3, 4), k=2, axis=0, ret_typ="both", is_ascend=True)
row("topk", X(3, 4), k=2, ret_typ="mask")

# Shapes and layout

row("Reshape", X(2, 3, 4), shape=(0, -1))
row("Reshape", X(2, 3, 4), shape=(-4, 1, -1, -3))
row("Reshape", X(2, 3, 4), shape=(-1, 0), reverse=True)
row("reshape_like", X(6, 2), X(2, 3, 5), lhs_end=1, rhs_end=-1)
row("Flatten", X(2, 3, 2))
row("expand_dims", X(2, 3), axis=-2)
row("squeeze", X(1, 3, 1), axis=-1)
row("shape_array", X(2, 3))
row("size_array", X(2, 3))
row("transpose", X(2, 3, 4), axes=(1, 2, 0))
row("SwapAxis", X(2, 3, 4), dim1=0, dim2=-1)
row("Concat", X(2, 1), X(2, 3), dim=-1)
row("_rnn_param_concat", X(2), X(3), dim=0)
row("stack", X(2, 3), X(2, 3), axis=-1)
row("SliceChannel", X(2, 4), num_outputs=2)
row("SliceChannel", X(2, 3), num_outputs=2, axis=0, squeeze_axis=True)
row("_split_v2", X(2, 5), indices=(0, 1, 3))
row("reverse", X(2, 3, 2), axis=(0, 1))
row("repeat", X(2, 3), repeats=2, axis=-1)
row("tile", X(2, 3), reps=(2, 1, 2))
row("broadcast_to", X(2, 1), shape=(0, 3))
row("broadcast_axis", X(1, 2, 1), axis=(0, 2), size=(2, 3))
row("broadcast_like", X(1, 2), X(4, 3), lhs_axes=(0,), rhs_axes=(1,))
for mode in ("constant", "edge", "reflect"):
    row("Pad", X(1, 1, 3, 3), mode=mode, pad_width=(0, 0, 0, 0, 1, 2, 2, 0), constant_value=3)
row("diag", X(3), k=1)
row("diag", X(2, 3, 4), k=-1, axis1=1, axis2=2)
row("depth_to_space", X(1, 8, 1, 2), block_size=2)
row("space_to_depth", X(1, 2, 2, 4), block_size=2)

# Slices and indices

row("slice", X(4, 5), begin=(1, None), end=(None, 0), step=(2, -2))
row("slice_axis", X(4, 5), axis=-1, begin=-3, end=None)
row("slice_like", X(4, 5), X(2, 3), axes=(-1,))
row("take", X(4, 2), [[0, 5], [-1, 2]])
row("take", X(2, 4), [5, -1, 1], axis=-1, mode="wrap")
row("take", X(2, 4), [[3], [0]], axis=1, mode="raise")
row("pick", X(3, 4), [1, 7, -1])
row("pick", X(2, 3), [3, 0, -1], axis=0, keepdims=True, mode="wrap")
row("batch_take", X(3, 4), A([1, 3, 0], "int32"))
row("one_hot", [1, 3, -1], depth=3, on_value=2, off_value=-1)
row("gather_nd", X(3, 4, 2), [[0, 2, 0], [1, 3, 1]])
row("scatter_nd", X(2, 2), [[0, 2], [1, 0]], shape=(3, 2, 2))
row("Embedding", [[0, 3], [3, 9]], X(5, 2), input_dim=5, output_dim=2)
for op in ("SequenceMask", "SequenceLast", "SequenceReverse"):
    row(op, X(3, 2, 2), [2, 3], use_sequence_length=True)
    row(op, X(3, 2, 2), gradient=None)
row("SequenceMask", X(2, 3), [1, 2], use_sequence_length=True, axis=1, value=-1)
row("SequenceLast", X(2, 3, 2), [1, 2], use_sequence_length=True, axis=1)


def assigned(array, key, value):
    array = array.copy()
    array[key] = value
    return array


BOX = {"starts": (1,), "sizes": (2,), "pattern": ((None, None, None), "array")}
row("_index", X(4, 3), [2, 0], **BOX, expect=lambda x, i: x[1:3, [2, 0]])
row("_index_assign", X(4, 3), X(2, 1), [2], **BOX, expect=lambda x, v, i: assigned(x, np.s_[1:3, 2:], v))
row("_index_assign_scalar", X(4, 3), [2], scalar=7, **BOX, expect=lambda x, i: assigned(x, np.s_[1:3, 2], 7))
row("_window", X(4, 3), offset=3, shape=(2, 3), expect=lambda x: x[1:3])
row("_window_assign", X(4, 3), X(2, 3), offset=3, expect=lambda x, v: assigned(x, np.s_[1:3], v))

# Creation

row("_zeros", shape=(2, 3), dtype="int32")
row("_ones", shape=(2,), dtype="float64")
row("_full", shape=(2, 1), value=2.5)
row("_arange", start=1, stop=3, step=0.75, repeat=2)
row("_linspace", start=1, stop=3, num=4, endpoint=False)
row("_eye", N=2, M=3, k=1)
row("_contrib_arange_like", X(2, 3), start=1, step=2)
row("_contrib_arange_like", X(2, 3), axis=-1)

# Layers

row("dot", X(2, 3), X(3, 4))
row("dot", X(3, 2, 2), X(4, 3), transpose_a=True, transpose_b=True)
row("batch_dot", X(2, 3, 2), X(2, 4, 3), transpose_a=True, transpose_b=True)
row("FullyConnected", X(2, 3, 2), X(4, 6), X(4), num_hidden=4)
row("FullyConnected", X(2, 3, 2), X(4, 2), num_hidden=4, no_bias=True, flatten=False)
for kind in ("relu", "sigmoid", "softrelu", "softsign", "tanh"):
    row("Activation", X(2, 3), act_type=kind)
for kind in ("leaky", "elu", "selu", "gelu"):
    row("LeakyReLU", X(2, 4), act_type=kind, slope=0.3)
row("LeakyReLU", X(2, 3, 2), X(3), act_type="prelu")
for op in ("softmax", "log_softmax", "softmin"):
    row(op, X(2, 3, 2), axis=1, temperature=2)
row("softmax", X(2, 4), A([2, 3], "int32"), use_length=True)
row("SoftmaxActivation", X(2, 3, 2))
row("SoftmaxActivation", X(2, 3, 2), mode="channel")
row("Dropout", X(2, 3), p=0.5)

row("Convolution", X(2, 2, 6), X(3, 2, 2), X(3), kernel=(2,), num_filter=3, dilate=(2,))
WINDOW = {"kernel": (3, 2), "stride": (2, 1), "pad": (1, 0)}
row("Convolution", X(1, 4, 5, 4), X(4, 2, 3, 2), X(4), **WINDOW, num_filter=4, num_group=2)
row("Convolution", X(1, 2, 3, 3, 3), X(2, 2, 2, 2, 2), kernel=(2, 2, 2), num_filter=2, no_bias=True)
row("Deconvolution", X(2, 2, 3), X(2, 3, 2), X(3), kernel=(2,), num_filter=3, dilate=(2,), no_bias=False)
row("Deconvolution", X(1, 4, 2, 3), X(4, 1, 3, 2), **WINDOW, adj=(1, 0), num_filter=2, num_group=2)
for kind in ("max", "avg", "sum"):
    row("Pooling", X(1, 2, 6, 4), pool_type=kind, **WINDOW, pooling_convention="full")
    row("Pooling", X(2, 2, 3, 2), pool_type=kind, global_pool=True)
row("Pooling", X(1, 2, 5, 3), pool_type="avg", **WINDOW, count_include_pad=False)
row("Pooling", X(1, 5, 3, 2), **WINDOW, layout="NHWC")
row("Pooling", X(1, 1, 3, 3, 3), kernel=(2, 2, 2), pool_type="lp", p_value=2)


def normalized_and_rectified(data, gamma, beta, mean, variance):
    """MXNet forgets to move this operator's statistics."""
    output = np.maximum((data - data.mean(0)) / np.sqrt(data.var(0) + 1e-3) + beta, 0)
    return output, 0.9 * mean + 0.1 * data.mean(0), 0.9 * variance + 0.1 * data.var(0)


VECTORS = P(2), X(2), [0.1, -0.2], [0.5, 2]
row("_contrib_BatchNormWithReLU", X(4, 2), *VECTORS, train=True, expect=normalized_and_rectified)
row("_contrib_BatchNormWithReLU", X(3, 2, 2, 2), *VECTORS, fix_gamma=False)
row("BatchNorm", X(3, 2, 2, 2), *VECTORS, fix_gamma=False)
row("BatchNorm", X(3, 2, 2, 2), *VECTORS, fix_gamma=False, momentum=0.8, train=True)
row("BatchNorm", X(4, 2), *VECTORS, axis=-1, train=True)
row("BatchNorm", X(4, 2), *VECTORS, use_global_stats=True, train=True)
row("LayerNorm", X(2, 3, 2), P(3), X(3), axis=1)
row("LayerNorm", X(2, 3), P(3), X(3), output_mean_var=True)
row("InstanceNorm", X(2, 2, 3), P(2), X(2))
row("GroupNorm", X(2, 4, 2), P(2), X(2), num_groups=2, output_mean_var=True)
for mode in ("instance", "channel", "spatial"):
    row("L2Normalization", X(2, 3, 2), mode=mode)
row("LRN", X(1, 4, 2, 2), nsize=3, alpha=0.5)

# Losses. The gradient of those that end a graph is not the derivative of their output.

ENDS = {"gradient": "recorded", "train": True}
for how in ("null", "batch", "valid"):
    IGNORING = {"use_ignore": True, "ignore_label": 1, "normalization": how, **ENDS}
    row("SoftmaxOutput", X(3, 4), [0, 1, 3], grad_scale=2, **IGNORING)
    row("SoftmaxOutput", X(2, 3, 2), [[0, 1], [2, 2]], multi_output=True, **IGNORING)
    row("SoftmaxOutput", X(2, 2, 3), [[0, 1], [2, 2]], preserve_shape=True, **IGNORING)
    row("MakeLoss", X(2, 3), grad_scale=3, normalization=how, valid_thresh=0.1, **ENDS)
row("SoftmaxOutput", X(2, 3), [0, 2], smooth_alpha=0.2, **ENDS)
row("SoftmaxOutput", X(2, 2), [[0.3, 0.7], [1, 0]], **ENDS)
for op in ("LinearRegressionOutput", "MAERegressionOutput", "LogisticRegressionOutput"):
    row(op, X(2, 2), [[0, 1], [0.5, 0]], grad_scale=3, **ENDS)
row("make_loss", X(2, 3), **ENDS)
row("softmax_cross_entropy", X(3, 4), [0, 3, 1])
row("CTCLoss", X(5, 2, 4), [[1, 1, 3], [2, 0, 0]])
LENGTHS = {"use_data_lengths": True, "use_label_lengths": True}
row("CTCLoss", X(5, 2, 4), [[0, 2, 2], [1, 0, 0]], [5, 3], [3, 2], blank_label="last", **LENGTHS)

# Recurrent layers

RNN = {"state_size": 2, "num_layers": 1, "state_outputs": True}
row("RNN", X(3, 2, 2), X(48), X(1, 2, 2), X(1, 2, 2), mode="lstm", **RNN)
row("RNN", X(3, 2, 2), X(72), X(2, 2, 2), mode="gru", bidirectional=True, **RNN)
row("RNN", X(3, 2, 2), X(24), X(2, 2, 2), mode="rnn_tanh", state_size=2, num_layers=2)
row("RNN", X(3, 2, 2), X(12), X(1, 2, 2), mode="rnn_relu", **RNN)

# Storage types, on dense inputs

for stype in ("default", "row_sparse", "csr"):
    row("cast_storage", X(3, 2), stype=stype, expect=lambda x: x)
row("_conform", X(3, 2), stype="row_sparse", expect=lambda x: x)
row("_sparse_retain", X(3, 2), [0, 2], expect=lambda x, _: x * np.float32([[1], [0], [1]]))
row("_csr_rows", X(4, 2), start=1, count=2, expect=lambda x: x[1:3])
row("_square_sum", X(3, 2), axis=1, keepdims=True, expect=lambda x: np.square(x).sum(1, keepdims=True))
row("_square_sum", X(3, 2), expect=lambda x: np.square(x).sum().reshape(1))
for axis in (None, 0, 1, -1):
    row(
        "_contrib_getnnz",
        [[1, 0, 2], [0, 0, 3]],
        axis=axis,
        expect=lambda x, axis=axis: np.atleast_1d(np.count_nonzero(x, axis)).astype("int64"),
    )
row(
    "_contrib_SparseEmbedding",
    [2, 0, 2],
    X(4, 3),
    input_dim=4,
    output_dim=3,
    expect=lambda _, w: w[[2, 0, 2]],
)
row("_lookup_ids", [2, 0, 9], rows=4, expect=lambda ids: np.int32(ids + 1))
row("_contrib_boolean_mask", X(3, 2), [1, 0, 2], expect=lambda x, _: x[[0, 2]])

# Operators of saved graphs

row("Crop", X(1, 2, 4, 5), offset=(1, 2), h_w=(2, 3), num_args=1, expect=lambda x: x[..., 1:3, 2:5])
row("Crop", X(1, 2, 5, 6), X(1, 1, 2, 3), center_crop=True, num_args=2)
row("UpSampling", X(1, 2, 2, 3), scale=2, sample_type="nearest", expect=lambda x: x.repeat(2, 2).repeat(2, 3))
for mode in ("concat", "sum"):
    row(
        "UpSampling",
        X(1, 2, 2, 2),
        X(1, 2, 1, 1),
        scale=2,
        sample_type="nearest",
        multi_input_mode=mode,
        num_args=2,
    )
for scale, kernel in [(2, 4), (3, 5)]:
    row(
        "UpSampling",
        X(1, 2, 2, 3),
        X(2, 1, kernel, kernel),
        scale=scale,
        sample_type="bilinear",
        num_filter=2,
        num_args=2,
    )
row("amp_cast", X(4), dtype="float64", expect=lambda x: x.astype("float64"))
row("amp_cast", X(4), dtype="float16", gradient=None)
row("amp_multicast", X(4), X(2, 3), num_outputs=2)
for dtype in ("float32", "float16"):
    row(
        "amp_multicast",
        X(4),
        X(2, dtype="float16"),
        num_outputs=2,
        cast_narrow=dtype == "float16",
        gradient=None,
        expect=lambda *arrays, dtype=dtype: [each.astype(dtype) for each in arrays],
    )
row("_slice_assign", X(3, 4), X(2, 2), begin=(1, 3), end=(3, 0), step=(1, -2))
row("_slice_assign_scalar", X(3, 4), scalar=5, begin=(1, None), end=(2, 3))

# Random values

DRAWS = 5000
for name, parameters, moments in [
    ("uniform", {"low": -1, "high": 5}, (2, 3)),
    ("normal", {"loc": 1, "scale": 2}, (1, 4)),
    ("gamma", {"alpha": 3, "beta": 2}, (6, 12)),
    ("exponential", {"lam": 4}, (1 / 4, 1 / 16)),
    ("poisson", {"lam": 3}, (3, 3)),
    ("negative_binomial", {"k": 3, "p": 0.4}, (4.5, 11.25)),
    ("generalized_negative_binomial", {"mu": 2, "alpha": 0.5}, (2, 4)),
]:
    row(f"_random_{name}", **parameters, shape=(DRAWS,), moments=moments)
    row(f"_random_{name}_like", X(DRAWS), **parameters, moments=moments)
    row(f"_sample_{name}", *([value] for value in parameters.values()), shape=(DRAWS,), moments=moments)
row("_sample_normal", [0, 10], [1, 3], shape=(DRAWS,), dtype="float64", moments=([0, 10], [1, 9]))
row("_random_randint", low=-2, high=3, shape=(DRAWS,), moments=(0, 2))
row("_sample_multinomial", [[0.5, 0, 0.5], [0, 0.75, 0.25]], shape=(DRAWS,), moments=([1, 1.25], [1, 3 / 16]))
row("_shuffle", X(DRAWS), moments=(0, 1 / 3))
row("Dropout", X(DRAWS, low=1, high=1), p=0.2, train=True, gradient=None, moments=(1, 0.25))
RRELU = {"act_type": "rrelu", "lower_bound": 0.2, "upper_bound": 0.8, "train": True, "gradient": None}
row("LeakyReLU", X(1, DRAWS, low=-1, high=-1), **RRELU, moments=(-0.5, 0.03), expect=lambda x: (x, x))
