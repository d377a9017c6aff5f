"""Running products in 16 bits, and scaling the loss so that small gradients survive that."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gluonjax import autograd, backends, symbol
from gluonjax._compiler.precision import EITHER, NARROW, Policy, mixed_precision
from gluonjax._core.dtypes import as_dtype, is_float
from gluonjax._core.errors import located
from gluonjax._core.modes import modes, off_the_record
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry, Graph, variable
from gluonjax._ops import lookup
from gluonjax.gluon import HybridBlock, SymbolBlock, Trainer
from gluonjax.gluon._loss_scaler import LossScaler
from gluonjax.ndarray import NDArray
from gluonjax.symbol import Symbol
from gluonjax.symbol._backends import value_fact

__all__ = [
    "convert_hybrid_block",
    "convert_model",
    "convert_symbol",
    "init",
    "init_trainer",
    "list_lp16_fp32_ops",
    "list_lp16_ops",
    "scale_loss",
    "unscale",
]

Names = Sequence[str] | None
Arrays = dict[str, NDArray]
_amp_initialized = False


def _policy(target_dtype: Any, narrow: Names, wide: Names, wide_if: Any, excluded: Names = None) -> Policy:
    dtype = as_dtype(target_dtype)
    if not is_float(dtype) or dtype.itemsize != 2:
        raise AssertionError(located(f"target_dtype must be float16 or bfloat16, not {dtype}."))
    narrow_ops, wide_ops = (frozenset(lookup(name).name for name in names or ()) for names in (narrow, wide))
    if both := narrow_ops & wide_ops:
        raise AssertionError(located(f"{sorted(both)} cannot be both 16-bit and float32 operators."))
    conditions = [(lookup(name).name, key, list(values)) for name, key, values in wide_if or ()]
    return Policy(
        dtype, NARROW if narrow is None else narrow_ops, wide_ops, conditions, frozenset(excluded or ())
    )


def init(
    target_dtype: Any = "float16",
    target_precision_ops: Names = None,
    conditional_fp32_ops: Any = None,
    fp32_ops: Names = None,
) -> None:
    """From now on every program runs its products in `target_dtype`. Arrays stay float32."""
    global _amp_initialized
    narrow = (
        None if target_precision_ops is None else [*NARROW.difference(fp32_ops or ()), *target_precision_ops]
    )
    Policy.everywhere = _policy(target_dtype, narrow, fp32_ops, conditional_fp32_ops)
    _amp_initialized = True


def init_trainer(optimizer_or_trainer: Trainer) -> None:
    """Turn on dynamic loss scaling. A step whose gradients overflow is skipped, and halves the scale."""
    if not isinstance(optimizer_or_trainer, Trainer):
        raise TypeError(f"init_trainer takes a gluon.Trainer, not a {type(optimizer_or_trainer).__name__}.")
    optimizer_or_trainer._amp_loss_scaler = LossScaler()


def _scaler(trainer: Trainer) -> LossScaler:
    if getattr(trainer, "_amp_loss_scaler", None) is None:
        raise AssertionError(located("Loss scaler is not initialized: call amp.init_trainer(trainer) first."))
    return trainer._amp_loss_scaler  # type: ignore[return-value]


@contextmanager
def scale_loss(loss: Any, optimizer_or_trainer: Trainer) -> Iterator[Any]:
    """The loss, or a list of losses, scaled for `backward`. The trainer's next step undoes that."""
    scaler = _scaler(optimizer_or_trainer)
    if modes.trace is not None:  # a compiled step does its own scaling
        yield loss
        return
    with autograd.record(modes.training):
        scale = scaler.in_gradients = scaler.loss_scale
        scaled = [each * scale for each in loss] if isinstance(loss, list | tuple) else loss * scale
    yield scaled


def unscale(optimizer_or_trainer: Trainer) -> None:
    """Divide the gradients by the scale now, so that they can be clipped before the step."""
    scaler = _scaler(optimizer_or_trainer)
    with off_the_record():
        for param in optimizer_or_trainer._params:
            for grad in param._grad or ():
                grad /= scaler.in_gradients
    scaler.in_gradients = 1.0


def _converted(sym: Symbol, arrays: Arrays, policy: Policy) -> Graph:
    graph, facts = sym._graph(), Inference(shapes=False)
    for node in graph.variables:
        facts.assume(node, None, value_fact(node, arrays).dtype)
    facts.add(entry.node for entry in graph.outputs)
    return mixed_precision(graph, facts, policy)


