"""Operators whose output's shape depends on data, alone and inside hybridized blocks."""

import copy

import numpy as np
import pytest

from gluonjax import autograd, gluon, nd, sym
from gluonjax._tracing import shape_count
from gluonjax.base import MXNetError
from gluonjax.gluon import nn, rnn
from tests.blocks import CallsOnArrays, hybridized
from tests.differences import outputs_and_gradients
from tests.support import assert_close, rand, weights


@pytest.mark.parametrize("mask", [[0, 0.5, -2], [0, 0, 0]])
@pytest.mark.parametrize("axis", [0, 1])
def test_boolean_mask_keeps_the_marked_slices(mask, axis, rng):
    x = rand(rng, 3, 3)
    x.attach_grad()
    with autograd.record():
        kept = nd.contrib.boolean_mask(x, nd.array(mask), axis=axis)
    kept.backward()
    assert_close(kept, np.compress(mask, x.asnumpy(), axis))
    assert_close(x.grad, np.expand_dims(np.array(mask) != 0, 1 - axis) * np.ones((3, 3)))


def test_a_mask_of_another_length_is_refused():
    with pytest.raises(MXNetError, match=r"index has shape \(2,\), but \(3,\) is needed"):
        nd.contrib.boolean_mask(nd.ones((3, 2)), nd.ones(2))


def two_masks(F, first, norm, last, x, keep):
    hidden = norm(first(x))
    kept = norm(F.contrib.boolean_mask(hidden, keep))
    scores = last(kept) + hidden[:1, :1]
    return F.contrib.boolean_mask(scores, kept[:, 0] > 0) * 3, hidden


def test_deferred_layers_gradients_and_statistics_across_segments(rng):
    net = hybridized(two_masks, nn.Dense(2), nn.BatchNorm(), nn.Dense(3))
    x, masks = rand(rng, 5, 4), [nd.array([1, 0, 1, 1, 0]), nd.array([1, 1, 1, 0, 1])]
    net(x, masks[0])
    eager = copy.deepcopy(net)
    eager.hybridize(False)

    def results(block, keep):
        params = block.collect_params(".*weight|.*gamma").values()
        return outputs_and_gradients(lambda x: block(x, keep), x, params=params) + weights(block)

    for keep in masks:
        assert_close(results(net, keep), results(eager, keep), atol=1e-4)


def test_only_a_new_count_compiles(compilations):
    net, x = hybridized(lambda F, x, keep: F.contrib.boolean_mask(x * 2, keep) + 1), nd.array([1, 2, 3])
    assert_close(net(x, nd.array([1, 1, 0])), [3, 5])
    compilations.take()
    assert_close(net(x, nd.array([0, 1, 1])), [5, 7])
    assert compilations.take() == 0
    assert_close(net(x, nd.array([0, 1, 0])), [5])
    assert compilations.take() == 1


@pytest.mark.xla
def test_very_many_counts_warn(monkeypatch):
    monkeypatch.setattr(shape_count, "MANY_SHAPES", 2)
    net = hybridized(lambda F, x: F.contrib.boolean_mask(x, x) + 1)
    net(nd.array([1, 0]))
    with pytest.warns(UserWarning, match="a shape depends on data"):
        net(nd.array([1, 1]))


def test_zero_states_take_the_selected_batch_size(rng):
    def encode(F, layer, x, keep):
        states = layer.begin_state(0, func=F.zeros)
        return layer(F.contrib.boolean_mask(x, keep), states)[0]

    layer, x = rnn.GRU(2, layout="NTC"), rand(rng, 3, 4, 2)
    assert_close(hybridized(encode, layer)(x, nd.array([0, 1, 1])), layer(x[1:]))


def test_a_write_to_an_argument_survives_the_split():
    def double_then_select(F, x, keep):
        x *= 2
        return F.contrib.boolean_mask(x, keep)

    x = nd.array([1, 2, 3])
    assert_close(hybridized(double_then_select, kind=CallsOnArrays)(x, nd.array([1, 0, 1])), [2, 6])
    assert_close(x, [2, 4, 6])


def test_the_selected_size_is_never_guessed():
    def shifted(F, x, keep):
        return F.contrib.boolean_mask(x, keep) + x[:1]

    x, keep = nd.arange(6).reshape(3, 2), nd.array([0, 1, 1])
    assert_close(hybridized(lambda F, *inputs: shifted(F, *inputs)[1])(x, keep), [4, 6])
    with pytest.raises(MXNetError, match="depends on data"):
        hybridized(lambda F, *inputs: shifted(F, *inputs).shape)(x, keep)


def test_only_the_selected_axis_is_unknown():
    graph = sym.contrib.boolean_mask(sym.var("x"), sym.var("keep"))
    assert graph.infer_shape_partial(x=(5, 3)) == ([(5, 3), (5,)], [(0, 3)], [])


def test_one_program_refuses_the_operator_by_name():
    net = hybridized(lambda F, dense, x: dense(F.contrib.boolean_mask(x, x[:, 0])), nn.Dense(1))
    for call in (net.lower, gluon.Trainer(net.collect_params(), "sgd").compile(net)):
        with pytest.raises(MXNetError, match="boolean_mask: the shape of its output depends on data"):
            call(nd.ones((3, 2)))
