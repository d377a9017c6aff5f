"""Every operator, through the rows of samples.py, updates.py and corners.py."""

import gzip
import json
from collections import defaultdict
from itertools import chain

import numpy as np
import pytest

import gluonjax as mx
from gluonjax._frontend.functions import public_attributes
from gluonjax._ops import OPERATORS
from tests.ops import corners, images, samples, updates  # noqa: F401  (they fill ROWS)
from tests.ops.rows import RECORDING, ROWS, listed, names, run

TESTED_ELSEWHERE = {"_vjp", "_custom_gradient"}
"""These need subgraphs, which only autograd makes."""
TESTED_ELSEWHERE |= {"_foreach", "_while_loop", "_cond"}
"""These need subgraphs too: see gluon/test_control_flow.py."""
TESTED_ELSEWHERE |= {"Custom"}
"""It has no function of its own: see test_operator.py."""
TESTED_ELSEWHERE |= {op.name for op in OPERATORS.values() if op.name.startswith(("_np", "_jax_numpy"))}
"""These have a table of their own: see numpy/."""
TESTED_ELSEWHERE |= {"_partition"}
"""Only a backend makes it: see backends/."""
TESTED_ELSEWHERE |= {"_sparse_adagrad_update", "_merge_rows"}
"""These take no dense input: see optimizer/test_adagrad.py and test_sparse_only.py."""

RECORDED = json.loads(gzip.decompress(RECORDING.read_bytes()))
TOLERANCE = {"float16": 2e-3, "float32": 2e-5, "float64": 1e-6}


def rows_where(condition):
    return pytest.mark.parametrize("row", [row for row in ROWS if condition(row)], ids=str)


def recorded(row):
    assert str(row) in RECORDED, "Give the row an `expect`, or run tests/ops/record.py."
    return RECORDED[str(row)]


def restored(stored):
    return np.array(stored["values"], stored["dtype"]).reshape(stored["shape"])


def assert_same(actual, expected, row=""):
    assert [(a.shape, a.dtype) for a in actual] == [(e.shape, e.dtype) for e in expected], str(row)
    for mine, other in zip(actual, expected, strict=True):
        allowed = TOLERANCE.get(mine.dtype.name, 0)
        np.testing.assert_allclose(mine, other, rtol=allowed, atol=allowed, err_msg=str(row))


def state_positions(row):
    op = OPERATORS[row.op]
    return [op.inputs.index(name) for name in op.state]


def hybridized(*rows):
    """One compiled block. It takes a list of inputs for each row, and gives a list of outputs."""

    class Calls(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, anchor, *inputs):
            results = [row.call(F, *each) for row, each in zip(rows, inputs, strict=True)]
            return [list(each) if len(each.list_outputs()) > 1 else [each] for each in results]

    block = Calls()
    block.hybridize()
    return lambda *inputs: block(mx.nd.zeros(1), *inputs)


