"""Every operator and built-in loss on NaN, infinities, zeros, whole numbers and saturated values.

special.py has the calls. The answers are MXNet's, or NumPy's for a row with `expect`, but for those in
accidents.py. NaN and infinities must be exactly where the answer has them.
"""

import json
import lzma
from itertools import chain

import numpy as np
import pytest

import gluonjax as mx
from gluonjax._ops import OPERATORS
from tests.ops.accidents import ACCIDENTS, GRADIENTS, VALUES
from tests.ops.rows import ROWS, listed
from tests.ops.special import ELEMENTWISE, LOSSES, SPECIAL_RECORDING, TABLE, LossRow, value_sets
from tests.ops.test_operators import TESTED_ELSEWHERE, batches, hybridized, state_positions

pytestmark = pytest.mark.default_settings

RECORDED = json.loads(lzma.decompress(SPECIAL_RECORDING.read_bytes()))
LARGE = 4099
"""XLA uses vector code and library kernels from 4,096 elements on. The rest makes a loop end unevenly."""
EXCUSED = {
    "They take no array.": "_arange _eye _full _linspace _ones _set_value _zeros",
    "They take only positions.": "_lookup_ids _ravel_multi_index _unravel_index one_hot",
    "Their rows have special values already.": "_contrib_allclose _contrib_getnnz all_finite",
    "test_reduction.py compares them with NumPy.": "argmax argmin",
    "They draw random numbers, which only their moments can check.": " ".join(
        row.op for row in ROWS if row.moments and row.op.startswith(("_random", "_sample", "_shuffle"))
    ),
}


def references(row, name, arrays):
    """The flat outputs and new states, and the flat gradients, each as text or as numbers."""
    if row.expect is not None:
        return listed(row.expect(*arrays)), []
    answer = RECORDED[str(row)][name]
    states = [answer["written"].get(str(at), arrays[at]) for at in states_of(row)]
    return [*answer["outputs"], *states], answer["gradients"]


def states_of(row):
    return [] if isinstance(row, LossRow) else state_positions(row)


def numbers(array):
    return np.array(array.split() if isinstance(array, str) else array, "float64").ravel()


def disagreements(row, name, arrays, heads, found):
    """A line for each array in `found`, the values and the gradients, that is not as expected."""
    inputs = [each.astype("float64") for each in arrays]
    for part, ours, theirs in zip((VALUES, GRADIENTS), found, references(row, name, arrays), strict=True):
        assert len(ours) == len(theirs), f"{row} has {len(ours)} {part}, and the answer has {len(theirs)}"
        for own in distinct_copies(ours, theirs):
            expected = [*map(numbers, theirs)]
            for accident in ACCIDENTS:
                if accident.covers(row, name, part):
                    expected = accident.correction(expected, own, inputs, heads)
            for at, (a, b) in enumerate(zip(own, expected, strict=True)):
                wrong = np.flatnonzero(~np.isclose(a, b, *tolerances(row, b, ours[at].dtype), equal_nan=True))
                if wrong.size:
                    yield f"{row}, {name}, {part}[{at}] at {wrong}: {a[wrong]}, not {b[wrong]}"


def distinct_copies(ours, theirs):
    """The results for each copy of a tiled input. They are mostly alike, and those are checked once."""
    split = (numbers(a).reshape(-1, numbers(b).size) for a, b in zip(ours, theirs, strict=True))
    return {b"".join(map(bytes, copy)): copy for copy in zip(*split, strict=True)}.values()


def tolerances(row, expected, dtype):
    """Terms may cancel in a sum, but a function of one number must be right however small its result is."""
    relative = 2e-3 if dtype == "float16" else 2e-4
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    return relative, 1e-36 if row in ELEMENTWISE else relative * largest


