"""The operators of `npx`. Nearly all are those of `nd` under other names, and keep its rules."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gluonjax._core.errors import located
from gluonjax._core.modes import modes
from gluonjax._core.settings import Release
from gluonjax._frontend import control_flow
from gluonjax._frontend.functions import CTX, NAME, Function, describe, split_arguments
from gluonjax._ops import OPERATORS, Operator
from gluonjax._runtime.handle import Handle
from gluonjax.ndarray import contrib
from gluonjax.numpy._calls import call, only
from gluonjax.symbol import Symbol
from gluonjax.symbol._generated import symbol_function

_SAME_NAMES = """
    add_n broadcast_greater broadcast_like batch_dot cast ctc_loss digamma erf erfinv gamma gammaln gather_nd
    log_softmax masked_log_softmax masked_softmax norm one_hot pad pick reshape_like shape_array slice
    slice_like smooth_l1 softmax softsign stop_gradient topk
"""
_CONTRIBUTED = """
    arange_like bipartite_matching box_decode box_encode box_iou box_nms interleaved_matmul_encdec_qk
    interleaved_matmul_encdec_valatt interleaved_matmul_selfatt_qk interleaved_matmul_selfatt_valatt round_ste
    sign_ste quantized_act quantized_conv quantized_elemwise_add quantized_elemwise_mul quantized_embedding
    quantized_flatten quantized_fully_connected quantized_pooling
"""
_NAMES = {
    **{name: name for name in _SAME_NAMES.split()},
    **{name: f"_contrib_{name}" for name in _CONTRIBUTED.split()},
    **{name: f"_npx_{name}" for name in ("index_add", "index_update", "relu", "sigmoid")},
    "activation": "Activation",
    "batch_flatten": "Flatten",
    "batch_norm": "BatchNorm",
    "batch_norm_with_relu": "_contrib_BatchNormWithReLU",
    "convolution": "Convolution",
    "deconvolution": "Deconvolution",
    "deformable_convolution": "_contrib_DeformableConvolution",
    "dropout": "Dropout",
    "embedding": "Embedding",
    "fully_connected": "FullyConnected",
    "group_norm": "GroupNorm",
    "instance_norm": "InstanceNorm",
    "layer_norm": "LayerNorm",
    "leaky_relu": "LeakyReLU",
    "modulated_deformable_convolution": "_contrib_ModulatedDeformableConvolution",
    "multibox_detection": "_contrib_MultiBoxDetection",
    "multibox_prior": "_contrib_MultiBoxPrior",
    "multibox_target": "_contrib_MultiBoxTarget",
    "pooling": "Pooling",
    "rnn": "RNN",
    "roi_pooling": "ROIPooling",
    "scalar_poisson": "_random_poisson",
    "sequence_last": "SequenceLast",
    "sequence_mask": "SequenceMask",
    "sequence_reverse": "SequenceReverse",
    "slice_channel": "SliceChannel",
    "sync_batch_norm": "_contrib_SyncBatchNorm",
    "tensor_poisson": "_sample_poisson",
}


def _weight_shape(inputs: Sequence[Any]) -> Any:
    if inputs[1] is None:
        raise TypeError(located("Give the weight or, on Symbols, the sizes from which to make one."))
    return inputs[1].shape


# Where MXNet 2 differs from 1.9: in its inputs' names, its attributes' order, and its defaults.
_INPUT_NAMES = {
    "batch_dot": {"a": "lhs", "b": "rhs"},
    "BatchNorm": {"x": "data", "running_mean": "moving_mean", "running_var": "moving_var"},
    "FullyConnected": {"x": "data"},
    "one_hot": {"data": "indices"},
}
_ORDERS = {
    "pick": "axis mode keepdims",
    "Pooling": "kernel stride pad pool_type pooling_convention global_pool cudnn_off p_value "
    "count_include_pad layout",
    "RNN": "mode state_size num_layers bidirectional state_outputs p use_sequence_length projection_size "
    "lstm_state_clip_min lstm_state_clip_max lstm_state_clip_nan",
}
_TELLING = {"pick": (3, True), "Pooling": (2, False), "RNN": (5, True)}
"""A position among the arguments, and whether it is a string that shows MXNet 2's order there."""
_DEFAULTS: dict[str, dict[str, Callable[[Sequence[Any]], Any]]] = {
    "Activation": {"act_type": lambda inputs: "relu"},
    "Convolution": {"num_filter": lambda inputs: 1},
    "Deconvolution": {"num_filter": lambda inputs: 1, "no_bias": lambda inputs: inputs[2] is None},
    "Embedding": {
        "input_dim": lambda inputs: _weight_shape(inputs)[0],
        "output_dim": lambda inputs: _weight_shape(inputs)[1],
    },
    "FullyConnected": {
        "num_hidden": lambda inputs: _weight_shape(inputs)[0],
        "no_bias": lambda inputs: inputs[2] is None or Release.major == 2,
    },
}

