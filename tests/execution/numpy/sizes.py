"""Runs the samples of operators in other shapes, and holds each trace with symbols to an exact one."""

import contextlib
import copy
import dataclasses
import itertools
from collections import Counter
from unittest import mock

import jax
import numpy as np

import gluonjax as mx
from gluonjax._execution.numpy import tracing
from gluonjax._execution.numpy.routine import Failure
from gluonjax._execution.numpy.sizes import solution
from gluonjax._ops import OPERATORS
from gluonjax.numpy._calls import call
from tests.ops.numpy import rows as numpy_rows
from tests.ops.rows import ROWS, run

ND_ROWS = [row for row in ROWS if not row.rejected and (row.inputs or OPERATORS[row.op].sizes)]
NP_ROWS = [row for row in numpy_rows.ROWS if any(each.size > 1 for each in row.values().values())]
REFUSALS = (mx.MXNetError, ValueError, IndexError)


def assert_same(found, wanted):
    """Rounding may differ where one trace has a constant and the other computes it."""
    for one, other in zip(*(jax.tree.leaves(each, _is_failure) for each in (found, wanted)), strict=True):
        if _is_failure(other):
            np.testing.assert_equal(
                (one.check.requirement, one.value), (other.check.requirement, other.value)
            )
            continue
        assert (one.shape, one.dtype) == (other.shape, other.dtype)
        tolerance = 0 if one.dtype.kind in "biu" else 8 * float(jax.numpy.finfo(one.dtype).eps)
        np.testing.assert_allclose(one.astype("float64"), other.astype("float64"), tolerance, tolerance)


def _is_failure(value):
    return isinstance(value, Failure)


class Witness:
    """While it watches, whatever a trace with symbols does is done again by a trace without them."""

    def __init__(self):
        self.compared, self.differences = Counter(), []

    @contextlib.contextmanager
    def watching(self):
        plain = tracing.Trace.routine

        def routine(trace, sizes, exact):
            general, name = plain(trace, sizes, exact), trace._graph.outputs[0].node.op.name
            # The engine would take an exception for the operator's own, so differences are only noted.
            with self._noting(name, general.results):
                if exact() is not trace:
                    return self._paired(name, general, plain(exact(), solution((), ()), exact))
            return general

        with mock.patch.object(tracing.Trace, "routine", routine):
            yield self

    @contextlib.contextmanager
    def _noting(self, name, results):
        try:
            yield
        except Exception as error:
            self.differences.append(f"{name} giving {[each.shape for each in results]}: {error!r}")

    def _paired(self, name, general, exact):
        assert (general.results, general.draws) == (exact.results, exact.draws)

        def forward(*arguments):
            wanted, kept = exact.forward(*copy.deepcopy(arguments))
            found, saved = general.forward(*arguments)
            with self._noting(name, general.results):
                assert_same(found, wanted)
            self.compared[name] += 1
            return found, (saved, kept)

        def backward(both, *heads):
            found = general.backward(both[0], *heads)
            with self._noting(f"the gradient of {name}", general.results):
                # An exact trace knows that an empty result has no gradient, and then leaves it out.
                given = dict(zip(np.flatnonzero(general.heads), heads, strict=True))
                wanted = exact.backward(both[1], *[given[at] for at in np.flatnonzero(exact.heads)])
                for one, other in zip(found, wanted, strict=True):
                    assert_same(one, jax.tree.map(np.zeros_like, one) if other is None else other)
            return found

        return general._replace(forward=forward, backward=general.backward and backward)


def _numbers_in(values):
    return {each for each in jax.tree.leaves(values) if type(each) is int and 1 < each < 20}


def _changes(shapes, numbers, rng):
    """Each maps a size and the position of its input to a new size. The first keeps them all."""
    yield lambda size, _: size
    sizes = sorted(_numbers_in(shapes))
    for old in rng.permutation(sizes)[:2].tolist():
        coinciding = rng.permutation(sorted({*sizes, *numbers} - {old, 2}))[:2].tolist()
        for new in (old + 8, old + 3, 2, *coinciding):
            yield lambda size, _, old=old, new=new: new if size == old else size
        # Most operators refuse it if only one of their inputs changes.
        for changed in rng.permutation(len(shapes))[:1].tolist():
            yield lambda size, at, old=old, changed=changed: old + 5 if (size, at) == (old, changed) else size
    for new in (lambda size: 2 * size, lambda size: 3 * size, lambda _: 2):
        yield lambda size, _, new=new: new(size) if size > 1 else size


def _resized(array, change, at):
    return np.resize(array, [change(size, at) for size in array.shape])


def vary_nd_row(row, rng):
    arrays, stated = row.arrays(), [name for name in OPERATORS[row.op].sizes if name in row.attrs]
    shapes = [each.shape for each in arrays] + [row.attrs[name] for name in stated]
    for number, change in enumerate(_changes(shapes, _numbers_in(list(row.attrs.values())), rng)):
        attrs = dict(row.attrs)
        for at, name in enumerate(stated, len(arrays)):
            attrs[name] = jax.tree.map(lambda size: change(size, at), attrs[name])  # noqa: B023
        inputs = [_resized(each, change, at) for at, each in enumerate(arrays)]
        with contextlib.suppress(*REFUSALS * bool(number)):
            run(mx, dataclasses.replace(row, attrs=attrs), inputs, row.wrt())


def vary_np_row(row, rng):
    values = row.values()
    for number, change in enumerate(_changes([each.shape for each in values.values()], {3, 4}, rng)):
        resized = map(_resized, values.values(), itertools.repeat(change), itertools.count())
        arrays = {name: mx.np.array(each, each.dtype) for name, each in zip(values, resized, strict=True)}
        for name in set(arrays).intersection(numpy_rows.SMOOTH):
            arrays[name].attach_grad()
        with contextlib.suppress(*REFUSALS * bool(number)):
            with mx.autograd.record():
                results = numpy_rows.evaluate(row.text, mx.np, arrays, op=call)
            for result in results:
                result.asnumpy()
            with contextlib.suppress(*REFUSALS):  # not every result depends on an input
                mx.autograd.backward(results)
