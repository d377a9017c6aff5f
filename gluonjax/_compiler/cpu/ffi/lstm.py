"""One direction of an LSTM whose sequences all run to the end, by `lstm.h`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from gluonjax._compiler.cpu.ffi.calls import call, with_gradient_of
from gluonjax._compiler.cpu.ffi.filters import Geometry, moved_to_panels, turned_panels
from gluonjax._compiler.cpu.ffi.products import geometry_of
from gluonjax._compiler.cpu.ffi.sums import Kind
from gluonjax._compiler.cpu.products import outer_sum

_CACHED = 512 << 10
"""Each thread reads the whole weight at every step, so it may have no more elements."""
_SEQUENCES_FOR_A_THREAD = 4


def suits(weight: Array, lanes: int) -> bool:
    return weight.size <= _CACHED and geometry_of(1, weight, lanes).turned.columns.kind is Kind.DENSE


def _plan(outputs: Sequence[int], reverse: bool, geometry: Geometry) -> list[int]:
    return [max(outputs[1] // _SEQUENCES_FOR_A_THREAD, 1), *outputs, reverse, geometry.columns.width]


def _steps(reverse: bool, lanes: int, projected: Array, weight: Array, bias: Array, *states: Array) -> Any:
    geometry, shape = geometry_of(1, weight, lanes), (len(projected), *states[0].shape)
    operands = [projected, moved_to_panels(weight, geometry), bias, *states]
    outputs, gates, memories = call("lstm", [shape, projected.shape, shape], operands, _plan(shape, reverse, geometry))
    return outputs, memories[0 if reverse else -1], gates, memories


@partial(jax.custom_vjp, nondiff_argnums=(0, 1, 2))
def _sweep(plain: Callable[..., Any], reverse: bool, lanes: int, *operands: Array) -> Any:
    """The gates and the memories are among the results only for the gradient to save."""
    return _steps(reverse, lanes, *operands)


def _forward(plain: Callable[..., Any], reverse: bool, lanes: int, *operands: Array) -> Any:
    results = _sweep(plain, reverse, lanes, *operands)
    return results, (operands, (results[0], *results[2:]))


def _backward(plain: Callable[..., Any], reverse: bool, lanes: int, saved: Any, heads: Any) -> Any:
    def in_c(operands: Sequence[Array], found: Sequence[Array], doutputs: Array, dlast: Array) -> Any:
        (_, weight, _, output, memory), (outputs, gates, memories) = operands, found
        geometry = geometry_of(1, weight, lanes)
        given = [doutputs, turned_panels(weight, geometry), gates, memories, memory, dlast]
        plan = _plan(outputs.shape, reverse, geometry.turned)
        dgates, *dstates = call("lstm_gradient", [gates.shape, output.shape, memory.shape], given, plan)
        previous = jnp.concatenate([outputs[1:], output[None]] if reverse else [output[None], outputs[:-1]])
        return dgates, outer_sum(dgates, previous), dgates.sum((0, 1)), *dstates

    def by_plain(operands: Sequence[Array], found: Sequence[Array], *heads: Array) -> Any:
        return jax.vjp(plain, *operands)[1](heads)

    return with_gradient_of(by_plain, in_c)(*saved, *heads[:2])


_sweep.defvjp(_forward, _backward)


def sweep(plain: Callable[..., Any], reverse: bool, lanes: int, *operands: Array) -> tuple[Array, Array]:
    """The outputs and the last memory, as `plain` gives them, which is used only for second derivatives.

    The operands are the projected inputs, the recurrent weight, the bias, and the first output and memory.
    """
    return _sweep(plain, reverse, lanes, *operands)[:2]
