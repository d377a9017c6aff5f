"""Non-maximum suppression, in memory that is linear in the number of boxes."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.dtypes import accumulator
from gluonjax._core.platforms import for_each
from gluonjax._ops.detection.boxes import Format, overlaps, reformatted
from gluonjax._ops.facts import same_shape
from gluonjax._ops.table import operator

_TILE = 128


def best_first(scores: Array, valid: Array, limit: int) -> tuple[Array, Array]:
    """The positions of the `limit` best scores, the first of equals first, and how many are valid."""
    # top_k would put -0.0 after 0.0.
    order = lax.top_k(jnp.where(valid, jnp.where(scores == 0, 0, scores), -jnp.inf), limit)[1]
    return order, jnp.minimum(valid.sum(-1, "int32"), limit)


def _unsuppressed(candidates: Array, conflicts: Array) -> Array:
    """Those of one tile that no survivor before them suppresses. Each round settles at least one more."""
    earlier = jnp.triu(conflicts, 1)

    def again(state: tuple[Array, Array]) -> tuple[Array, Array]:
        alive = candidates & ~(earlier & state[0][:, None]).any(0)
        return alive, (alive != state[0]).any()

    return lax.while_loop(lambda state: state[1], again, (candidates, jnp.bool_(True)))[0]


def survivors(
    boxes: Array, classes: Array | None, count: Array, too_close: Callable[[Array], Array], wanted: int = -1
) -> tuple[Array, Array]:
    """The positions of the boxes that survive among the first `count`, in order, and their number.

    The boxes are corners, the best first. Each tile of them is compared only with the survivors so
    far, and then with itself. A positive `wanted` stops the search when it has found as many.
    """
    size = boxes.shape[0]
    # Any number of boxes fits into whole tiles if one more is added.
    tile, padding, is_tiled = _TILE, _TILE, True
    if isinstance(size, int):
        tile = min(size, _TILE)
        padding, is_tiled = -size % tile, size > tile
    rows = boxes.astype(accumulator(boxes.dtype))
    if classes is not None:
        rows = jnp.concatenate([rows, jnp.trunc(classes.astype(rows.dtype))[:, None]], 1)
    rows = jnp.pad(rows, [(0, padding), (0, 0)])
    within = jnp.arange(tile, dtype="int32")

    def conflicts(first: Array, second: Array) -> Array:
        close = too_close(overlaps(first, second))
        return close if classes is None else close & (first[:, None, 4] == second[:, 4])

    def next_tile(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        start, kept, found = state
        own = lax.dynamic_slice_in_dim(rows, start, tile)

        def against_kept(number: Array, alive: Array) -> Array:
            others = rows.at[lax.dynamic_slice_in_dim(kept, number * tile, tile)].get(mode="clip")
            return alive & ~(conflicts(others, own) & (number * tile + within < found)[:, None]).any(0)

        alive = start + within < count
        if is_tiled:
            alive = lax.fori_loop(jnp.int32(0), (found + tile - 1) // tile, against_kept, alive)
        alive = _unsuppressed(alive, conflicts(own, own))
        places = jnp.where(alive, found + alive.cumsum(dtype="int32") - 1, kept.shape[0])
        return (
            start + tile,
            kept.at[places].set(start + within, mode="drop"),
            found + alive.sum(dtype="int32"),
        )

    def unfinished(state: tuple[Array, Array, Array]) -> Array:
        return (state[0] < count) & (state[2] < (wanted if wanted > 0 else size))

    start = jnp.int32(0), jnp.full(rows.shape[:1], size, "int32"), jnp.int32(0)
    _, kept, found = lax.while_loop(unfinished, next_tile, start) if is_tiled else next_tile(start)
    return kept[:size], found


@operator(
    "_contrib_box_nms",
    "_contrib_box_non_maximum_suppression",
    shape=same_shape,
    outputs=lambda attrs: ["output0"],
)
def box_nms(
    data: Array,
    *,
    overlap_thresh: float = 0.5,
    valid_thresh: float = 0.0,
    topk: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = -1,
    background_id: int = -1,
    force_suppress: bool = False,
    in_format: Format = "corner",
    out_format: Format = "corner",
) -> Array:
    """The rows by falling score, less those that overlap a better one of their class. The rest is -1.

    Args:
        data: (..., boxes, columns). A row holds a score, four coordinates, and optionally a class and more.
            The result has the same shape.
        overlap_thresh: a box is suppressed if its intersection over union with a better one is above this.
        valid_thresh: only boxes whose score is above this are considered.
        topk: if positive, only this many of the best boxes are considered. With 0, `data` is returned as it
            is.
        coord_start: the first of the four columns of coordinates.
        score_index: the column of the score.
        id_index: the column of the class, or -1 if there is none.
        background_id: with `id_index`, the class whose boxes are dropped.
        force_suppress: whether boxes of different classes suppress each other too.
        in_format, out_format: how boxes are given, and returned: "corner" for (left, top, right, bottom), or
            "center" for (x, y, width, height).

    >>> from gluonjax import nd
    >>> rows = nd.array([[0, 0.5, 0, 0, 2, 2], [0, 0.75, 0, 0, 2, 2]])
    >>> nd.contrib.box_nms(rows)[:, 1].asnumpy().tolist()
    [0.75, -1.0]
    """
    if data.ndim < 2:
        raise ValueError("data needs a row for each box")
    size, width = data.shape[-2:]
    box = range(coord_start, coord_start + 4)
    columns = [*box, score_index, *([id_index] if id_index >= 0 else [])]
    if len(set(columns).intersection(range(width))) != len(columns):
        raise ValueError(
            f"the box at columns {box.start} to {box.stop - 1}, the score at {score_index} and the id at "
            f"{id_index} must lie apart, within rows of {width}"
        )
    if topk == 0 or size == 0:
        return data
    limit, coordinates = size if topk < 0 else jax.core.min_dim(topk, size), slice(box.start, box.stop)

    def choose(rows: Array) -> tuple[Array, Array]:
        valid = rows[:, score_index] > valid_thresh
        if id_index >= 0:
            valid &= rows[:, id_index] != background_id
        order, count = best_first(rows[:, score_index], valid, limit)
        ranked = rows[order]
        classes = None if force_suppress or id_index < 0 else ranked[:, id_index]
        corners = reformatted(ranked[:, coordinates], in_format, "corner")
        kept, found = survivors(corners, classes, count, lambda overlap: overlap > overlap_thresh)
        return order.at[kept].get(mode="clip"), jnp.arange(limit, dtype="int32") < found

    batch = data.reshape(-1, size, width)
    chosen, filled = for_each(choose, lax.stop_gradient(batch))
    rows = jnp.take_along_axis(batch, chosen[..., None], 1, mode="clip")
    if in_format != out_format:
        rows = rows.at[..., coordinates].set(reformatted(rows[..., coordinates], in_format, out_format))
    rows = jnp.where(filled[..., None], rows, -1)
    return jnp.pad(rows, [(0, 0), (0, size - limit), (0, 0)], constant_values=-1).reshape(data.shape)
