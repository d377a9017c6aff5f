"""The operator that stands for a part of a graph which a backend lowers in its own way."""

from collections.abc import Sequence
from typing import Any

from jax import Array

from gluonjax._core.sparse import dense
from gluonjax._ops.attributes import Opaque
from gluonjax._ops.differentiation import Subgraph
from gluonjax._ops.facts import Attrs, Facts
from gluonjax._ops.table import operator


def _as_its_subgraph(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    attrs["subgraphs"][0](inputs, outputs)


@operator("_partition", outputs=lambda attrs: attrs["count"], shape=_as_its_subgraph, dtype=_as_its_subgraph)
def partition(*inputs: Array, count: int, lower: Opaque, subgraphs: Sequence[Subgraph]) -> list[Any]:
    """What `lower` makes of the inputs, given the subgraph's own lowering."""
    return list(lower(subgraphs[0], [dense(each) for each in inputs]))
