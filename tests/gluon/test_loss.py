import itertools

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, nd
from gluonjax.gluon import loss
from tests.support import assert_close

_rng = np.random.RandomState(0)
PRED, OTHER = _rng.uniform(-2, 2, (2, 2, 3))
SOFT, PER_SAMPLE, PER_CLASS = _rng.uniform(0.1, 0.9, (2, 3)), np.array([[0.5], [3]]), np.array([[1, 2, 4.0]])
SIGNS, COUNTS = np.array([[1, -1, 1], [-1, -1, 1]]), np.array([[0, 1, 2], [3, 7, 0]])
ERROR, SIGMOID = np.abs(PRED - SOFT), 1 / (1 + np.exp(-PRED))
LOGS = PRED - np.log(np.exp(PRED).sum(1, keepdims=True))
COSINE = (PRED * OTHER).sum(1) / np.linalg.norm(PRED, axis=1) / np.linalg.norm(OTHER, axis=1)
STIRLING = np.array(
    [[n * np.log(n) - n + np.log(2 * np.pi * n) / 2 if n > 1 else 0 for n in r] for r in COUNTS]
)


def binary_entropy(positive=1):
    return -(positive * SOFT * np.log(SIGMOID) + (1 - SOFT) * np.log(1 - SIGMOID))


def sdml(smoothing):
    nearness = -np.square(PRED[:, None] - OTHER).sum(2)
    logs = nearness - np.log(np.exp(nearness).sum(1, keepdims=True))
    labels = np.where(np.eye(2), 1 - smoothing, smoothing)
    return (labels * (np.log(labels) - logs)).sum(1)


CASES = [
    (lambda: loss.L2Loss(3), [PRED, SOFT.ravel(), PER_SAMPLE], (1.5 * ERROR**2 * PER_SAMPLE).mean(1)),
    (lambda: loss.L2Loss(batch_axis=1), [PRED, SOFT], (ERROR**2 / 2).mean(0)),
    (loss.L1Loss, [PRED[0], SOFT[0]], ERROR[0]),
    (
        lambda: loss.HuberLoss(0.8, 2),
        [PRED, SOFT],
        np.where(ERROR > 0.8, 2 * ERROR - 0.8, ERROR**2 / 0.8).mean(1),
    ),
    (lambda: loss.HingeLoss(0.5, 3), [PRED, SIGNS], 3 * np.maximum(0.5 - PRED * SIGNS, 0).mean(1)),
    (loss.SquaredHingeLoss, [PRED, SIGNS], (np.maximum(1 - PRED * SIGNS, 0) ** 2).mean(1)),
    (loss.LogisticLoss, [PRED, SIGNS], np.log1p(np.exp(-PRED * SIGNS)).mean(1)),
    (lambda: loss.LogisticLoss(label_format="binary"), [PRED, SOFT], binary_entropy().mean(1)),
    (loss.SigmoidBCELoss, [PRED, SOFT, None, PER_CLASS], binary_entropy(PER_CLASS).mean(1)),
    (
        lambda: loss.SigmoidBCELoss(True, 2),
        [SIGMOID, SOFT, PER_SAMPLE, PER_CLASS],
        (2 * PER_SAMPLE * binary_entropy(PER_CLASS)).mean(1),
    ),
    (loss.SoftmaxCELoss, [PRED, [2, 0], PER_SAMPLE], -LOGS[[0, 1], [2, 0]] * PER_SAMPLE[:, 0]),
    (lambda: loss.SoftmaxCELoss(1), [PRED.T[None], [[2, 0]]], -LOGS[[0, 1], [2, 0]].mean(keepdims=True)),
    (lambda: loss.SoftmaxCELoss(-1, False, True), [LOGS, SOFT], -(LOGS * SOFT).sum(1)),
    (lambda: loss.KLDivLoss(False, weight=2), [PRED, SOFT], 2 * (SOFT * (np.log(SOFT) - LOGS)).sum(1)),
    (
        lambda: loss.TripletLoss(2),
        [PRED, SOFT, OTHER],
        np.maximum((ERROR**2 - (PRED - OTHER) ** 2).sum(1) + 2, 0),
    ),
    (
        lambda: loss.PoissonNLLLoss(compute_full=True),
        [PRED, COUNTS],
        [(np.exp(PRED) - COUNTS * PRED + STIRLING).mean()],
    ),
    (lambda: loss.PoissonNLLLoss(2, False), [SOFT, COUNTS], [2 * (SOFT - COUNTS * np.log(SOFT)).mean()]),
    (
        lambda: loss.CosineEmbeddingLoss(margin=-0.99),
        [PRED, OTHER, [1, -1]],
        [[1 - COSINE[0]], [COSINE[1] + 0.99]],
    ),
    (lambda: loss.SDMLLoss(0.1, 2), [PRED, OTHER], 2 * sdml(0.1)),
]


