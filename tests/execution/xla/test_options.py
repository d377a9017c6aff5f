"""The options that make CPU programs faster leave their results alone."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gluonjax as mx
from gluonjax._execution.xla.options import options_for

pytestmark = [pytest.mark.xla, pytest.mark.default_settings]

VALUES = np.linspace(-3, 3, 100_003)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_inverse_tangent_of_a_long_array(dtype):
    values = VALUES.astype(dtype)
    expected, tolerance = np.arctan(values.astype("float64")), 4 * np.finfo(dtype).eps
    for found in (
        mx.nd.arctan(mx.nd.array(values, dtype=dtype)),
        mx.np.arctan2(mx.np.array(values, dtype=dtype), 1),
    ):
        np.testing.assert_allclose(found.asnumpy(), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("function", "wide"),
    [(jnp.arctan, False), (lambda x: jnp.arctan2(x, 1), False), (jnp.arctanh, True), (jnp.tanh, True)],
)
def test_only_inverse_tangents_go_without_wide_vectors(function, wide):
    """The test above can fail only on a processor with AVX-512."""
    options = options_for(jax.jit(function).lower(VALUES), tiny=False)
    assert ("xla_cpu_prefer_vector_width" in options) == wide
