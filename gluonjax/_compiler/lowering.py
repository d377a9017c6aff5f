"""Lowering: a graph becomes a pure JAX function, by calling each operator's own."""

from __future__ import annotations

import itertools
import math
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._compiler import cpu
from gluonjax._compiler.gradients import differentiate
from gluonjax._compiler.watch import Check, Watch
from gluonjax._core.dtypes import FLOAT32, INT32_MAX, INT64, accumulator, is_float
from gluonjax._core.errors import user_stacklevel
from gluonjax._core.interrupts import held
from gluonjax._core.platforms import lowering, lowering_for
from gluonjax._core.settings import Policy
from gluonjax._core.sizes import is_open
from gluonjax._core.sparse import RowSparse, Sparse, dense, stype_of
from gluonjax._core.text import printable
from gluonjax._graph.errors import OPERATOR_FAILURES, operator_error
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import SAME_DRAWS, Graph, Node
from gluonjax._graph.passes.precision import with_policy
from gluonjax._graph.passes.shapes import fill_shapes
from gluonjax._ops import Operator
from gluonjax._ops.attributes import Runtime, Slot
from gluonjax._ops.casting import converted
from gluonjax._ops.differentiation import Pullback
from gluonjax._ops.facts import Attrs, Fact
from gluonjax._ops.gathering import position_dtype
from gluonjax._ops.table import Precision

_PLAIN_SCOPE = str.maketrans("/()[]", "_____")


@dataclass
class Findings:
    """What lowering learns of a graph."""

    reads_integers: bool = False
    """Whether a runtime number is read as an integer. Most calls need not convert them."""
    saved_places: Sequence[int] = ()
    """Where the values that the backward pass takes are, among the inputs and the results."""
    checks: list[Check] = field(default_factory=list)
    fallbacks: dict[str, str] = field(default_factory=dict)
    """The operators for which sparse inputs were made dense, with the storage types of those."""

    def warn(self) -> None:
        for name, stypes in self.fallbacks.items():
            if os.environ.get("MXNET_STORAGE_FALLBACK_LOG_VERBOSE") != "0":
                warnings.warn(
                    f"Storage type fallback detected: {name} has no form for inputs of storage types "
                    f"{stypes}, so dense copies are made. "
                    "MXNET_STORAGE_FALLBACK_LOG_VERBOSE=0 silences this.",
                    stacklevel=user_stacklevel(),
                )


@dataclass
class Environment:
    """What a lowered graph needs besides its inputs."""

    tuned: bool = False
    """Whether to use the lowerings that were tuned for XLA's CPU back end."""
    lanes: int = 0
    """The floats in a vector of the tuned lowerings that are written in C, or 0 to do without those."""
    has_rows: Callable[[], bool] = lambda: False
    """Whether there are loops in C over a table's rows. Asking builds them."""
    key: Array | None = None
    reals: Any = None
    integers: Any = None
    """The program's runtime numbers, as floats and truncated to integers."""
    draws: int = 0
    earlier_draws: Any = 0
    """Those of the nodes before this graph, if it is a part of another."""
    kept: list[Array] | None = None
    """If given, large values that a gradient saves go here, for the program to return."""
    watch: Watch | None = None
    """What hears of bad values, if anything does."""
    policy: Policy | None = None
    """The mixed precision of every graph, if there is one."""
    findings: Findings = field(default_factory=Findings)

    def over(self, node: Node) -> AbstractContextManager[None]:
        return nullcontext() if self.watch is None else self.watch.over(node)

    def next_key(self) -> Array:
        if self.key is None:
            raise ValueError("it draws random numbers, and needs a key")
        self.draws += 1
        return jax.random.fold_in(self.key, self.earlier_draws + self.draws)


@contextmanager
def numerics(wide: bool, platform: str, precision: str | None, in_numpy: bool = False) -> Iterator[None]:
    """JAX's settings for one program: 64 bits only if it needs them, and by default true float32 products.

    As in MXNet, a GPU may use TF32 in the operators that are products or convolutions themselves.
    """
    allows_tf32 = precision is None and platform == "gpu"
    if precision is None and platform != "cpu":
        precision = "highest"
    target = lowering_for(platform, allows_tf32, in_numpy)
    with jax.enable_x64(wide), jax.default_matmul_precision(precision), target:
        yield


