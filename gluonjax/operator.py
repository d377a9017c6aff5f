"""Operators written in Python, which `nd.Custom` and `sym.Custom` call."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from gluonjax import symbol
from gluonjax._core.context import Context
from gluonjax._frontend.functions import public_attributes
from gluonjax._ops import OPERATORS
from gluonjax._ops.attributes import REQUIRED, to_text
from gluonjax._ops.custom import PROPERTIES
from gluonjax._ops.table import lookup
from gluonjax.ndarray import NDArray

__all__ = [
    "CustomOp",
    "CustomOpProp",
    "NDArrayOp",
    "NumpyOp",
    "OperatorArguments",
    "PythonOp",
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
        """Compute the outputs.

        Args:
            is_train: whether the call is in training mode.
            req: for each output, the request to give to `assign`.
            in_data: the inputs, in the order of `list_arguments`.
            out_data: the arrays to fill.
            aux: the auxiliary states, which it may update in place.
        """

    def backward(
        self,
        req: list[str],
        out_grad: _Arrays,
        in_data: _Arrays,
        out_data: _Arrays,
        in_grad: _Arrays,
        aux: _Arrays,
    ) -> None:
        """Compute the gradients of the inputs.

        Args:
            req: for each input, the request to give to `assign`.
            out_grad: the gradient of each output.
            in_data, out_data, aux: the arrays of the forward pass.
            in_grad: the arrays to fill. What is not filled is zero.
        """

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Store `src` in `dst`, add it or do nothing, as `req` says."""
        if req in ("write", "inplace"):
            dst[:] = src
        elif req == "add":
            dst[:] += src
        elif req != "null":
            raise ValueError(f"req must be 'write', 'inplace', 'add' or 'null', not {req!r}.")


class CustomOpProp:
    """The description: names, shapes and types. Its constructor gets a call's keywords as strings.

    Args:
        need_top_grad: whether `backward` reads the gradients of the outputs. A loss does not.
    """

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        """The names of the inputs, by default only "data"."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the outputs, by default only "output"."""
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        """The names of the states that `forward` updates, by default none."""
        return []

    def _for_outputs_and_states(self, value: Any) -> tuple[list[Any], list[Any]]:
        return [value] * len(self.list_outputs()), [value] * len(self.list_auxiliary_states())

    def infer_shape(self, in_shape: Sequence[Any]) -> tuple[Any, ...]:
        """Three lists: the shapes of the arguments, the outputs and the states.

        `in_shape` has those of the arguments, with `[]` for an unknown one. By default each output has the
        first argument's.
        """
        return in_shape, self._for_outputs_and_states(in_shape[0])[0], []

    def infer_type(self, in_type: Sequence[Any]) -> tuple[Any, ...]:
        """Three lists: the dtypes of the arguments, the outputs and the states.

        `in_type` has those of the arguments. By default the others have the first argument's.
        """
        return in_type, *self._for_outputs_and_states(in_type[0])

    def infer_storage_type(self, in_stype: Sequence[str]) -> tuple[Any, ...]:
        """Three lists: the storage types of the arguments, the outputs and the states.

        `in_stype` has those of the arguments. By default all must be "default".
        """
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
        """The same five lists, with the storage types of the arguments' gradients filled in.

        Args:
            ograd_stype, in_stype, out_stype, igrad_stype, aux_stype: those of the outputs' gradients, the
                arguments, the outputs, the arguments' gradients and the states.
        """
        return ograd_stype, in_stype, out_stype, ["default"] * len(igrad_stype), aux_stype

    def declare_backward_dependency(
        self, out_grad: Sequence[int], in_data: Sequence[int], out_data: Sequence[int]
    ) -> list[int]:
        """A hint about memory, which has no effect: `backward` gets every array.

        Args:
            out_grad, in_data, out_data: an id for each of these arrays. The result lists those that
                `backward` needs.
        """
        return [*(out_grad if self.need_top_grad_ else ()), *in_data, *out_data]

    def create_operator(self, ctx: Context, in_shapes: Any, in_dtypes: Any) -> CustomOp:
        """The CustomOp that computes on `ctx`, for inputs of `in_shapes` and `in_dtypes`."""
        return CustomOp()


def register(reg_name: str) -> Callable[[_Prop], _Prop]:
    """A decorator that makes a CustomOpProp the one for `Custom(..., op_type=reg_name)`."""

    def decorate(prop: _Prop) -> _Prop:
        PROPERTIES[reg_name] = prop
        return prop

    return decorate


