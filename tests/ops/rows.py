"""What a row of the sample table is, and how to run one. It works on gluonjax and on MXNet alike."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("recorded.json.gz")
MXNET_OPERATORS = Path(__file__).with_name("mxnet-operators.txt")
ROWS = []
JOINS = {"Concat", "stack", "add_n", "_rnn_param_concat", "Crop", "UpSampling", "amp_multicast"}
JOINS |= {"khatri_rao", "multi_sum_sq"}


class X:
    """Random values of this shape. The gradient of such an input is checked."""

    def __init__(self, *shape, low=-1, high=1, dtype="float32"):
        self.shape, self.low, self.high, self.dtype = shape, low, high, dtype

    def make(self, rng):
        return rng.uniform(self.low, self.high, self.shape).astype(self.dtype)

    def __repr__(self):
        bounds = "" if (self.low, self.high) == (-1, 1) else f"[{self.low},{self.high}]"
        return "x".join(map(str, self.shape)) + bounds + ("" if self.dtype == "float32" else self.dtype)


def P(*shape):
    """Random positive values."""
    return X(*shape, low=0.3, high=2)


class A:
    """These very values, such as indices, with no gradient. A plain list stands for float32 ones."""

    def __init__(self, values, dtype="float32"):
        self.values, self.dtype = values, dtype

    def make(self, rng):
        return np.array(self.values, self.dtype)

    def __repr__(self):
        return str(self.values).replace(" ", "") + ("" if self.dtype == "float32" else self.dtype)


class At(A):
    """These very values, at which the gradient is checked."""


@dataclass(eq=False)
class Row:
    op: str
    inputs: list
    attrs: dict
    expect: Callable | None = None
    """NumPy's answer from the inputs: the outputs, then any new states. Without it, MXNet's counts."""
    train: bool = False
    gradient: str | None = "numeric"
    """Checked against finite differences, against MXNet's ("recorded"), or not at all.

    The differences are taken in float64, or with "float32" in that, if the operator has no wider form.
    """
    moments: tuple | None = None
    """For random values: the mean and the variance along the last axis. `expect` gives only shapes."""
    rejected: bool = False

    def __str__(self):
        settings = [f"{key}={value}".replace(" ", "") for key, value in self.attrs.items()]
        return f"{self.op}({' '.join([*map(repr, self.inputs), *settings, *['train'] * self.train])})"

    def rng(self, purpose):
        return np.random.RandomState(zlib.crc32(f"{self}{purpose}".encode()))

    def arrays(self):
        rng = self.rng("inputs")
        return [each.make(rng) for each in self.inputs]

    def wrt(self):
        """The positions of the inputs whose gradients are checked."""
        if self.gradient is None or self.moments or self.rejected:
            return []
        return [at for at, each in enumerate(self.inputs) if isinstance(each, X | At)]

    def heads(self, outputs):
        """The gradients to send to the outputs."""
        rng = self.rng("heads")
        return [rng.uniform(0.5, 1.5, each.shape).astype(each.dtype) for each in outputs]

    def function(self, F):
        space, name = F._internal if self.op.startswith("_") else F.op, self.op
        if re.fullmatch("_(contrib|image|linalg)_.*|_random_.*_like", name):
            _, prefix, name = name.split("_", 2)
            space = getattr(F, prefix)
        return getattr(space, name)

    def call(self, F, *inputs, **naming):
        return self.function(F)(*inputs, **self.attrs, **naming)


def row(op, *inputs, expect=None, train=False, gradient="numeric", moments=None, rejected=False, **attrs):
    inputs = [A(each) if isinstance(each, list) else each for each in inputs]
    ROWS.append(Row(op, inputs, attrs, expect, train, gradient, moments, rejected))


def listed(result):
    return list(result) if isinstance(result, list | tuple) else [result]


def run(mx, row, arrays, wrt=(), backward=True):
    """The outputs, the inputs afterwards, and the gradients of the inputs at positions `wrt`."""
    inputs = [mx.nd.array(each, dtype=each.dtype) for each in arrays]
    for at in wrt:
        inputs[at].attach_grad()
    with (mx.autograd.record if wrt else mx.autograd.pause)(train_mode=row.train):
        outputs = listed(row.call(mx.nd, *inputs))
    if wrt and backward:
        heads = [mx.nd.array(each, dtype=each.dtype) for each in row.heads(outputs)]
        mx.autograd.backward(outputs, heads, train_mode=row.train)
    groups = outputs, inputs, [inputs[at].grad for at in wrt]
    return [[each.asnumpy() for each in group] for group in groups]


def names(mx, row):
    """The names of the inputs, states and outputs of the row's graph node."""
    variadic = len(row.inputs) > 1 and row.op in JOINS
    inputs = [mx.sym.var(f"v{at}") for at in range(len(row.inputs) if variadic else 0)]
    node = row.call(mx.sym, *inputs, name="n")
    return [node.list_arguments(), node.list_auxiliary_states(), node.list_outputs()]
