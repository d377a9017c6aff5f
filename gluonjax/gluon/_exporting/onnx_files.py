"""A block with its weights, as an ONNX model."""

from typing import Any

import jax

from gluonjax._core.errors import MXNetError, located
from gluonjax._formats.files import Path, path_of, write_files
from gluonjax._graph.ir import output_name
from gluonjax.gluon._exporting.functional import Network
from gluonjax.gluon._exporting.prediction import Prediction, Shapes


def require_onnx() -> None:
    try:
        import onnx  # noqa: F401
    except ImportError as error:
        raise MXNetError(located("ONNX needs its package: pip install 'gluonjax[onnx]'.")) from error


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{at}" for at in range(count)]


def _names(block: Any, prediction: Prediction) -> tuple[list[str], list[str]]:
    """Those of the inputs and of the outputs. A SymbolBlock keeps its graph's."""
    inputs = getattr(block, "_input_names", None) or _numbered("data", len(prediction.inputs))
    outputs = _numbered("output", len(prediction.structure.paths()))
    if hasattr(block, "_input_names"):
        own = [output_name(entry).removesuffix("_output") for entry in block._symbol._graph().outputs]
        outputs = own if len({*own, *inputs}) == len(outputs) + len(inputs) else outputs
    return inputs, [*outputs, *(f"new_{inputs[at]}" for at in prediction.written)]


def export_onnx(block: Network, path: Path, arguments: tuple[Any, ...], input_shapes: Shapes) -> str:
    require_onnx()
    from gluonjax._onnx import model
    from gluonjax._onnx.builder import Inexpressible
    from gluonjax._onnx.layers import with_layers

    name, prediction = path_of(path), Prediction(block, arguments, input_shapes)
    function = prediction.function
    if (node := function.random_node) is not None:
        problem = f"ONNX cannot express the operator {node.op and node.op.name} in {node.name!r}"
        raise MXNetError(
            located(f"{problem}, which draws random numbers. Pass them as an input.", node.origin)
        )
    function.graph, function.has_fences = with_layers(function.graph), False
    inputs, outputs = _names(block, prediction)
    given = dict(zip(inputs, prediction.inputs, strict=True))
    try:
        with jax.enable_x64(prediction.is_wide), prediction.blaming_open_sizes():
            proto, arrays = model.translated(prediction, prediction.weights, given, outputs, prediction.least)
    except Inexpressible as error:
        raise MXNetError(located(f"ONNX cannot express {error}. export_hlo can.")) from None
    write_files(model.writers(proto, arrays, name))
    return name
