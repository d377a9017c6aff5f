"""Finding a node's routine: a direct route, a twin, or a trace."""

import math
from collections.abc import Sequence
from typing import Any

from gluonjax._compiler.lowering import number_dtypes
from gluonjax._core.cache import BoundedCache, lasting_cache
from gluonjax._core.dtypes import FLOAT32
from gluonjax._core.errors import MXNetError
from gluonjax._core.settings import current_settings
from gluonjax._core.spec import Shape
from gluonjax._execution.numpy.families import COUNTABLE, traced_routine
from gluonjax._execution.numpy.listing import Unsupported
from gluonjax._execution.numpy.primitives import Form
from gluonjax._execution.numpy.routes import ROUTES
from gluonjax._execution.numpy.routine import Routine, Use
from gluonjax._execution.numpy.sizes import (
    AnyForm,
)
from gluonjax._execution.numpy.twins import twin_routine
from gluonjax._execution.numpy.updates import update_routine
from gluonjax._graph.errors import OPERATOR_FAILURES
from gluonjax._graph.inference import asks_for_wide_dtype, shape_finders, static_attrs
from gluonjax._graph.ir import Node
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.facts import Fact

_routines: BoundedCache[Any, Routine] = lasting_cache(4096)


def routine_for(op: Operator, node: Node, forms: tuple[AnyForm, ...], use: Use) -> Routine:
    """It raises what the operator does if the inputs do not suit it, though not in words meant for users."""
    if (routine := _routines.get((use, forms))) is None:
        routine = _chosen(op, node, forms, use)
        if any(size < 0 for form in routine.results for size in form.shape):
            raise ValueError("a size cannot be negative")
        _routines.add((use, forms), routine)
    return routine


def _result_shapes(op: Operator, node: Node, shapes: tuple[Shape, ...]) -> list[Any] | None:
    """For inference, which traces the operator itself if this fails, and so words any error."""
    if max(map(math.prod, shapes), default=0) >= COUNTABLE[4]:  # a twin might fill that much memory
        return None
    if OPERATORS.get(op.name) is not op:  # a tuned lowering's own operators have the names of the plain ones
        return None
    operation, wide = (op, static_attrs(node)), op.widens or asks_for_wide_dtype(node)
    use = Use(operation, (False,) * len(shapes), (), wide, current_settings(), 0)
    try:
        routine = routine_for(op, node, tuple([Form(shape, FLOAT32) for shape in shapes]), use)
    except (*OPERATOR_FAILURES, MXNetError, Unsupported):
        return None
    return [form.shape for form in routine.results]


shape_finders.append(_result_shapes)


def _checked(op: Operator, node: Node, forms: Sequence[AnyForm]) -> list[Fact]:
    """What the operator's rules say of its outputs and new states."""
    inputs, outputs = [Fact(form.shape, form.dtype) for form in forms], [Fact() for _ in node.outputs]
    op.infer_dtypes(node.attrs, inputs, outputs)
    if op.shape is not None:
        op.shape(node.attrs, inputs, outputs)
    return outputs + [inputs[at] for at in node.state_positions]


def _chosen(op: Operator, node: Node, forms: tuple[Any, ...], use: Use) -> Routine:
    if node.subgraphs:
        return traced_routine(op, node, forms, use)
    results = _checked(op, node, forms)
    if all(type(form) is Form for form in forms):
        if op.name in ROUTES and (route := ROUTES[op.name](node.attrs, forms, use.needs)):
            found = [Form(shape, fact.dtype) for shape, fact in zip(route.shapes, results, strict=True)]  # type: ignore[arg-type]
            numbers = number_dtypes(op, node, forms)
            return Routine(
                found, *route[1:4], numbers, fresh=route.fresh, takes_seed=route.takes_seed, draws=op.random
            )
        checks = op.checks(node.attrs) if callable(op.checks) else op.checks
        if op.host and not checks and (twin := twin_routine(op, node, forms, results, use)):
            return twin
        if op.flattens and not (op.random or any(use.needs)):
            return update_routine(op, node, forms, use, results)
    return traced_routine(op, node, forms, use)
