"""Pooling the rows that bags of ids have looked up."""

from typing import Literal

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import accumulator
from gluonjax._core.errors import BadIndex
from gluonjax._core.sparse import summed_by_segment
from gluonjax._ops.gathering import whole
from gluonjax._ops.requirements import Requirement, require
from gluonjax._ops.table import operator


def _bag_of_each(offsets: Array, count: int) -> Array:
    starts = whole(offsets, count + 1)
    earlier = jnp.concatenate([jnp.zeros(1, starts.dtype), starts])[:-1]
    is_bad = (starts < earlier) | (starts > count) | ((jnp.arange(starts.size) == 0) & (starts != 0))
    problem = f"offsets must start at 0, never fall and stay within the {count} ids, but one is {{}}."
    require(Requirement(problem, BadIndex), is_bad, offsets)
    return jnp.cumsum(jnp.zeros(count, "int32").at[starts].add(1, mode="drop"), dtype="int32") - 1


@operator(
    "_pool_bags",
    optional={"offsets": lambda attrs: attrs["ragged"], "weights": lambda attrs: attrs["weighted"]},
    any_dtype=["ids", "offsets", "weights"],
    checks=True,
    in_mxnet=False,
)
def pool_bags(
    rows: Array,
    ids: Array,
    offsets: Array | None = None,
    weights: Array | None = None,
    *,
    mode: Literal["mean", "sum"],
    input_dim: int,
    padding_idx: int | None = None,
    ragged: bool = False,
    weighted: bool = False,
) -> Array:
    """The sum or the mean of each bag's rows. A bag is the last axis of `ids`, or starts at an offset."""
    if weights is not None and weights.shape != ids.shape:
        raise ValueError("weights needs one number for each id")
    if (ids.ndim < 2) if offsets is None else (ids.ndim, offsets.ndim) != (1, 1):
        raise ValueError("it takes ids of (bags, ids in each), or a vector of ids with a vector of offsets")
    found = whole(ids, input_dim)
    problem = f"id {{}} is out of bounds for a table of {input_dim} rows."
    require(Requirement(problem, BadIndex), (found < 0) | (found >= input_dim) | (ids != ids), ids)
    wide = accumulator(rows.dtype)
    terms, counted = rows.astype(wide), jnp.ones(ids.shape, wide)
    if weights is not None:
        terms *= weights.astype(wide)[..., None]
    if padding_idx is not None:
        terms, counted = (
            jnp.where(found[..., None] == padding_idx, 0, terms),
            (found != padding_idx).astype(wide),
        )
    if offsets is None:
        totals, counts = terms.sum(-2), counted.sum(-1)
    else:
        bags = _bag_of_each(offsets, ids.shape[0])
        totals, counts = (summed_by_segment(each, bags, offsets.shape[0]) for each in (terms, counted))
    return totals if mode == "sum" else totals / jnp.maximum(counts, 1)[..., None]
