"""Operators that reorder, join, split, repeat or pad elements."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.sparse import CSR
from gluonjax._ops.attributes import Ints
from gluonjax._ops.facts import Attrs, Fact, Facts, axis_of, replaced, tie_shapes
from gluonjax._ops.requirements import is_checked
from gluonjax._ops.reshaping import REARRANGES, squeezed, with_new_axis, without_axis
from gluonjax._ops.table import Precision, operator


def namespace(array: Any) -> Any:
    """`numpy` for a host value, and `jax.numpy` otherwise."""
    return np if isinstance(array, (np.ndarray, np.generic)) else jnp


def namespace_for(*sizes: Any) -> Any:
    """For values that depend on sizes alone: `numpy`, which makes constants, unless a size is a symbol."""
    return np if all(isinstance(size, int) for size in sizes) else jnp


def permutation(axes: Ints, rank: int) -> Ints:
    """The order of axes that `transpose` gives. By default they are reversed."""
    order = tuple(axis_of(axis, rank) for axis in axes) or tuple(reversed(range(rank)))
    if sorted(order) != list(range(rank)):
        raise ValueError(f"axes {axes} must name each of the {rank} axes once")
    return order


def _transpose_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if (shape := inputs[0].shape) is not None:
        outputs[0].has_shape([shape[axis] for axis in permutation(attrs["axes"], len(shape))])
    if (shape := outputs[0].shape) is not None:
        order = permutation(attrs["axes"], len(shape))
        inputs[0].has_shape([shape[order.index(axis)] for axis in range(len(shape))])


@operator("transpose", shape=_transpose_shape, **REARRANGES)
def transpose(data: Array, *, axes: Ints = ()) -> Array:
    """Reorder the axes. By default they are reversed.

    Args:
        data: an array of any shape.
        axes: for each axis of the result, the axis of `data` that it is.

    >>> from gluonjax import nd
    >>> nd.transpose(nd.ones((2, 3, 4)), axes=(2, 0, 1)).shape
    (4, 2, 3)
    """
    return data.transpose(permutation(axes, data.ndim))


def _swap_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    for known, other in ((inputs[0], outputs[0]), (outputs[0], inputs[0])):
        if known.shape is not None:
            a, b = (axis_of(attrs[name], len(known.shape)) for name in ("dim1", "dim2"))
            other.has_shape(replaced(replaced(known.shape, a, known.shape[b]), b, known.shape[a]))


@operator("SwapAxis", "swapaxes", shape=_swap_shape, **REARRANGES)
def swapaxes(data: Array, *, dim1: int = 0, dim2: int = 0) -> Array:
    """Exchange two axes.

    Args:
        data: an array of any shape.
        dim1, dim2: the two axes. Negative ones count from the last.
    """
    return data.swapaxes(dim1, dim2)


def concat_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """The other axes agree, and on the joined axis one unknown size can be solved for."""
    axis, everything = attrs["dim"], [*inputs, outputs[0]]
    common = Fact()
    for fact in everything:
        if fact.shape is not None:
            fact.has_shape(common.shape)
            common.shape = replaced(fact.shape, axis, None)
    if common.shape is None:
        return
    for fact in everything:
        fact.has_shape(common.shape)
    *sizes, total = (fact.shape[axis] for fact in everything if fact.shape is not None)
    known = sum(size for size in sizes if size is not None)
    unknown = [fact for fact, size in zip(inputs, sizes, strict=True) if size is None]
    if not unknown:
        outputs[0].has_shape(replaced(common.shape, axis, known))
    elif len(unknown) == 1 and total is not None:
        if total <= known:
            raise ValueError(f"the inputs exceed the output's size of {total} on axis {axis}")
        unknown[0].has_shape(replaced(common.shape, axis, total - known))


def _sparse_concat(*data: Any, dim: int) -> Any:
    if dim not in (0, -2) or not all(isinstance(each, CSR) for each in data):
        return NotImplemented
    *starts, height = accumulate((each.shape[0] for each in data), initial=0)
    return CSR.from_entries(
        jnp.concatenate([each.rows + start for each, start in zip(data, starts, strict=True)]),
        jnp.concatenate([each.columns for each in data]),
        jnp.concatenate([each.values for each in data]),
        (height, data[0].shape[1]),
    )


@operator(
    "Concat",
    "concat",
    shape=concat_shape,
    sparse=_sparse_concat,
    grows=True,
    keeps_samples_apart=lambda attrs, shapes: attrs["dim"] % len(shapes[0]) != 0,
    **REARRANGES,
)
def concat(*data: Array, dim: int = 1) -> Array:
    """Join arrays along an existing axis.

    Args:
        *arrays: the parts, given one by one. Their shapes may differ only on `dim`.
        dim: the axis along which they are joined. Note that the default is 1.

    >>> from gluonjax import nd
    >>> nd.concat(nd.ones((2, 3)), nd.ones((2, 5))).shape
    (2, 8)
    """
    return namespace(data[0]).concatenate(data, dim)


def _stack_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    if outputs[0].shape is not None:
        inputs[0].has_shape(without_axis(outputs[0].shape, attrs["axis"]))
    tie_shapes(inputs)
    if inputs[0].shape is not None:
        outputs[0].has_shape(with_new_axis(inputs[0].shape, attrs["axis"], len(inputs)))


@operator("stack", shape=_stack_shape, **REARRANGES)
def stack(*data: Array, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis.

    Args:
        *arrays: the parts, given one by one.
        axis: the position of the new axis in the result.

    >>> from gluonjax import nd
    >>> nd.stack(nd.ones(3), nd.zeros(3), axis=1).shape
    (3, 2)
    """
    return namespace(data[0]).stack(data, axis)


