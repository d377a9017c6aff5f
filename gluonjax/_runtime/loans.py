"""Lending an array's memory to another library, which may write to it at any time.

Values never change here, so the borrower gets a buffer beside the value. While the loan lasts, the cell
compares the two whenever it is read, and copies what is written to it into the buffer. Its class changes
for that time, so that no other array pays for these checks.
"""

import math
import weakref
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from gluonjax._core.context import platform_of
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import off_the_record
from gluonjax._execution.kernel import HOST
from gluonjax._runtime.cell import Cell
from gluonjax._runtime.handle import Handle, offset_of, spec_of, to_numpy
from gluonjax._runtime.views import view

Kind = TypeVar("Kind", bound=Handle)


@dataclass
class _Loan:
    buffer: np.ndarray
    agreed: bytes
    """What the buffer held when it last equalled the cell's value."""
    borrowers: int = 0


_loans: dict[Cell, _Loan] = {}


class _LentCell(Cell):
    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        if name in ("place", "value", "version") and (loan := _loans.get(self)) is not None:
            _take_writes(self, loan)
        return super().__getattribute__(name)

    def adopt(self, other: Cell) -> None:
        if (loan := _loans.get(self)) is not None:
            if other.spec.sparse is None and other.spec.nbytes == loan.buffer.nbytes:
                loan.buffer[...] = np.reshape(other.on_host(), loan.buffer.shape)
                loan.agreed = loan.buffer.tobytes()
            else:  # an array of another kind has taken its place
                del _loans[self]
        super().adopt(other)


def _take_writes(cell: Cell, loan: _Loan) -> None:
    if (now := loan.buffer.tobytes()) != loan.agreed:
        loan.agreed = now
        Cell.adopt(cell, Cell(loan.buffer.copy(), cell.spec, HOST))


def _give_back(cell: Cell, loan: _Loan) -> None:
    loan.borrowers -= 1
    if not loan.borrowers and _loans.get(cell) is loan:
        _take_writes(cell, _loans.pop(cell))
    if cell not in _loans:
        cell.__class__ = Cell


def lend(array: Handle) -> np.ndarray:
    """The array's elements, which stay its own for as long as the result lives."""
    cell, spec = array._cell, spec_of(array)
    values = to_numpy(Handle._wrap(cell))
    if spec.sparse is not None or platform_of(spec.ctx) != "cpu":
        problem = (
            f"Only a dense array on a CPU can be lent for writing, and this is {spec.stype} on {spec.ctx}"
        )
        raise MXNetError(located(f"{problem}. Write to a copy, and bring it back with from_dlpack()."))
    loan = _loans.setdefault(cell, _Loan(values, values.tobytes()))
    cell.__class__ = _LentCell
    loan.borrowers += 1
    start = offset_of(array) or 0
    part = loan.buffer.reshape(-1)[start : start + math.prod(spec.shape)].reshape(spec.shape)
    weakref.finalize(part, _give_back, cell, loan).atexit = False
    return part


def lender_of(values: np.ndarray, kind: type[Kind]) -> Kind | None:
    """A view of the array that has lent this memory, if one has."""
    for cell, loan in list(_loans.items()):
        offset, rest = divmod(values.ctypes.data - loan.buffer.ctypes.data, values.itemsize)
        fits = not rest and 0 <= offset <= loan.buffer.size - values.size
        if fits and values.dtype == loan.buffer.dtype and values.flags.c_contiguous:
            with off_the_record():
                return view(Handle._wrap(cell), offset, values.shape or (1,), kind)
    return None