class PythonOp:
    """The form before `CustomOp`: one object describes and computes, and calling it gives a Symbol.

    Args:
        need_top_grad: as for CustomOpProp.
    """

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.get_symbol(*args, **kwargs)

    def get_symbol(self, *args: Any, **kwargs: Any) -> Any:
        """The operator applied to Symbols, which `args` give in order or `kwargs` by name."""
        raise NotImplementedError(f"{type(self).__name__} must derive from NumpyOp or NDArrayOp.")

    def forward(self, in_data: Any, out_data: Any) -> None:
        """Fill the arrays `out_data` from the inputs `in_data`. By default it copies the first."""
        out_data[0][:] = in_data[0]

    def backward(self, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any) -> None:
        """Fill the gradients `in_grad`, from `out_grad` and the forward pass's `in_data` and `out_data`."""
        in_grad[0][:] = 1

    def infer_shape(self, in_shape: Sequence[Any]) -> tuple[Any, ...]:
        """Two lists, the shapes of the arguments and of the outputs, from the arguments' `in_shape`."""
        return in_shape, in_shape[:1]

    def list_arguments(self) -> list[str]:
        """The names of the inputs, by default only "data"."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the outputs, by default only "output"."""
        return ["output"]

    def need_top_grad(self) -> bool:
        """Whether `backward` reads the gradients of the outputs."""
        return self.need_top_grad_


class _Adapter(CustomOp, CustomOpProp):
    """A PythonOp, as both halves of a `Custom` operator."""

    def __init__(self, old: PythonOp) -> None:
        super().__init__()
        self._old = old
        vars(self).update(
            {name: getattr(old, name) for name in ("list_arguments", "list_outputs", "infer_shape")}
        )

    def create_operator(self, ctx: Context, in_shapes: Any, in_dtypes: Any) -> CustomOp:
        return self

    def _call(self, method: Callable[..., None], filled: str, **arrays: _Arrays) -> None:
        if not isinstance(self._old, NumpyOp):
            method(**arrays)
            return
        on_host = {name: [each.asnumpy() for each in group] for name, group in arrays.items()}
        method(**on_host)
        for target, values in zip(arrays[filled], on_host[filled], strict=True):
            target[:] = values

    def forward(self, is_train: bool, req: Any, in_data: _Arrays, out_data: _Arrays, aux: Any) -> None:
        self._call(self._old.forward, "out_data", in_data=in_data, out_data=out_data)

    def backward(self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any) -> None:
        arrays = {"out_grad": out_grad, "in_data": in_data, "out_data": out_data, "in_grad": in_grad}
        self._call(self._old.backward, "in_grad", **arrays)


def _applied(old: PythonOp, *args: Any, **kwargs: Any) -> Any:
    """The table keeps the object alive, so no other gets its id."""
    op_type = f"{type(old).__name__}_{id(old):x}"
    PROPERTIES.setdefault(op_type, lambda: _Adapter(old))
    return symbol.Custom(*args, op_type=op_type, **kwargs)


class NumpyOp(PythonOp):
    """A PythonOp whose `forward` and `backward` get NumPy arrays.

    Args:
        need_top_grad: as for CustomOpProp.
    """

    def get_symbol(self, *args: Any, **kwargs: Any) -> Any:
        return _applied(self, *args, **kwargs)


class NDArrayOp(PythonOp):
    """A PythonOp whose `forward` and `backward` get NDArrays.

    Args:
        need_top_grad: as for CustomOpProp.
    """

    def get_symbol(self, *args: Any, **kwargs: Any) -> Any:
        return _applied(self, *args, **kwargs)

    declare_backward_dependency = CustomOpProp.declare_backward_dependency


def get_all_registered_operators() -> list[str]:
    """The names and aliases of the built-in operators."""
    return [name for name, op in OPERATORS.items() if op.in_mxnet]


class OperatorArguments(NamedTuple):
    """An operator's inputs and attributes: their number `narg`, their `names` and their `types`."""

    narg: int
    names: list[str]
    types: list[str]


def get_operator_arguments(op_name: str) -> OperatorArguments:
    """The inputs and attributes of the operator `op_name`. An attribute's type only gives its default."""
    op = lookup(op_name)
    kinds = dict.fromkeys(op.inputs, "NDArray-or-Symbol")
    kinds |= {"data": "NDArray-or-Symbol[]"} if op.variadic else {}
    for name in public_attributes(op):
        default = op.attributes[name].default
        kinds[name] = "required" if default is REQUIRED else f"optional, default={to_text(default)}"
    return OperatorArguments(len(kinds), list(kinds), list(kinds.values()))
