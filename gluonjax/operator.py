"""Operators written in Python, which `nd.Custom` and `sym.Custom` call."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from gluonjax._core.context import Context
from gluonjax._formats.dialect import is_mxnets
from gluonjax._frontend.functions import public_attributes
from gluonjax._ops import OPERATORS
from gluonjax._ops.attributes import REQUIRED, to_text
from gluonjax._ops.custom import PROPERTIES
from gluonjax._ops.table import lookup
from gluonjax.ndarray import NDArray

__all__ = [
    "CustomOp",
    "CustomOpProp",
    "OperatorArguments",
    "get_all_registered_operators",
    "get_operator_arguments",
    "register",
]
_Arrays = list[NDArray]
_Prop = TypeVar("_Prop", bound=type)


class CustomOp:
    """The computation. Both methods store their results by `assign`."""

    def forward(
        self, is_train: bool, req: list[str], in_data: _Arrays, out_data: _Arrays, aux: _Arrays
    ) -> None:
        """Fill `out_data`, and update `aux` if there is any."""

    def backward(
        self,
        req: list[str],
        out_grad: _Arrays,
        in_data: _Arrays,
        out_data: _Arrays,
        in_grad: _Arrays,
        aux: _Arrays,
    ) -> None:
        """Fill `in_grad`. What is not filled is zero."""

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Store `src` in `dst`, add it or do nothing, as `req` says."""
        if req in ("write", "inplace"):
            dst[:] = src
        elif req == "add":
            dst[:] += src
        elif req != "null":
            raise ValueError(f"req must be 'write', 'inplace', 'add' or 'null', not {req!r}.")


class CustomOpProp:
    """The description: names, shapes and types. Its constructor gets a call's keywords as strings."""

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        return ["data"]

    def list_outputs(self) -> list[str]:
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        return []

    def _for_outputs_and_states(self, value: Any) -> tuple[list[Any], list[Any]]:
        return [value] * len(self.list_outputs()), [value] * len(self.list_auxiliary_states())

    def infer_shape(self, in_shape: Sequence[Any]) -> tuple[Any, ...]:
        """The shapes of the arguments, the outputs and the states. An unknown shape arrives as `[]`."""
        return in_shape, self._for_outputs_and_states(in_shape[0])[0], []

    def infer_type(self, in_type: Sequence[Any]) -> tuple[Any, ...]:
        """The dtypes of the arguments, the outputs and the states."""
        return in_type, *self._for_outputs_and_states(in_type[0])

    def infer_storage_type(self, in_stype: Sequence[str]) -> tuple[Any, ...]:
        """The storage types of the arguments, the outputs and the states."""
        if any(stype != "default" for stype in in_stype):
            raise ValueError(f"For inputs of storage types {in_stype}, define infer_storage_type.")
        return in_stype, *self._for_outputs_and_states("default")

    def infer_storage_type_backward(
        self,
        ograd_stype: Sequence[str],
        in_stype: Sequence[str],
        out_stype: Sequence[str],
        igrad_stype: Sequence[str],
        aux_stype: Sequence[str],
    ) -> tuple[Any, ...]:
        """The same five lists, with the storage types of the arguments' gradients filled in."""
        return ograd_stype, in_stype, out_stype, ["default"] * len(igrad_stype), aux_stype

    def declare_backward_dependency(
        self, out_grad: Sequence[int], in_data: Sequence[int], out_data: Sequence[int]
    ) -> list[int]:
        """A hint about memory, which has no effect: `backward` gets every array."""
        return [*(out_grad if self.need_top_grad_ else ()), *in_data, *out_data]

    def create_operator(self, ctx: Context, in_shapes: Any, in_dtypes: Any) -> CustomOp:
        return CustomOp()


def register(reg_name: str) -> Callable[[_Prop], _Prop]:
    """A decorator that makes a CustomOpProp the one for `Custom(..., op_type=reg_name)`."""

    def decorate(prop: _Prop) -> _Prop:
        PROPERTIES[reg_name] = prop
        return prop

    return decorate


def get_all_registered_operators() -> list[str]:
    """The names and aliases of the built-in operators."""
    return [name for name, op in OPERATORS.items() if is_mxnets(op)]


class OperatorArguments(NamedTuple):
    narg: int
    names: list[str]
    types: list[str]


def get_operator_arguments(op_name: str) -> OperatorArguments:
    """An operator's inputs and attributes. Of an attribute, the type says only what its default is."""
    op = lookup(op_name)
    kinds = dict.fromkeys(op.inputs, "NDArray-or-Symbol")
    kinds |= {"data": "NDArray-or-Symbol[]"} if op.variadic else {}
    for name in public_attributes(op):
        default = op.attributes[name].default
        kinds[name] = "required" if default is REQUIRED else f"optional, default={to_text(default)}"
    return OperatorArguments(len(kinds), list(kinds), list(kinds.values()))
