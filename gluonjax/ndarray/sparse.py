"""Sparse arrays, and the operators that have forms for them.

The constructors sort indices that are out of order and sum the values of repeated ones. An index
out of range, or an `indptr` that does not fit, is an error.
"""

from typing import TYPE_CHECKING, Any

from gluonjax._frontend import functions as _functions
from gluonjax._frontend import shared as _shared
from gluonjax.ndarray import _generated
from gluonjax.ndarray._sparse_array import BaseSparseNDArray, CSRNDArray, RowSparseNDArray  # noqa: F401
from gluonjax.ndarray._sparse_creation import array, csr_matrix, empty, row_sparse_array, zeros  # noqa: F401

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


_binary = {name: _shared.binary_function(name) for name in ("add", "subtract", "multiply", "divide")}
_functions.install(globals(), _generated.FUNCTIONS["op"] | _generated.FUNCTIONS["sparse"] | _binary)
