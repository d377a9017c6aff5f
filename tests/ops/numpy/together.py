"""Runs many rows in one program, which spares a compilation for each."""

import numpy

from gluonjax import autograd, gluon, np
from gluonjax._graph.ir import Graph
from gluonjax._tracing.trace import entry_of
from gluonjax.numpy._calls import call
from tests.ops.numpy.rows import evaluate, expected, head_for


class Group(gluon.HybridBlock):
    """Each row has inputs of its own, and so gradients of its own."""

    def __init__(self, rows):
        super().__init__()
        self.rows = rows
        self.hybridize()

    def hybrid_forward(self, F, inputs):
        pairs = zip(self.rows, inputs, strict=True)
        results = [evaluate(row.text, F.np, own, op=call, npx=F.npx) for row, own in pairs]
        self.operators = [{n.op.name for n in Graph(map(entry_of, own)).nodes if n.op} for own in results]
        return results


def as_arrays(values):
    return {name: np.array(value) for name, value in values.items()}


def is_smooth(result):
    return result.dtype.kind == "f" and result.dtype.itemsize > 2


def differentiated(rows, values, smooth):
    """The inputs of each row, of which those named in `smooth` have gradients, its results and operators."""
    net, inputs = Group(rows), [as_arrays(row.values(values)) for row in rows]
    for array in (own[name] for own in inputs for name in own if name in smooth):
        array.attach_grad()
    with autograd.record():
        results = net(inputs)
    heads = [each for own in results for each in own if is_smooth(each)]
    autograd.backward(heads, [np.array(head_for(each), each.dtype) for each in heads])
    return inputs, results, net.operators


def finite_differences(row, values, name, step=1e-6):
    """The gradient for one input, from NumPy's results in float64."""
    wide = {key: v.astype("float64") if v.dtype == "float32" else v for key, v in row.values(values).items()}

    def loss(position, change):
        moved = wide[name].copy()
        moved[position] += change
        results = expected(row, wide | {name: moved})
        return sum((head_for(each) * each).sum() for each in results if is_smooth(each))

    slopes = [(loss(at, step) - loss(at, -step)) / (2 * step) for at in numpy.ndindex(wide[name].shape)]
    return numpy.reshape(slopes, wide[name].shape)
