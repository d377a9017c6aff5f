"""Routines from operators' NumPy twins, which need no trace. Most of them only move elements."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonjax._compiler.lowering import number_dtypes, output_dtypes, to_dtype
from gluonjax._execution.numpy.moving import GRADIENTS
from gluonjax._execution.numpy.primitives import Form
from gluonjax._execution.numpy.routine import Routine, Use
from gluonjax._execution.numpy.tracing import writable
from gluonjax._execution.numpy.work import Work
from gluonjax._graph.ir import Node
from gluonjax._graph.passes.structure import numbers_in
from gluonjax._ops import Operator
from gluonjax._ops.draws import HostKey
from gluonjax._ops.facts import Attrs, Fact

_ANY_DRAW = (np.zeros(2, "uint32"), 0)


def _attributes(op: Operator, node: Node) -> Callable[[Sequence[Any]], Attrs]:
    """Gives the node's attributes, from the arguments of a routine that follow its inputs."""
    fixed = dict(node.attrs)
    if not (op.runtime or op.random):
        return lambda _: fixed
    places: dict[str, int | slice] = {}
    count = 0
    for name in op.runtime:
        if (value := fixed[name]) is not None:
            length = len(value) if type(value) is tuple else 1
            places[name] = slice(count, count + length) if type(value) is tuple else count
            count += length

    def filled(rest: Sequence[Any]) -> Attrs:
        attrs = fixed | {name: rest[place] for name, place in places.items()}
        if op.random:
            attrs["key"] = HostKey.after(*rest[-2:])
        return attrs

    return filled


def _forward(op: Operator, node: Node, dtypes: Sequence[Any], overwrites: bool) -> Callable[..., Any]:
    count, attributes = len(node.inputs), _attributes(op, node)
    twin = op.host if callable(op.host) else None

    def forward(*arguments: Any) -> tuple[list[np.ndarray], Attrs]:
        values, attrs = arguments[:count], attributes(arguments[count:])
        if op.host_overwrites:
            values = (writable(values[0]) if overwrites else np.array(values[0], order="C"), *values[1:])
        return list(map(np.asarray, op.apply(values, attrs, twin), dtypes)), attrs

    return forward


def twin_routine(op: Operator, node: Node, forms: Sequence[Form], results: Sequence[Fact], use: Use) -> Any:
    """None if a gradient is needed, and only the operator's JAX function can give it."""
    backward = None
    if any(use.needs):
        rule = GRADIENTS.get(op.name)
        if rule is None or (backward := rule(op, node.attrs, forms, use.needs)) is None:
            return None
    overwrites = op.host_overwrites and 0 in use.donated
    forward = _forward(op, node, [fact.dtype for fact in results], overwrites)
    numbers = number_dtypes(op, node, forms)
    if all(fact.complete for fact in results):
        found = [Form(fact.shape, fact.dtype) for fact in results]  # type: ignore[arg-type]
    else:  # arrays that take no memory show the shapes
        blanks = [np.ndarray(*form, np.zeros(1, form.dtype), 0, (0,) * len(form.shape)) for form in forms]
        with np.errstate(all="ignore"):
            shown, _ = forward(*blanks, *[each.type(0) for each in numbers], *_ANY_DRAW * op.random)
        found = [Form(each.shape, each.dtype) for each in shown]
    moved = sum(form.size for form in (forms[1:] if overwrites else found))
    work = Work(3, moved, 0, 1) if backward is None else Work(6, moved + sum(f.size for f in forms), 0, 2)
    return Routine(
        found,
        forward,
        backward,
        work,
        numbers,
        overwrites=[0] * overwrites,
        takes_seed=op.random,
        draws=op.random,
    )


def apply_twin(op: Operator, node: Node, values: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The results of a node that neither draws nor has slots. They may be views of its inputs."""
    dtypes = output_dtypes(op, node, [Fact(value.shape, value.dtype) for value in values])
    numbers = map(to_dtype, numbers_in(node), number_dtypes(op, node, values))
    with np.errstate(all="ignore"):
        return _forward(op, node, dtypes, overwrites=False)(*values, *numbers)[0]
