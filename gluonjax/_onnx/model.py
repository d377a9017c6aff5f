"""From a JAX function to the files of an ONNX model."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, BinaryIO

import jax
import numpy as np
import onnx
from onnx import helper

from gluonjax._core.dtypes import BFLOAT16
from gluonjax._formats.files import Writer
from gluonjax._onnx.builder import Builder, Inexpressible, Value, described, element_type
from gluonjax._onnx.translation import Translator, available, lowest_jaxpr

OPSET, _IR_VERSION = 18, 8
EXTERNAL_FROM = 1 << 30
"""From this many bytes on, the weights get a file of their own. One message cannot exceed 2 GB."""
_SMALL, _ALIGNMENT = 1024, 4096


def translated(
    function: Callable[..., Sequence[Any]],
    weights: Mapping[str, np.ndarray],
    inputs: Mapping[str, Any],
    names: Sequence[str],
    least: Mapping[str, int],
) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    """The model of `function(weights, *inputs)` without its initializers, and the arrays for those.

    `names` are those of the outputs, and `least` bounds the open sizes from below. It raises
    Inexpressible if ONNX lacks something that they need.
    """
    shapes = {name: jax.ShapeDtypeStruct(array.shape, array.dtype) for name, array in weights.items()}
    closed = lowest_jaxpr(function, shapes, *inputs.values())
    given = [Value(name, each.shape, each.dtype) for name, each in inputs.items()]
    builder, own = (
        Builder(given, least),
        {name: f"{name}_" if name in (*inputs, *names) else name for name in weights},
    )
    for at, value in enumerate(given := given.copy()):
        if any(
            least.get(str(size).rpartition("*")[2], 1) > 1 for size in value.shape
        ):  # so that it is checked
            given[at] = value._replace(name=builder("Reshape", value.name, builder.sizes(value.shape)))
    builder.constants |= {own[name]: array for name, array in weights.items()}
    constants = [Value(own[name], weights[name].shape, weights[name].dtype) for name in sorted(weights)]
    graph, arrays = builder.finished(available(Translator(builder).call(closed, [*constants, *given])), names)
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="gluonjax")
    if any(each.dtype == BFLOAT16 for each in (*arrays.values(), *given)):
        _check_types(model, arrays)
    return model, arrays


def _check_types(model: onnx.ModelProto, arrays: Mapping[str, np.ndarray]) -> None:
    """Many of ONNX's operators take no bfloat16, and a file that gave them one would be invalid."""
    checked = onnx.ModelProto()
    checked.CopyFrom(model)
    checked.graph.input.extend(described(Value(name, x.shape, x.dtype)) for name, x in arrays.items())
    try:
        onnx.shape_inference.infer_shapes(checked, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError as error:
        if found := re.search(r"op_type:(\w+), node name: ([^)]*)\)[^\n]*bfloat16", str(error)):
            problem = f"{found[1]} in bfloat16, which {found[2]!r} needs"
            raise Inexpressible(f"{problem}, unless the block is cast to float32 or float16") from None


def _tensor(name: str, array: np.ndarray) -> onnx.TensorProto:
    return onnx.TensorProto(name=name, dims=array.shape, data_type=element_type(array.dtype))


def _bytes(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view("uint8").data


def _field(number: int, length: int) -> bytes:
    """What starts a field of `length` bytes in protobuf: its tag, and the length in sevens of bits."""
    digits = [length >> shift & 127 for shift in range(0, max(length.bit_length(), 1), 7)]
    return bytes([number << 3 | 2, *(digit | 128 for digit in digits[:-1]), digits[-1]])


def _write_model(model: onnx.ModelProto, arrays: Mapping[str, np.ndarray], stream: BinaryIO) -> None:
    """Messages that follow each other are merged, so each array is appended as a model of its own.

    The library would hold three copies of all the weights.
    """
    stream.write(model.SerializeToString())
    for name, array in arrays.items():
        head = _tensor(name, array).SerializeToString() + _field(
            onnx.TensorProto.RAW_DATA_FIELD_NUMBER, array.nbytes
        )
        for number in (onnx.GraphProto.INITIALIZER_FIELD_NUMBER, onnx.ModelProto.GRAPH_FIELD_NUMBER):
            head = _field(number, len(head) + array.nbytes) + head
        stream.write(head)
        stream.write(_bytes(array))


def _write_data(arrays: Mapping[str, np.ndarray], stream: BinaryIO) -> None:
    for array in arrays.values():
        stream.write(_bytes(array))
        stream.write(bytes(-array.nbytes % _ALIGNMENT))


def writers(model: onnx.ModelProto, arrays: Mapping[str, np.ndarray], path: str) -> dict[str, Writer]:
    """For `path` and, if the weights are large, for `path.data`."""
    if sum(array.nbytes for array in arrays.values()) < EXTERNAL_FROM:
        return {path: partial(_write_model, model, arrays)}
    outside, offset = {name: array for name, array in arrays.items() if array.nbytes > _SMALL}, 0
    for name, array in outside.items():
        tensor = model.graph.initializer.add()
        tensor.CopyFrom(_tensor(name, array))
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in (
            ("location", f"{os.path.basename(path)}.data"),
            ("offset", offset),
            ("length", array.nbytes),
        ):
            tensor.external_data.add(key=key, value=str(value))
        offset += array.nbytes + -array.nbytes % _ALIGNMENT
    inside = {name: array for name, array in arrays.items() if name not in outside}
    return {f"{path}.data": partial(_write_data, outside), path: partial(_write_model, model, inside)}
