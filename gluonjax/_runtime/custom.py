"""Running a user's Python operator, between two compiled segments and on the caller's thread."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gluonjax._core.context import Context
from gluonjax._core.dtypes import FLOAT32, as_dtype
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes, using_modes
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import Entry, Graph
from gluonjax._ops.custom import CustomOperator
from gluonjax._runtime.cell import zeros_cell
from gluonjax._runtime.dispatch import Kind, copy_to
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._runtime.steps import live_source, takes_gradient
from gluonjax._runtime.tape import record_call


def run_custom(
    op: CustomOperator,
    graph: Graph,
    values: Sequence[Handle],
    kind: type[Kind],
    ctx: Context,
    instances: dict[Any, Any],
) -> list[Kind]:
    """Run a graph whose one node is `op`. The user's CustomOp is taken from `instances`, or put there."""
    node, by_entry = graph.outputs[0].node, dict(zip(map(Entry, graph.inputs), values, strict=True))
    facts = infer(graph, [spec_of(each) for each in values])
    given = [by_entry[entry] for entry in node.inputs]
    arguments, states = given[: op.argument_count], given[op.argument_count :]
    specs = [spec_of(each) for each in arguments]
    with using_modes(False, modes.training):
        key = (node, *((spec.shape, spec.dtype) for spec in specs))
        if key not in instances:
            with op.blamed("create_operator"):
                shapes, dtypes = [list(s.shape) for s in specs], [s.dtype.type for s in specs]
                instances[key] = op.prop.create_operator(ctx, shapes, dtypes)
        instance = instances[key]
        with op.blamed("infer_storage_type"):
            out_stypes, aux_stypes = op.prop.infer_storage_type([spec.stype for spec in specs])[1:]
        in_data, aux = [copy_to(each, ctx, kind) for each in arguments], [kind._alias(s) for s in states]
        out_data = _zeros([facts[entry] for entry in node.outputs], out_stypes, kind, ctx)
        arrays = {"in_data": in_data, "out_data": out_data, "aux": aux}
        with op.blamed("forward"), ctx:
            instance.forward(is_train=modes.training, req=["write"] * len(out_data), **_new_lists(arrays))
        outputs = [copy_to(each, None, kind) for each in out_data]
    if modes.recording:
        backward = _backward_of(op, instance, arguments, arrays, (out_stypes, aux_stypes), kind, ctx)
        record_call(arguments, outputs, backward, op.op_type)
    return outputs


def _zeros(likes: Sequence[Any], stypes: Sequence[str], kind: type[Kind], ctx: Context) -> list[Kind]:
    return [
        kind._wrap(zeros_cell(like.shape, as_dtype(like.dtype or FLOAT32), ctx, stype))
        for like, stype in zip(likes, stypes, strict=True)
    ]


def _new_lists(arrays: Mapping[str, Sequence[Handle]]) -> dict[str, list[Handle]]:
    """As in MXNet, `out_data[0] = x` changes no output."""
    return {name: list(each) for name, each in arrays.items()}


def _backward_of(
    op: CustomOperator,
    instance: Any,
    arguments: Sequence[Handle],
    arrays: Mapping[str, Sequence[Handle]],
    inferred: tuple[Sequence[str], Sequence[str]],
    kind: type[Kind],
    ctx: Context,
) -> Callable[[Sequence[Handle]], list[Kind]]:
    """`arrays` are those of the forward call, and `inferred` the storage types of its outputs and states."""
    specs = [spec_of(each) for each in arguments]
    stypes, (out_stypes, aux_stypes) = [spec.stype for spec in specs], inferred
    req = ["write" if takes_gradient(live_source(each)) else "null" for each in arguments]

    def backward(heads: Sequence[Handle]) -> list[Kind]:
        with op.blamed("infer_storage_type_backward"):
            head_stypes, unknown = [spec_of(each).stype for each in heads], ["undefined"] * len(specs)
            found = op.prop.infer_storage_type_backward(head_stypes, stypes, out_stypes, unknown, aux_stypes)
        in_grad = _zeros(specs, found[3], kind, ctx)
        with op.blamed("backward"), ctx, using_modes(False, modes.training):
            out_grad = [kind._alias(each) for each in heads]
            instance.backward(req=req, out_grad=out_grad, in_grad=list(in_grad), **_new_lists(arrays))
        if modes.recording:  # with create_graph, the gradients must not pass for constants
            record_call([*arguments, *heads], in_grad, refuse_second_derivative, op.op_type)
        return in_grad

    def refuse_second_derivative(heads: Sequence[Handle]) -> list[Kind]:
        problem = f"Second derivatives through the Custom operator {op.op_type!r} are not supported"
        raise MXNetError(located(f"{problem}. Compute that part with built-in operators."))

    return backward
