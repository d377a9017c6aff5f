"""Metrics that are losses."""

from typing import Any

import numpy as np

from gluonjax._core.errors import BadArgument
from gluonjax.metric._base import Mean, Names, alias, on_host, register


@alias("crossentropy", "ce")
class CrossEntropy(Mean):
    """The mean of `-log(p + eps)`, where `p` is the probability that is predicted for the label.

    Classes lie along `axis`. With `from_logits` the predictions go through a softmax first.
    """

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "cross-entropy",
        output_names: Names = None,
        label_names: Names = None,
        *,
        ignore_label: int | None = None,
        axis: int = -1,
        from_logits: bool = False,
    ) -> None:
        self.eps, self.ignore_label, self.axis, self.from_logits = eps, ignore_label, axis, from_logits
        config = {"ignore_label": ignore_label, "axis": axis, "from_logits": from_logits}
        super().__init__(name, output_names, label_names, eps=eps, **config)

    def _guarded(self, chances: np.ndarray) -> np.ndarray:
        return chances + self.eps

    def _score(self, label: np.ndarray, pred: np.ndarray) -> tuple[float, int]:
        rows = np.moveaxis(pred, self.axis, -1).reshape(-1, pred.shape[self.axis])
        if label.size != len(rows):
            raise BadArgument(f"Labels of shape {label.shape} do not fit predictions of shape {pred.shape}.")
        if self.from_logits:
            rows = np.exp(rows - rows.max(1, keepdims=True), dtype="float64")
            rows /= rows.sum(1, keepdims=True)
        classes = label.ravel().astype("int64")
        counted = np.flatnonzero(classes != self.ignore_label)
        chances = self._pick(rows, counted, classes[counted]).astype("float64")
        return -np.log(self._guarded(chances)).sum(), len(counted)

    def _pick(self, rows: np.ndarray, counted: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return rows[counted, classes]


@alias("negativeloglikelihood", "nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    """CrossEntropy under another name."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "nll-loss",
        output_names: Names = None,
        label_names: Names = None,
        **options: Any,
    ) -> None:
        super().__init__(eps, name, output_names, label_names, **options)


@register
class Perplexity(CrossEntropy):
    """The exponential of the cross entropy. A probability counts as at least `eps`."""

    def __init__(
        self,
        ignore_label: int | None = None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: Names = None,
        label_names: Names = None,
        *,
        eps: float = 1e-10,
        from_logits: bool = False,
    ) -> None:
        super().__init__(
            eps,
            name,
            output_names,
            label_names,
            ignore_label=ignore_label,
            axis=axis,
            from_logits=from_logits,
        )

    def _guarded(self, chances: np.ndarray) -> np.ndarray:
        return np.maximum(chances, self.eps)

    def _pick(self, rows: np.ndarray, counted: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return rows[counted, classes.clip(0, rows.shape[1] - 1)]  # as the operator `pick` does

    def _ratio(self, total: Any, count: int) -> tuple[Any, Any]:
        return self.name, float(np.exp(super()._ratio(total, count)[1]))


@register
class Loss(Mean):
    """The mean of the predictions, which are losses. Labels are not read."""

    def __init__(self, name: str = "loss", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)

    def update(self, _: Any, preds: Any) -> None:
        losses = map(on_host, [preds] if hasattr(preds, "shape") else preds)
        self._add([(loss.astype("float64").sum(), loss.size) for loss in losses])


@register
class Torch(Loss):
    """Loss under another name."""

    def __init__(self, name: str = "torch", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)


@register
class Caffe(Loss):
    """Loss under another name."""

    def __init__(self, name: str = "caffe", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)
