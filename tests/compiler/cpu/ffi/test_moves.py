import jax
import numpy as np
import pytest

from gluonjax._compiler.cpu.ffi import moves


@pytest.mark.parametrize("shape", [(2, 3, 50, 7), (3, 70, 300), (40, 17, 2, 3), (2, 1, 5), (1, 64, 16, 16)])
def test_the_channels_move_last_and_back(shape, lanes):
    x = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    last, pullback = jax.vjp(lambda x: moves.rotated(x, 1, 2), x)
    np.testing.assert_array_equal(last, np.moveaxis(x, 1, -1))
    np.testing.assert_array_equal(pullback(last)[0], x)


def test_another_dtype_is_refused(lanes):
    with pytest.raises(TypeError, match="float32, and not float16"):
        moves.rotated(np.ones((2, 3, 4), "float16"), 1, 2)
