"""Metrics, which accumulate over batches."""

from gluonjax import ndarray  # noqa: F401  (gluonts imports it from here)
from gluonjax._core.public import publish as _publish
from gluonjax.metric._base import EvalMetric, alias, check_label_shapes, register
from gluonjax.metric._classification import (
    Accuracy,
    BinaryAccuracy,
    TopKAccuracy,
    one_hot,
    predict_with_threshold,
)
from gluonjax.metric._composite import CompositeEvalMetric, CustomMetric, create, np
from gluonjax.metric._confusion import F1, MCC, PCC, Fbeta
from gluonjax.metric._losses import Caffe, CrossEntropy, Loss, NegativeLogLikelihood, Perplexity, Torch
from gluonjax.metric._ranking import AUC
from gluonjax.metric._regression import (
    MAE,
    MSE,
    RMSE,
    MeanCosineSimilarity,
    MeanPairwiseDistance,
    PearsonCorrelation,
)

__all__ = [
    "AUC",
    "F1",
    "MAE",
    "MCC",
    "MSE",
    "PCC",
    "RMSE",
    "Accuracy",
    "BinaryAccuracy",
    "Caffe",
    "CompositeEvalMetric",
    "CrossEntropy",
    "CustomMetric",
    "EvalMetric",
    "Fbeta",
    "Loss",
    "MeanCosineSimilarity",
    "MeanPairwiseDistance",
    "NegativeLogLikelihood",
    "PearsonCorrelation",
    "Perplexity",
    "TopKAccuracy",
    "Torch",
    "alias",
    "check_label_shapes",
    "create",
    "np",
    "one_hot",
    "predict_with_threshold",
    "register",
]

_publish(globals())
