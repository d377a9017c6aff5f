"""`gluonjax export`: MXNet's files to ONNX or StableHLO."""

import argparse
import importlib.util
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax import ndarray, symbol
from gluonjax._cli.models import add_model_arguments, check_input_names, with_sizes
from gluonjax._core.context import cpu
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import MXNetError
from gluonjax._runtime.handle import Handle
from gluonjax._tracing.arguments import flatten
from gluonjax.gluon._blocks.checkpoint_block import predicting_block
from gluonjax.gluon._exporting.functional import placeholder
from gluonjax.gluon._exporting.hlo import PLATFORMS
from gluonjax.ndarray._files import load_named

_SAMPLE_BATCH = 2
_FOR_IREE = "IREE compiles only some modules with open sizes. If it refuses this one, give --shape numbers."


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "export",
        help="turn a saved model into ONNX or StableHLO",
        description="Write a model's prediction, as OUTPUT.onnx or as OUTPUT.mlir and OUTPUT.jaxexport.",
    )
    add_model_arguments(parser, required=True)
    parser.add_argument("-o", "--output", required=True, help="the new files' name, without the suffix")
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=["onnx", "stablehlo"],
        help="by default stablehlo, unless OUTPUT ends in .onnx",
    )
    parser.add_argument(
        "--platform",
        action="append",
        choices=PLATFORMS,
        help="where StableHLO is to run, by default where JAX runs now; may be repeated",
    )
    parser.add_argument(
        "--external-weights",
        action="store_true",
        help="keep StableHLO's weights apart, in OUTPUT.safetensors",
    )
    parser.set_defaults(handler=_export)


def _export(options: argparse.Namespace) -> int:
    has_suffix = options.output.lower().endswith(".onnx")
    is_onnx = options.format == "onnx" or (options.format is None and has_suffix)
    if is_onnx and (options.platform or options.external_weights):
        raise MXNetError("--platform and --external-weights are for StableHLO, and not for ONNX.")
    shapes, dtypes, graph = dict(options.shape), dict(options.dtype), symbol.load(options.symbol)._graph()
    check_input_names(graph, options)
    net = predicting_block(graph, list(shapes), load_named(options.params), f"'{options.params}'")
    if (outputs := net._symbol.list_outputs()) != symbol.Symbol._from_entries(graph.outputs).list_outputs():
        print(f"Without its labels, the graph's outputs are: {', '.join(outputs)}", file=sys.stderr)
    opened = list(shapes.values())
    inputs = [
        placeholder(with_sizes(s, _SAMPLE_BATCH, opened), dtypes.get(n), cpu()) for n, s in shapes.items()
    ]
    try:
        if is_onnx:
            written: Any = [
                net.export_onnx(options.output + ".onnx" * (not has_suffix), *inputs, input_shapes=opened)
            ]
        else:
            settings = {"platforms": options.platform, "external_weights": options.external_weights}
            written = net.export_hlo(options.output, *inputs, input_shapes=opened, **settings)
    except MXNetError as error:
        raise MXNetError(f"'{options.symbol}' was not exported. {error}") from error
    print(*written, sep="\n")
    if is_onnx:
        _compare(net, written[0], inputs)
    elif any(isinstance(size, str) for shape in opened for size in shape):
        print(_FOR_IREE, file=sys.stderr)
    return 0


def _compare(net: Any, path: str, samples: Sequence[Any]) -> None:
    """Run the file and the graph on the same random inputs."""
    if importlib.util.find_spec("onnxruntime") is None:
        print("It was not checked. For that, pip install onnxruntime.")
        return
    import onnxruntime

    rng = np.random.default_rng(0)
    inputs = [rng.uniform(0, 2, each.shape).astype(as_dtype(each.dtype)) for each in samples]
    arrays: list[Handle] = []
    flatten(net(*map(ndarray.from_numpy, inputs)), arrays)
    try:
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        found = session.run(None, dict(zip(net._input_names, inputs, strict=True)))
    except Exception as error:  # its errors share no other class
        raise MXNetError(f"'{path}' was written, but ONNX Runtime cannot run it: {error}") from error
    wanted = [np.asarray(each, "float64") for each in arrays]
    pairs = zip(found, wanted, strict=True)
    gaps = [np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, abs(a - b)).max(initial=0) for a, b in pairs]
    size = max(np.nanmax(abs(each), initial=0) for each in wanted)
    print(f"The largest difference in ONNX Runtime is {np.max(gaps):.1e}, for outputs of up to {size:.1e}.")
