"""Operators whose subgraph is differentiated, or is itself a derivative."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gluonjax._core.dtypes import is_float
from gluonjax._core.platforms import lowering
from gluonjax._core.sparse import Sparse
from gluonjax._ops.attributes import Ints, Opaque
from gluonjax._ops.facts import Attrs, Facts, dtypes_in_pairs, shapes_in_pairs, tie_dtypes, tie_shapes
from gluonjax._ops.requirements import tracing_with
from gluonjax._ops.table import operator

Pullback = Callable[[Sequence[Any]], Sequence[Any]]


class Subgraph(Protocol):
    """A node's subgraph, as its operator receives it: already lowered."""

    def __call__(self, values: Sequence[Any], key: Array | None = None) -> list[Any]: ...

    def vjp(self, values: Sequence[Any], wrt: Ints) -> tuple[list[Any], Pullback]: ...

    @property
    def numbers(self) -> Any:
        """The program's runtime numbers. A rule that JAX traces later must be passed them."""

    def with_numbers(self, numbers: Any) -> "Subgraph": ...


class Head(enum.Enum):
    """What gradient an output is sent."""

    ZEROS = enum.auto()
    ONES = enum.auto()
    GIVEN = enum.auto()


def cotangents(outputs: Sequence[Any], heads: Sequence[Head], given: Sequence[Array]) -> list[Any]:
    """What a pullback takes for these outputs. Outputs beyond `heads` are sent zeros."""
    remaining = iter(given)
    result: list[Any] = []
    for position, output in enumerate(outputs):
        head = heads[position] if position < len(heads) else Head.ZEROS
        value = next(remaining) if head is Head.GIVEN else float(head is Head.ONES)
        if isinstance(value, Sparse):
            result.append(value)
        elif is_float(output.dtype):
            result.append(jnp.broadcast_to(jnp.asarray(value, output.dtype), output.shape))
        elif all(isinstance(size, int) for size in output.shape):
            result.append(np.zeros(output.shape, jax.dtypes.float0))
        else:  # only NumPy makes arrays of that dtype, but JAX ignores what an integer is sent
            result.append(jnp.zeros(output.shape, output.dtype))
    return result


def _gradients_like_inputs(tie: Callable[[Facts], None]) -> Any:
    def rule(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        for position, gradient in zip(attrs["wrt"], outputs, strict=False):
            tie([inputs[position], gradient])

    return rule


@operator(
    "_vjp",
    outputs=lambda attrs: len(attrs["wrt"]) + attrs["primal_outputs"],
    shape=_gradients_like_inputs(tie_shapes),
    dtype=_gradients_like_inputs(tie_dtypes),
    in_mxnet=False,
)
def vjp(
    *inputs: Array, wrt: Ints, heads: Opaque, primal_outputs: int = 0, subgraphs: Sequence[Subgraph]
) -> list[Any]:
    """The subgraph's gradients, then its own outputs. Head gradients follow its inputs."""
    count = len(inputs) - heads.count(Head.GIVEN)
    outputs, pullback = subgraphs[0].vjp(inputs[:count], wrt)
    gradients = pullback(cotangents(outputs, heads, inputs[count:]))
    if lowering.platform == "gpu":
        # XLA would copy each weight whose update does not wait for the last use of its old value.
        gradients = jax.lax.optimization_barrier(gradients)
    return [*gradients, *outputs[:primal_outputs]]


@operator(
    "_custom_gradient",
    outputs=lambda attrs: attrs["results"],
    shape=shapes_in_pairs,
    dtype=dtypes_in_pairs,
    in_mxnet=False,
)
def custom_gradient(
    *inputs: Array, results: int, arguments: int, subgraphs: Sequence[Subgraph]
) -> list[Array]:
    """The results of a function, whose arguments get their gradients from the subgraph.

    The inputs are the results, the arguments, and what else the subgraph reads.
    """

    def floats(heads: Any) -> list[Any]:
        return [h if is_float(h.dtype) else jnp.zeros(h.shape, "int32") for h in heads]

    # The subgraph closes over the program's runtime numbers and its key, which must be saved like all else.
    end = results + arguments
    with tracing_with(flag=None):  # JAX may run it inside a loop, which no flag can leave
        closed, shapes = jax.make_jaxpr(
            lambda heads: subgraphs[0]([*heads, *inputs[end:]]), return_shape=True
        )(floats(inputs[:results]))

    jaxpr, tree = closed.jaxpr, jax.tree.structure(shapes)

    @jax.custom_vjp
    def attach(values: Any, _arguments: Any, _saved: Any) -> Any:
        return values

    def backward(saved: Any, heads: Any) -> Any:
        found = jax.core.eval_jaxpr(jaxpr, saved, *floats(heads))
        return None, tuple(jax.tree.unflatten(tree, found)), None

    attach.defvjp(lambda values, _, saved: (values, saved), backward)
    return list(attach(jax.lax.stop_gradient(inputs[:results]), inputs[results:end], list(closed.consts)))
