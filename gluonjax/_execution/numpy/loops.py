"""JAX's loops and branches. Each rule takes its equation, and its bodies as functions with their work."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonjax._execution.numpy.listing import Listing
from gluonjax._execution.numpy.primitives import Equation
from gluonjax._execution.numpy.work import Work, total

_LIKELY_ITERATIONS = 16
"""A guess for a loop that ends on a condition. It only decides how soon XLA takes over."""


class Body(NamedTuple):
    listing: Listing
    function: Callable[..., Sequence[Any]]
    work: Work


def _scan(equation: Equation, body: Body) -> tuple[Callable[..., Any], Work]:
    def unstacked(outer: Sequence[Any], inner: Sequence[Any]) -> int:
        return sum(len(form.shape) == len(var.form.shape) for form, var in zip(outer, inner, strict=True))

    # The ranks tell the operands apart, whatever a release of JAX calls their counts.
    carried = unstacked(equation.outputs, body.listing.outputs)
    end = unstacked(equation.inputs, body.listing.inputs)
    start, step, forms = end - carried, body.function, equation.outputs[carried:]
    order = range(equation.params["length"])[:: -1 if equation.params["reverse"] else 1]

    def scan(*operands: Any) -> list[Any]:
        fixed, carry, rows = operands[:start], operands[start:end], operands[end:]
        stacks = [np.empty(*form) for form in forms]
        for at in order:
            results = step(*fixed, *carry, *[each[at] for each in rows])
            carry = tuple(results[:carried])
            for stack, result in zip(stacks, results[carried:], strict=True):
                stack[at] = result
        return [*carry, *stacks]

    moving = Work(len(equation.inputs) - end + len(forms)), body.work
    stacking = Work(elements=sum(form.size for form in forms))
    return scan, total([total(moving).repeated(len(order)), stacking])


def _while(equation: Equation, test: Body, body: Body) -> tuple[Callable[..., Any], Work]:
    first = equation.params["cond_nconsts"]
    second = first + equation.params["body_nconsts"]

    def loop(*operands: Any) -> Sequence[Any]:
        tested, fixed = operands[:first], operands[first:second]
        carry: Sequence[Any] = operands[second:]
        while (running := test.function(*tested, *carry)[0]).any():
            results = body.function(*fixed, *carry)
            if running.ndim:  # under vmap, each element of the batch stops on its own
                pairs = zip(results, carry, strict=True)
                results = [np.where(running.T, new.T, old.T).T for new, old in pairs]
            carry = results
        return carry

    return loop, total([test.work, body.work]).repeated(_LIKELY_ITERATIONS)


def _cond(equation: Equation, *branches: Body) -> tuple[Callable[..., Any], Work]:
    functions = [branch.function for branch in branches]
    work = max(branch.work for branch in branches)._replace(loops=sum(each.work.loops for each in branches))
    return lambda index, *operands: functions[index](*operands), work


LOOPS: dict[str, Callable[..., tuple[Callable[..., Any], Work]]] = {
    "scan": _scan,
    "while": _while,
    "cond": _cond,
}


def bodies_in(params: Mapping[str, Any]) -> Sequence[Any]:
    """A loop's jaxprs, in the order in which its rule takes them."""
    named = [params[name] for name in ("jaxpr", "cond_jaxpr", "body_jaxpr") if name in params]
    return params.get("branches") or named