def problems(rows, call, size=0):
    """What is wrong when `call` takes the inputs of all rows at once, tiled to at least `size` elements."""
    sets, lines = [value_sets(row) for row in rows], []
    for name in dict.fromkeys(name for own in sets for name in own):
        known = [
            name in own and (row.expect or RECORDED[str(row)][name])
            for row, own in zip(rows, sets, strict=True)
        ]
        arrays = [
            own[name] if usable else row.arrays() for row, own, usable in zip(rows, sets, known, strict=True)
        ]
        for row, usable, own, (heads, *found) in zip(
            rows, known, arrays, results(rows, call, arrays, size), strict=True
        ):
            with np.errstate(all="ignore"):
                lines += disagreements(row, name, own, heads, found) if usable else ()
    return "\n".join(dict.fromkeys(lines))


def results(rows, call, arrays, size):
    """For each row, its head gradients, its outputs and new states, and its gradients."""
    copies = [size // own[0].size + 1 for own in arrays]

    def tiled(group, count):
        return [mx.nd.array(np.tile(each, count), dtype=each.dtype) for each in group]

    inputs = [*map(tiled, arrays, copies)]
    leaves = [[own[at] for at in row.wrt()] for row, own in zip(rows, inputs, strict=True)]
    for leaf in chain(*leaves):
        leaf.attach_grad()
    with mx.autograd.record(rows[0].train):
        outputs = call(*inputs)
    heads = [
        row.heads([np.empty(each.size // count if size else each.shape, each.dtype) for each in own])
        for row, own, count in zip(rows, outputs, copies, strict=True)
    ]
    ends = [
        (own, tiled(head, count))
        for own, head, count, some in zip(outputs, heads, copies, leaves, strict=True)
        if some
    ]
    if ends:
        mx.autograd.backward(*([*chain(*side)] for side in zip(*ends, strict=True)))
    for row, own, head, found, wrt in zip(rows, inputs, heads, outputs, leaves, strict=True):
        values = [*found, *(own[at] for at in states_of(row))]
        yield head, [each.asnumpy() for each in values], [each.grad.asnumpy() for each in wrt]


def eager(rows):
    return lambda *inputs: [listed(row.call(mx.nd, *own)) for row, own in zip(rows, inputs, strict=True)]


def in_batches(rows):
    return pytest.mark.parametrize("rows", batches(rows), ids=lambda rows: f"{rows[0].op}-to-{rows[-1].op}")


@in_batches(ELEMENTWISE)
def test_elementwise_operators_called_eagerly_on_small_arrays(rows):
    assert not (found := problems(rows, eager(rows))), found


@in_batches(ELEMENTWISE)
def test_elementwise_operators_hybridized_on_large_arrays(rows):
    assert not (found := problems(rows, hybridized(*rows), LARGE)), found


@in_batches(TABLE)
def test_the_other_operators(rows):
    assert not (found := problems(rows, hybridized(*rows))), found


@pytest.mark.parametrize("hybrid", [False, True])
def test_losses(hybrid):
    assert not (found := problems(LOSSES, hybridized(*LOSSES) if hybrid else eager(LOSSES))), found


def test_every_operator_is_covered_or_excused():
    covered = {OPERATORS[row.op].name for row in (*ELEMENTWISE, *TABLE)}
    excused = {OPERATORS[name].name for names in EXCUSED.values() for name in names.split()}
    assert {op.name for op in OPERATORS.values()} - covered - TESTED_ELSEWHERE == excused


def test_every_loss_is_covered():
    losses = {getattr(mx.gluon.loss, name).__name__ for name in mx.gluon.loss.__all__}
    assert losses - {row.op for row in LOSSES} == {"Loss"}


def test_mxnet_answered_every_row_and_every_accident_has_one():
    rows = [*ELEMENTWISE, *LOSSES, *TABLE]
    assert [str(row) for row in rows if row.expect is None and not any(RECORDED[str(row)].values())] == []
    calls = [(row, name) for row in rows for name in value_sets(row)]
    assert [each for each in ACCIDENTS if not any(each.covers(*call, each.parts) for call in calls)] == []