def specialize(
    graph: Graph,
    inputs: Sequence[Any],
    tuned: bool,
    steady: Sequence[int] = (),
    for_gradient: bool = False,
    policy: Policy | None = None,
    lanes: int = 0,
) -> Graph:
    """Check `graph` against inputs of these shapes and dtypes, and run the passes that need them."""
    graph = with_policy(graph, inputs, policy)
    facts = infer(graph, inputs)
    filled = fill_shapes(graph, facts)
    if not (tuned and cpu.has_work(filled)):
        return filled
    facts = facts if filled.outputs == graph.outputs else infer(filled, inputs)
    return cpu.tune(filled, facts, {graph.inputs[at] for at in steady}, for_gradient, lanes)


def output_dtypes(op: Operator, node: Node, inputs: Sequence[Fact]) -> list[np.dtype | None]:
    """The dtypes of a node's outputs and new states, by MXNet's rules."""
    if node.subgraphs:
        return []
    outputs = [Fact() for _ in node.outputs]
    op.infer_dtypes(node.attrs, inputs, outputs)
    return [fact.dtype for fact in (*outputs, *(inputs[at] for at in node.state_positions))]


def _runtime_dtype(kind: Runtime | None, inputs: Sequence[Any], output: np.dtype | None) -> np.dtype:
    """The dtype of a runtime attribute, beside these inputs and a first output of this dtype."""
    if kind is Runtime.OPERAND and output is not None:
        return output
    data = inputs[0].dtype if inputs else output or FLOAT32
    return INT64 if kind is Runtime.INDEX else accumulator(data) if kind is Runtime.REAL else data


def number_dtypes(op: Operator, node: Node, inputs: Sequence[Any]) -> list[np.dtype]:
    """The dtype of each of the node's runtime numbers, for inputs that have a `dtype`."""
    if not op.runtime:
        return []
    output, found = output_dtypes(op, node, [Fact(None, each.dtype) for each in inputs])[0], []
    for name in op.runtime:
        count = 0 if (value := node.attrs[name]) is None else len(value) if type(value) is tuple else 1
        found += [_runtime_dtype(op.attributes[name].runtime, inputs, output)] * count
    return found


def to_dtype(number: float, dtype: np.dtype) -> Any:
    """A Python number as the operator `Cast` would convert it."""
    with np.errstate(over="ignore", invalid="ignore"):
        given = np.asarray(number)
        return given.astype(dtype) if is_float(dtype) else converted(given, dtype)


def _number(value: Any, dtype: np.dtype, env: Environment) -> Any:
    if type(value) is Slot:
        env.findings.reads_integers |= not is_float(dtype)
        return (env.reals if is_float(dtype) else env.integers)[value.position].astype(dtype)
    if type(value) is tuple:
        return tuple(_number(each, dtype, env) for each in value)
    if is_open(value):
        return jnp.asarray(value).astype(dtype)
    return None if value is None else jnp.asarray(to_dtype(value, dtype))


def _lower_node(op: Operator, node: Node, values: list[Any], env: Environment) -> list[Any]:
    dtypes = output_dtypes(op, node, [Fact(None, value.dtype) for value in values])
    if (number := node.annotations.get(SAME_DRAWS)) is not None and env.key is not None:
        env = replace(env, key=jax.random.fold_in(env.key, INT32_MAX - int(number)), draws=0, earlier_draws=0)
    attrs, numbers = dict(node.attrs), env
    sparse = not op.has_subgraphs and any(isinstance(value, Sparse) for value in values)
    flat = env.tuned and op.flattens and not sparse
    if flat and (slots := [each.position for each in attrs.values() if type(each) is Slot]):
        numbers = replace(env, reals=cpu.numbers_at(env.reals, slots))
    for name in op.runtime:
        dtype = _runtime_dtype(kind := op.attributes[name].runtime, values, dtypes[0])
        if kind is Runtime.INDEX and values and attrs[name] != ():  # no wider than the array needs
            dtype = position_dtype(math.prod(values[0].shape))
        attrs[name] = _number(attrs[name], jax.dtypes.canonicalize_dtype(dtype), numbers)
    if op.random:
        attrs["key"] = env.next_key()
    if op.has_subgraphs:
        attrs["subgraphs"] = [Function(each, env) for each in node.subgraphs]
    if not op.differentiable:  # an input that is given twice stays one value
        stopped = {id(each): jax.lax.stop_gradient(each) for each in values}
        values = [stopped[id(each)] for each in values]
    values = list(map(_constant_if_empty, values))
    if flat:
        results = cpu.apply_flat(lambda arrays: op.apply(arrays, attrs), values)
    elif not sparse:
        results = op.apply(values, attrs)
    elif env.tuned:
        plain = partial(_apply_to_sparse, op, node, env=env)
        results = cpu.apply_to_sparse(op, values, attrs, plain, env.has_rows)
    else:
        results = _apply_to_sparse(op, node, values, attrs, env)
    return [
        _constant_if_empty(result if dtype is None else _as_array(result, dtype))
        for result, dtype in itertools.zip_longest(results, dtypes)
    ]


