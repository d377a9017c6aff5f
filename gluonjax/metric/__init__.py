"""Metrics, which accumulate over batches."""

from gluonjax.metric._base import EvalMetric, alias, check_label_shapes, create, register
from gluonjax.metric._classification import Accuracy

__all__ = ["Accuracy", "EvalMetric", "alias", "check_label_shapes", "create", "register"]
