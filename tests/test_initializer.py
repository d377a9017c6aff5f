import math

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import init, nd
from gluonjax.gluon import nn
from tests.support import assert_close, assert_differs, stack, weights


def filled(initializer, *shape, name="layer_weight", dtype="float32"):
    array = nd.full(shape, 7, dtype=dtype)
    initializer(init.InitDesc(name), array)
    return array.asnumpy()


def dense(initializer):
    layer = nn.Dense(1, in_units=2, prefix="d_")
    layer.initialize(initializer)
    return [each.tolist() for each in weights(layer)]


SHAPE, FAN_IN, FAN_OUT = (100, 40, 3, 2), 240, 600
MEAN_FAN = (FAN_IN + FAN_OUT) / 2


@pytest.mark.parametrize(
    ("initializer", "bound"),
    [
        (init.Uniform(), 0.07),
        (init.Xavier(), math.sqrt(3 / MEAN_FAN)),
        (init.Xavier(factor_type="in", magnitude=2), math.sqrt(2 / FAN_IN)),
        (init.Xavier(factor_type="out"), math.sqrt(3 / FAN_OUT)),
    ],
)
def test_uniform_initializers_fill_their_range_evenly(initializer, bound):
    values = filled(initializer, *SHAPE) / bound
    assert np.abs(values).max() <= 1 + 1e-6
    assert_close(np.quantile(values, [0, 0.25, 0.5, 1]), np.array([-1, -0.5, 0, 1]), atol=0.025)


@pytest.mark.parametrize(
    ("initializer", "deviation"),
    [
        (init.Normal(), 0.01),
        (init.Xavier("gaussian", "in", 2), math.sqrt(2 / FAN_IN)),
        (init.MSRAPrelu(slope=0.5), math.sqrt(2 / 1.25 / MEAN_FAN)),
    ],
)
def test_normal_initializers_have_their_deviation(initializer, deviation):
    values = filled(initializer, *SHAPE) / deviation
    assert_close(np.quantile(values, [0.0228, 0.1587, 0.5, 0.8413]), np.array([-2, -1, 0, 1]), atol=0.06)


@pytest.mark.parametrize("kind", ["uniform", "normal"])
def test_orthogonal_gives_orthogonal_rows_or_columns(kind):
    wide = filled(init.Orthogonal(2, kind), 3, 2, 4).reshape(3, 8)
    tall = filled(init.Orthogonal(2, kind), 8, 3)
    assert_close([wide @ wide.T, tall.T @ tall], [4 * np.eye(3)] * 2)


def test_fixed_patterns():
    assert filled(init.Constant([1, 2]), 2, 2).tolist() == [[1, 2], [1, 2]]
    assert filled(init.Constant(nd.array([1, 2])), 2).tolist() == [1, 2]
    assert filled(init.LSTMBias(2), 8).tolist() == [0, 0, 2, 2, 0, 0, 0, 0]
    assert filled(init.LSTMBias(2), 6).tolist() == [0, 2, 0, 0, 0, 0]
    tent = np.array([0.25, 0.75, 0.75, 0.25])
    assert_close(filled(init.Bilinear(), 2, 1, 4, 4), np.broadcast_to(np.outer(tent, tent), (2, 1, 4, 4)))


def test_the_end_of_a_name_chooses_the_value():
    ends = {"weight": 3, "bias": 0, "gamma": 1, "beta": 0, "min": 0, "max": 1}
    assert {end: filled(init.Constant(3), 1, name=f"a_{end}")[0] for end in ends} == ends


RANDOM = [init.Uniform(), init.Normal(), init.Orthogonal(), init.Xavier(), init.MSRAPrelu()]
FIXED = [init.Zero(), init.One(), init.Constant(2), init.Bilinear(), init.LSTMBias()]


