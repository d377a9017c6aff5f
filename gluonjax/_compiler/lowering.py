"""Lowering: a graph becomes a pure JAX function, by calling each operator's own."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._compiler import cpu
from gluonjax._compiler.gradients import differentiate
from gluonjax._compiler.passes import fill_shapes
from gluonjax._compiler.precision import with_global_precision
from gluonjax._core.dtypes import FLOAT32, INT32, accumulator, is_float
from gluonjax._core.errors import user_stacklevel
from gluonjax._core.interrupts import held
from gluonjax._core.sparse import Sparse, dense, stype_of
from gluonjax._core.text import printable
from gluonjax._graph.errors import OPERATOR_FAILURES, operator_error
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import Graph, Node
from gluonjax._ops import Operator
from gluonjax._ops.attributes import Runtime, Slot
from gluonjax._ops.differentiation import Pullback
from gluonjax._ops.facts import Fact

_PLAIN_SCOPE = str.maketrans("/()[]", "_____")


@dataclass
class Environment:
    """What a lowered graph needs besides its inputs."""

    tuned: bool = False
    """Whether to use the lowerings that were tuned for XLA's CPU back end."""
    key: Array | None = None
    reals: Any = None
    integers: Any = None
    """The program's runtime numbers, as floats and truncated to integers."""
    draws: int = 0
    kept: list[Array] | None = None
    """If given, large values that a gradient saves go here, for the program to return."""

    def next_key(self) -> Array:
        if self.key is None:
            raise ValueError("it draws random numbers, and needs a key")
        self.draws += 1
        return jax.random.fold_in(self.key, self.draws)


class Fallbacks:
    count = 0
    """How often lowering has made a sparse array dense, of which it warns."""


@contextmanager
def numerics(wide: bool, platform: str) -> Iterator[None]:
    """JAX's settings for one program: 64 bits only if it needs them, and true float32 products."""
    precision = jax.config.jax_default_matmul_precision  # type: ignore[attr-defined, unused-ignore]
    if precision is None and platform != "cpu":
        precision = "highest"
    with jax.enable_x64(wide), jax.default_matmul_precision(precision):
        yield


def specialize(
    graph: Graph, inputs: Sequence[Any], tuned: bool, steady: Sequence[int] = (), for_gradient: bool = False
) -> Graph:
    """Check `graph` against inputs of these shapes and dtypes, and run the passes that need them."""
    graph = with_global_precision(graph, inputs)
    facts = infer(graph, inputs)
    filled = fill_shapes(graph, facts)
    if not (tuned and cpu.has_work(filled)):
        return filled
    facts = facts if filled.outputs == graph.outputs else infer(filled, inputs)
    return cpu.tune(filled, facts, {graph.inputs[at] for at in steady}, for_gradient)


def output_dtypes(op: Operator, node: Node, inputs: Sequence[Fact]) -> list[np.dtype | None]:
    """The dtypes of a node's outputs and new states, by MXNet's rules."""
    if node.subgraphs:
        return []
    outputs = [Fact() for _ in node.outputs]
    op.infer_dtypes(node.attrs, inputs, outputs)
    return [fact.dtype for fact in (*outputs, *(inputs[at] for at in node.state_positions))]


def runtime_dtype(kind: Runtime | None, data: np.dtype, output: np.dtype | None) -> np.dtype:
    """The dtype of a runtime attribute, beside a first input and a first output of these dtypes."""
    if kind is Runtime.OPERAND and output is not None:
        return output
    return INT32 if kind is Runtime.INDEX else accumulator(data) if kind is Runtime.REAL else data


