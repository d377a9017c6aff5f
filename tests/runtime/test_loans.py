"""An array that is lent for writing and its borrower see each other's writes."""

import ctypes
import gc

import numpy as np
import pytest

from gluonjax import MXNetError, nd
from gluonjax._runtime import loans


def memory_of(capsule, count):
    """What a C library would write to: the first field of a DLPack tensor points at its data."""
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return np.ctypeslib.as_array(
        (ctypes.c_float * count).from_address(ctypes.c_void_p.from_address(tensor).value)
    )


@pytest.mark.each_engine
def test_writes_show_both_ways_for_as_long_as_the_loan_lasts():
    array = nd.zeros((2, 2)) + 1
    first_row, before, capsule = array[0], array.copy(), array.to_dlpack_for_write()
    memory = memory_of(capsule, 4)
    memory[0] = 2
    doubled, copy = array * 2, array.copy()
    memory[1] = 3
    assert first_row.asnumpy().tolist() == [2, 3]
    array += 10
    assert memory.tolist() == [12, 13, 11, 11]
    memory[3] = 4
    del capsule, memory
    gc.collect()
    assert not loans._loans
    assert array.asnumpy().tolist() == [[12, 13], [11, 4]]
    assert [each.asnumpy()[0].tolist() for each in (before, doubled, copy)] == [[1, 1], [4, 2], [2, 1]]


def test_a_lent_row_comes_back_as_a_view():
    array = nd.zeros((2, 2))
    nd.from_dlpack(nd.to_dlpack_for_write(array[1]))[:] = 1
    assert array.asnumpy().tolist() == [[0, 0], [1, 1]]


def test_a_sparse_array_cannot_be_lent():
    with pytest.raises(MXNetError, match="Only a dense array on a CPU"):
        nd.ones((2, 2)).tostype("csr").to_dlpack_for_write()
