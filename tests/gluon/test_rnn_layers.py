"""RNN, LSTM and GRU as blocks."""

import copy
import re
import warnings

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import gluon, nd, sym
from gluonjax._tracing import shape_count
from gluonjax.gluon import nn, rnn
from tests.blocks import shared
from tests.differences import outputs_and_gradients
from tests.support import assert_close, rand, stack, train_step, weights


def ready(block, hybrid=False):
    block.initialize(mx.init.Normal(0.5))
    block.hybridize(hybrid)
    return block


@pytest.mark.parametrize("kind", [rnn.RNN, rnn.LSTM, rnn.GRU])
def test_a_layer_is_its_cells_unrolled(kind, rng):
    layer = ready(kind(2, bidirectional=True, layout="NTC", use_sequence_length=True, prefix="r_"), True)
    x, lengths = rand(rng, 2, 3, 4), nd.array([3, 2])
    layer.infer_shape(x, sequence_length=lengths)
    for param in layer.collect_params().values():
        param.set_data(rand(rng, *param.shape))
    make = getattr(rnn, f"{kind.__name__}Cell")
    settings = {"activation": "relu"} if kind is rnn.RNN else {}
    cells = [make(2, params=shared(layer, f"r_{way}0_"), **settings) for way in "lr"]
    both, params = rnn.BidirectionalCell(*cells), layer.collect_params().values()
    assert_close(
        outputs_and_gradients(lambda x: layer(x, sequence_length=lengths), x, params=params),
        outputs_and_gradients(lambda x: both.unroll(3, x, valid_length=lengths)[0], x, params=params),
    )


def test_the_lowered_program_does_not_grow_with_the_length():
    layer = ready(rnn.LSTM(8, 2, bidirectional=True))
    short, long = (layer.lower(nd.zeros((steps, 2, 4))).as_text() for steps in (10, 1000))
    assert "stablehlo.while" in short
    assert re.sub(r"\d+", "0", short) == re.sub(r"\d+", "0", long)


@pytest.mark.filterwarnings("ignore:The hooks of")
def test_one_trace_serves_every_batch_size_and_length(rng):
    net = ready(stack(rnn.GRU(3), nn.Dense(1, flatten=False)), True)
    calls = []
    net[0].register_forward_hook(lambda *_: calls.append(1))
    assert [net(rand(rng, *shape, 2)).shape for shape in [(4, 1), (2, 5)]] == [(4, 1, 1), (2, 5, 1)]
    assert len(calls) == 1


def test_symbolic_states_leave_the_batch_size_to_inference():
    layer = rnn.LSTM(4, projection_size=2)
    output, states = layer(sym.var("x"), layer.begin_state(0, func=sym.zeros))
    assert sym.Group([output, *states]).infer_shape(x=(5, 7, 3))[1] == [(5, 7, 2), (1, 7, 2), (1, 7, 4)]


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_wrong_state_is_a_value_error_on_any_call(hybrid, rng):
    layer, x = ready(rnn.GRU(2), hybrid), rand(rng, 4, 3, 2)
    message = re.escape("Invalid recurrent state shape. Expecting (1, 3, 2), got (1, 5, 2).")
    for _ in range(2):
        with pytest.raises(ValueError, match=message):
            layer(x, layer.begin_state(5))
        assert layer(x, layer.begin_state(3))[0].shape == (4, 3, 2)
    with pytest.raises(ValueError, match=r"takes 1 state\(s\), but was given 2"):
        layer(x, layer.begin_state(3) * 2)
    with pytest.raises(ValueError, match="use_sequence_length"):
        layer(x, sequence_length=nd.ones(3))


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_a_cast_layer_makes_states_of_its_dtype(dtype, rng):
    layer, x = ready(rnn.LSTM(2, input_size=2), True), rand(rng, 3, 2, 2)
    expected = layer(x)
    layer.cast(dtype)
    output = layer(x.astype(dtype))
    assert output.dtype == layer.begin_state(1)[0].dtype == np.dtype(dtype)
    assert_close(output, expected, atol=3e-3)


def test_states_can_be_variables_or_random():
    layer = rnn.LSTM(2, prefix="r_")
    assert [state.name for state in layer.begin_state(func=sym.var)] == ["r_h0_0", "r_h0_1"]
    assert layer.begin_state(3, nd.random.uniform, low=1, high=2)[1].asnumpy().min() >= 1


def test_parameters_have_their_cells_names_in_files():
    names = list(stack(rnn.GRU(2, 2, bidirectional=True))._collect_params_with_prefix())
    assert (names[0], names[-1]) == ("0._unfused.0.l_cell.i2h_weight", "0._unfused.1.r_cell.h2h_bias")
    assert next(iter(rnn.RNN(2)._collect_params_with_prefix())) == "_unfused.0.i2h_weight"


def test_a_compiled_step_trains_as_the_plain_loop_does(rng):
    net, x = ready(stack(rnn.LSTM(3, input_size=2), rnn.GRU(1, input_size=3))), rand(rng, 4, 2, 2)
    twin = copy.deepcopy(net)
    step = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).compile(lambda x: net(x) ** 2)
    twin.hybridize()
    trainer = gluon.Trainer(twin.collect_params(), "sgd", {"learning_rate": 1})
    for _ in range(2):
        assert_close(step(x), train_step(trainer, lambda x: twin(x) ** 2, x))
    assert_close(weights(net), weights(twin))


def test_the_tuned_step_does_not_join_the_weights(rng):
    net, x = ready(rnn.LSTM(5, input_size=3)), rand(rng, 4, 2, 3)
    flat = f"tensor<{sum(param.data().size for param in net.collect_params().values())}xf32>"
    assert flat in net.lower(x).as_text()
    assert flat not in gluon.Trainer(net.collect_params(), "sgd").compile(net).lower(x).as_text()


@pytest.mark.xla
def test_a_block_that_meets_very_many_shapes_warns_once(monkeypatch):
    monkeypatch.setattr(shape_count, "MANY_SHAPES", 4)
    net = ready(nn.Activation("relu"), True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for length in (1, 2, 3, 1, 2, 3):
            net(nd.zeros((length, 2)))
        assert not caught
        for length in range(4, 10):
            net(nd.zeros((length, 2)))
    (warning,) = caught
    assert re.search(r"compiled for 4 different shapes.*bucketing.*\n  in Activation", str(warning.message))
    assert warning.filename == __file__
