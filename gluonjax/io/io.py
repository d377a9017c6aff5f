"""The iterators, under the second path that MXNet gives them."""

from gluonjax.io._arrays import NDArrayIter
from gluonjax.io._base import DataBatch, DataDesc, DataIter
from gluonjax.io._detection_records import ImageDetRecordIter
from gluonjax.io._files import CSVIter, LibSVMIter, MNISTIter
from gluonjax.io._image_records import ImageRecordInt8Iter, ImageRecordIter, ImageRecordUInt8Iter
from gluonjax.io._sources import MXDataIter
from gluonjax.io._wrappers import PrefetchingIter, ResizeIter

ImageRecordIter_v1, ImageRecordUInt8Iter_v1 = ImageRecordIter, ImageRecordUInt8Iter

__all__ = [
    "CSVIter",
    "DataBatch",
    "DataDesc",
    "DataIter",
    "ImageDetRecordIter",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordIter_v1",
    "ImageRecordUInt8Iter",
    "ImageRecordUInt8Iter_v1",
    "LibSVMIter",
    "MNISTIter",
    "MXDataIter",
    "NDArrayIter",
    "PrefetchingIter",
    "ResizeIter",
]
