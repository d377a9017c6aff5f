import math

import numpy as np
import pytest

from gluonjax import gluon, metric, nd

SCORES = [[0.1, 0.9], [0.8, 0.2], [0.3, 0.7], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("labels", "preds", "axis"),
    [
        ([1, 0, 0, 0], SCORES, 1),
        ([[1], [0], [0], [0]], SCORES, 1),
        ([1, 0, 0, 0], [1, 0, 1, 0], 1),
        ([[1, 0], [0, 0]], [SCORES[:2], SCORES[2:]], -1),
    ],
)
@pytest.mark.parametrize("in_list", [False, True])
def test_accuracy_takes_scores_or_classes(labels, preds, axis, in_list):
    accuracy = metric.Accuracy(axis)
    accuracy.update(*([nd.array(each)] if in_list else nd.array(each) for each in (labels, preds)))
    assert (accuracy.get(), accuracy.num_inst) == (("accuracy", 0.75), 4)


def test_batches_count_by_their_size_and_a_local_reset_keeps_the_total():
    accuracy = metric.create("acc")
    accuracy.update([nd.array([1, 0, 1]), nd.array([1])], [nd.array(SCORES[:3]), nd.array(SCORES[3:])])
    assert str(accuracy) == "EvalMetric: {'accuracy': 0.75}"
    accuracy.reset_local()
    accuracy.update(nd.array([0]), nd.array(SCORES[:1]))
    assert (accuracy.get()[1], accuracy.get_global()[1]) == (0, 0.6)
    accuracy.reset()
    assert math.isnan(accuracy.get_global()[1])


def test_update_dict_takes_the_named_arrays():
    accuracy = metric.Accuracy(output_names=["out"], label_names=["y"])
    right, wrong = nd.array([1, 0, 1, 0]), nd.array([0, 1, 0, 1])
    accuracy.update_dict({"z": wrong, "y": right}, {"hidden": wrong, "out": nd.array(SCORES)})
    assert accuracy.get_name_value() == [("accuracy", 1)]


def test_a_metric_can_be_made_again_from_its_config():
    copy = metric.create(**metric.Accuracy(-1, "top1").get_config())
    assert (type(copy), copy.axis, copy.name) == (metric.Accuracy, -1, "top1")


def test_mismatched_labels_are_an_error_and_count_nothing():
    accuracy, scores = metric.Accuracy(), nd.array(SCORES)
    with pytest.raises(ValueError, match=r"3 does not match .* 4"):
        accuracy.update([nd.ones(4), nd.ones(3)], [scores, scores])
    assert accuracy.num_inst == 0


@pytest.mark.parametrize("module", [metric, gluon.metric])
def test_values_are_python_floats_whatever_the_arrays(module):
    class Foreign:
        def __init__(self, values):
            self.asnumpy = lambda: np.array(values, "float16")

    for name in ("acc", "f1", "fbeta", "mcc", "pcc", "ce", "nll_loss", "perplexity", "loss"):
        made = module.create(name)
        made.update([Foreign([1, 0, 0, 1])], [Foreign(SCORES)])
        assert type(made.get()[1]) is float
    for name in ("mae", "mse", "rmse", "pearsonr", "meanpairwisedistance", lambda a, b: (a - b).max()):
        made = module.create(name)
        made.update([Foreign(SCORES)], [Foreign(SCORES[::-1])])
        assert type(made.get()[1]) is float


def test_distances_of_an_odd_order_do_not_cancel():
    distance = metric.MeanPairwiseDistance(p=1)
    distance.update(nd.array([[1, -2]]), nd.zeros((1, 2)))
    assert distance.get() == ("mpd", 3)
