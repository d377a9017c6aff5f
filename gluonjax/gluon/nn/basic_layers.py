"""The layers that are neither convolutions nor activations, under MXNet's module path."""

from gluonjax.gluon.nn._attention import KeyValueCache, MultiHeadAttention
from gluonjax.gluon.nn._containers import Concurrent as Concatenate
from gluonjax.gluon.nn._containers import HybridConcurrent as HybridConcatenate
from gluonjax.gluon.nn._containers import HybridLambda, HybridSequential, Identity, Lambda, Remat, Sequential
from gluonjax.gluon.nn._dense import Dense, Dropout, Flatten
from gluonjax.gluon.nn._embedding import Embedding, EmbeddingBag
from gluonjax.gluon.nn._normalization import (
    BatchNorm,
    BatchNormReLU,
    GroupNorm,
    InstanceNorm,
    LayerNorm,
    RMSNorm,
    SyncBatchNorm,
)

__all__ = [
    "BatchNorm",
    "BatchNormReLU",
    "Concatenate",
    "Dense",
    "Dropout",
    "Embedding",
    "EmbeddingBag",
    "Flatten",
    "GroupNorm",
    "HybridConcatenate",
    "HybridLambda",
    "HybridSequential",
    "Identity",
    "InstanceNorm",
    "KeyValueCache",
    "Lambda",
    "LayerNorm",
    "MultiHeadAttention",
    "RMSNorm",
    "Remat",
    "Sequential",
    "SyncBatchNorm",
]
