"""The options that a GPU's programs are compiled with."""

import jax
import pytest

import gluonjax as mx
from gluonjax import nd
from gluonjax.gluon import nn
from tests.devices import stand_in
from tests.support import stack

pytestmark = pytest.mark.xla
IN_GRAPHS, TRITON = "xla_gpu_enable_command_buffer", "xla_gpu_enable_triton_gemm"


@pytest.fixture
def compiled_with(monkeypatch):
    """The options of each compilation for a stand-in."""
    stand_in.install(monkeypatch)
    compile_, seen = jax.stages.Lowered.compile, []
    monkeypatch.setattr(
        jax.stages.Lowered, "compile", lambda *given: seen.append(given[1]) or compile_(*given)
    )
    return seen


def predict(layer):
    net = stack(layer, nn.Activation("tanh"))
    net.initialize(ctx=mx.gpu())
    net.hybridize()
    net(nd.ones((1, 2, 5, 5), mx.gpu()))


def test_a_net_has_its_convolutions_in_cuda_graphs_and_its_products_tuned(compiled_with):
    predict(nn.Conv2D(2, 3))
    assert "CONVOLUTION" in compiled_with[-1][IN_GRAPHS].split(",") and TRITON not in compiled_with[-1]
    predict(nn.Dense(2))
    assert compiled_with[-1] == {}


def test_a_lone_product_is_left_to_cublas(compiled_with):
    nd.dot(nd.ones((3, 17), mx.gpu()), nd.ones((17, 5), mx.gpu()))
    assert compiled_with[-1][TRITON] is False


def test_the_users_flag_wins(compiled_with, monkeypatch):
    nd.ones(1, mx.gpu()).asnumpy()  # XLA has read its flags by now, so other tests keep theirs
    monkeypatch.setenv("XLA_FLAGS", f"--{IN_GRAPHS}=")
    predict(nn.Conv2D(2, 3))
    assert compiled_with[-1] == {}
