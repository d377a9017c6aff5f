"""A Gluon loader as an iterator for a Module."""

from collections.abc import Iterable
from typing import Any

from gluonjax import ndarray
from gluonjax.io import DataDesc, DataIter

__all__ = ["DataLoaderIter"]


class DataLoaderIter(DataIter):
    """The batches of a Gluon DataLoader, for a Module. Zeros fill a short batch up.

    Args:
        loader: gives pairs of data and labels. Its first batch settles the shapes.
        data_name, label_name: the names of the variables that the two feed.
        dtype: that to which both are converted.
    """

    def __init__(
        self,
        loader: Iterable[Any],
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
    ) -> None:
        if (first := next(iter(loader), None)) is None:
            raise ValueError("The loader gives no batch.")
        data, label = first
        super().__init__(len(data))
        self._loader, self.dtype = loader, dtype
        self.provide_data = [DataDesc(data_name, data.shape, dtype)]
        self.provide_label = [DataDesc(label_name, label.shape, dtype)]
        self.reset()

    def reset(self) -> None:
        self._batches = iter(self._loader)

    def iter_next(self) -> bool:
        self._pair: Any = next(self._batches, None)
        return self._pair is not None

    def _filled(self, rows: Any) -> list[Any]:
        rows = rows.astype(self.dtype)
        if (pad := self.getpad()) > 0:
            filler = ndarray.zeros((pad, *rows.shape[1:]), rows.context, self.dtype)
            rows = ndarray.concat(rows, filler, dim=0)
        return [rows]

    def getdata(self) -> list[Any]:
        return self._filled(self._pair[0])

    def getlabel(self) -> list[Any]:
        return self._filled(self._pair[1])

    def getpad(self) -> int:
        return self.batch_size - len(self._pair[0])
