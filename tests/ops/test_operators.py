"""Every operator, through the rows of samples.py and the other tables."""

import gzip
import json
import re
from collections import defaultdict
from itertools import chain

import numpy as np
import pytest

import gluonjax as mx
from gluonjax._frontend.functions import public_attributes
from gluonjax._ops import OPERATORS
from tests.ops.rows import RECORDING, ROWS, listed, names, run
from tests.support import assert_differs

TESTED_ELSEWHERE = {"_vjp", "_custom_gradient"}
"""These need subgraphs, which only autograd makes."""
TESTED_ELSEWHERE |= {"_foreach", "_while_loop", "_cond"}
"""These need subgraphs too: see gluon/test_control_flow.py."""
TESTED_ELSEWHERE |= {"Custom"}
"""It has no function of its own: see test_operator.py."""
TESTED_ELSEWHERE |= {
    name for name in OPERATORS if re.search("quantize|_sg_mkldnn|calibrate|_release2_", name)
}
TESTED_ELSEWHERE |= {op.name for op in OPERATORS.values() if op.name.startswith(("_np", "_jax_numpy"))}
"""These have a table of their own: see numpy/."""
TESTED_ELSEWHERE |= {"reset_arrays"}
"""Its `nd` function has no outputs: see test_namespaces.py."""
TESTED_ELSEWHERE |= {"digamma", "masked_softmax", "masked_log_softmax"}
"""Only MXNet 2 has them: see numpy_extension/."""
TESTED_ELSEWHERE |= {"_partition"}
"""Only a backend makes it: see backends/."""
TESTED_ELSEWHERE |= {"_attention", "_cached_attention", "_fill_slots", "_count_slots", "_rms_norm"}
"""See gluon/nn/test_attention.py."""
TESTED_ELSEWHERE |= {"_pool_bags", "_row_ids", "_rows"}
"""See gluon/nn/test_embedding.py."""
TESTED_ELSEWHERE |= {"_recompute", "_weighted", "_add_part", "_print", "_after", "_matmul"}
"""See gluon/training/test_step_options.py and test_debug.py."""
TESTED_ELSEWHERE |= {"_sparse_adagrad_update", "_merge_rows"}
"""These take no dense input: see optimizer/test_adagrad.py and test_sparse_only.py."""
TESTED_ELSEWHERE |= {"_dot_square_sum"}
"""Only a pass makes it: see module/test_sparse_models.py."""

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
    inputs = op.input_names(op.with_defaults(op.parse(row.attrs)), len(row.inputs))
    return [at for at, name in enumerate(inputs) if name in op.state]


def expected_results(row):
    """The outputs, and then the new states."""
    arrays = row.arrays()
    if row.expect is not None:
        return listed(row.expect(*arrays))
    answer = recorded(row)
    written = {int(at): restored(each) for at, each in answer["written"].items()}
    return [*map(restored, answer["outputs"]), *(written.get(at, arrays[at]) for at in state_positions(row))]


def output_specs(row):
    if row.expect is None:
        return [(tuple(each["shape"]), np.dtype(each["dtype"])) for each in recorded(row)["outputs"]]
    results = expected_results(row)
    return [(each.shape, each.dtype) for each in results[: len(results) - len(state_positions(row))]]


def check_results(row, outputs, after):
    """The outputs and the states are as expected, and the other inputs as they were."""
    states = state_positions(row)
    assert_same([*outputs, *(after[at] for at in states)], expected_results(row), row)
    for at, before in enumerate(row.arrays()):
        if at not in states:
            np.testing.assert_array_equal(after[at], before, str(row))


def hybridized(*rows):
    """One compiled block. It takes a list of inputs for each row, and gives a list of outputs."""

    class Calls(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, anchor, *inputs):
            results = [row.call(F, *each) for row, each in zip(rows, inputs, strict=True)]
            return [list(each) if len(each.list_outputs()) > 1 else [each] for each in results]

    block = Calls()
    block.hybridize()
    return lambda *inputs: block(mx.nd.zeros(1), *inputs)


def run_together(block, rows, arrays, backward=True):
    """`run` for each row, in one call of their block."""
    inputs = [[mx.nd.array(each, dtype=each.dtype) for each in own] for own in arrays]
    leaves = [[own[at] for at in row.wrt()] for row, own in zip(rows, inputs, strict=True)]
    for leaf in chain(*leaves):
        leaf.attach_grad()
    mx.random.seed(0)
    with mx.autograd.record(rows[0].train):
        outputs = block(*inputs)
    if backward and any(leaves):
        heads = chain(*(row.heads(each) for row, each in zip(rows, outputs, strict=True)))
        mx.autograd.backward(list(chain(*outputs)), [mx.nd.array(each, dtype=each.dtype) for each in heads])
    gradients = [[leaf.grad for leaf in own] for own in leaves]
    per_row = zip(outputs, inputs, gradients, strict=True)
    return [[[each.asnumpy() for each in group] for group in groups] for groups in per_row]


