"""A block or a step says why it compiled again."""

import pytest

from gluonjax import autograd, gluon, nd, profiler
from gluonjax.gluon import nn
from tests.support import stack


class Scaled(gluon.HybridBlock):
    def hybrid_forward(self, F, x, states, scale=1.0):
        return x * scale + states[1]


class Shaped(gluon.HybridBlock):
    def forward(self, image):
        return image / image.shape[0]


def hybridized(net):
    net.initialize()
    net.hybridize()
    return net


def test_it_names_the_argument_that_changed(compilations):
    net, one = hybridized(Scaled()), nd.ones(1)
    assert profiler.compilations(net) == []
    net(one, [one, one])
    net(one, [one, one])
    net(one, [one, nd.ones(3)])
    net(one, [one, one], scale=0.5)
    net(one, [one, one], scale=0.25)
    half = nd.ones(1, dtype="float16")
    net(half, [one, half])
    records = profiler.compilations(net)
    assert [(each.reason, each.traced, each.compiled) for each in records] == [
        ("the first call", True, True),
        ("the shape of states[1] changed from (1,) to (3,)", False, True),
        ("argument scale changed from absent to 0.5", True, True),
        ("argument scale changed from 0.5 to 0.25", True, False),
        (
            "the dtype of x changed from float32 to float16; "
            "the dtype of states[1] changed from float32 to float16",
            False,
            True,
        ),
    ]
    assert sum(each.compiled for each in records) == compilations.take()
    assert "net(half, [one, half])" in records[-1].place


def test_it_names_guards_modes_and_changes_to_the_block():
    net = hybridized(Shaped())
    net(nd.ones(2)), net(nd.ones(3))
    assert (
        profiler.why_recompiled(net)
        == "the shape of image changed from (2,) to (3,) (the trace depends on: shape)"
    )
    net, x = hybridized(stack(nn.Dense(2), nn.Dropout(0.5))), nd.ones((1, 2))
    net(x)
    with autograd.train_mode():
        net(x)
    assert profiler.why_recompiled(net) == "training mode changed from False to True"
    with autograd.record():
        net(x)
    assert (
        profiler.why_recompiled(net)
        == "what takes a gradient changed from nothing to dense0_weight, dense0_bias"
    )
    net.add(nn.Flatten())
    net(x)
    assert profiler.why_recompiled(net).endswith(": net.add(nn.Flatten())")


def test_a_step_names_its_argument_and_its_optimizer():
    net = hybridized(nn.Dense(1, in_units=2))
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    step = trainer.compile(lambda batch: net(batch))
    step(nd.ones((1, 2))), step(nd.ones((3, 2)))
    assert profiler.why_recompiled(step) == "the shape of batch changed from (1, 2) to (3, 2)"
    net.bias.grad_req = "null"
    step(nd.ones((3, 2)))
    assert "which parameters are trained changed" in profiler.why_recompiled(step)


def test_the_history_is_bounded():
    net, one = hybridized(Scaled()), nd.ones(1)
    for scale in range(40):
        net(one, [one, one], scale + 0.5)
    assert len(profiler.compilations(net)) == 32
    with pytest.raises(TypeError, match="HybridBlock"):
        profiler.compilations(nn.Sequential())
