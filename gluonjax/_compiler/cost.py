"""Counting the floating-point operations in matrix products and convolutions.

XLA's own count takes a loop's body once, which would miss most of a recurrent layer.
"""

import math
from typing import Any

import jax

from gluonjax._compiler.pure import PureFunction
from gluonjax._core import jaxprs
from gluonjax._core.dtypes import FLOAT32
from gluonjax._graph.inference import Inference, static_attrs
from gluonjax._graph.ir import Entry, Graph, Node, variable


def _equation_flops(equation: Any) -> int:
    name, params = equation.primitive.name, equation.params
    if name == "dot_general":
        summed = (equation.invars[0].aval.shape[axis] for axis in params["dimension_numbers"][0][0])
        return 2 * equation.outvars[0].aval.size * math.prod(summed)
    if name == "conv_general_dilated":
        filters = equation.invars[1].aval
        taps = filters.size // filters.shape[params["dimension_numbers"].rhs_spec[0]]
        return 2 * equation.outvars[0].aval.size * taps // math.prod(params["lhs_dilation"])
    inner = [sum(map(_equation_flops, each.eqns)) for each in jaxprs.jaxprs_in_params(params)]
    return max(inner) if name == "cond" else sum(inner) * (params["length"] if name == "scan" else 1)


class FlopCounter:
    """Gives a node's count, two for each multiply-add, or None if a shape is unknown."""

    def __init__(self, facts: Inference) -> None:
        self._facts = facts
        self._known: dict[Any, int] = {}

    def __call__(self, node: Node) -> int | None:
        if node.op is None or node.op.elementwise or not node.inputs:
            return 0
        facts = [self._facts[entry] for entry in node.inputs]
        if not all(fact.complete for fact in facts):
            return None
        inputs = [jax.ShapeDtypeStruct(f.shape, FLOAT32 if f.dtype is None else f.dtype) for f in facts]
        key = (node.op, static_attrs(node), node.subgraphs, *inputs)
        if key not in self._known:
            variables = [variable(name) for name in node.input_names]
            alone = Graph(node.replace(inputs=map(Entry, variables)).outputs, variables)
            function = PureFunction(alone, (), training=False)
            with jax.enable_x64(function.is_wide(inputs)):
                traced = jax.make_jaxpr(lambda *values: function(values, jax.random.key(0), "cpu"))(*inputs)
            self._known[key] = sum(map(_equation_flops, traced.eqns)) * node.attrs.get("max_iterations", 1)
        return self._known[key]
