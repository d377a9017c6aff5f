"""Contributed layers, under MXNet's module path."""

from typing import Any

from gluonjax import ndarray
from gluonjax._tracing.arguments import context_of
from gluonjax.gluon.block import Block
from gluonjax.gluon.nn._containers import Concurrent, HybridConcurrent, Identity
from gluonjax.gluon.nn._normalization import SyncBatchNorm
from gluonjax.gluon.nn._pixel_shuffle import PixelShuffle1D, PixelShuffle2D, PixelShuffle3D

__all__ = [
    "Concurrent",
    "HybridConcurrent",
    "Identity",
    "PixelShuffle1D",
    "PixelShuffle2D",
    "PixelShuffle3D",
    "SparseEmbedding",
    "SyncBatchNorm",
]


class SparseEmbedding(Block):
    """An embedding whose weight is row_sparse, as well as its gradient. It needs a Trainer to run.

    `nn.Embedding(sparse_grad=True)` trains as fast, and can be hybridized.

    Args:
        input_dim, output_dim, dtype, weight_initializer: as for Embedding, whose shapes it has too.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"input_dim": input_dim, "output_dim": output_dim, "dtype": dtype, "sparse_grad": True}
        storage = {"stype": "row_sparse", "grad_stype": "row_sparse"}
        shape = (input_dim, output_dim)
        self.weight = self.params.get("weight", shape=shape, init=weight_initializer, dtype=dtype, **storage)

    def forward(self, x: Any) -> Any:
        self.weight._check_row_access()
        return ndarray.Embedding(x, self.weight._value(context_of([x])), **self._kwargs)

    def __repr__(self) -> str:
        return "{0}({input_dim} -> {output_dim}, {dtype})".format(type(self).__name__, **self._kwargs)