def batches(rows, size=24):
    """Rows that can share a program, because compiling one costs more than all its operators."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.train, "64" in str(row), None if row.moments is None else row].append(row)
    return [group[at : at + size] for group in groups.values() for at in range(0, len(group), size)]


def widened(arrays):
    return [each.astype("float64") if each.dtype == "float32" else each for each in arrays]


def test_every_operator_has_a_row():
    covered = {OPERATORS[row.op].name for row in ROWS if not row.rejected}
    assert {op.name for op in OPERATORS.values()} - covered == TESTED_ELSEWHERE


def test_every_differentiable_operator_has_its_gradient_checked():
    checked = {OPERATORS[row.op].name for row in ROWS if row.wrt()}
    takes_arrays = {op.name for op in OPERATORS.values() if op.differentiable and (op.inputs or op.variadic)}
    assert takes_arrays - checked - TESTED_ELSEWHERE == {"_sample_multinomial"}  # see test_random.py


@rows_where(lambda row: not row.rejected and row.moments is None)
def test_values(row):
    arrays, states = row.arrays(), state_positions(row)
    outputs, after, _ = run(mx, row, arrays)
    if row.expect is not None:
        expected = listed(row.expect(*arrays))
    else:
        answer = recorded(row)
        expected = [restored(each) for each in answer["outputs"]]
        written = {int(at): restored(each) for at, each in answer["written"].items()}
        expected += [written.get(at, arrays[at]) for at in states]
    assert_same([*outputs, *(after[at] for at in states)], expected)
    for at in set(range(len(arrays))).difference(states):
        np.testing.assert_array_equal(after[at], arrays[at])


@rows_where(lambda row: row.moments is not None)
def test_random_values_have_the_right_moments_and_follow_the_seed(row):
    def draw(seed):
        if seed is not None:
            mx.random.seed(seed)
        return run(mx, row, row.arrays())[0]

    outputs = draw(1)
    if row.expect is None:
        wanted = [(tuple(each["shape"]), each["dtype"]) for each in recorded(row)["outputs"]]
    else:
        wanted = [(each.shape, each.dtype.name) for each in listed(row.expect(*row.arrays()))]
    assert [(each.shape, each.dtype.name) for each in outputs] == wanted
    drawn, (mean, variance) = outputs[0], map(np.array, row.moments)
    for terms, expected in [(drawn, mean), (np.square(drawn - mean[..., None]), variance)]:
        standard_error = terms.std(-1) / np.sqrt(terms.shape[-1])
        assert np.all(np.abs(terms.mean(-1, "float64") - expected) <= 4 * standard_error + 1e-6)
    assert not np.array_equal(draw(None)[0], drawn)
    assert not np.array_equal(draw(2)[0], drawn)
    assert np.array_equal(draw(1)[0], drawn)


@rows_where(lambda row: row.gradient in ("numeric", "float32") and row.wrt())
def test_gradients_against_finite_differences(row):
    """One random direction for each input. Operators without a derivative must give zeros."""
    arrays, wrt, step, allowed = widened(row.arrays()), row.wrt(), 1e-6, {"rel": 1e-5, "abs": 1e-6}
    if row.gradient == "float32":
        arrays, step, allowed = row.arrays(), 4e-3, {"rel": 1e-3, "abs": 2e-4}
    outputs, _, gradients = run(mx, row, arrays, wrt)
    if not OPERATORS[row.op].differentiable:
        assert not any(each.any() for each in gradients)
        return
    heads, rng = row.heads(outputs), row.rng("directions")

    def loss(at, change):
        moved = [*arrays[:at], (arrays[at] + change).astype(arrays[at].dtype), *arrays[at + 1 :]]
        mx.random.seed(0)
        results = run(mx, row, moved, wrt, backward=False)[0]
        return sum(np.sum(each * head, dtype="float64") for each, head in zip(results, heads, strict=True))

    for at, gradient in zip(wrt, gradients, strict=True):
        direction = rng.uniform(-1, 1, gradient.shape)
        slope = (loss(at, step * direction) - loss(at, -step * direction)) / (2 * step)
        assert np.sum(gradient * direction) == pytest.approx(slope, **allowed), f"input {at}"


@rows_where(lambda row: row.gradient == "recorded")
def test_gradients_against_mxnet(row):
    arrays = row.arrays()
    gradients = run(mx, row, arrays, row.wrt())[2]
    assert_same(gradients, [restored(each) for each in recorded(row)["gradients"]])


SLOW_TO_COMPILE = ("gamma", "poisson", "binomial")
"""Samplers with rejection loops. All distributions become operators in one way, so the rest suffice."""
COMPARED = [
    row
    for row in ROWS
    if not row.rejected and not (row.moments and any(word in row.op for word in SLOW_TO_COMPILE))
]


@pytest.mark.parametrize("rows", batches(COMPARED), ids=lambda rows: f"{rows[0].op}-to-{rows[-1].op}")
def test_hybridized_is_like_eager(rows):
    """In outputs, states and gradients. The eager gradients are the ones that were checked above."""
    inputs = [[mx.nd.array(each, dtype=each.dtype) for each in row.arrays()] for row in rows]
    leaves = [[arrays[at] for at in row.wrt()] for row, arrays in zip(rows, inputs, strict=True)]
    for leaf in chain(*leaves):
        leaf.attach_grad()
    with mx.autograd.record(rows[0].train):
        outputs = hybridized(*rows)(*inputs)
    if any(leaves):
        heads = chain(*(row.heads(each) for row, each in zip(rows, outputs, strict=True)))
        mx.autograd.backward(list(chain(*outputs)), [mx.nd.array(each, dtype=each.dtype) for each in heads])
    for row, after, results, wanted in zip(rows, inputs, outputs, leaves, strict=True):
        mx.random.seed(0)
        eager = run(mx, row, row.arrays())
        assert_same([each.asnumpy() for each in (*results, *after)], eager[0] + eager[1], row)
        if wanted:
            arrays = widened(row.arrays()) if row.gradient == "numeric" else row.arrays()
            exact = [each.astype("float32") for each in run(mx, row, arrays, row.wrt())[2]]
            assert_same([leaf.grad.asnumpy() for leaf in wanted], exact, row)


@rows_where(lambda row: not row.rejected and row.op != "_contrib_boolean_mask")  # its data decides
def test_inference_gives_the_real_shapes_and_dtypes(row):
    arrays = {f"v{at}": each for at, each in enumerate(row.arrays())}
    node = row.call(mx.sym, *map(mx.sym.var, arrays))
    outputs = run(mx, row, list(arrays.values()))[0]
    shapes = node.infer_shape(**{name: each.shape for name, each in arrays.items()})[1]
    dtypes = node.infer_type(**{name: each.dtype for name, each in arrays.items()})[1]
    assert list(zip(shapes, dtypes, strict=True)) == [(each.shape, each.dtype) for each in outputs]


@rows_where(lambda row: not row.rejected and row.expect is None)
def test_names_and_the_order_of_arguments_are_mxnets(row):
    op, answer = OPERATORS[row.op], recorded(row)
    if answer["names"] is not None:
        assert names(mx, row) == answer["names"]
    if op.variadic or (row.op.startswith("_") and not op.inputs and not op.random):
        return  # their attributes are only ever given by keyword
    theirs = [name for name in answer["parameters"] if name not in ("out", "name", "kwargs")]
    ours = [*op.inputs, *public_attributes(op)]
    assert ours[: len(theirs)] == theirs[: len(ours)]
    assert set(theirs) <= {*ours, *op.hints}


@rows_where(lambda row: row.rejected)
def test_a_bad_call_names_the_operator_and_the_line(row):
    assert recorded(row) == {"error": "MXNetError"}
    inputs = [mx.nd.array(each, dtype=each.dtype) for each in row.arrays()]
    for function in (lambda inputs: row.call(mx.nd, *inputs), hybridized(row)):
        with pytest.raises(mx.MXNetError, match=rf"(?s){row.op}.*rows\.py:\d+"):
            function(inputs)


def test_a_zero_norm_has_a_zero_gradient():
    zeros = mx.nd.zeros(2)
    zeros.attach_grad()
    with mx.autograd.record():
        norm = zeros.norm()
    norm.backward()
    assert zeros.grad.asnumpy().tolist() == [0, 0]


def test_softmax_output_can_chain_the_gradient_that_it_is_sent():
    scores, head = mx.nd.zeros((1, 2)), mx.nd.array([[3, 5]])
    scores.attach_grad()
    with mx.autograd.record():
        output = mx.nd.SoftmaxOutput(scores, mx.nd.array([0]), out_grad=True)
    output.backward(head)
    assert scores.grad.asnumpy().tolist() == [[-1.5, 2.5]]


def test_a_dense_product_takes_the_storage_that_is_asked_for():
    product = mx.nd.dot(mx.nd.ones((2, 2)), mx.nd.ones((2, 2)), forward_stype="csr")
    assert (product.stype, product.asnumpy().tolist()) == ("csr", [[2, 2], [2, 2]])


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda x: mx.nd.take(x, mx.nd.array([0]), mode="raise"), "mode='raise' is not supported"),
        (lambda x: mx.nd.log_softmax(x, use_length=True), "use_length"),
    ],
)
def test_what_is_not_supported_is_named(call, named):
    with pytest.raises(mx.MXNetError, match=named):
        call(mx.nd.ones((2, 2)))


def test_the_shape_of_labels_is_inferred_through_pick():
    picked = mx.sym.pick(mx.sym.var("scores"), mx.sym.var("label"), keepdims=True)
    assert picked.infer_shape(scores=(2, 3))[:2] == ([(2, 3), (2,)], [(2, 1)])
