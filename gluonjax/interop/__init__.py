"""Row-sparse training for programs written in JAX alone."""

from gluonjax._core.sparse import CSR, RowSparse
from gluonjax.interop._adagrad import adagrad, apply_updates
from gluonjax.interop._sparse_grad import value_and_sparse_grad

__all__ = ["CSR", "RowSparse", "adagrad", "apply_updates", "value_and_sparse_grad"]
