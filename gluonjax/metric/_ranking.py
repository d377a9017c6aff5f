"""Metrics of how scores order the samples."""

from typing import Any

import numpy as np

from gluonjax.metric._base import EvalMetric, Names, alias, host_pairs, register


@register
@alias("roc_auc")
class AUC(EvalMetric):
    """The area under the ROC curve: the chance that a positive sample outscores a negative one.

    It is exact over all updates, with a tie counting half, and so keeps every score. It is NaN until both
    classes have come. `update` takes labels of 0 and 1, and scores with one value for each label, such as
    logits or probabilities. Scores may also have two columns, of which the second less the first counts.

    Args:
        name: what `get` calls it.
        output_names, label_names: the arrays that `update_dict` uses.

    >>> from gluonjax import metric, nd
    >>> auc = metric.AUC()
    >>> auc.update(nd.array([0, 0, 1, 1]), nd.array([0.1, 0.4, 0.35, 0.8]))
    >>> auc.get()
    ('auc', 0.75)
    """

    def __init__(self, name: str = "auc", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def reset(self) -> None:
        super().reset()
        self._batches: list[tuple[np.ndarray, np.ndarray]] = []
        """The scores of each one's negative and positive samples."""
        self._first_local = 0

    def reset_local(self) -> None:
        super().reset_local()
        self._first_local = len(self._batches)

    def update(self, labels: Any, preds: Any) -> None:
        """Add a batch. `labels` and `preds` are two arrays, or two lists of arrays."""
        batches = [_by_class(*pair) for pair in host_pairs(labels, preds)]
        count = sum(len(scores) for batch in batches for scores in batch)
        self._batches += batches
        self.num_inst, self.global_num_inst = self.num_inst + count, self.global_num_inst + count

    def get(self) -> tuple[Any, Any]:
        return self.name, _area(self._batches[self._first_local :])

    def get_global(self) -> tuple[Any, Any]:
        return self.name, _area(self._batches)


def _by_class(label: np.ndarray, pred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if pred.shape[-1:] == (2,) and pred.size == 2 * label.size:
        pred = pred[..., 1].astype("float64") - pred[..., 0]
    if pred.size != label.size:
        raise ValueError(
            f"AUC needs a score for each label, but the shapes are {pred.shape} and {label.shape}."
        )
    label, pred = label.ravel(), pred.ravel()
    if (others := label[(label != 0) & (label != 1)]).size:
        raise ValueError(f"AUC takes labels of 0 and 1, but one is {others[0]}.")
    if np.isnan(pred).any():
        raise ValueError("AUC cannot order a score that is NaN.")
    return pred[label == 0], pred[label == 1]


def _area(batches: list[tuple[np.ndarray, np.ndarray]]) -> float:
    negative, positive = (np.sort(np.concatenate([[], *(each[at] for each in batches)])) for at in (0, 1))
    if not (len(negative) and len(positive)):
        return float("nan")
    wins = sum(int(np.searchsorted(negative, positive, side).sum()) for side in ("left", "right"))
    return wins / (2 * len(negative) * len(positive))
