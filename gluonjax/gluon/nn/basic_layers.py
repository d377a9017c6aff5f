"""The layers that are neither convolutions nor activations, under MXNet's module path."""

from gluonjax.gluon.nn._containers import HybridLambda, HybridSequential, Lambda, Sequential
from gluonjax.gluon.nn._dense import Dense, Dropout, Embedding, Flatten
from gluonjax.gluon.nn._normalization import BatchNorm, BatchNormReLU, GroupNorm, InstanceNorm, LayerNorm

__all__ = [
    "BatchNorm",
    "BatchNormReLU",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GroupNorm",
    "HybridLambda",
    "HybridSequential",
    "InstanceNorm",
    "Lambda",
    "LayerNorm",
    "Sequential",
]
