"""What a program loses in NumPy and what moving it to XLA costs, in seconds on a two-core machine.

They come from sizes and counts, and never from a clock, so two runs choose the same engines and give the
same bits. Only their ratio matters. The constants were fitted to single layers, whole nets and updates, and
are mostly within a factor of two.
"""

import math
from collections.abc import Iterable, Sequence

from gluonjax._core.spec import Spec
from gluonjax._execution.numpy.threads import CORES
from gluonjax._execution.numpy.work import Work
from gluonjax._execution.xla import toolchain

_NUMPY_CALL, _ELEMENT = 1e-6, 0.25e-9
_SAVED_BY_FLOP = 2.5e-12
"""XLA's products are about a third faster."""
_XLA_CALL, _XLA_ARRAY = 25e-6, 2.5e-6
_COMPILATION, _LOOP = 0.08, 0.009
_C_LIBRARY = 1.5
_FIRST_LOOPS = 10
"""Later loops often repeat earlier ones, so a part of the time grows only with the root of their number."""
_MOVE, _MOVED_BYTE = 40e-6, 0.3e-9
_WAIT = 200e-6


def _stored(spec: Spec) -> int:
    return math.prod(spec.shape if spec.sparse is None else spec.sparse.values.shape)


def saved_by_xla(work: Work, arrays: Sequence[Spec]) -> float:
    """In one call that has these inputs and results. It is negative if NumPy is the faster.

    XLA fuses the loops into one pass over the largest array, which it spreads over the cores. An array that
    is larger than all the work is a table, of which only some rows are touched.
    """
    sizes = [size for spec in arrays if (size := _stored(spec)) <= work.elements]
    fused = work.elements - max(sizes, default=0) * min(2 / CORES, 1)
    saved = work.calls * _NUMPY_CALL + fused * _ELEMENT + work.flops * _SAVED_BY_FLOP
    return saved - _XLA_CALL - len(arrays) * _XLA_ARRAY


def compiling(work: Work, has_gradient: bool) -> float:
    loops, start = work.loops, _COMPILATION * (1 + has_gradient)
    if work.spared and toolchain.c_compiler():
        loops, start = loops - work.spared, start + (0 if toolchain.Library.was_needed else _C_LIBRARY)
    return start + _LOOP * (loops + _FIRST_LOOPS * math.sqrt(loops))


def waiting(has_gradient: bool) -> float:
    """NumPy right after XLA: Python waits where it could have gone on, and a gradient has to go back."""
    return _WAIT * (1 + has_gradient)


def moving(specs: Iterable[Spec]) -> float:
    """Copying these arrays from one engine's memory to the other's."""
    return sum([_MOVE + spec.nbytes * _MOVED_BYTE for spec in specs])