@pytest.mark.parametrize("initializer", RANDOM, ids=lambda each: type(each).__name__)
def test_random_initializers_follow_the_seed(initializer):
    mx.random.seed(5)
    first, second = filled(initializer, 4, 4), filled(initializer, 4, 4)
    mx.random.seed(5)
    assert np.array_equal(filled(initializer, 4, 4), first)
    assert_differs(first, second)


@pytest.mark.parametrize("initializer", RANDOM + FIXED, ids=lambda each: type(each).__name__)
def test_initializing_compiles_nothing_and_keeps_the_dtype(initializer, compilations):
    for dtype in ("float16", "float32", "float64"):
        assert filled(initializer, 4, 3, 5, 5, dtype=dtype).dtype == dtype
    stack(nn.Conv2D(4, 3, in_channels=7), nn.BatchNorm(in_channels=4)).initialize(initializer)
    assert compilations.take() == 0


@pytest.mark.parametrize("initializer", RANDOM + FIXED, ids=lambda each: type(each).__name__)
def test_dumps_can_be_read_back(initializer):
    assert init.create(initializer.dumps()) == initializer


def test_names_and_json_are_mxnets():
    assert init.MSRAPrelu().dumps() == '["msraprelu", {"factor_type": "avg", "slope": 0.25}]'
    assert init.create("Xavier", magnitude=2).magnitude == 2
    assert dense("ones") == [[[1, 1]], [0]]


def test_mixed_takes_the_first_match():
    net = stack(*(nn.Dense(1, in_units=1, prefix=name) for name in ("body_", "head_")))
    net.initialize(init.Mixed(["head", ".*"], [init.Constant(2), init.One()]))
    assert [each.item() for each in weights(net)] == [1, 0, 2, 0]


def test_load_sets_every_parameter_that_it_has_a_value_for():
    weight, bias = nd.array([[1, 2]]), nd.array([3])
    assert dense(init.Load({"arg:d_weight": weight, "d_bias": bias})) == [[[1, 2]], [3]]
    assert dense(init.Load({"d_bias": bias}, init.Constant(5))) == [[[5, 5]], [3]]
    assert dense(init.Load({"d_weight": weight})) == [[[1, 2]], [0]]


def test_a_subclass_fills_weights():
    @init.register
    class Ramp(init.Initializer):
        def _init_weight(self, name, arr):
            arr[:] = np.arange(arr.size).reshape(arr.shape)

    assert dense("ramp") == [[[0, 1]], [0]]


@pytest.mark.parametrize(
    ("act", "error", "named"),
    [
        (lambda: init.create("nope"), AssertionError, "nope"),
        (lambda: init.Xavier("cauchy"), ValueError, "cauchy"),
        (lambda: filled(init.Xavier(), 3), ValueError, "layer_weight"),
        (lambda: filled(init.One(), 3, name="table"), ValueError, "table"),
        (lambda: dense(init.Mixed(["x"], [init.One()])), ValueError, "d_weight"),
        (lambda: dense(init.Load({})), AssertionError, "d_weight"),
        (lambda: dense(init.Load({"d_weight": nd.ones(2)})), AssertionError, r"\(1, 2\)"),
    ],
)
def test_bad_arguments_are_named(act, error, named):
    with pytest.raises(error, match=named):
        act()


@pytest.mark.parametrize(
    ("name", "shape", "plain", "described"),
    [
        ("upsampling0_weight", (1, 1, 2, 2), [1, 0, 0, 0], 1),
        ("stn_loc_weight", (2, 2), [0, 0, 0, 0], 1),
        ("stn_loc_bias", (6,), [1, 0, 0, 0, 1, 0], 0),
    ],
)
def test_a_plain_string_follows_mxnets_older_naming_rules(name, shape, plain, described):
    array = nd.full(shape, 7)
    mx.init.One()(name, array)
    assert array.asnumpy().ravel().tolist() == plain
    mx.init.One()(mx.init.InitDesc(name), array)
    assert (array.asnumpy() == described).all()
