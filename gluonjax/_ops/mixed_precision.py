"""The casts that mixed precision puts into a graph."""

from jax import Array

from gluonjax._ops.attributes import DType
from gluonjax._ops.elementwise import POINTWISE, cast
from gluonjax._ops.facts import Attrs, Facts, shapes_in_pairs
from gluonjax._ops.table import operator


@operator("amp_cast", **POINTWISE)
def amp_cast(data: Array, *, dtype: DType) -> Array:
    """A `cast` that was put in for mixed precision, and that `export` can take out.

    Args:
        data: an array of any shape.
        dtype: the dtype of the result.
    """
    return cast(data, dtype=dtype)


def _multicast_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if len(inputs) != len(outputs):
        raise ValueError("num_outputs must be the number of inputs")
    shapes_in_pairs(attrs, inputs, outputs)


def _multicast_dtype(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    dtypes = [fact.dtype for fact in inputs if fact.dtype is not None]
    if len(dtypes) == len(inputs):
        chosen = (min if attrs["cast_narrow"] else max)(dtypes, key=lambda dtype: dtype.itemsize)
        for output in outputs:
            output.has_dtype(chosen)


@operator(
    "amp_multicast",
    outputs=lambda attrs: attrs["num_outputs"],
    shape=_multicast_shape,
    dtype=_multicast_dtype,
)
def amp_multicast(*data: Array, num_outputs: int, cast_narrow: bool = False) -> list[Array]:
    """The inputs, all in the widest of their dtypes, or in the narrowest.

    Args:
        *arrays: arrays of any shapes, given one by one.
        num_outputs: the number of arrays.
        cast_narrow: whether the narrowest dtype is chosen.
    """
    return list(data)  # lowering casts results to what the dtype rule says
