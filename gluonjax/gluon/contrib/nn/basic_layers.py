"""Contributed layers, under MXNet's module path."""

import math
from typing import Any, ClassVar

from gluonjax import ndarray
from gluonjax._core.modes import modes
from gluonjax.gluon._tracing import context_of
from gluonjax.gluon.block import Block, HybridBlock
from gluonjax.gluon.nn import BatchNorm, HybridSequential, Sequential
from gluonjax.gluon.nn._convolution import Size, per_axis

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


class Concurrent(Sequential):
    """Gives one input to each of its blocks, and joins their outputs along `axis`."""

    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix=prefix, params=params)
        self.axis = axis

    def forward(self, x: Any) -> Any:
        return ndarray.concat(*[block(x) for block in self], dim=self.axis)


class HybridConcurrent(HybridSequential):
    """`Concurrent` for HybridBlocks."""

    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix=prefix, params=params)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.concat(*[block(x) for block in self], dim=self.axis)


class Identity(HybridBlock):
    """Returns its input. As a branch of `HybridConcurrent` it is a skip connection."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class SyncBatchNorm(BatchNorm):
    """BatchNorm over a batch that is spread over devices.

    Under `trainer.compile(mesh=...)` every BatchNorm sees the whole batch. Contexts that are called in
    turn cannot wait for each other, so training it on several is an error. On one context it is
    BatchNorm. `num_devices` is a hint, and changes nothing.
    """

    def __init__(
        self,
        in_channels: int = 0,
        num_devices: int | None = None,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        **kwargs: Any,
    ) -> None:
        initializers = (
            beta_initializer,
            gamma_initializer,
            running_mean_initializer,
            running_variance_initializer,
        )
        super().__init__(
            1, momentum, epsilon, center, scale, use_global_stats, *initializers, in_channels, **kwargs
        )
        del self._kwargs["axis"]
        self._kwargs.update(ndev=num_devices or 1, key=self.prefix)

    def _operator(self, F: Any) -> Any:
        return F.contrib.SyncBatchNorm

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        param = self._reg_params["gamma"]
        contexts = param._deferred_init.contexts if param._deferred_init else param._ctx_list
        if modes.trace is not None:
            modes.trace.guards.add("context")  # `reset_ctx` may add contexts after this trace
        settings = self._kwargs | {"ndev": max(len(contexts), 1)}
        return self._operator(F)(x, gamma, beta, running_mean, running_var, name="fwd", **settings)


class _PixelShuffle(HybridBlock):
    _rank: ClassVar[int]

    def __init__(self, factor: Size) -> None:
        super().__init__()
        self._factors = per_axis(factor, self._rank, "factor")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        rank, factors = self._rank, self._factors
        x = F.reshape(x, (0, -4, -1, math.prod(factors), *[0] * rank))
        for at in range(rank - 1):  # each step splits off one factor
            x = F.reshape(x, (*[0] * (2 + at), -4, factors[at], math.prod(factors[at + 1 :]), *[0] * rank))
        paired = [axis for at in range(rank) for axis in (2 + rank + at, 2 + at)]
        return F.reshape(F.transpose(x, (0, 1, *paired)), (0, 0, *[-3] * rank))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factors if self._rank > 1 else self._factors[0]})"


class PixelShuffle1D(_PixelShuffle):
    """Upsamples (N, C * f, W) to (N, C, W * f) by moving channels into the width."""

    _rank = 1


class PixelShuffle2D(_PixelShuffle):
    """Upsamples (N, C * f1 * f2, H, W) to (N, C, H * f1, W * f2)."""

    _rank = 2


class PixelShuffle3D(_PixelShuffle):
    """Upsamples (N, C * f1 * f2 * f3, D, H, W) to (N, C, D * f1, H * f2, W * f3)."""

    _rank = 3


class SparseEmbedding(Block):
    """An embedding whose weight is row_sparse, as well as its gradient. It needs a Trainer to run.

    `nn.Embedding(sparse_grad=True)` trains as fast, and can be hybridized.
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
