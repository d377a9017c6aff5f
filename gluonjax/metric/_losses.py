"""Metrics that are losses."""

from typing import Any

import numpy as np

from gluonjax._core.errors import BadArgument
from gluonjax.metric._base import Mean, Names, alias, on_host, register
from gluonjax.ndarray._host import beside, is_on_accelerator


def _widened(array: Any) -> Any:
    return array.astype("float32") if np.dtype(array.dtype).itemsize < 4 else array


def _sum_and_count(loss: Any) -> tuple[Any, int]:
    if is_on_accelerator(loss):
        return float(_widened(loss.as_nd_ndarray().detach()).sum().asscalar()), loss.size
    values = on_host(loss)
    return values.astype("float64").sum(), values.size


@alias("crossentropy", "ce")
class CrossEntropy(Mean):
    """The mean of `-log(p + eps)`, where `p` is the probability that is predicted for the label.

    Args:
        eps: keeps the logarithm finite.
        name, output_names, label_names: as for EvalMetric.
        ignore_label: a label whose samples are left out.
        axis: the axis of the classes in the predictions. The labels have the other axes.
        from_logits: whether the predictions are scores, which go through a softmax first.
    """

    _reduces_on_device = True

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

    def _score(self, label: np.ndarray, pred: Any) -> tuple[float, int]:
        width = pred.shape[self.axis]
        if label.size * width != pred.size:
            raise BadArgument(f"Labels of shape {label.shape} do not fit predictions of shape {pred.shape}.")
        classes = label.ravel().astype("int64")
        counted = classes != self.ignore_label
        pick = self._on_host if isinstance(pred, np.ndarray) else self._on_device
        chances = pick(pred, self._in_range(classes * counted, width))[counted].astype("float64")
        return -np.log(self._guarded(chances)).sum(), int(counted.sum())

    def _in_range(self, classes: np.ndarray, width: int) -> np.ndarray:
        return np.arange(width)[classes]

    def _on_host(self, pred: np.ndarray, classes: np.ndarray) -> np.ndarray:
        rows = np.moveaxis(pred, self.axis, -1).reshape(-1, pred.shape[self.axis])
        if self.from_logits:
            rows = np.exp(rows - rows.max(1, keepdims=True), dtype="float64")
            rows /= rows.sum(1, keepdims=True)
        return rows[np.arange(len(rows)), classes]

    def _on_device(self, pred: Any, classes: np.ndarray) -> np.ndarray:
        places = classes.astype("int32").reshape(tuple(np.delete(pred.shape, self.axis)) or 1)
        scores = _widened(pred).log_softmax(axis=self.axis) if self.from_logits else pred
        picked = scores.pick(beside(places, pred), axis=self.axis).asnumpy().ravel()
        return np.exp(picked, dtype="float64") if self.from_logits else picked


@alias("negativeloglikelihood", "nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    """CrossEntropy under another name.

    Args:
        eps, name, output_names, label_names, **options: as for CrossEntropy.
    """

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
    """`exp(mean(-log(max(p, eps))))`, where `p` is the probability that is predicted for the label.

    Args:
        ignore_label: a label whose samples are left out.
        axis: the axis of the classes in the predictions. The labels have the other axes.
        from_logits: whether the predictions are scores, which go through a softmax first.
        name, output_names, label_names: as for EvalMetric.
        eps: keeps the logarithm finite.
    """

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

    def _in_range(self, classes: np.ndarray, width: int) -> np.ndarray:
        return classes.clip(0, width - 1)  # as the operator `pick` does

    def _ratio(self, total: Any, count: int) -> tuple[Any, Any]:
        return self.name, float(np.exp(super()._ratio(total, count)[1]))


@register
class Loss(Mean):
    """The mean of the predictions, which are losses. Labels are not read.

    Args:
        name, output_names, label_names: as for EvalMetric.
    """

    def __init__(self, name: str = "loss", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)

    def update(self, _: Any, preds: Any) -> None:
        """Add the losses `preds`: an array, or a list of arrays. The first argument is not read."""
        self._add(list(map(_sum_and_count, [preds] if hasattr(preds, "shape") else preds)))


@register
class Torch(Loss):
    """Loss under another name.

    Args:
        name, output_names, label_names: as for EvalMetric.
    """

    def __init__(self, name: str = "torch", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)


@register
class Caffe(Loss):
    """Loss under another name.

    Args:
        name, output_names, label_names: as for EvalMetric.
    """

    def __init__(self, name: str = "caffe", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)
