"""The calls that test_special_values.py makes, and their inputs. It works on gluonjax and on MXNet alike."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from mxnet import gluon

from tests.ops.rows import ROWS, A, At, P, Row, X

SPECIAL_RECORDING = Path(__file__).with_name("special.json.xz")
NAN, INF = float("nan"), float("inf")

# Elementwise operators meet every special value at once.

SIZES = [1e-30, 1e-8, 0.25, 0.5, 0.999, 1, 2, 2.5, 3, 8, 10, 20, 27, 50]
SIZES += [89, 110, 1000, 8192, 1e10, 1e30, 3e38, INF]  # exp overflows from 89 on
SPECIAL = [NAN, 0, *SIZES, *(-size for size in SIZES)]
OPERANDS = [NAN, INF, -INF, 0, 1, -2, 0.5, 41], [1e-25, -1, 3, 82, -7, 0, 1e25, 1e30]


class Special(At):
    def __init__(self, label, values):
        super().__init__(values)
        self.label = label

    def __repr__(self):
        return self.label


def _unary(op, gradient="recorded", **attrs):
    return Row(op, [Special("special", SPECIAL)], attrs, gradient=gradient)


UNARY = """abs arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees erf erfinv exp expm1
    fix floor gamma gammaln hard_sigmoid log log10 log1p log2 logical_not negative radians rcbrt reciprocal
    relu rint round rsqrt sigmoid sign sin sinh smooth_l1 softsign sqrt square tan tanh trunc
    _contrib_round_ste _contrib_sign_ste""".split()  # noqa: SIM905
LOGIC = "equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or logical_xor".split()  # noqa: SIM905

ELEMENTWISE = [
    *map(_unary, UNARY),
    _unary("clip", a_min=-1, a_max=INF),
    _unary("_contrib_quadratic", a=2, b=-1, c=3),
    *(_unary("Activation", act_type=kind) for kind in ("softrelu", "softsign")),
    *(_unary("LeakyReLU", act_type=kind) for kind in ("leaky", "elu", "selu", "gelu")),
    *(_unary("Cast", None, dtype=dtype) for dtype in ("float16", "int32", "int64", "uint8", "int8")),
    *(
        _unary(f"_{op}_scalar", scalar=scalar)
        for op in ("mul", "div", "rdiv", "mod", "rmod", "power", "rpower", "hypot", "maximum", "minimum")
        for scalar in ((0, 0.5, 1, 2, -1) if "power" in op else (0, 41))
    ),
    *(_unary(f"_{op}_scalar", None, scalar=1) for op in LOGIC),
    *(
        Row(
            f"{form}_{op}",
            [Special("left", np.repeat(OPERANDS[0], 8)), Special("right", OPERANDS[0] * 8)],
            {},
            gradient=None,
        )
        for op in LOGIC
        for form in ("", "broadcast")
    ),
    *(
        Row(
            f"broadcast_{op}", [Special(f"left{at}", np.repeat(each, 8)), Special(f"right{at}", each * 8)], {}
        )
        for op in ("add", "sub", "mul", "div", "mod", "power", "hypot", "maximum", "minimum")
        for at, each in enumerate(OPERANDS)
    ),
]

# The other calls meet one kind of special value at a time, so that it shows where each one goes.


class LossRow(Row):
    def call(self, F, *inputs):
        return getattr(gluon.loss, self.op)(**self.attrs)(*inputs)


def _loss(name, *inputs, **attrs):
    return LossRow(name, [A(each) if isinstance(each, list) else each for each in inputs], attrs)


class Chances(X):
    """Random probabilities. Their whole and saturated values are 0 and 1."""

    def __init__(self, *shape):
        super().__init__(*shape, low=0.05, high=0.95)


SCORES, WEIGHTS = X(4, 3), [[1], [0], [2], [1]]
BINARY = [[0, 1, 1], [1, 0, 0], [1, 0, 1], [0, 1, 0]]
SIGNS = [[2 * each - 1 for each in labels] for labels in BINARY]
SHARES = [[0, 1, 0], [0.5, 0.5, 0], [1, 0, 0], [0.25, 0.25, 0.5]]
COUNTS = [[0, 1, 4], [2, 3, 0], [1, 1, 0], [9, 0, 2]]
LOSSES = [
    *(_loss(name, SCORES, SCORES) for name in ("L1Loss", "L2Loss", "HuberLoss")),
    _loss("L2Loss", SCORES, SCORES, WEIGHTS),
    *(_loss(name, SCORES, SIGNS) for name in ("HingeLoss", "SquaredHingeLoss", "LogisticLoss")),
    _loss("LogisticLoss", SCORES, BINARY, label_format="binary"),
    _loss("SigmoidBinaryCrossEntropyLoss", SCORES, BINARY),
    _loss("SigmoidBinaryCrossEntropyLoss", SCORES, BINARY, WEIGHTS, [[2, 1, 3]]),
    _loss("SigmoidBinaryCrossEntropyLoss", Chances(4, 3), BINARY, from_sigmoid=True),
    _loss("SigmoidBinaryCrossEntropyLoss", Chances(4, 3), BINARY, WEIGHTS, [[2, 1, 3]], from_sigmoid=True),
    _loss("SoftmaxCrossEntropyLoss", SCORES, [0, 2, 1, 1]),
    _loss("SoftmaxCrossEntropyLoss", SCORES, [0, 2, 1, 1], from_logits=True),
    _loss("SoftmaxCrossEntropyLoss", SCORES, SHARES, sparse_label=False),
    *(_loss("KLDivLoss", SCORES, SHARES, from_logits=given) for given in (False, True)),
    _loss("CTCLoss", X(2, 5, 4), [[1, 1, 2], [0, -1, -1]]),
    _loss("TripletLoss", SCORES, SCORES, SCORES),
    _loss("PoissonNLLLoss", SCORES, COUNTS),
    _loss("PoissonNLLLoss", P(4, 3), COUNTS, from_logits=False),
    # With `compute_full`, MXNet has no gradient, and gives NaN for a count of 0.
    replace(_loss("PoissonNLLLoss", SCORES, [[1, 1, 4]] * 4, compute_full=True), gradient=None),
    _loss("CosineEmbeddingLoss", SCORES, SCORES, [1, -1, 1, -1]),
    _loss("SDMLLoss", SCORES, SCORES),
]


def varied(row):
    """The positions of the inputs that get special values."""
    return [at for at, each in enumerate(row.inputs) if isinstance(each, X) and "float" in each.dtype]


_NO_GRADIENT_IN_MXNET = re.compile(
    r".*_update|_image_(flip|random|resize|to_tensor)|khatri_rao|fill_element|_onehot|_histogram|argmax_channel"
    r"|batch_take|_slice_assign|_contrib_(BatchNormWithReLU|hawkesll|RROIAlign|Modulated)"
    r"|SoftmaxActivation\(2x3x2\)|(Layer|Group)Norm.*output_mean_var|CTCLoss\(4x3x4"
)
"""Rows for which MXNet has no gradient, or a wrong one even at ordinary values."""


def _comparable(row):
    """The row, without its gradient if there is no answer for that."""
    if row.expect or _NO_GRADIENT_IN_MXNET.match(str(row)):
        return replace(row, gradient=None)
    return row


_COVERED = {row.op for row in ELEMENTWISE} - {"Activation", "LeakyReLU"}
_USABLE = [
    row for row in ROWS if varied(row) and row.op not in _COVERED and not (row.rejected or row.moments)
]
_FIRST = {row.op: row for row in reversed(_USABLE)}
# Each row of a contrib operator takes up to seconds to compile, so only the first is taken.
TABLE = [_comparable(row) for row in _USABLE if not row.op.startswith("_contrib") or row is _FIRST[row.op]]


def value_sets(row):
    """The row's inputs with each kind of special value, by its name. A row of ELEMENTWISE has one set."""
    ordinary, positions, rng = row.arrays(), varied(row), row.rng("special")
    if not positions:
        return {"special": ordinary}

    def changed(change, chosen=positions):
        return [
            change(each, row.inputs[at]).astype(each.dtype) if at in chosen else each
            for at, each in enumerate(ordinary)
        ]

    def with_one(value, at):
        arrays = [each.copy() for each in ordinary]
        arrays[at].flat[rng.randint(arrays[at].size)] = value
        return arrays

    def scaled(array, source, factor):
        return np.round(array) if isinstance(source, Chances) else array * factor

    first, *others = positions
    sets = {"ordinary": ordinary} | {str(value): with_one(value, first) for value in (NAN, INF, -INF)}
    if others:
        sets |= {f"other {value}": with_one(value, rng.choice(others)) for value in (NAN, INF)}
    return sets | {
        "zeros": changed(lambda array, _: np.zeros_like(array), [first]),
        "some zeros": changed(lambda array, _: np.where(rng.rand(*array.shape) < 0.5, 0, array)),
        "whole": changed(lambda array, source: np.round(scaled(array, source, 3)) + 0),
        "saturated": changed(lambda array, source: scaled(array, source, 200), [first]),
    }
