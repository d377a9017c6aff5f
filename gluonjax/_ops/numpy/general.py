"""One operator for all the functions of `jax.numpy` that have none of their own."""

from jax import Array

from gluonjax._ops.attributes import Opaque
from gluonjax._ops.facts import Attrs, Facts
from gluonjax._ops.table import operator


def _stated_shapes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    for output, (shape, _) in zip(outputs, attrs["results"], strict=True):
        output.has_shape(shape)


def _stated_dtypes(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    for output, (_, dtype) in zip(outputs, attrs["results"], strict=True):
        output.has_dtype(dtype)


@operator(
    "_jax_numpy",
    outputs=lambda attrs: len(attrs["results"]),
    shape=_stated_shapes,
    dtype=_stated_dtypes,
    sizes=["results"],
    widens=True,
    checks=lambda attrs: attrs["function"].checks,
    in_mxnet=False,
)
def jax_numpy(*arrays: Array, function: Opaque, results: Opaque) -> list[Array]:
    """`function(*arrays)`. `results` has the shape and the dtype of each array that it gives."""
    return list(function(*arrays))
