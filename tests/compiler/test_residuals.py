"""A forward pass saves no array twice, and none that it was given."""

import jax
import jax.numpy as jnp
import numpy as np

from gluonjax._compiler.residuals import saving_little
from gluonjax._ops.elementwise import relu
from gluonjax._ops.storing import stored
from tests.support import assert_close

X = np.linspace(-2, 2, 4096, dtype="float32").reshape(64, 64)


def saved_and_gradient(function):
    """The arrays of the pullback other than the input, and the gradient of the result's sum."""
    x = jnp.asarray(X)
    result, pullback = saving_little(lambda: jax.vjp(function, x))
    return [each for each in jax.tree.leaves(pullback) if each is not x], pullback(jnp.ones_like(result))[0]


def test_a_stored_input_is_not_copied():
    saved, gradient = saved_and_gradient(lambda x: jnp.square(stored(x)))
    assert not saved
    assert_close(gradient, 2 * X)


def test_a_relu_saves_one_array():
    saved, gradient = saved_and_gradient(lambda x: relu(jnp.cumsum(x, 0)).sum(1))
    assert [each.shape for each in saved if each.ndim] == [X.shape]
    assert_close(gradient, (X.cumsum(0) > 0)[::-1].cumsum(0)[::-1])