@backends.register("amp")
def _as_backend(
    sym: Symbol,
    args: Arrays,
    aux: Arrays,
    *,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Any = None,
    excluded_sym_names: Names = None,
) -> Symbol:
    policy = _policy(target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names)
    return Symbol._from_entries(_converted(sym, args | aux, policy).outputs)


def _with_narrow_parameters(graph: Graph, policy: Policy, is_parameter: Any) -> Graph:
    """Declare as 16-bit the parameters that are only ever cast to that, and drop those casts."""

    def narrows(node: Any) -> bool:
        return node.op is not None and node.op.name == "amp_cast" and node.attrs["dtype"] == policy.dtype

    wide = {
        entry.node
        for entry in (*graph.outputs, *(e for n in graph.nodes if not narrows(n) for e in n.inputs))
    }
    narrow = {
        node: Entry(
            variable(
                node.name,
                node.attrs["shape"],
                policy.dtype,
                {k: v for k, v in node.annotations.items() if k != "__dtype__"},
            )
        )
        for node in graph.variables
        if node not in wide and is_parameter(node.name)
    }
    return Graph(
        graph.rewrite(
            lambda n: [narrow[n.inputs[0].node]] if narrows(n) and n.inputs[0].node in narrow else None
        ).outputs
    )


def convert_symbol(
    sym: Symbol,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Any = None,
    excluded_sym_names: Names = None,
    data_names: Names = None,
    cast_optional_params: bool = False,
) -> Symbol:
    """The graph with `amp_cast` operators. Its outputs, and the variables in `data_names`, stay float32.

    `target_dtype_ops` replaces the operators that run in 16 bits. `fp32_ops`, the nodes in
    `excluded_sym_names` and `conditional_fp32_ops`, which are (operator, attribute, values), never do.
    With `cast_optional_params`, a parameter that is used only in 16 bits is declared so.
    """
    policy = _policy(target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names)
    graph = _converted(sym, {}, policy)
    if cast_optional_params:
        graph = _with_narrow_parameters(graph, policy, lambda name: name not in (data_names or ["data"]))
    return Symbol._from_entries(graph.outputs)


def convert_model(
    sym: Symbol,
    arg_params: Arrays,
    aux_params: Arrays,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Any = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> tuple[Symbol, Arrays, Arrays]:
    """`convert_symbol`, and copies of the parameters in the dtypes that it declares."""
    policy = _policy(target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names)
    graph = _converted(sym, arg_params | aux_params, policy)
    if cast_optional_params:
        graph = _with_narrow_parameters(graph, policy, arg_params.__contains__)
    narrow = {
        n.name for n in graph.variables if n.attrs["dtype"] is not None and n.attrs["dtype"] == policy.dtype
    }
    with off_the_record():
        args = {
            name: array.astype(policy.dtype if name in narrow else array.dtype)
            for name, array in arg_params.items()
        }
        return (
            Symbol._from_entries(graph.outputs),
            args,
            {name: array.copy() for name, array in aux_params.items()},
        )


def convert_hybrid_block(
    block: HybridBlock,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Any = None,
    excluded_sym_names: Names = None,
    ctx: Any = None,
    cast_optional_params: bool = False,
) -> SymbolBlock:
    """A new block with the converted graph of one that is hybridized and has been called."""
    sym, saved = block.export(None)
    args, aux = ({k[4:]: v for k, v in saved.items() if k.startswith(kind)} for kind in ("arg:", "aux:"))
    lists = target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names
    sym, args, aux = convert_model(sym, args, aux, target_dtype, *lists, cast_optional_params)
    inputs = [name for name in sym.list_inputs() if name not in args and name not in aux]
    order = getattr(block, "_input_names", None) or sorted(inputs, key=lambda name: (len(name), name))
    converted = SymbolBlock(sym, [symbol.var(name) for name in order])
    home = ctx or next((array.context for array in saved.values()), None)
    converted.load_dict(args | aux, home, cast_dtype=True, dtype_source="saved")
    return converted


def list_lp16_ops(target_dtype: Any = "float16") -> list[str]:
    """The operators that run in 16 bits."""
    return sorted(_policy(target_dtype, None, None, None).narrow)


def list_lp16_fp32_ops(target_dtype: Any = "float16") -> list[str]:
    """The operators that stay in 16 bits if their inputs are. All others get float32."""
    return sorted(EITHER - _policy(target_dtype, None, None, None).narrow)