def _split_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    data, count, axis = inputs[0], attrs["num_outputs"], attrs["axis"]
    if data.shape is not None:
        size = data.shape[axis_of(axis, len(data.shape))]
        if size is not None and size % count:
            raise ValueError(f"axis {axis} of size {size} does not split into {count} equal parts")
        if attrs["squeeze_axis"]:
            data.has_shape(replaced(data.shape, axis, count))
            outputs[0].has_shape(without_axis(data.shape, axis) or (1,))
        else:
            outputs[0].has_shape(replaced(data.shape, axis, size and size // count))
    tie_shapes(outputs)
    if (part := outputs[0].shape) is None:
        return
    if not attrs["squeeze_axis"]:
        size = part[axis_of(axis, len(part))]
        data.has_shape(replaced(part, axis, size and size * count))
    elif data.shape is None or len(data.shape) > 1:
        data.has_shape(with_new_axis(part, axis, count))


def _parts(data: Array, cuts: Sequence[int], axis: int, squeeze_axis: bool) -> list[Array]:
    parts = namespace(data).split(data, cuts, axis)
    return [p.reshape(squeezed(p.shape, (axis,))) for p in parts] if squeeze_axis else list(parts)


def _part_count(count: int) -> int:
    if count < 1:
        raise MXNetError(located(f"SliceChannel: the number of parts must be positive, but is {count}."))
    return count


@operator(
    "SliceChannel", "split", outputs=lambda a: _part_count(a["num_outputs"]), shape=_split_shape, **REARRANGES
)
def split(data: Array, *, num_outputs: int, axis: int = 1, squeeze_axis: bool = False) -> list[Array]:
    """Cut an axis into equal parts.

    Args:
        data: an array of any shape.
        num_outputs: the number of parts, which must divide the size of the axis.
        axis: the axis to cut. Note that the default is 1.
        squeeze_axis: whether to remove that axis from the parts. It must then have size 1 in them.

    Returns:
        A list of the parts, or the part itself if there is one.

    >>> from gluonjax import nd
    >>> [part.shape for part in nd.split(nd.ones((2, 6)), num_outputs=2)]
    [(2, 3), (2, 3)]
    """
    size = data.shape[axis] // num_outputs
    return _parts(data, [size * i for i in range(1, num_outputs)], axis, squeeze_axis)


@operator("_split_v2", outputs=lambda a: _part_count(a["sections"] or len(a["indices"])), host=True)
def split_v2(
    data: Array, *, indices: Ints, axis: int = 1, squeeze_axis: bool = False, sections: int = 0
) -> list[Array]:
    """Cut an axis into `sections` parts, the first ones larger if need be, or at `indices`."""
    size = data.shape[axis_of(axis, data.ndim)]
    if sections:
        each, rest = divmod(size, sections)
        return _parts(data, [each * i + min(i, rest) for i in range(1, sections)], axis, squeeze_axis)
    if any(a > b for a, b in pairwise((0, *indices, size))):
        raise ValueError(f"indices {indices} must rise, and lie within the axis of size {size}")
    return _parts(data, indices[1:], axis, squeeze_axis)


@operator("reverse", "flip", **REARRANGES)
def reverse(data: Array, *, axis: Ints) -> Array:
    """Reverse the order of elements along the given axes.

    Args:
        data: an array of any shape.
        axis: the axis to reverse, or a tuple of them.
    """
    return namespace(data).flip(data, tuple(axis_of(each, data.ndim) for each in axis))


@operator("repeat", sizes=["repeats"], precision=Precision.OF_INPUTS)
def repeat(data: Array, *, repeats: int, axis: int | None = None) -> Array:
    """Repeat each element along an axis, or in the flattened array.

    Args:
        data: an array of any shape.
        repeats: how many times each element occurs in a row.
        axis: the axis that grows. With None, the result is a vector.

    >>> from gluonjax import nd
    >>> nd.repeat(nd.array([1, 2]), 2).asnumpy().tolist()
    [1.0, 1.0, 2.0, 2.0]
    """
    return jnp.repeat(data, repeats, axis)


@operator("tile", sizes=["reps"], precision=Precision.OF_INPUTS)
def tile(data: Array, *, reps: Ints) -> Array:
    """Repeat the whole array along each axis.

    Args:
        data: an array of any shape.
        reps: the number of copies along each axis. If it and the shape differ in length, the shorter gets
            leading ones.

    >>> from gluonjax import nd
    >>> nd.tile(nd.array([1, 2]), 2).asnumpy().tolist()
    [1.0, 2.0, 1.0, 2.0]
    """
    return jnp.tile(data, reps)


@operator("broadcast_to", sizes=["shape"])
def broadcast_to(data: Array, *, shape: Ints = ()) -> Array:
    """Stretch axes of size 1 to `shape`, in which 0 keeps a size.

    Args:
        data: an array each of whose sizes is 1 or the wanted one.
        shape: the shape of the result. It may have more axes than `data`, which come first.

    >>> from gluonjax import nd
    >>> nd.broadcast_to(nd.ones((1, 3)), shape=(4, 0)).shape
    (4, 3)
    """
    if len(shape) < data.ndim:
        raise ValueError(f"cannot broadcast to {shape}, which has fewer axes")
    own = (1,) * (len(shape) - data.ndim) + data.shape
    return jnp.broadcast_to(data, [new or old for new, old in zip(shape, own, strict=True)])


def _stretch(data: Array, axes: Sequence[int], sizes: Sequence[int]) -> Array:
    if len(axes) != len(sizes):
        raise ValueError(f"{len(axes)} axes were given, but {len(sizes)} sizes")
    shape = data.shape
    for axis, size in zip(axes, sizes, strict=True):
        shape = replaced(shape, axis, size)
    return jnp.broadcast_to(data, shape)


@operator("broadcast_axis", "broadcast_axes", sizes=["size"])
def broadcast_axis(data: Array, *, axis: Ints = (), size: Ints = ()) -> Array:
    """Stretch the given axes of size 1 to the given sizes.

    Args:
        data: an array that has size 1 on each of the axes.
        axis: the axis to stretch, or a tuple of them.
        size: the new size of each.
    """
    return _stretch(data, axis, size)


@operator("broadcast_like", any_dtype=["rhs"])
def broadcast_like(
    lhs: Array, rhs: Array, *, lhs_axes: Ints | None = None, rhs_axes: Ints | None = None
) -> Array:
    """Stretch `lhs` to the shape of `rhs`, or some of its axes to the sizes of some of `rhs`'s.

    Args:
        lhs: the array to stretch. Only its axes of size 1 can grow.
        rhs: the array whose shape is used. Its values are not read.
        lhs_axes, rhs_axes: tuples of one length. Axis `lhs_axes[i]` gets the size of axis `rhs_axes[i]`.
    """
    if lhs_axes is None and rhs_axes is None:
        return jnp.broadcast_to(lhs, rhs.shape)
    return _stretch(lhs, lhs_axes or (), [rhs.shape[axis_of(axis, rhs.ndim)] for axis in rhs_axes or ()])


@operator("Pad", "pad", sizes=["pad_width"], precision=Precision.OF_INPUTS)
def pad(
    data: Array, *, mode: Literal["constant", "edge", "reflect"], pad_width: Ints, constant_value: float = 0.0
) -> Array:
    """Extend each axis. `pad_width` lists the amounts before and after, axis by axis.

    Args:
        data: an array of any shape.
        mode: "constant" adds `constant_value`, "edge" repeats the outermost element, and "reflect" mirrors
            the array around that element.
        pad_width: `(before_0, after_0, before_1, after_1, ...)`, two numbers for every axis.
        constant_value: the value that "constant" adds.

    >>> from gluonjax import nd
    >>> nd.pad(nd.ones((1, 1, 2, 2)), mode="constant", pad_width=(0, 0, 0, 0, 1, 1, 0, 3)).shape
    (1, 1, 4, 5)
    """
    if len(pad_width) != 2 * data.ndim:
        raise ValueError(f"pad_width needs {2 * data.ndim} numbers, two for each axis")
    widths = list(zip(pad_width[::2], pad_width[1::2], strict=True))
    if mode == "constant":  # here a negative amount crops
        return lax.pad(data, jnp.asarray(constant_value).astype(data.dtype), [(*each, 0) for each in widths])
    return jnp.pad(data, widths, mode)


@operator("diag")
def diag(data: Array, *, k: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The `k`th diagonal of an array, or the matrix that has a vector on that diagonal.

    Args:
        data: a vector to make a matrix of, or an array of at least two axes to read from.
        k: 0 is the main diagonal. Positive ones lie above it, and negative ones below.
        axis1, axis2: the axes of the rows and of the columns. They are removed, and the diagonal becomes the
            last axis.
    """
    if data.ndim == 1:
        return jnp.diag(data, k)
    diagonal = jnp.diagonal(data, k, axis1, axis2)
    if is_checked(diagonal.shape[-1]) and diagonal.shape[-1] < 1:
        raise ValueError(f"diagonal {k} lies outside the array")
    return diagonal


@operator("depth_to_space")
def depth_to_space(data: Array, *, block_size: int) -> Array:
    """Move groups of channels of an NCHW array into square blocks of pixels.

    Args:
        data: (batch, channels, height, width). The channels are read as (block row, block column, new
            channel).
        block_size: the side b of a block.

    Returns:
        (batch, channels / b**2, height * b, width * b).
    """
    if data.ndim != 4 or block_size < 1 or data.shape[1] % block_size**2:
        raise ValueError(f"data needs 4 axes, and channels in groups of block_size squared, {block_size**2}")
    n, c, h, w = data.shape
    blocks = data.reshape(n, block_size, block_size, c // block_size**2, h, w)
    return blocks.transpose(0, 3, 4, 1, 5, 2).reshape(n, -1, h * block_size, w * block_size)


@operator("space_to_depth")
def space_to_depth(data: Array, *, block_size: int) -> Array:
    """Move square blocks of pixels of an NCHW array into the channels.

    Args:
        data: (batch, channels, height, width).
        block_size: the side b of a block, which must divide the height and the width.

    Returns:
        (batch, channels * b**2, height / b, width / b), which `depth_to_space` turns back.
    """
    if data.ndim != 4 or block_size < 1 or any(size % block_size for size in data.shape[2:]):
        raise ValueError(
            f"data needs 4 axes, and a height and a width that block_size, {block_size}, divides"
        )
    n, c, h, w = data.shape
    blocks = data.reshape(n, c, h // block_size, block_size, w // block_size, block_size)
    return blocks.transpose(0, 3, 5, 1, 2, 4).reshape(n, -1, h // block_size, w // block_size)