_NOTES = {
    "Activation": 'In `npx`, `act_type` is "relu" by default.',
    "BatchNorm": "In `npx`, the inputs may also be named `x`, `running_mean` and `running_var`.",
    "Convolution": "In `npx`, `num_filter` is 1 by default.",
    "Deconvolution": "In `npx`, `num_filter` is 1 by default, and a bias is used if one is given.",
    "Embedding": "In `npx`, `input_dim` and `output_dim` follow from the weight by default.",
    "FullyConnected": "In `npx`, `num_hidden` follows from the weight by default, and a bias is used if one\n"
    "is given. Under MXNet 2's rules, it is used only with `no_bias=False`.",
}
"""What the docstrings say of those differences."""
_KEYWORDS = {"out": "out: an array to write the result into, which is then returned.", "name": NAME}
_CREATING = {"ctx": CTX} | _KEYWORDS


def _inputs(op: Operator, args: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    """The inputs of a call in the style of either release. Only attributes are left in `attrs`."""
    for new, old in _INPUT_NAMES.get(op.name, {}).items():
        if new in attrs:
            attrs[old] = attrs.pop(new)
    position, is_text = _TELLING.get(op.name, (len(args), False))
    if position < len(args) and isinstance(args[position], str) == is_text:
        count = len(op.inputs)
        attrs.update(zip(_ORDERS[op.name].split()[: len(args) - count], args[count:], strict=True))
        args = args[:count]
    inputs = split_arguments(op, args, attrs)
    for key in [key for key, value in attrs.items() if value is None]:
        if key not in op.attributes or not op.attributes[key].optional:
            del attrs[key]
    # Outside a trace, a weight or a bias that is left out becomes a variable.
    builds_by_hand = modes.trace is None and isinstance(next(iter(inputs), None), Symbol)
    for key, default in _DEFAULTS.get(op.name, {}).items():
        if key not in attrs and not (builds_by_hand and key == "no_bias"):
            attrs[key] = default(inputs)
    if Release.major == 2 and op.name == "FullyConnected" and attrs.get("no_bias"):
        inputs[2] = None
    return inputs


def function_of(operator: str, label: str) -> Function:
    op = OPERATORS[operator]
    on_symbols = symbol_function(op, label)

    def function(*args: Any, out: Any = None, name: str | None = None, **attrs: Any) -> Any:
        ctx = attrs.pop("ctx", None) or attrs.pop("device", None)
        inputs = _inputs(op, args, attrs)
        if any(isinstance(each, Symbol) for each in inputs):
            return on_symbols(*inputs, name=name, out=out, **attrs).as_np_ndarray()
        return call(operator, *inputs, out=out, ctx=ctx, **attrs)

    described = describe(function, op, label, _KEYWORDS if op.inputs or op.variadic else _CREATING)
    if op.name in _NOTES:
        summary, gap, rest = (described.__doc__ or "").partition("\n\n")
        described.__doc__ = f"{summary}\n\n{_NOTES[op.name]}{gap}{rest}"
    return described


FUNCTIONS = {label: function_of(name, label) for label, name in _NAMES.items()}


def reshape(a: Any, newshape: Any, reverse: bool = False, order: str = "C") -> Any:
    """A copy in another shape, where a negative size is a code. With `reverse` both are read from the right.

    -1 is inferred, -2 keeps a size, -3 drops a size of 1, -4 keeps all the rest, -5 merges two, and
    -6 splits one into the next two.

    Args:
        a: an array of any shape.
        newshape: the new sizes and codes, matched with the old sizes from the left.
        reverse: whether they are matched from the right instead.
        order: must be "C": elements are read and written row by row.

    >>> from gluonjax import np, npx
    >>> npx.reshape(np.ones((2, 3, 8)), (-5, -6, 2, -1)).shape
    (6, 2, 4)
    """
    only("reshape", order=(order, "C"))
    return call("_npx_reshape", a, newshape=newshape, reverse=reverse)


@functools.wraps(contrib.attention, ["__doc__"])
def attention(
    query: Any, key: Any, value: Any, mask: Any = None, causal: bool = False, scale: float | None = None
) -> Any:
    return call("_attention", query, key, value, mask, use_mask=mask is not None, causal=causal, scale=scale)


def nonzero(a: Any) -> Any:
    """The positions of the elements that are not zero, a row for each.

    Args:
        a: an array of any shape. The result is (the number of such elements, a.ndim).
    """
    return call("_npx_nonzero", a)


def constraint_check(x: Any, msg: str) -> Any:
    """True if every element is, and otherwise a ValueError with this message.

    Args:
        x: an array of bools.
        msg: the text of the error.
    """
    return call("_npx_constraint_check", x, msg=msg)


def cond(pred: Any, then_func: Function, else_func: Function, inputs: Any, name: str = "cond") -> Any:
    """`then_func(*inputs)` if `pred(*inputs)` is true, else `else_func(*inputs)`. Only one runs.

    Args:
        pred: takes the inputs, and gives an array of one element.
        then_func, else_func: each takes the inputs. In a graph, their results must agree in shapes and
            dtypes.
        inputs: an array or a list of them.
        name: the name of the branch in a graph.
    """
    given = [inputs] if isinstance(inputs, Handle) else list(inputs)
    return control_flow.cond(pred(*given), lambda: then_func(*given), lambda: else_func(*given), name)
