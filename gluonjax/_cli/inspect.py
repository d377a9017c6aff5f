"""`gluonjax inspect`: what a saved model holds, and whether it is supported."""

import argparse
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from gluonjax._cli.models import add_model_arguments, check_input_names, with_sizes
from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.errors import MXNetError
from gluonjax._core.text import printable
from gluonjax._display.operators import operator_table
from gluonjax._display.tables import Table
from gluonjax._formats import symbol_json
from gluonjax._formats.files import reading
from gluonjax._formats.graph_reader import build_graph, unsupported_operators
from gluonjax._formats.labels import remove_labels
from gluonjax._graph.inference import Inference, infer
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops.facts import Fact
from gluonjax._runtime.handle import spec_of
from gluonjax.gluon._parameters.loading import without_kinds
from gluonjax.ndarray._files import load_named


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "inspect",
        help="list a saved model's layers, and any operators that are not supported",
        description="List a model's layers with their shapes, parameter counts and FLOPs. If it uses "
        "operators that are not supported, list them all, and exit with status 1.",
    )
    add_model_arguments(parser, required=False)
    parser.set_defaults(handler=_inspect)


def _read(path: str) -> Graph:
    with reading(path) as stream:
        document = symbol_json.parse(stream)
        if missing := unsupported_operators(document):
            counts = [(name, str(count)) for name, count in sorted(missing.items())]
            print(Table(("Unsupported operator", "Nodes"), counts, numbers_from=1).text())
        custom = Counter(
            each.attrs.get("op_type", "?") for each in document.all_records() if each.op == "Custom"
        )
        if custom:  # the graph loads only where the program has registered them all
            counts = [(name, str(count)) for name, count in sorted(custom.items())]
            print(Table(("Custom operator", "Nodes"), counts, numbers_from=1).text())
        return build_graph(document)


def _infer(graph: Graph, options: argparse.Namespace, arrays: Mapping[str, Any]) -> Inference:
    shapes, dtypes = dict(options.shape), dict(options.dtype)
    inputs = []
    for node in graph.inputs:
        fact = Fact(node.attrs["shape"], node.attrs["dtype"])
        if node.name in shapes:
            dtype = dtypes.get(node.name, FLOAT32 if fact.dtype is None else fact.dtype)
            fact = Fact(with_sizes(shapes[node.name], 1), dtype)
        elif node.name in arrays:
            fact = Fact(arrays[node.name].shape, spec_of(arrays[node.name]).dtype)
        inputs.append(fact)
    try:
        return infer(graph, inputs)
    except MXNetError as error:
        given = f"'{options.params}' and the inputs" if arrays else "the inputs"
        raise MXNetError(f"'{options.symbol}' does not fit {given}. {error}") from error


def _report(graph: Graph, facts: Inference, inputs: Sequence[Node]) -> None:
    table, totals = operator_table(graph, facts, inputs)
    print(table.text(), "", *totals, "Every operator is supported.", sep="\n")
    if unknown := [node.name for node in inputs if not facts[Entry(node)].complete]:
        print(f"For all shapes and FLOPs, add --shape {printable(unknown[0])}=...")


def _inspect(options: argparse.Namespace) -> int:
    given = dict(options.shape)
    graph = remove_labels(_read(options.symbol), keep=list(given))
    check_input_names(graph, options)
    arrays = without_kinds(load_named(options.params)) if options.params else {}
    inputs = [n for n in graph.variables if n.name in given or re.fullmatch(r"data\d*", n.name)]
    if options.params:
        absent = [node for node in graph.variables if node.name not in arrays and node not in inputs]
        if absent and (inputs or len(absent) == len(graph.variables)):
            problem = f"{', '.join(repr(node.name) for node in absent[:5])} is missing in '{options.params}'"
            raise MXNetError(f"{problem}. If it is an input, give its --shape.")
        inputs += absent
    _report(graph, _infer(graph, options, arrays), inputs)
    return 0
