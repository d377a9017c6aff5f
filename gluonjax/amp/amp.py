"""Running products in 16 bits, and scaling the loss so that small gradients survive that."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gluonjax import autograd, symbol
from gluonjax._core.dtypes import BFLOAT16
from gluonjax._core.errors import located
from gluonjax._core.modes import modes, off_the_record
from gluonjax._core.settings import Policy, change_settings
from gluonjax._graph.ir import Entry, Graph, variable
from gluonjax._ops import lookup
from gluonjax._ops.table import Precision
from gluonjax.backends._precision import Arrays, Names, in_mixed_precision, operators_in, policy_of
from gluonjax.gluon import HybridBlock, SymbolBlock
from gluonjax.gluon.trainer import Trainer, train_state_of
from gluonjax.optimizer._loss_scaler import LossScaler
from gluonjax.symbol import Symbol

__all__ = [
    "convert_bucketing_module",
    "convert_hybrid_block",
    "convert_model",
    "convert_symbol",
    "init",
    "init_trainer",
    "list_conditional_fp32_ops",
    "list_fp32_ops",
    "list_lp16_fp32_ops",
    "list_lp16_ops",
    "list_widest_type_cast",
    "scale_loss",
    "unscale",
]

bfloat16 = BFLOAT16
_amp_initialized = False


def init(
    target_dtype: Any = "float16",
    target_precision_ops: Names = None,
    conditional_fp32_ops: Any = None,
    fp32_ops: Names = None,
) -> None:
    """From now on every program runs its products in 16 bits. Arrays stay float32.

    Args:
        target_dtype: "float16", which also needs `init_trainer` and `scale_loss`, or "bfloat16".
        target_precision_ops: the names of more operators to run in 16 bits.
        conditional_fp32_ops: triples of (operator, attribute, values), for operators that get float32 when
            the attribute has one of these values.
        fp32_ops: the names of operators that always get float32.
    """
    global _amp_initialized
    usual = operators_in(Precision.HALF).difference(fp32_ops or ())
    narrow = None if target_precision_ops is None else [*usual, *target_precision_ops]
    change_settings(mixed_precision=policy_of(target_dtype, narrow, fp32_ops, conditional_fp32_ops))
    _amp_initialized = True


def init_trainer(optimizer_or_trainer: Trainer) -> None:
    """Turn on dynamic loss scaling for `optimizer_or_trainer`, which must be a Trainer.

    A step whose gradients overflow is skipped, and halves the scale.
    """
    if not isinstance(optimizer_or_trainer, Trainer):
        raise TypeError(f"init_trainer takes a gluon.Trainer, not a {type(optimizer_or_trainer).__name__}.")
    state = train_state_of(optimizer_or_trainer)
    state.scaler, state.saved_scaler = state.saved_scaler, LossScaler()


def _scaler(trainer: Trainer) -> LossScaler:
    if not isinstance(trainer, Trainer) or (scaler := train_state_of(trainer).scaler) is None:
        raise AssertionError(located("Loss scaler is not initialized: call amp.init_trainer(trainer) first."))
    return scaler


@contextmanager
def scale_loss(loss: Any, optimizer_or_trainer: Trainer) -> Iterator[Any]:
    """A `with` block that gives the loss scaled for `backward`. The trainer's next step undoes that.

    Args:
        loss: an array, or a list of them.
        optimizer_or_trainer: a Trainer that `init_trainer` was given.
    """
    scaler = _scaler(optimizer_or_trainer)
    if modes.trace is not None:  # a compiled step does its own scaling
        yield loss
        return
    with autograd.record(modes.training):
        scale = scaler.in_gradients = scaler.loss_scale
        scaled = [each * scale for each in loss] if isinstance(loss, list | tuple) else loss * scale
    yield scaled


def unscale(optimizer_or_trainer: Trainer) -> None:
    """Divide the gradients by the scale now, so that they can be clipped before the step.

    Args:
        optimizer_or_trainer: a Trainer that `init_trainer` was given.
    """
    scaler = _scaler(optimizer_or_trainer)
    with off_the_record():
        for param in train_state_of(optimizer_or_trainer).params:
            for grad in param._grad or ():
                grad /= scaler.in_gradients
    scaler.in_gradients = 1.0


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
            lambda n, _: [narrow[n.inputs[0].node]] if narrows(n) and n.inputs[0].node in narrow else None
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
    """The graph `sym` with `amp_cast` operators, which run its products in 16 bits.

    Its outputs stay float32.

    Args:
        target_dtype: "float16" or "bfloat16".
        target_dtype_ops: the names of the operators that run in 16 bits, in place of `list_lp16_ops()`.
        fp32_ops: the names of operators that always get float32.
        conditional_fp32_ops: triples of (operator, attribute, values), for operators that get float32 when
            the attribute has one of these values.
        excluded_sym_names: the names of nodes that never run in 16 bits.
        data_names: the variables that are inputs, and so stay float32. By default it is "data".
        cast_optional_params: whether another variable that is used only in 16 bits is declared so.
    """
    policy = policy_of(target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names)
    graph = in_mixed_precision(sym, {}, policy)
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
    """`convert_symbol`, and copies of the parameters in the dtypes that it declares.

    Args:
        sym, arg_params, aux_params: the graph, and the dicts of its parameters and auxiliary states. The
            result is these three, converted.
        target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names: as for
            `convert_symbol`.
        cast_optional_params: whether a parameter that is used only in 16 bits is stored so.
    """
    policy = policy_of(target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names)
    graph = in_mixed_precision(sym, arg_params | aux_params, policy)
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
    """A new SymbolBlock with the converted graph of `block`, which is hybridized and has been called.

    Args:
        target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names: as for
            `convert_symbol`.
        cast_optional_params: whether a parameter that is used only in 16 bits is stored so.
        ctx: where the new block's parameters go. By default they stay where the old ones are.
    """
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


def convert_bucketing_module(
    bucketing_mod: Any,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Any = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> Any:
    """A new BucketingModule, with `convert_model` applied to every bucket of `bucketing_mod`.

    It has yet to be bound.

    Args:
        target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names: as for
            `convert_symbol`.
        cast_optional_params: whether a parameter that is used only in 16 bits is stored so.
    """
    options = target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names
    key, (given_args, given_aux) = bucketing_mod._default_bucket_key, bucketing_mod.get_params()

    def converted(bucket_key: Any) -> tuple[Any, ...]:
        graph, *names = bucketing_mod._sym_gen(bucket_key)
        return convert_model(graph, given_args, given_aux, *options, cast_optional_params)[0], *names

    _, args, aux = convert_model(
        bucketing_mod._default.symbol, given_args, given_aux, *options, cast_optional_params
    )
    return bucketing_mod.load_dict({}, converted, key, args, aux, **bucketing_mod._options)


def list_lp16_ops(target_dtype: Any = "float16") -> list[str]:
    """The operators that run in 16 bits.

    Args:
        target_dtype: "float16" or "bfloat16". The list is the same for both.
    """
    return sorted(policy_of(target_dtype, None, None, None).narrow)


def list_lp16_fp32_ops(target_dtype: Any = "float16") -> list[str]:
    """The operators that stay in 16 bits if their inputs are. All others get float32.

    Args:
        target_dtype: "float16" or "bfloat16". The list is the same for both.
    """
    return sorted(operators_in(Precision.OF_INPUTS) - policy_of(target_dtype, None, None, None).narrow)


def list_fp32_ops(target_dtype: Any = "float16") -> list[str]:
    """The operators that always get float32.

    Args:
        target_dtype: "float16" or "bfloat16". The list is the same for both.
    """
    return sorted(operators_in(Precision.FULL) - policy_of(target_dtype, None, None, None).narrow)


def list_conditional_fp32_ops(target_dtype: Any = "float16") -> list[Any]:
    """The operators that get float32 for some values of an attribute. By default there are none.

    Args:
        target_dtype: "float16" or "bfloat16". The list is the same for both.
    """
    return list(policy_of(target_dtype, None, None, None).wide_if)


def list_widest_type_cast(target_dtype: Any = "float16") -> list[str]:
    """Those of `list_lp16_fp32_ops` with several inputs, which all get float32 if one has it.

    Args:
        target_dtype: "float16" or "bfloat16". The list is the same for both.
    """
    several = (
        op for op in map(lookup, list_lp16_fp32_ops(target_dtype)) if op.variadic or len(op.inputs) > 1
    )
    return [op.name for op in several]
