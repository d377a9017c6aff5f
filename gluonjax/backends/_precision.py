"""The backend `amp`, and the conversion of a graph that it shares with `mx.amp`."""

from collections.abc import Sequence
from typing import Any

from gluonjax._core.dtypes import as_dtype, is_float
from gluonjax._core.errors import located
from gluonjax._core.settings import Policy
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Graph
from gluonjax._graph.passes.precision import mixed_precision
from gluonjax._ops import OPERATORS, lookup
from gluonjax._ops.table import Precision
from gluonjax.backends._registry import register
from gluonjax.symbol import Symbol
from gluonjax.symbol._backends import Arrays, value_fact

Names = Sequence[str] | None


def operators_in(precision: Precision) -> frozenset[str]:
    return frozenset(op.name for op in OPERATORS.values() if op.precision is precision)


def policy_of(target_dtype: Any, narrow: Names, wide: Names, wide_if: Any, excluded: Names = None) -> Policy:
    dtype = as_dtype(target_dtype)
    if not is_float(dtype) or dtype.itemsize != 2:
        raise AssertionError(located(f"target_dtype must be float16 or bfloat16, not {dtype}."))
    narrow_ops, wide_ops = (frozenset(lookup(name).name for name in names or ()) for names in (narrow, wide))
    if both := narrow_ops & wide_ops:
        raise AssertionError(located(f"{sorted(both)} cannot be both 16-bit and float32 operators."))
    conditions = [(lookup(name).name, key, list(values)) for name, key, values in wide_if or ()]
    if narrow is None:
        narrow_ops = operators_in(Precision.HALF)
    return Policy(dtype, narrow_ops, wide_ops, conditions, frozenset(excluded or ()))


def in_mixed_precision(sym: Symbol, arrays: Arrays, policy: Policy) -> Graph:
    graph, facts = sym._graph(), Inference(shapes=False)
    for node in graph.variables:
        facts.assume(node, None, value_fact(node, arrays).dtype)
    facts.add(entry.node for entry in graph.outputs)
    return mixed_precision(graph, facts, policy)


@register("amp")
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
    policy = policy_of(target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names)
    return Symbol._from_entries(in_mixed_precision(sym, args | aux, policy).outputs)
