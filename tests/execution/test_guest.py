"""gluonjax is a good guest in a JAX program."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import nd
from gluonjax._compiler.lowering import numerics
from gluonjax._core.settings import current_settings
from tests.support import ROOT, assert_close


def test_importing_loads_little_changes_no_setting_and_starts_no_back_end():
    """soak/check_import.py measures the time."""
    program = """
import gc, sys, jax, numpy
before, modules = dict(jax.config.values), set(sys.modules)
import gluonjax
added = {name for name in sys.modules.keys() - modules if name.split(".")[0] not in sys.stdlib_module_names}
others = {name for name in added if not name.startswith("gluonjax")}
assert len(added) <= 460 and len(others) <= 12, (len(added), others)
assert gc.isenabled()
assert dict(jax.config.values) == before
assert "int" not in vars(numpy)
jax.config.update("jax_num_cpu_devices", 3)  # refused once a back end has started
print(len(jax.devices("cpu")))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.strip() == "3", done.stderr


def test_64_bit_arrays_do_not_leak_into_jax():
    third = nd.ones(2, dtype="float64") / 3
    assert third.asnumpy().tolist() == [1 / 3] * 2
    assert jnp.asarray(np.ones(1)).dtype == np.float32


def test_the_users_64_bit_mode_changes_no_result():
    def draw():
        mx.random.seed(1)
        return nd.Dropout(nd.ones(40), mode="always") * 0.1

    plain = draw()
    with jax.enable_x64(True):
        wide = draw()
    assert wide.dtype == np.float32
    assert_close(wide, plain, rtol=0, atol=0)


def test_arrays_made_inside_a_users_jit_hold_no_tracer():
    made = []
    jax.jit(lambda x: made.append(nd.array([1, 2]) * 3) or x)(1.0)
    assert_close(made[0] + 1, [4, 7])


@pytest.mark.parametrize(
    ("platform", "setting", "expected"),
    [
        ("gpu", None, "HIGHEST"),
        ("tpu", None, "HIGHEST"),
        ("gpu", "bfloat16", "DEFAULT"),
        ("cpu", None, "DEFAULT"),
    ],
)
def test_products_inside_operators_are_true_float32_unless_the_user_has_chosen(platform, setting, expected):
    with (
        jax.default_matmul_precision(setting),
        numerics(False, platform, current_settings().matmul_precision),
    ):
        text = jax.jit(jnp.dot).lower(np.ones((2, 2), "float32"), np.ones((2, 2), "float32")).as_text()
    assert f"precision = [{expected}" in text


def test_what_is_loaded_on_first_use_needs_nothing_else_to_be_loaded():
    program = """
import gluonjax as mx
assert {"MKLDNN", "amp"} <= set(mx.symbol._backends.backend_names())
assert mx.metric.create("acc").name == "accuracy" and mx.optimizer.create("adam").beta1 == 0.9
apply, params, state = mx.functional(mx.gluon.nn.Activation("relu"))
print(apply(params, state, mx.nd.array([-1, 2]).to_jax())[0].tolist())
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.strip() == "[0.0, 2.0]", done.stderr
