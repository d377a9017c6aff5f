"""Operators on batches of sequences of unequal lengths. Time is on axis 0 or 1."""

import jax.numpy as jnp
from jax import Array

from gluonjax._ops.attributes import Scalar
from gluonjax._ops.facts import Attrs, Facts, tie_shapes
from gluonjax._ops.gathering import positions
from gluonjax._ops.normalization import along
from gluonjax._ops.reshaping import without_axis
from gluonjax._ops.table import operator

_WITH_LENGTHS = {
    "optional": {"sequence_length": lambda attrs: attrs["use_sequence_length"]},
    "any_dtype": ["sequence_length"],
}


def _lengths_shape(attrs: Attrs, inputs: Facts) -> None:
    if attrs["axis"] not in (0, 1):
        raise ValueError(f"the time axis must be 0 or 1, not {attrs['axis']}")
    if (shape := inputs[0].shape) is not None:
        if len(shape) < 2:
            raise ValueError("data needs a time axis and a batch axis")
        for lengths in inputs[1:]:
            lengths.has_shape((shape[1 - attrs["axis"]],))


def _keeps_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    tie_shapes([inputs[0], outputs[0]])
    _lengths_shape(attrs, inputs)


def _drops_time(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    _lengths_shape(attrs, inputs)
    if inputs[0].shape is not None:
        outputs[0].has_shape(without_axis(inputs[0].shape, attrs["axis"]))


def _steps_and_lengths(data: Array, lengths: Array, axis: int) -> tuple[Array, Array]:
    """The step numbers and the lengths, each shaped to broadcast against `data`."""
    steps = jnp.arange(data.shape[axis], dtype="int32")
    return along(steps, axis, data.ndim), along(lengths.astype("int32"), 1 - axis, data.ndim)


@operator("SequenceMask", shape=_keeps_shape, **_WITH_LENGTHS)
def sequence_mask(
    data: Array,
    sequence_length: Array | None = None,
    *,
    use_sequence_length: bool = False,
    value: Scalar = 0.0,
    axis: int = 0,
) -> Array:
    """Set every step past a sequence's length to `value`.

    Args:
        data: (time, batch, ...), or with `axis=1` (batch, time, ...).
        sequence_length: (batch,), the number of real steps in each sequence.
        use_sequence_length: whether `sequence_length` is given. If not, every sequence has the full length.
        value: what the padding is set to.
        axis: the axis of time, 0 or 1.

    >>> from gluonjax import nd
    >>> x, lengths = nd.ones((2, 3)), nd.array([1, 2])
    >>> nd.SequenceMask(x, lengths, use_sequence_length=True, axis=1).asnumpy().tolist()
    [[1.0, 0.0, 0.0], [1.0, 1.0, 0.0]]
    """
    if sequence_length is None:
        return data
    steps, lengths = _steps_and_lengths(data, sequence_length, axis)
    return jnp.where(steps < lengths, data, value)


@operator("SequenceLast", shape=_drops_time, **_WITH_LENGTHS)
def sequence_last(
    data: Array, sequence_length: Array | None = None, *, use_sequence_length: bool = False, axis: int = 0
) -> Array:
    """The last step of each sequence.

    Args:
        data: (time, batch, ...), or with `axis=1` (batch, time, ...).
        sequence_length: (batch,), the number of real steps in each sequence.
        use_sequence_length: whether `sequence_length` is given. If not, every sequence has the full length.
        axis: the axis of time, 0 or 1.

    Returns:
        An array of shape (batch, ...).
    """
    if sequence_length is None:
        return data[:, -1] if axis else data[-1]
    _, lengths = _steps_and_lengths(data, sequence_length, axis)
    last = positions(lengths - 1, data.shape[axis])
    return jnp.take_along_axis(data, last, axis, mode="clip").squeeze(axis)


@operator("SequenceReverse", shape=_keeps_shape, **_WITH_LENGTHS)
def sequence_reverse(
    data: Array, sequence_length: Array | None = None, *, use_sequence_length: bool = False, axis: int = 0
) -> Array:
    """Reverse each sequence within its length, and leave the padding where it is.

    Args:
        data: (time, batch, ...), or with `axis=1` (batch, time, ...).
        sequence_length: (batch,), the number of real steps in each sequence.
        use_sequence_length: whether `sequence_length` is given. If not, every sequence has the full length.
        axis: the axis of time, 0 or 1.
    """
    if sequence_length is None:
        return jnp.flip(data, axis)
    steps, lengths = _steps_and_lengths(data, sequence_length, axis)
    source = jnp.where(steps < lengths, lengths - 1 - steps, steps)
    return jnp.take_along_axis(data, source, axis, mode="clip")
