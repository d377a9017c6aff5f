"""Non-maximum suppression, in memory that is linear in the number of boxes."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.dtypes import accumulator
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
    tile = min(size, _TILE)
    rows = boxes.astype(accumulator(boxes.dtype))
    if classes is not None:
        rows = jnp.concatenate([rows, jnp.trunc(classes.astype(rows.dtype))[:, None]], 1)
    rows = jnp.pad(rows, [(0, -size % tile), (0, 0)])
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
        if size > tile:
            alive = lax.fori_loop(jnp.int32(0), (found + tile - 1) // tile, against_kept, alive)
        alive = _unsuppressed(alive, conflicts(own, own))
        places = jnp.where(alive, found + alive.cumsum(dtype="int32") - 1, len(kept))
        return (
            start + tile,
            kept.at[places].set(start + within, mode="drop"),
            found + alive.sum(dtype="int32"),
        )

    def unfinished(state: tuple[Array, Array, Array]) -> Array:
        return (state[0] < count) & (state[2] < (wanted if wanted > 0 else size))

    start = jnp.int32(0), jnp.full(len(rows), size, "int32"), jnp.int32(0)
    _, kept, found = lax.while_loop(unfinished, next_tile, start) if size > tile else next_tile(start)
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
    """The rows by falling score, less those that overlap a better one of their class. The rest is -1."""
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
    limit, coordinates = size if topk < 0 else min(topk, size), slice(box.start, box.stop)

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
    chosen, filled = lax.map(choose, lax.stop_gradient(batch))
    rows = jnp.take_along_axis(batch, chosen[..., None], 1, mode="clip")
    if in_format != out_format:
        rows = rows.at[..., coordinates].set(reformatted(rows[..., coordinates], in_format, out_format))
    rows = jnp.where(filled[..., None], rows, -1)
    return jnp.pad(rows, [(0, 0), (0, size - limit), (0, 0)], constant_values=-1).reshape(data.shape)
