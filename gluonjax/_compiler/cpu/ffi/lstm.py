"""One direction of an LSTM whose sequences all run to the end, by `lstm.h`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
from jax import Array

from gluonjax._compiler.cpu.ffi.calls import call, with_gradient_of
from gluonjax._compiler.cpu.ffi.filters import moved_to_panels, turned_panels
from gluonjax._compiler.cpu.ffi.products import geometry_of
from gluonjax._compiler.cpu.ffi.steps import before_each_step, plan_of
from gluonjax._compiler.cpu.products import outer_sum, times, times_transposed


class Operands(NamedTuple):
    data: Array
    data_weight: Array
    weight: Array
    bias: Array
    output: Array
    memory: Array
    """This and `output` are the states before the first step."""


Plain = Callable[[Operands], tuple[Array, Array]]


def sweep(operands: Operands, reverse: bool, lanes: int, plain: Plain) -> tuple[Array, Array]:
    """The outputs and the last memory. `plain` gives the same, and is used only for second derivatives."""
    return _sweep(operands, reverse, lanes, plain)[:2]


@partial(jax.custom_vjp, nondiff_argnums=(1, 2, 3))
def _sweep(operands: Operands, reverse: bool, lanes: int, plain: Plain) -> Any:
    """The gates and the memories follow the results, only for the gradient to save."""
    data, data_weight, weight, bias, output, memory = operands
    geometry, shape = geometry_of(1, weight, lanes), (len(data), *output.shape)
    projected = times_transposed(data.reshape(-1, data.shape[2]), data_weight)
    given = [projected, moved_to_panels(weight, geometry), bias, output, memory]
    plan = plan_of(shape, reverse, geometry)
    gates, outputs, memories = call("lstm", [projected.shape, shape, shape], given, plan, in_place=1)
    return outputs, memories[0 if reverse else -1], gates, memories


def _forward(operands: Operands, reverse: bool, lanes: int, plain: Plain) -> Any:
    results = _sweep(operands, reverse, lanes, plain)
    return results, (operands, (results[0], *results[2:]))


def _backward(reverse: bool, lanes: int, plain: Plain, saved: Any, heads: Any) -> tuple[Operands]:
    def in_c(operands: Operands, found: Sequence[Array], doutputs: Array, dlast: Array) -> Operands:
        (data, data_weight, weight, _, output, memory), (outputs, gates, memories) = operands, found
        geometry = geometry_of(1, weight, lanes)
        given = [doutputs, turned_panels(weight, geometry), gates, memories, memory, dlast]
        plan = plan_of(outputs.shape, reverse, geometry.turned)
        dgates, *dstates = call("lstm_gradient", [gates.shape, output.shape, memory.shape], given, plan)
        previous = before_each_step(outputs, output, reverse)
        ddata = times(dgates, data_weight).reshape(data.shape)
        return Operands(ddata, outer_sum(dgates, data), outer_sum(dgates, previous), dgates.sum(0), *dstates)

    def by_plain(operands: Operands, found: Sequence[Array], *heads: Array) -> Operands:
        return jax.vjp(plain, operands)[1](heads)[0]

    return (with_gradient_of(by_plain, in_c)(*saved, *heads[:2]),)


_sweep.defvjp(_forward, _backward)
