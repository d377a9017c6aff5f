"""MXNet's function that exports a Symbol and its parameters to ONNX. Also known as `contrib.onnx`."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax import symbol
from gluonjax._core.context import cpu
from gluonjax._core.errors import MXNetError, located
from gluonjax._formats.files import Path, path_of
from gluonjax._formats.labels import prediction_of
from gluonjax.gluon._blocks.checkpoint_block import predicting_block
from gluonjax.gluon._exporting.functional import placeholder
from gluonjax.gluon._exporting.onnx_files import export_onnx, require_onnx
from gluonjax.gluon._parameters.loading import without_kinds
from gluonjax.ndarray._files import load_named

__all__ = ["export_model", "get_model_metadata"]


def _open_shapes(dynamic_shapes: Sequence[Sequence[Any]], samples: Sequence[Sequence[int]]) -> list[Any]:
    """None stands for an open size. Those that have one size in the samples, on one axis, are one."""
    if list(map(len, dynamic_shapes)) != list(map(len, samples)):
        raise ValueError(
            located("dynamic_input_shapes needs a shape for each of in_shapes, with as many axes.")
        )
    names: dict[tuple[int, int], str] = {}
    return [
        tuple(
            names.setdefault((axis, sample[axis]), f"n{len(names)}") if size is None else size
            for axis, size in enumerate(shape)
        )
        for shape, sample in zip(dynamic_shapes, samples, strict=True)
    ]


def export_model(
    sym: Any,
    params: Any,
    in_shapes: Any = None,
    in_types: Any = np.float32,
    onnx_file_path: Path = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Any = None,
    run_shape_inference: bool = False,
    input_type: Any = None,
    input_shape: Any = None,
) -> str:
    """Write a graph's prediction as an ONNX model of opset 18, and return the file's path.

    Args:
        sym: a Symbol, or the path of a `-symbol.json`. A graph for training loses its labels.
        params: a dict of arrays, a pair of such dicts, or the path of a `.params`.
        in_shapes: a shape for each input, in the graph's order. The inputs are the variables without a value.
        in_types: the dtype of all inputs, or a list with that of each.
        onnx_file_path: the file to write.
        verbose: whether to log the inputs and the path.
        dynamic: whether the sizes that are None in `dynamic_input_shapes` stay open.
        dynamic_input_shapes: `in_shapes` with None for each open size. Where inputs have the same size on
            the same axis in `in_shapes`, they share it.
        run_shape_inference: a hint. The shapes of the outputs are always written.
        input_type, input_shape: older names of `in_types` and `in_shapes`.
    """
    graph = (sym if isinstance(sym, symbol.Symbol) else symbol.load(sym))._graph()
    if isinstance(params, list | tuple):
        params = {name: value for own in params for name, value in own.items()}
    source = "the parameters" if isinstance(params, Mapping) else f"'{path_of(params)}'"
    arrays = without_kinds(params if isinstance(params, Mapping) else load_named(params))
    shapes, types = (
        in_shapes if input_shape is None else input_shape,
        in_types if input_type is None else input_type,
    )
    if not shapes or not all(isinstance(each, list | tuple) for each in shapes):
        raise ValueError(located("in_shapes is a list with each input's shape, such as [(1, 3, 224, 224)]."))
    names = [node.name for node in graph.variables if node.name not in arrays]
    if len(names) > len(shapes):
        names = [
            n.name
            for n in prediction_of(graph, names[: len(shapes)], arrays).variables
            if n.name not in arrays
        ]
    types = list(types) if isinstance(types, list | tuple) else [types] * len(shapes)
    if not len(names) == len(shapes) == len(types):
        counts = f"{len(shapes)} shape(s) and {len(types)} dtype(s) were given"
        raise MXNetError(located(f"The graph's inputs are {names}, but {counts}."))
    if dynamic and dynamic_input_shapes is None:
        raise ValueError(located("dynamic=True needs dynamic_input_shapes, such as [(None, 3, 224, 224)]."))
    samples = tuple(placeholder(shape, dtype, cpu()) for shape, dtype in zip(shapes, types, strict=True))
    opened = _open_shapes(dynamic_input_shapes, shapes) if dynamic else None
    path = export_onnx(predicting_block(graph, names, arrays, source), onnx_file_path, (samples, {}), opened)
    if verbose:
        logging.getLogger(__name__).info("Wrote %s, whose inputs are %s.", path, names)
    return path


def get_model_metadata(model_file: Path) -> dict[str, list[tuple[str, tuple[int, ...]]]]:
    """The names and shapes of the inputs and outputs of the model in `model_file`. An open size is 0."""
    require_onnx()
    import onnx

    graph = onnx.load(path_of(model_file), load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    return {
        f"{kind}_tensor_data": [
            (each.name, tuple(size.dim_value for size in each.type.tensor_type.shape.dim))
            for each in getattr(graph, kind)
            if each.name not in weights
        ]
        for kind in ("input", "output")
    }
