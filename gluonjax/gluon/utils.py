"""Splitting batches over contexts, clipping gradients, and downloading."""

import warnings
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.context import Context
from gluonjax._core.errors import user_stacklevel
from gluonjax._core.modes import off_the_record
from gluonjax._core.numpy_mode import is_np_array, is_np_shape  # noqa: F401
from gluonjax._execution.program import Program
from gluonjax._formats.download import (  # noqa: F401
    _get_repo_file_url,
    _get_repo_url,
    check_sha1,
    download,
    replace_file,
)
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import OPERATORS
from gluonjax._ops.attributes import Slot
from gluonjax._ops.rnn import flat_layout, piece_sizes
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.flavours import for_mode
from gluonjax.gluon._blocks.hooks import HookHandle
from gluonjax.gluon._parameters.parameter import shape_is_known
from gluonjax.ndarray import NDArray

__all__ = [
    "HookHandle",
    "check_sha1",
    "clip_global_norm",
    "download",
    "replace_file",
    "shape_is_known",
    "split_and_load",
    "split_data",
    "split_rnn_params",
]


def split_data(data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True) -> list[NDArray]:
    """Cut a batch into a list of parts.

    Parts along axis 0 of an `nd` array are views of it, and all others are copies.

    Args:
        data: the array to cut.
        num_slice: the number of parts.
        batch_axis: the axis along which it is cut.
        even_split: if true, a size that does not divide is an error. If not, the first parts may be longer.
    """
    size, extra = divmod(data.shape[batch_axis], num_slice)
    if extra and even_split:
        raise ValueError(
            f"data with shape {data.shape} cannot be evenly split into {num_slice} slices along axis "
            f"{batch_axis}. Use a batch size that is a multiple of {num_slice}, or even_split=False."
        )
    cuts = accumulate((size + (part < extra) for part in range(num_slice)), initial=0)
    before = (slice(None),) * (batch_axis % data.ndim)
    parts = [data[(*before, slice(start, stop))] for start, stop in pairwise(cuts)]
    return parts if batch_axis == 0 and not data._flavour else [part.copy() for part in parts]


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Cut a batch into a list with a part for each context, and put each part there.

    Args:
        data: an NDArray, or anything that `nd.array` takes.
        ctx_list: the contexts.
        batch_axis, even_split: as for `split_data`.

    >>> from gluonjax import cpu, nd
    >>> [(part.shape, part.context) for part in split_and_load(nd.ones((4, 3)), [cpu(0), cpu(1)])]
    [((2, 3), cpu(0)), ((2, 3), cpu(1))]
    """
    if not isinstance(data, NDArray):
        own_dtype = data.dtype if is_np_array() and isinstance(data, np.ndarray) else None
        data = for_mode(ndarray.array(data, ctx_list[0], own_dtype))
    parts = [data] if len(ctx_list) == 1 else split_data(data, len(ctx_list), batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list, strict=True)]


def split_rnn_params(
    param: NDArray,
    mode: str,
    num_layers: int,
    input_size: int,
    hidden_size: int,
    bidirectional: bool = False,
    projection_size: int | None = None,
) -> dict[str, NDArray]:
    """Views of the weights and biases in the `RNN` operator's flat vector, named like `l0_i2h_weight`.

    Args:
        param: the flat vector.
        mode: "rnn_relu", "rnn_tanh", "lstm" or "gru".
        num_layers, input_size, hidden_size, bidirectional, projection_size: as for `rnn.LSTM`.
    """
    attrs = {"mode": mode, "num_layers": num_layers, "state_size": hidden_size}
    layout = flat_layout(
        attrs | {"bidirectional": bidirectional, "projection_size": projection_size}, input_size
    )
    cuts, ways = pairwise(accumulate(piece_sizes(layout), initial=0)), 2 if bidirectional else 1
    return {
        f"{'lr'[unit % ways]}{unit // ways}_{kind}": param[start:stop].reshape(shape)
        for (unit, kind, shape), (start, stop) in zip(layout, cuts, strict=True)
    }


@lru_cache(maxsize=32)
def _clipping(count: int) -> Program:
    inputs = [variable(f"array{at}") for at in range(count)]
    attrs = {"count": count, "max_norm": Slot(0)}
    node = Node(OPERATORS["_clip_by_global_norm"], map(Entry, inputs), attrs)
    return Program(Graph(node.outputs, inputs), range(count), donate_from=0)


def clip_global_norm(arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True) -> Any:
    """Scale `arrays` in place so that their joint L2 norm is at most `max_norm`.

    Returns the norm before that: a number or, without `check_isfinite`, an array not waited for.
    """
    if not arrays:
        raise AssertionError("clip_global_norm needs at least one array.")
    with off_the_record():
        local = [each.as_in_context(arrays[0].context) for each in arrays]
        (norm,) = invoke(_clipping(len(local)), local, [max_norm], NDArray)
        for scaled, original in zip(local, arrays, strict=True):
            if scaled is not original:
                scaled.copyto(original)
    if not check_isfinite:
        return for_mode(norm, arrays[0])
    value = norm.asscalar()
    if not np.isfinite(value):
        message = "nan or inf is detected in the gradients, so their clipped values are undefined."
        warnings.warn(message, stacklevel=user_stacklevel())
    return value


def _indent(s_: str, numSpaces: int) -> str:
    """`s_` with every line but the first indented, for a block's `__repr__`."""
    return s_.replace("\n", "\n" + " " * numSpaces)


def _brief_print_list(lst: Iterable[Any], limit: int = 7) -> str:
    """The items in quotes, with the middle of a long list left out."""
    quoted = [f"'{item}'" for item in lst]
    if len(quoted) > limit:
        quoted[limit // 2 : len(quoted) - (limit + 1) // 2] = ["..."]
    return ", ".join(quoted)
