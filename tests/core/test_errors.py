"""Errors name the operator, the block, the shapes and the user's line, and lose nothing."""

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, rand, train_step, weights


class Encoder(gluon.HybridBlock):
    def __init__(self):
        super().__init__(prefix="encoder_")
        with self.name_scope():
            self.project = nn.Dense(2, in_units=8)

    def hybrid_forward(self, F, x):
        return self.project(F.relu(x))


@pytest.mark.parametrize("mode", ["eager", "hybridized", "hybridized earlier", "compiled"])
def test_a_wrong_width_says_what_and_where_and_training_goes_on(mode, rng):
    net = Encoder()
    net.initialize()
    net.hybridize(mode.startswith("hybridized"))
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1.0})
    step = trainer.compile(net) if mode == "compiled" else lambda x: train_step(trainer, net, x)
    if mode == "hybridized earlier":
        net(rand(rng, 4, 8))
    before = weights(net)
    with pytest.raises(mx.MXNetError) as caught:
        step(rand(rng, 4, 5))
    for part in [
        "FullyConnected",
        "takes 8 features",
        "(4, 5)",
        "Dense 'encoder_dense0_'",
        "test_errors.py:",
        "return self.project(F.relu(x))",
    ]:
        assert part in str(caught.value)
    assert not autograd.is_recording()
    step(nd.ones((4, 8)))
    assert_close(weights(net), [before[0] - 1, before[1] - 1])


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: nd.ones(2) + nd.ones(2, dtype="int32"), mx.MXNetError, "broadcast_add.*int32.*astype"),
        (lambda: nd.ones((2, 3)) * nd.ones((4,)), mx.MXNetError, r"broadcast_mul.*\(2, 3\).*\(4,\)"),
        (lambda: nd.dot(nd.ones((2, 3)), nd.ones((2, 3))), mx.MXNetError, "dot.*3 and 2"),
        (lambda: nd.sum(nd.ones(2), axes=0), mx.MXNetError, "no attribute 'axes'.*axis"),
        (lambda: nd.sum(nd.ones(2), axis=3), mx.MXNetError, "sum.*axis 3 is out of range"),
        (lambda: nd.Activation(nd.ones(2), "rleu"), mx.MXNetError, "'rleu' is invalid.*'relu'"),
        (lambda: nd.FullyConnected(nd.ones(2)), mx.MXNetError, "needs a value for num_hidden"),
        (lambda: nd.relu(np.ones(2)), AssertionError, "must have NDArray type.*nd.array"),
        (lambda: nd.ones(2).__iadd__(nd.ones((3, 2))), mx.MXNetError, "cannot be stored"),
        (lambda: nd.ones(2).backward(), mx.MXNetError, "autograd.record"),
        (lambda: nd.ones(2)[[0, 2]], IndexError, "out of bounds"),
        (lambda: nn.Dense(1, in_units=2)(nd.ones((1, 2))), RuntimeError, "has not been initialized"),
    ],
)
def test_bad_input_raises_at_the_users_line(call, kind, words):
    with pytest.raises(kind, match=f"(?s){words}.*test_errors.py:"):
        call()


@pytest.mark.parametrize("hybrid", [False, True])
def test_an_input_on_another_context_names_the_parameter(hybrid):
    net = Encoder()
    net.initialize()
    net.hybridize(hybrid)
    with pytest.raises(RuntimeError, match=r"encoder_dense0_weight.*not initialized on context cpu\(1\)"):
        net(nd.ones((1, 8), mx.cpu(1)))


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_failed_first_call_leaves_shapes_open(hybrid):
    net = nn.Conv2D(2, 3)
    with pytest.raises(RuntimeError, match="has not been initialized"):
        net(nd.ones((1, 7, 4, 4)))
    net.initialize()
    net.hybridize(hybrid)
    with pytest.raises(ValueError, match=r"Convolution.*4 axes"):
        net(nd.ones((1, 5)))
    assert net(nd.ones((1, 3, 4, 4))).shape == (1, 2, 2, 2)


def test_an_array_kept_from_a_trace_explains_itself():
    net, kept = Encoder(), set()  # in a list, each call would store its real array
    net.initialize()
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    trainer.compile(lambda x: kept.add(x) or net(x))(nd.ones((1, 8)))
    for use in (lambda x: x.asnumpy(), lambda x: x + 1, lambda x: x.shape):
        with pytest.raises(mx.MXNetError, match="while a block or a step was being traced"):
            use(*kept)