def batches(rows, size=24):
    """Rows that can share a program, because compiling one costs more than all its operators."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.train, "64" in str(row)].append(row)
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
    check_results(row, *run(mx, row, row.arrays())[:2])


@rows_where(lambda row: row.moments is not None)
def test_random_values_have_the_right_moments_and_follow_the_seed(row):
    def draw(seed):
        if seed is not None:
            mx.random.seed(seed)
        return run(mx, row, row.arrays())[0]

    outputs = draw(1)
    assert [(each.shape, each.dtype) for each in outputs] == output_specs(row)
    drawn, (mean, variance) = outputs[0], map(np.array, row.moments)
    for terms, expected in [(drawn, mean), (np.square(drawn - mean[..., None]), variance)]:
        standard_error = terms.std(-1) / np.sqrt(terms.shape[-1])
        assert np.all(np.abs(terms.mean(-1, "float64") - expected) <= 4 * standard_error + 1e-6)
    assert_differs(draw(None)[0], drawn)
    assert_differs(draw(2)[0], drawn)
    assert np.array_equal(draw(1)[0], drawn)
    # Samplers with rejection loops are slow to compile, and all become operators in one way.
    if not any(word in row.op for word in ("gamma", "poisson", "binomial")):
        results, after, _ = run_together(hybridized(row), [row], [row.arrays()])[0]
        assert_same([*results, *after], [*draw(0), *row.arrays()])


def checked_gradients(rows, arrays, step, allowed):
    """Each row's gradients, which agree with a central difference in a random direction for each input."""
    block = hybridized(*rows)
    results = run_together(block, rows, arrays)

    def losses(changes, sign):
        moved = [
            [
                (each + sign * step * own[at]).astype(each.dtype) if at in own else each
                for at, each in enumerate(inputs)
            ]
            for inputs, own in zip(arrays, changes, strict=True)
        ]
        for row, (outputs, _, _) in zip(rows, run_together(block, rows, moved, backward=False), strict=True):
            yield sum(
                np.sum(a * b, dtype="float64") for a, b in zip(outputs, row.heads(outputs), strict=True)
            )

    for turn in range(max(len(row.wrt()) for row in rows)):  # the rows are independent, so all move at once
        changes = [
            {
                at: row.rng(f"direction{at}").uniform(-1, 1, inputs[at].shape)
                for at in row.wrt()[turn : turn + 1]
            }
            for row, inputs in zip(rows, arrays, strict=True)
        ]
        ends = zip(rows, results, changes, losses(changes, 1), losses(changes, -1), strict=True)
        for row, (_, _, gradients), own, ahead, behind in ends:
            for at, direction in own.items():
                slope = pytest.approx((ahead - behind) / (2 * step), **allowed)
                assert np.sum(gradients[turn] * direction) == slope, f"input {at} of {row}"
    return {row: gradients for row, (_, _, gradients) in zip(rows, results, strict=True)}


def expected_gradients(rows):
    """For each row, zeros if the operator has no derivative, else MXNet's or those of finite differences."""
    rows = [row for row in rows if row.wrt()]
    found = {row: [np.zeros_like(row.arrays()[at]) for at in row.wrt()] for row in rows}
    found |= {row: map(restored, recorded(row)["gradients"]) for row in rows if row.gradient == "recorded"}
    rows = [row for row in rows if OPERATORS[row.op].differentiable]
    if wide := [row for row in rows if row.gradient == "numeric"]:
        found |= checked_gradients(
            wide, [widened(row.arrays()) for row in wide], 1e-6, {"rel": 1e-5, "abs": 1e-6}
        )
    if narrow := [row for row in rows if row.gradient == "float32"]:
        found |= checked_gradients(narrow, [row.arrays() for row in narrow], 4e-3, {"rel": 1e-3, "abs": 2e-4})
    return {row: [each.astype("float32") for each in gradients] for row, gradients in found.items()}


@pytest.mark.parametrize(
    "rows",
    batches([row for row in ROWS if not row.rejected and row.moments is None]),
    ids=lambda rows: f"{rows[0].op}-to-{rows[-1].op}",
)
def test_hybridized_values_and_gradients(rows):
    wanted = expected_gradients(rows)
    results = run_together(hybridized(*rows), rows, [row.arrays() for row in rows])
    for row, (outputs, after, gradients) in zip(rows, results, strict=True):
        check_results(row, outputs, after)
        assert_same(gradients, wanted.get(row, []), row)


@rows_where(lambda row: row.wrt() and not OPERATORS[row.op].differentiable)
def test_an_operator_without_a_derivative_gives_zeros(row):
    assert not any(each.any() for each in run(mx, row, row.arrays(), row.wrt())[2])


@rows_where(lambda row: row.gradient == "recorded")
def test_gradients_against_mxnet(row):
    arrays = row.arrays()
    gradients = run(mx, row, arrays, row.wrt())[2]
    assert_same(gradients, [restored(each) for each in recorded(row)["gradients"]])


@rows_where(lambda row: not row.rejected and row.op != "_contrib_boolean_mask")  # its data decides
def test_inference_gives_the_real_shapes_and_dtypes(row):
    arrays = {f"v{at}": each for at, each in enumerate(row.arrays())}
    node = row.call(mx.sym, *map(mx.sym.var, arrays))
    shapes = node.infer_shape(**{name: each.shape for name, each in arrays.items()})[1]
    dtypes = node.infer_type(**{name: each.dtype for name, each in arrays.items()})[1]
    assert list(zip(shapes, dtypes, strict=True)) == output_specs(row)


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


def test_what_is_not_supported_is_named():
    with pytest.raises(mx.MXNetError, match="use_length"):
        mx.nd.log_softmax(mx.nd.ones((2, 2)), use_length=True)


def test_the_shape_of_labels_is_inferred_through_pick():
    picked = mx.sym.pick(mx.sym.var("scores"), mx.sym.var("label"), keepdims=True)
    assert picked.infer_shape(scores=(2, 3))[:2] == ([(2, 3), (2,)], [(2, 1)])
