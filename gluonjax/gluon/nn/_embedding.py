"""Tables of vectors that are looked up by id."""

from typing import Any

import numpy as np

from gluonjax._core.errors import located
from gluonjax._core.spec import Spec
from gluonjax.gluon.block import HybridBlock


class Embedding(HybridBlock):
    """A table of vectors, looked up by id. Ids of any shape give that shape and then `output_dim`.

    Ids out of range are clipped.

    Args:
        input_dim: the number of rows.
        output_dim: the length of each.
        dtype: that of the table.
        weight_initializer: by default the one that `initialize` is given.
        sparse_grad: whether the gradient is row-sparse, so that a step costs what its rows cost.
        padding_idx: an id whose row starts as zeros, and gets no gradient. It may count from the end.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import gluon, nd
    >>> table = gluon.nn.Embedding(100, 8)
    >>> table.initialize()
    >>> table(nd.array([[4, 7, 7], [1, 0, 99]])).shape
    (2, 3, 8)
    """

    _padding_idx: int | None = None

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        *,
        padding_idx: int | None = None,
        **kwargs: Any,
    ) -> None:
        if padding_idx is not None and padding_idx not in range(-input_dim, input_dim):
            raise ValueError(located(f"padding_idx is {padding_idx!r}, but the table has {input_dim} rows."))
        super().__init__(**kwargs)
        self._kwargs = {
            "input_dim": input_dim,
            "output_dim": output_dim,
            "dtype": dtype,
            "sparse_grad": sparse_grad,
        }
        self.weight = self.params.get(
            "weight",
            shape=(input_dim, output_dim),
            init=weight_initializer,
            dtype=dtype,
            allow_deferred_init=True,
            grad_stype="row_sparse" if sparse_grad else "default",
        )
        if padding_idx is not None:
            self._padding_idx = self.weight._zero_row = int(padding_idx) % input_dim

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._kwargs["dtype"] = dtype if isinstance(dtype, str) else np.dtype(dtype).name

    def hybrid_forward(self, F: Any, x: Any, weight: Any) -> Any:
        rows = F.Embedding(x, weight, name="fwd", **self._kwargs)
        if self._padding_idx is None:
            return rows
        is_padding = F._internal._equal_scalar(x, self._padding_idx)
        return F.where(F.broadcast_like(F.expand_dims(is_padding, -1), rows), F.BlockGrad(rows), rows)

    def _uses_of_weights(self, data: Spec, output: Spec) -> int:
        return 0

    def __repr__(self) -> str:
        return "{0}({input_dim} -> {output_dim}, {dtype})".format(type(self).__name__, **self._kwargs)


class EmbeddingBag(Embedding):
    """Looks up a bag of ids for each sample, and gives the mean or the sum of their rows.

    Call it as `layer(ids, offsets=None, weights=None)`. Bags of one length are the last axis of `ids`. For
    bags of any length, `ids` is a vector, and bag `i` starts at `ids[offsets[i]]`. `weights` has the shape
    of `ids`, and multiplies each row in a sum. The result has a row for each bag, of zeros for an empty one.
    An id out of range is an error.

    Args:
        input_dim, output_dim, dtype, weight_initializer, sparse_grad: as for Embedding.
        mode: "mean" or "sum".
        padding_idx: an id that fills up short bags, and is left out of their sums and counts.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import gluon, nd
    >>> bags = gluon.nn.EmbeddingBag(10, 1, mode="sum", weight_initializer="ones")
    >>> bags.initialize()
    >>> bags(nd.array([4, 7, 7, 1]), nd.array([0, 3, 3])).asnumpy().tolist()
    [[3.0], [0.0], [1.0]]
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        mode: str = "mean",
        *,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        padding_idx: int | None = None,
        **kwargs: Any,
    ) -> None:
        if mode not in ("mean", "sum"):
            raise ValueError(located(f"mode must be 'mean' or 'sum', not {mode!r}."))
        super().__init__(
            input_dim, output_dim, dtype, weight_initializer, sparse_grad, padding_idx=padding_idx, **kwargs
        )
        self._mode = mode

    def hybrid_forward(
        self, F: Any, ids: Any, offsets: Any = None, weights: Any = None, *, weight: Any
    ) -> Any:
        if weights is not None and self._mode != "sum":
            raise ValueError(located('An EmbeddingBag takes weights only with mode="sum".'))
        rows = F.Embedding(ids, weight, name="fwd", **self._kwargs)
        attrs = {"mode": self._mode, "input_dim": self._kwargs["input_dim"], "padding_idx": self._padding_idx}
        return F._internal._pool_bags(
            rows, ids, offsets, weights, ragged=offsets is not None, weighted=weights is not None, **attrs
        )
