import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import MXNetError, nd
from tests.support import assert_close

LARGE = 100_000  # so that a write in place donates


def test_jax_arrays_cross_without_a_copy_and_never_see_a_write():
    theirs = jax.device_put(np.ones(LARGE, "float32"), jax.devices()[1])
    ours = mx.from_jax(theirs)
    assert ours.context == mx.cpu(1)
    assert ours.to_jax().unsafe_buffer_pointer() == theirs.unsafe_buffer_pointer()
    ours += 1
    seen = ours.to_jax()
    ours += 1
    assert [float(each[0]) for each in (theirs, seen, ours.to_jax())] == [1, 2, 3]


def test_views_scalars_and_wide_dtypes():
    assert nd.array([[1, 2], [3, 4]])[1].to_jax().tolist() == [3, 4]
    assert_close(mx.from_jax(jnp.asarray(2.0)) * 2, np.array([4]))
    assert mx.from_jax(nd.array([2**40], dtype="int64").to_jax()).asscalar() == 2**40


def test_a_tracer_is_refused():
    with pytest.raises(MXNetError, match="functional"):
        jax.jit(mx.from_jax)(jnp.ones(2))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_dlpack_both_ways(dtype):
    theirs = np.arange(LARGE, dtype=dtype)
    ours = nd.from_dlpack(theirs)
    theirs[:] = 0
    seen, again = np.from_dlpack(ours), nd.from_dlpack(ours.to_dlpack_for_read())
    ours += 1
    assert (seen.dtype, again.dtype) == (dtype, np.dtype(dtype))
    assert_close([seen, again, np.asarray(ours) - 1], [np.arange(LARGE)] * 3)


def test_dlpack_of_bfloat16():
    assert nd.from_dlpack(jnp.ones(2, "bfloat16")).astype("float32").asnumpy().tolist() == [1, 1]


def test_a_sparse_array_crosses_as_a_pytree():
    rows = nd.array([[0, 0], [1, 2]]).tostype("row_sparse").to_jax()
    back = mx.from_jax(rows.with_values(rows.values * 2))
    assert (back.stype, back.asnumpy().tolist()) == ("row_sparse", [[0, 0], [2, 4]])
