"""Writing a StableHLO module with its weights in it, which stream from their arrays into the files.

JAX's own way holds six copies of them. So the module is built around a stand-in for each large weight: a
constant of the same type that repeats one element, and takes no room.
"""

from __future__ import annotations

import binascii
import dataclasses
import re
import struct
from typing import Any, BinaryIO

import flatbuffers
import jax
import numpy as np
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir

from gluonjax._core.errors import MXNetError
from gluonjax._formats import mlir_bytecode

_SMALLEST, _HEX_AT_ONCE = 256, 1 << 20
# The elements are tiny negative floats, which no net repeats in a constant of a weight's shape.
_MARKS = range(0x8001, 0xFC00)
_MODULE_SLOT, _LARGEST_FLATBUFFER = 30, 2**31 - 1


def _repeating(element: bytes, shape: tuple[int, ...], dtype: np.dtype) -> Any:
    bits: Any = np.frombuffer(element, f"u{dtype.itemsize}")
    return ir.DenseElementsAttr.get(bits, type=mlir.dtype_to_ir_type(dtype), shape=shape)


_stand_in = Primitive("weight")
_stand_in.def_abstract_eval(lambda element, shape, dtype: jax.core.ShapedArray(shape, dtype))
mlir.register_lowering(_stand_in, lambda _, **which: [stablehlo.constant(_repeating(**which))])


def _bytes_of(array: np.ndarray) -> Any:
    return np.ravel(array).view(np.uint8)


def _drop_if_assertion(operation: Any) -> Any:
    """Only JAX knows this call, and the text is for other compilers."""
    is_call = operation.name == "stablehlo.custom_call"
    if is_call and operation.attributes["call_target_name"].value == "shape_assertion":
        operation.erase()
    return ir.WalkResult.ADVANCE


def stand_ins(weights: Any, hidden: dict[bytes, np.ndarray]) -> Any:
    """In a trace, the weights with stand-ins for the large ones, which go into `hidden` by element."""

    def replaced(weight: Any) -> Any:
        dtype = np.dtype(weight.dtype)
        if weight.size < _SMALLEST or dtype.itemsize == 1 or len(hidden) == len(_MARKS):
            return weight
        element = _MARKS[len(hidden)].to_bytes(2, "little") * (dtype.itemsize // 2)
        hidden[element] = np.asarray(weight)
        return _stand_in.bind(element=element, shape=weight.shape, dtype=dtype)

    return jax.tree.map(replaced, weights)


class ModuleFiles:
    """The two forms of a module, with the `hidden` weights back in place of their stand-ins."""

    def __init__(self, exported: jax.export.Exported, hidden: dict[bytes, np.ndarray]) -> None:
        with mlir.make_ir_context(), ir.Location.unknown():
            module = exported.mlir_module(serialized=False)
            module.operation.walk(_drop_if_assertion)
            text = module.operation.get_asm(enable_debug_info=True)
            printed = {str(_repeating(key, each.shape, each.dtype)): key for key, each in hidden.items()}
        parts = re.split(r"(dense<[^<>]*> : tensor<[^<>]*>)", text)
        self._text = [(part, hidden[printed[part]] if part in printed else None) for part in parts]
        used = {printed[part]: array for part, array in self._text if array is not None}
        self._bytecode = mlir_bytecode.filled(exported.mlir_module_serialized, used)
        self._envelope = dataclasses.replace(exported, mlir_module_serialized=b"").serialize()
        self._size = mlir_bytecode.size_of(self._bytecode)
        if len(self._envelope) + self._size > _LARGEST_FLATBUFFER:
            problem = f"A .jaxexport file holds up to 2 GiB, and this module has {self._size / 2**30:.1f}"
            raise MXNetError(f"{problem}. Export with external_weights=True.")

    def write_text(self, stream: BinaryIO) -> None:
        for part, array in self._text:
            if array is not None:
                data = _bytes_of(array)
                stream.write(b'dense<"0x')
                for at in range(0, data.size, _HEX_AT_ONCE):
                    stream.write(binascii.hexlify(data[at : at + _HEX_AT_ONCE]))
                part = '"' + part[part.index(">") :]
            stream.write(part.encode())

    def write_for_jax(self, stream: BinaryIO) -> None:
        """JAX's file is a flatbuffer. Its field for the module is made to point past the end of the rest."""
        head = bytearray(self._envelope)
        root = flatbuffers.Table(head, *struct.unpack_from("<I", head))
        field = root.Pos + root.Offset(_MODULE_SLOT)
        struct.pack_into("<I", head, field, len(head) - field)
        stream.write(head + struct.pack("<I", self._size))
        for piece in self._bytecode:
            stream.write(piece if isinstance(piece, bytes) else _bytes_of(piece))