def _constant_if_empty(value: Any) -> Any:
    """XLA aborts on an empty slice of a join that has an empty part, so nothing computes an empty array."""
    return jnp.zeros(value.shape, value.dtype) if isinstance(value, Array) and 0 in value.shape else value


def _apply_to_sparse(
    op: Operator, node: Node, values: list[Any], attrs: Attrs, env: Environment
) -> list[Any]:
    keeps_zeros = op.keeps_zeros
    if callable(keeps_zeros):
        keeps_zeros = not any(type(each) is Slot for each in node.attrs.values()) and keeps_zeros(node.attrs)
    if keeps_zeros:
        return [values[0].masked(op.apply([values[0].values], attrs)[0])]
    twin = op.sparse if callable(op.sparse) else None
    results = op.apply(values, attrs, twin) if op.sparse else [NotImplemented]
    if results[0] is not NotImplemented:
        return results
    env.findings.fallbacks[op.name] = ", ".join(map(stype_of, values))
    return op.apply([dense(value) for value in values], attrs)


def _as_array(result: Any, dtype: np.dtype) -> Any:
    if isinstance(result, Sparse):
        return result.with_values(_as_array(result.values, dtype))
    if isinstance(result, np.ndarray):
        return jnp.asarray(result, dtype)
    return result if result.dtype == dtype and not result.weak_type else result.astype(dtype)


def layer_name(node: Node, op: Operator) -> str:
    """What a profile calls the node."""
    prefix = node.origin.prefix if node.origin else ""
    name = node.name if node.name.startswith(prefix) else prefix + op.name.lower()
    return printable(name or op.name).translate(_PLAIN_SCOPE)


def _scope(node: Node, op: Operator) -> str:
    """`dense0_fwd[FullyConnected]`, for profiles. Caches ignore it, as they do all of XLA's metadata."""
    return f"{layer_name(node, op)}[{op.name}]"


def _precision_of(op: Operator) -> AbstractContextManager[Any]:
    is_fast = lowering.allows_tf32 and op.precision is Precision.HALF
    return jax.default_matmul_precision("default") if is_fast else nullcontext()


def evaluate(graph: Graph, values: Sequence[Any], env: Environment) -> list[Any]:
    """The outputs of a specialized graph."""
    results = {node: [value] for node, value in zip(graph.inputs, values, strict=True)}
    for node in graph.nodes:
        if node.op is None:
            continue
        held.give_way()
        inputs = [results[source][output] for source, output in node.inputs]
        try:
            with jax.named_scope(_scope(node, node.op)), env.over(node), _precision_of(node.op):
                guarded = env.watch and env.watch.guard_rows(node, inputs)
                results[node] = _lower_node(node.op, node, guarded or inputs, env)
                if env.watch and guarded:
                    env.watch.trust(results[node])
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

    merge = partial(cpu.merged_rows, has_rows=env.has_rows) if env.tuned else RowSparse.from_rows
    return differentiate(graph, values, wrt, run, merge, split=split)


class Function:
    """A graph as a JAX function of a list of arrays. It is specialized to the shapes it meets."""

    def __init__(self, graph: Graph, env: Environment) -> None:
        self._graph, self._env = graph, env

    @property
    def numbers(self) -> Any:
        return self._env.reals, self._env.integers

    def with_numbers(self, numbers: Any) -> Function:
        return Function(self._graph, replace(self._env, reals=numbers[0], integers=numbers[1]))

    def __call__(self, values: Sequence[Any], key: Array | None = None) -> list[Any]:
        env = self._env
        if key is not None:
            env = replace(env, key=key, draws=0, earlier_draws=0, kept=None)
        graph = specialize(self._graph, values, env.tuned, policy=env.policy, lanes=env.lanes)
        return evaluate(graph, values, env)

    def vjp(self, values: Sequence[Any], wrt: Sequence[int]) -> tuple[list[Any], Pullback]:
        env = self._env
        kept, env.kept = env.kept, None  # the values of a gradient inside this one cannot leave it
        graph = specialize(
            self._graph, values, env.tuned, for_gradient=True, policy=env.policy, lanes=env.lanes
        )
        outputs, pullback = vjp(graph, values, wrt, env, split=kept is not None)
        return outputs, pullback if kept is None else cpu.keeping(pullback, values, kept)
