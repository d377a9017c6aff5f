"""The iterators, under the second path that MXNet gives them."""

from gluonjax.io._arrays import NDArrayIter
from gluonjax.io._base import DataBatch, DataDesc, DataIter
from gluonjax.io._wrappers import PrefetchingIter, ResizeIter

__all__ = ["DataBatch", "DataDesc", "DataIter", "NDArrayIter", "PrefetchingIter", "ResizeIter"]
