"""Dense optimizer updates, on flat arrays and a block at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._execution.numpy.families import traced_routine
from gluonjax._execution.numpy.primitives import Form
from gluonjax._execution.numpy.routine import Routine, Use
from gluonjax._execution.numpy.work import Work, total
from gluonjax._graph.ir import Node
from gluonjax._ops import Operator
from gluonjax._ops.facts import Fact

_BLOCK = 1 << 15
"""An update works on this many elements at a time, so that what it computes on the way stays in the cache."""


def _flat_routine(
    op: Operator, node: Node, forms: Sequence[Form], use: Use, facts: Sequence[Fact]
) -> Routine:
    count, (shape, _), size = len(forms), forms[0], forms[0].size
    results = [Form(shape, fact.dtype) for fact in facts]  # type: ignore[arg-type]

    def flat(length: int) -> Routine:
        return traced_routine(op, node, tuple(Form((length,), form.dtype) for form in forms), use)

    last = flat(size % _BLOCK or min(size, _BLOCK))
    full = flat(_BLOCK) if size > _BLOCK else last

    def in_one(*arguments: Any) -> tuple[list[np.ndarray], None]:
        found, _ = last.forward(*[each.ravel() for each in arguments[:count]], *arguments[count:])
        return [each.reshape(shape) for each in found], None

    def in_many(*arguments: Any) -> tuple[list[np.ndarray], None]:
        arrays, numbers = [each.ravel() for each in arguments[:count]], arguments[count:]
        found = [np.empty(*form) for form in results]
        targets = [each.ravel() for each in found]
        for start in range(0, size, _BLOCK):
            block, routine = slice(start, start + _BLOCK), full if start + _BLOCK < size else last
            parts, _ = routine.forward(*[each[block] for each in arrays], *numbers)
            for target, part in zip(targets, parts, strict=True):
                target[block] = part
        return found, None

    if size <= _BLOCK:
        return last._replace(results=results, forward=in_one)
    # In the cache, a pass takes about half as long.
    block = total([full.work._replace(elements=full.work.elements / 2), Work(count, _BLOCK * len(results))])
    return last._replace(results=results, forward=in_many, work=block.repeated(size / _BLOCK), fresh=True)


def update_routine(
    op: Operator, node: Node, forms: Sequence[Form], use: Use, facts: Sequence[Fact]
) -> Routine:
    """Flat, weights of every rank share one trace."""
    if len(forms[0].shape) == 1 and forms[0].size <= _BLOCK:
        return traced_routine(op, node, forms, use)
    return _flat_routine(op, node, forms, use, facts)
