"""Finding the program and the kernels for a call. A repeated call of an operator takes one lookup."""

from collections.abc import Sequence
from typing import NamedTuple

from gluonjax._core.cache import BoundedCache, lasting_cache
from gluonjax._core.context import current_context
from gluonjax._core.modes import modes
from gluonjax._core.settings import current_settings
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import Signature
from gluonjax._execution.program import Program, operator_program
from gluonjax._execution.tiers import Tiers, tiers_of
from gluonjax._ops import Operator
from gluonjax._ops.facts import Attrs
from gluonjax._runtime.cell import SYMBOLIC
from gluonjax._runtime.dispatch import CallOptions
from gluonjax._runtime.handle import Handle, active_trace, spec_of


class Call(NamedTuple):
    program: Program
    numbers: Sequence[float]
    tiers: Tiers | None
    """None if the program is in segments, or its inputs are on several contexts."""


Given = tuple[tuple[Spec, ...], tuple[int, ...], bool]
"""The inputs' specs, those that take a gradient, and whether any has a fault."""
_calls: BoundedCache[object, Call] = lasting_cache(4096)


def operator_call(op: Operator, attrs: Attrs, given: Given, options: CallOptions) -> Call:
    ctx = None if given[0] else options.ctx or current_context()
    key: object = (op, given, options.in_place, ctx, op.reads_mode and modes.training, current_settings())
    try:
        if attrs:  # the type is there because 0 must not stand for -0.0
            key = (key, type(attrs.get("scalar")), tuple(attrs.items()))
        if (known := _calls.get(key)) is not None:
            return known
    except TypeError:  # a list among the attributes
        key = None
    _refuse_leftovers(given[0])
    program, numbers = operator_program(op, given[0], attrs, options.in_place)
    call = program_call(program, tuple(numbers), given, options)
    return _calls.add(key, call) if key is not None and all(map(_is_exact, numbers)) else call


def program_call(program: Program, numbers: Sequence[float], given: Given, options: CallOptions) -> Call:
    specs, wrt, has_faults = given
    _refuse_leftovers(specs)
    ctx = None if specs else options.ctx or current_context()
    # What is written in place takes the faults with the result, as a sum of gradients must.
    guarded = has_faults and program.writes and not options.in_place
    training = modes.training and program.reads_mode
    signature = Signature(specs, ctx, training, wrt, current_settings(), len(numbers), guarded, options.mesh)
    return Call(program, numbers, tiers_of(program, signature))


def _refuse_leftovers(specs: Sequence[Spec]) -> None:
    if SYMBOLIC in specs:
        active_trace()  # raises, since the array has outlived its trace


def _is_exact(number: float) -> bool:
    """As keys, 0.0 equals -0.0, and a huge integer equals a float that is not the same number."""
    return type(number) is int or 0 < abs(number) < 2**53


def signature_of(inputs: Sequence[Handle], training: bool, numbers: int = 0) -> Signature:
    """That of a call which is not recorded, for lowering a program without running it."""
    return Signature(
        tuple(map(spec_of, inputs)), current_context(), training, (), current_settings(), numbers
    )