@pytest.mark.parametrize(("make", "inputs", "expected"), CASES)
def test_a_loss_follows_its_formula_eager_and_hybridized(make, inputs, expected):
    block, arrays = make(), [None if each is None else nd.array(each) for each in inputs]
    assert_close(block(*arrays), np.array(expected))
    block.hybridize()
    assert_close(block(*arrays), np.array(expected))


def ctc_by_enumeration(scores, label):
    """Sums over every path that collapses to the label. The last class is the blank."""
    chances, total = np.exp(scores) / np.exp(scores).sum(1, keepdims=True), 0
    steps, classes = scores.shape
    for path in itertools.product(range(classes), repeat=steps):
        if [each for each, _ in itertools.groupby(path) if each != classes - 1] == label:
            total += chances[range(steps), path].prod()
    return -np.log(total)


def test_ctc_sums_over_all_alignments_in_either_layout(rng):
    scores = rng.uniform(-1, 1, (2, 4, 3))
    expected = np.array([ctc_by_enumeration(scores[0], [1, 1]), ctc_by_enumeration(scores[1, :3], [0])])
    lengths = nd.array([4, 3])
    assert_close(loss.CTCLoss()(nd.array(scores), nd.array([[1, 1], [0, -1]]), lengths), expected)
    by_time = nd.array(scores.swapaxes(0, 1)), nd.array([[1, 0], [1, 1]])
    assert_close(loss.CTCLoss("TNC", "TN", 2)(*by_time, lengths, nd.array([2, 1])), 2 * expected)


@pytest.mark.parametrize(
    ("make", "label", "value", "gradient"),
    [
        (loss.SigmoidBCELoss, [[0, 1]], 1000, [[0.5, -0.5]]),
        (loss.LogisticLoss, [[-1, 1]], 1000, [[0.5, -0.5]]),
        (loss.SoftmaxCELoss, [1], 2000, [[1, -1]]),
    ],
)
def test_huge_scores_do_not_overflow(make, label, value, gradient):
    scores = nd.array([[1000, -1000]])
    scores.attach_grad()
    with autograd.record():
        result = make()(scores, nd.array(label))
    result.backward()
    assert_close(result, np.array([value]))
    assert_close(scores.grad, np.array(gradient))


def test_a_symbolic_loss_has_mxnets_nodes_and_label_shape():
    pred, label = mx.sym.var("pred"), mx.sym.var("label")
    nodes = loss.L2Loss(prefix="")(pred, label).get_internals().list_outputs()[2:]
    assert nodes == [f"{n}0_output" for n in ("reshape_like", "_minus", "square", "_mulscalar", "mean")]
    assert loss.SoftmaxCELoss()(pred, label).infer_shape(pred=(2, 3))[:2] == ([(2, 3), (2,)], [(2,)])


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="label_format"):
        loss.LogisticLoss(label_format="boolean")
    with pytest.raises(AssertionError, match="layout"):
        loss.CTCLoss("NCT")
    with pytest.raises(AssertionError, match="sample_weight"):
        loss.L1Loss(nd.ones(2))(nd.ones(2), nd.ones(2))
    with pytest.raises(mx.MXNetError, match=r"(?s)shape \(2,\).*SoftmaxCrossEntropyLoss"):
        loss.SoftmaxCELoss()(nd.ones((2, 3)), nd.ones((2, 3)))
