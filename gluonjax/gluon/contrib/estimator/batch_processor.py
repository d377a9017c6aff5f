"""What an Estimator does with one batch."""

from typing import Any

from gluonjax import autograd
from gluonjax.gluon.utils import split_and_load

__all__ = ["BatchProcessor"]


class BatchProcessor:
    """Each method gives the data, labels, predictions and losses, as lists with a part for each context."""

    def _get_data_and_label(self, batch: Any, ctx: Any, batch_axis: int = 0) -> tuple[Any, Any]:
        return split_and_load(batch[0], ctx, batch_axis), split_and_load(batch[1], ctx, batch_axis)

    def evaluate_batch(self, estimator: Any, val_batch: Any, batch_axis: int = 0) -> tuple[Any, ...]:
        """Run the `val_net` and the `val_loss` of `estimator` on one batch.

        Args:
            val_batch: a pair of data and labels.
            batch_axis: the axis along which it is split among the contexts.
        """
        data, labels = self._get_data_and_label(val_batch, estimator.context, batch_axis)
        predictions = list(map(estimator.val_net, data))
        return data, labels, predictions, list(map(estimator.val_loss, predictions, labels))

    def fit_batch(self, estimator: Any, train_batch: Any, batch_axis: int = 0) -> tuple[Any, ...]:
        """Run the net and the loss of `estimator` on one batch, and compute the gradients.

        The GradientUpdateHandler applies them.

        Args:
            train_batch: a pair of data and labels.
            batch_axis: the axis along which it is split among the contexts.
        """
        data, labels = self._get_data_and_label(train_batch, estimator.context, batch_axis)
        with autograd.record():
            predictions = list(map(estimator.net, data))
            losses = list(map(estimator.loss, predictions, labels))
        for loss in losses:
            loss.backward()
        return data, labels, predictions, losses
