"""MXNet's graph and parameters as a block that predicts, for the exporters."""

from collections.abc import Mapping, Sequence
from typing import Any

from gluonjax import symbol
from gluonjax._core.context import cpu
from gluonjax._core.errors import MXNetError
from gluonjax._formats.labels import prediction_of
from gluonjax._graph.ir import Graph
from gluonjax.gluon._blocks.symbol_block import SymbolBlock
from gluonjax.gluon._parameters.loading import without_kinds


def predicting_block(
    graph: Graph, inputs: Sequence[str], arrays: Mapping[str, Any], source: str
) -> SymbolBlock:
    """`source` says where the arrays are from. A graph for training needs no labels."""
    arrays = without_kinds(arrays)
    graph = prediction_of(graph, inputs, arrays)
    if unfilled := [n.name for n in graph.variables if n.name not in inputs and n.name not in arrays]:
        problem = f"{', '.join(map(repr, unfilled[:5]))} is missing in {source}"
        raise MXNetError(f"{problem}. If it is an input, give its --shape.")
    net = SymbolBlock(symbol.Symbol._from_entries(graph.outputs), list(map(symbol.var, inputs)))
    net._import(arrays, source, cpu(), allow_missing=False, ignore_extra=True)
    return net
