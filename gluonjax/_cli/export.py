"""`gluonjax export`: MXNet's files to StableHLO."""

import argparse
from typing import Any

from gluonjax import symbol
from gluonjax._cli.models import BATCH, add_model_arguments, check_input_names, with_batch
from gluonjax._compiler.portable import remove_labels
from gluonjax._core.context import cpu
from gluonjax._core.errors import MXNetError
from gluonjax.gluon import SymbolBlock
from gluonjax.gluon._functional import placeholder
from gluonjax.gluon._hlo import PLATFORMS
from gluonjax.gluon._loading import without_kinds
from gluonjax.ndarray._files import load_named

_SAMPLE_BATCH = 2


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "export",
        help="turn a saved model into StableHLO",
        description="Write a model's prediction, weights included, as OUTPUT.mlir and OUTPUT.jaxexport.",
    )
    add_model_arguments(parser, required=True)
    parser.add_argument("-o", "--output", required=True, help="the new files' name, without the suffix")
    parser.add_argument(
        "--platform",
        action="append",
        choices=PLATFORMS,
        help="where the model is to run, by default where JAX runs now; may be repeated",
    )
    parser.set_defaults(handler=_export)


def _export(options: argparse.Namespace) -> int:
    shapes, dtypes = dict(options.shape), dict(options.dtype)
    graph = remove_labels(symbol.load(options.symbol)._graph(), keep=list(shapes))
    check_input_names(graph, options)
    arrays = without_kinds(load_named(options.params))
    if unfilled := [n.name for n in graph.variables if n.name not in shapes and n.name not in arrays]:
        problem = f"{', '.join(map(repr, unfilled[:5]))} is missing in '{options.params}'"
        raise MXNetError(f"{problem}. If it is an input, give its --shape.")
    net = SymbolBlock(symbol.Symbol._from_entries(graph.outputs), list(map(symbol.var, shapes)))
    net._import(arrays, f"'{options.params}'", cpu(), allow_missing=False, ignore_extra=True)
    inputs = [placeholder(with_batch(s, _SAMPLE_BATCH), dtypes.get(n), cpu()) for n, s in shapes.items()]
    axes = [shape.index(BATCH) if BATCH in shape else None for shape in shapes.values()]
    try:
        written = net.export_hlo(options.output, *inputs, dynamic_batch=axes, platforms=options.platform)
    except MXNetError as error:
        raise MXNetError(f"'{options.symbol}' was not exported. {error}") from error
    print(*written, sep="\n")
    return 0
