"""Working with JAX: its functions as operators, and row-sparse training for programs in JAX alone."""

from gluonjax._core.sparse import CSR, RowSparse
from gluonjax.interop._adagrad import adagrad, apply_updates
from gluonjax.interop._operator import jax_op
from gluonjax.interop._sparse_grad import value_and_sparse_grad

__all__ = ["CSR", "RowSparse", "adagrad", "apply_updates", "jax_op", "value_and_sparse_grad"]