def to_dtype(number: float, dtype: np.dtype) -> Any:
    """A Python number as C would cast it: truncated, and wrapped into range."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(number).astype(dtype)


def _number(value: Any, dtype: np.dtype, env: Environment) -> Any:
    if type(value) is Slot:
        return (env.reals if is_float(dtype) else env.integers)[value.position].astype(dtype)
    if type(value) is tuple:
        return tuple(_number(each, dtype, env) for each in value)
    return None if value is None else jnp.asarray(to_dtype(value, dtype))


def _lower_node(op: Operator, node: Node, values: list[Any], env: Environment) -> list[Any]:
    dtypes = output_dtypes(op, node, [Fact(None, value.dtype) for value in values])
    attrs, numbers = dict(node.attrs), env
    sparse = not op.has_subgraphs and any(isinstance(value, Sparse) for value in values)
    flat = env.tuned and op.flattens and not sparse
    if flat and (slots := [each.position for each in attrs.values() if type(each) is Slot]):
        numbers = replace(env, reals=cpu.numbers_at(env.reals, slots))
    for name in op.runtime:
        data = values[0].dtype if values else dtypes[0] or FLOAT32
        attrs[name] = _number(
            attrs[name], runtime_dtype(op.attributes[name].runtime, data, dtypes[0]), numbers
        )
    if op.random:
        attrs["key"] = env.next_key()
    if op.has_subgraphs:
        attrs["subgraphs"] = [Function(each, env) for each in node.subgraphs]
    values = values if op.differentiable else jax.lax.stop_gradient(values)
    if flat:
        results = cpu.apply_flat(lambda arrays: op.apply(arrays, attrs), values)
    else:
        results = _apply_to_sparse(op, node, values, attrs) if sparse else op.apply(values, attrs)
    return [
        result if dtype is None else _as_array(result, dtype)
        for result, dtype in itertools.zip_longest(results, dtypes)
    ]


def _apply_to_sparse(op: Operator, node: Node, values: list[Any], attrs: dict[str, Any]) -> list[Any]:
    keeps_zeros = op.keeps_zeros
    if callable(keeps_zeros):
        keeps_zeros = not any(type(each) is Slot for each in node.attrs.values()) and keeps_zeros(node.attrs)
    if keeps_zeros:
        return [values[0].masked(op.apply([values[0].values], attrs)[0])]
    twin = op.sparse if callable(op.sparse) else None
    results = op.apply(values, attrs, twin) if op.sparse else [NotImplemented]
    if results[0] is not NotImplemented:
        return results
    Fallbacks.count += 1
    if os.environ.get("MXNET_STORAGE_FALLBACK_LOG_VERBOSE") != "0":
        warnings.warn(
            f"Storage type fallback detected: {op.name} has no form for inputs of storage types "
            f"{', '.join(map(stype_of, values))}, so dense copies are made. "
            "MXNET_STORAGE_FALLBACK_LOG_VERBOSE=0 silences this.",
            stacklevel=user_stacklevel(),
        )
    return op.apply([dense(value) for value in values], attrs)


def _as_array(result: Any, dtype: np.dtype) -> Any:
    if isinstance(result, Sparse):
        return result.with_values(_as_array(result.values, dtype))
    if isinstance(result, np.ndarray):
        return jnp.asarray(result, dtype)
    return result if result.dtype == dtype and not result.weak_type else result.astype(dtype)


def _scope(node: Node, op: Operator) -> str:
    """`dense0_fwd[FullyConnected]`, for profiles. Caches ignore it, as they do all of XLA's metadata."""
    prefix = node.origin.prefix if node.origin else ""
    name = node.name if node.name.startswith(prefix) else prefix + op.name.lower()
    return f"{printable(name or op.name).translate(_PLAIN_SCOPE)}[{op.name}]"


def evaluate(graph: Graph, values: Sequence[Any], env: Environment) -> list[Any]:
    """The outputs of a specialized graph."""
    results = {node: [value] for node, value in zip(graph.inputs, values, strict=True)}
    for node in graph.nodes:
        if node.op is None:
            continue
        held.give_way()
        inputs = [results[source][output] for source, output in node.inputs]
        try:
            with jax.named_scope(_scope(node, node.op)):
                results[node] = _lower_node(node.op, node, inputs, env)
        except OPERATOR_FAILURES as error:
            facts = [Fact(value.shape, value.dtype) for value in inputs]
            raise operator_error(node, facts, error) from error
    return [results[node][output] for node, output in graph.outputs]


def vjp(
    graph: Graph, values: Sequence[Any], wrt: Sequence[int], env: Environment, *, split: bool
) -> tuple[list[Any], Pullback]:
    """`differentiate`, where each evaluation of the graph draws the same random numbers."""
    first = env.draws

    def run(part: Graph, inputs: Sequence[Any]) -> list[Any]:
        env.draws = first
        return evaluate(part, inputs, env)

    return differentiate(graph, values, wrt, run, split=split, tuned=env.tuned)


class Function:
    """A graph as a JAX function of a list of arrays. It is specialized to the shapes it meets."""

    def __init__(self, graph: Graph, env: Environment) -> None:
        self._graph, self._env = graph, env

    def __call__(self, values: Sequence[Any], key: Array | None = None) -> list[Any]:
        env = self._env
        if key is not None:
            env = Environment(env.tuned, key, env.reals, env.integers)
        return evaluate(specialize(self._graph, values, env.tuned), values, env)

    def vjp(self, values: Sequence[Any], wrt: Sequence[int]) -> tuple[list[Any], Pullback]:
        env = self._env
        kept, env.kept = env.kept, None  # the values of a gradient inside this one cannot leave it
        graph = specialize(self._graph, values, env.tuned, for_gradient=True)
        outputs, pullback = vjp(graph, values, wrt, env, split=kept is not None)
        return outputs, pullback if kept is None else cpu.keeping(pullback, values, kept)
