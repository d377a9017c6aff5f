"""The forms that NVIDIA's GPUs get. `tests/devices/test_arithmetic.py` has their results on a real one."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from gluonjax._compiler.fences import as_written
from gluonjax._core.platforms import lowering_for

pytestmark = pytest.mark.default_settings
FORMULAS = {
    "a quotient": lambda np, a, b: a / b,
    "a constant divisor": lambda np, a, b: a / np.float32(41),
    "a constant dividend": lambda np, a, b: np.float32(1) / b,
    "a root": lambda np, a, b: np.sqrt(a),
    "one after another": lambda np, a, b: a / np.sqrt(b) / b,
}


def for_a_gpu(formula, platform="gpu"):
    def function(a, b):
        with lowering_for(platform, allows_tf32=True):
            return as_written(lambda a, b: formula(jnp, a, b))(a, b)

    return function


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_they_give_numpys_bits(formula, rng):
    special = np.meshgrid(*[[0.0, -0.0, np.inf, -np.inf, np.nan, 1, 41]] * 2)
    a, b = (np.append(np.exp(rng.uniform(-30, 30, 5000)), each).astype("float32") for each in special)
    traced = jax.jit(for_a_gpu(formula)).trace(a, b)
    assert "f64" in str(traced.jaxpr)
    with np.errstate(all="ignore"):
        expected = formula(np, a, b)
    found = np.asarray(traced.lower().compile()(a, b))
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[found == 0]))


@pytest.mark.parametrize("platform, widens", [("cuda", True), ("tpu", False), ("cpu", False)])
def test_an_export_has_them_for_cuda_alone(platform, widens):
    ones = np.ones(3, "float32")
    traced = jax.jit(for_a_gpu(FORMULAS["a quotient"], "accelerator")).trace(ones, ones)
    assert ("f64" in traced.lower(lowering_platforms=(platform,)).as_text()) == widens


def test_they_can_be_mapped_and_differentiated_twice_without_64_bits():
    slope = jax.grad(for_a_gpu(FORMULAS["one after another"]), 1)
    curvature = jax.jit(jax.vmap(jax.grad(slope, 1)))
    a, b = np.float32([[1, 2], [4, 9]])
    np.testing.assert_allclose(curvature(a, b), 3.75 * a * b**-3.5, rtol=1e-5)
    assert "stablehlo.divide" in curvature.trace(a, b).lower(lowering_platforms=("cuda",)).as_text()


def test_a_maximum_reads_its_input_once_there():
    ones = np.ones(3, "float32")
    traced = jax.jit(for_a_gpu(lambda np, a, b: a.max())).trace(ones, ones)
    texts = [traced.lower(lowering_platforms=(each,)).as_text() for each in ("cuda", "cpu")]
    assert [text.count("stablehlo.reduce(") for text in texts] == [1, 2]
