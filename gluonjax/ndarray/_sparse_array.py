"""The classes of sparse NDArrays."""

from typing import Any

import numpy as np

from gluonjax._core.errors import NotSupportedForSparseNDArray, located
from gluonjax._core.modes import modes
from gluonjax._core.notebook import Displayed
from gluonjax._core.sparse import RowSparse
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import HOST
from gluonjax._frontend.indexing import out_of_bounds, parse_key, selects_everything
from gluonjax._frontend.methods import NUMBER_TYPES
from gluonjax._runtime.cell import Cell
from gluonjax._runtime.dispatch import assign, is_traced
from gluonjax._runtime.handle import cell_of, stored_parts
from gluonjax._runtime.planned import give_plan, plan_of
from gluonjax.ndarray.ndarray import NDArray, _from_numpy, _unpickle


class BaseSparseNDArray(NDArray, Displayed):
    """What both kinds of sparse array have. Operators that have no sparse form make dense copies."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"\n<{type(self).__name__} {'x'.join(map(str, self.shape))} @{self.context}>"

    def _html(self) -> str:
        from gluonjax._display.sparse import sparse_html

        return sparse_html(repr(self).strip("\n<>"), self._cell.readable())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._cell.readable().compact(), *self._stored_context())

    def _part(self, position: int, dtype: Any = None) -> NDArray:
        part = stored_parts(self)[position]
        return _from_numpy(part.astype(dtype or part.dtype, copy=False), self.context)

    @property
    def data(self) -> NDArray:
        """A copy of the stored values."""
        return self._part(-1)

    def reshape(self, *shape: Any, **kwargs: Any) -> Any:
        """Not available: convert with `tostype("default")` first.

        Args:
            *shape, **kwargs: whatever they are, the call is an error.
        """
        raise NotSupportedForSparseNDArray(located("A sparse array has no views: use tostype('default')."))

    def check_format(self, full_check: bool = True) -> None:
        """Does nothing: the constructors have refused whatever would fail this.

        Args:
            full_check: accepted as in MXNet, and without effect.
        """

    def __setitem__(self, key: Any, value: Any) -> None:
        if not selects_everything(parse_key(key)):
            raise ValueError(located(f"A {self.stype} array can be assigned only as a whole: x[:] = value."))
        if isinstance(value, NUMBER_TYPES) and value == 0 and not is_traced(self):
            spec = self._cell.spec
            value = NDArray._zeros(spec)
        elif not isinstance(value, NDArray):
            value = _from_numpy(np.array(np.broadcast_to(value, self.shape), self.dtype), self.context)
        if value is not self:
            assign(self, value.astype(self.dtype, copy=False))


class RowSparseNDArray(BaseSparseNDArray):
    """An array of which only some rows are stored. Make one with `nd.sparse.row_sparse_array`."""

    __slots__ = ()

    @property
    def indices(self) -> NDArray:
        """The ids of the stored rows, in order."""
        return self._part(0, "int64")

    def __getitem__(self, key: Any) -> NDArray:
        if not selects_everything(parse_key(key)):
            raise ValueError(located("A row_sparse array takes only the index [:]. Use retain()."))
        return self

    def retain(self, indices: NDArray, **kwargs: Any) -> Any:
        """Only these rows.

        Args:
            indices: the ids of the rows to keep. The result has this array's shape, with zeros in the other
                rows.
            **kwargs: `out`, an array to write the result into.
        """
        return self._functions["sparse"].retain(self, indices, **kwargs)


class CSRNDArray(BaseSparseNDArray):
    """A matrix in compressed sparse row format. Make one with `nd.sparse.csr_matrix`."""

    __slots__ = ()

    @property
    def indices(self) -> NDArray:
        """The column of each stored value."""
        return self._part(1, "int64")

    @property
    def indptr(self) -> NDArray:
        """Where each row starts among the stored values, and where the last one ends."""
        starts = np.searchsorted(stored_parts(self)[0], np.arange(self.shape[0] + 1))
        return _from_numpy(starts.astype("int64"), self.context)

    def asscipy(self) -> Any:
        """A copy, as a `scipy.sparse.csr_matrix`."""
        import scipy.sparse

        parts = (self.data.asnumpy(), self.indices.asnumpy(), self.indptr.asnumpy())
        return scipy.sparse.csr_matrix(parts, self.shape)

    def __getitem__(self, key: Any) -> NDArray:
        (item, *rest), height = parse_key(key).pattern or [None], self.shape[0]
        if isinstance(item, int) and not -height <= item < height:
            raise out_of_bounds(item, 0, height)
        if isinstance(item, int):
            item = (item % height, item % height + 1, None)
        if rest or not isinstance(item, tuple) or item[2] not in (None, 1):
            raise ValueError(located("A csr array takes only a row, or a slice of rows with no step."))
        rows = range(height)[slice(*item)]
        if is_traced(self) or modes.recording or self._cell.place is not HOST:
            return self._functions["_internal"]._csr_rows(self, rows.start, len(rows))
        # Cutting batches from a data set costs what the batch does, and compiles nothing.
        whole = self._cell.value
        cut = slice(*np.searchsorted(whole.rows, [rows.start, rows.start + len(rows)]))
        parts = whole.rows[cut] - rows.start, whole.columns[cut], whole.values[cut]
        return _from_numpy(whole.from_numpy(*parts, (len(rows), self.shape[1])), self.context)


NDArray._by_storage.update(row_sparse=RowSparseNDArray, csr=CSRNDArray)


def every_row(array: NDArray) -> NDArray:
    """A row_sparse array that takes over the value of a dense one, rows of zeros included."""
    cell = cell_of(array)
    if (plan := plan_of(cell)) is not None:
        give_plan(planned := Cell(None, cell.spec), plan, "row_sparse")
        return NDArray._wrap(planned)
    whole = RowSparse.whole(cell.value)
    return NDArray._wrap(Cell(whole, Spec.of(whole, cell.spec.ctx), cell.place, cell.owned, cell.faults))
