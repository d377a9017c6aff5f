"""One direction of a GRU whose sequences all run to the end, by `gru.h`."""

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
    data_bias: Array
    bias: Array
    state: Array


Plain = Callable[[Operands], Array]


def sweep(operands: Operands, reverse: bool, lanes: int, plain: Plain) -> Array:
    """The outputs. `plain` gives the same, and is used only for second derivatives."""
    return _sweep(operands, reverse, lanes, plain)[0]


@partial(jax.custom_vjp, nondiff_argnums=(1, 2, 3))
def _sweep(operands: Operands, reverse: bool, lanes: int, plain: Plain) -> Any:
    """What the gradient saves follows the outputs."""
    data, data_weight, weight, data_bias, bias, state = operands
    geometry, shape = geometry_of(1, weight, lanes), (len(data), *state.shape)
    projected = times_transposed(data.reshape(-1, data.shape[2]), data_weight)
    given = [projected, moved_to_panels(weight, geometry), data_bias, bias, state]
    shapes = [projected.shape, shape, shape, (len(state), len(weight))]
    gates, outputs, recalled, _ = call("gru", shapes, given, plan_of(shape, reverse, geometry), in_place=1)
    return outputs, gates, recalled


def _forward(operands: Operands, reverse: bool, lanes: int, plain: Plain) -> Any:
    results = _sweep(operands, reverse, lanes, plain)
    return results, (operands, results)


def _backward(reverse: bool, lanes: int, plain: Plain, saved: Any, heads: Any) -> tuple[Operands]:
    def in_c(operands: Operands, found: Sequence[Array], doutputs: Array) -> Operands:
        (data, data_weight, weight, *_, state), (outputs, gates, recalled) = operands, found
        geometry, previous = geometry_of(1, weight, lanes), before_each_step(outputs, state, reverse)
        given = [doutputs, turned_panels(weight, geometry), gates, recalled, previous]
        plan = plan_of(outputs.shape, reverse, geometry.turned)
        dgates, dproducts, dstate = call("gru_gradient", [gates.shape, gates.shape, state.shape], given, plan)
        ddata = times(dgates, data_weight).reshape(data.shape)
        dweights = outer_sum(dgates, data), outer_sum(dproducts, previous)
        return Operands(ddata, *dweights, dgates.sum(0), dproducts.sum(0), dstate)

    def by_plain(operands: Operands, found: Sequence[Array], doutputs: Array) -> Operands:
        return jax.vjp(plain, operands)[1](doutputs)[0]

    return (with_gradient_of(by_plain, in_c)(*saved, heads[0]),)


_sweep.defvjp(_forward, _backward)
