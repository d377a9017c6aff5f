"""The fused RNN operator, against NumPy and finite differences, on its plain and its tuned lowering."""

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, nd, sym
from tests.differences import check_gradients
from tests.support import assert_close, rand

STEPS, BATCH, WIDTH, HIDDEN = 4, 3, 3, 2
LENGTHS = [4, 0, 2]
DEEP = {"num_layers": 2, "bidirectional": True, "use_sequence_length": True}
SETTINGS = [
    {"mode": "rnn_relu", "num_layers": 2},
    {"mode": "rnn_tanh", "num_layers": 1, "bidirectional": True},
    {"mode": "gru", **DEEP},
    {"mode": "lstm", "lstm_state_clip_min": -0.3, "lstm_state_clip_max": 0.4, **DEEP},
    {"mode": "lstm", "num_layers": 2, "projection_size": 1},
]


@pytest.fixture(params=["tuned", "plain"])
def lowering(request, change):
    if request.param == "plain":
        change(tuned=False)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def numpy_step(settings, from_x, from_h, h, c):
    if settings["mode"] == "gru":
        r, z = np.split(sigmoid(from_x + from_h)[: 2 * HIDDEN], 2)
        return (1 - z) * np.tanh(from_x[-HIDDEN:] + r * from_h[-HIDDEN:]) + z * h, c
    if settings["mode"] != "lstm":
        return np.tanh(from_x + from_h) if settings["mode"] == "rnn_tanh" else (from_x + from_h).clip(0), c
    i, f, g, o = np.split(from_x + from_h, 4)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    c = c.clip(settings.get("lstm_state_clip_min", -np.inf), settings.get("lstm_state_clip_max", np.inf))
    return sigmoid(o) * np.tanh(c), c


def numpy_rnn(settings, x, flat, h, c=None):
    """One sample and one step at a time."""
    ways, size = 1 + settings.get("bidirectional", 0), h.shape[2]
    rows = HIDDEN * {"gru": 3, "lstm": 4}.get(settings["mode"], 1)
    numbers = iter(flat)

    def take(*shape):
        return np.fromiter(numbers, float, np.prod(shape)).reshape(shape)

    weights = [
        (take(rows, WIDTH if unit < ways else size * ways), take(rows, size))
        + ((take(size, HIDDEN),) if "projection_size" in settings else (np.eye(size),))
        for unit in range(len(h))
    ]
    biases = [(take(rows), take(rows)) for _ in h]
    assert next(numbers, None) is None
    states = [h.copy(), np.zeros_like(h) if c is None else c.copy()]
    for layer in range(settings["num_layers"]):
        y = np.zeros((STEPS, BATCH, ways, size))
        for way, n in np.ndindex(ways, BATCH):
            unit, length = layer * ways + way, LENGTHS[n] if "use_sequence_length" in settings else STEPS
            (w, u, projection), (b, d) = weights[unit], biases[unit]
            for t in range(length)[:: -1 if way else 1]:
                old = [state[unit, n] for state in states]
                new, states[1][unit, n] = numpy_step(settings, w @ x[t, n] + b, u @ old[0] + d, *old)
                y[t, n, way] = states[0][unit, n] = projection @ new
        x = y.reshape(STEPS, BATCH, -1)
    return [x, *states[: 1 + (c is not None)]]


def operands(rng, settings):
    graph = sym.RNN(sym.var("x"), state_size=HIDDEN, **settings)
    shapes = graph.infer_shape(x=(STEPS, BATCH, WIDTH))[0]
    return [rand(rng, *shape, dtype="float64") for shape in shapes[: 3 + (settings["mode"] == "lstm")]]


def run(settings, *inputs):
    lengths = nd.array(LENGTHS) if "use_sequence_length" in settings else None
    return nd.RNN(*inputs, sequence_length=lengths, state_size=HIDDEN, state_outputs=True, **settings)


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: settings["mode"])
def test_values_and_gradients(settings, lowering, rng):
    inputs = operands(rng, settings)
    expected = numpy_rnn(settings, *(each.asnumpy() for each in inputs))
    assert_close(run(settings, *inputs), expected, rtol=1e-9, atol=1e-12)
    check_gradients(lambda *arrays: run(settings, *arrays), *inputs)


def test_second_derivatives(rng):
    settings = {"mode": "lstm", "num_layers": 1}
    x, *rest = operands(rng, settings)

    def gradient(flat):
        data = x.copy()
        data.attach_grad()
        with autograd.record():
            return autograd.grad(run(settings, data, flat, *rest[1:])[0], data, create_graph=True)

    check_gradients(gradient, rest[0])


def test_nan_in_the_padding_reaches_no_gradient(rng):
    x, flat, h = operands(rng, SETTINGS[2])
    x[2:, 1:] = np.nan
    flat.attach_grad()
    with autograd.record():
        output, _ = run(SETTINGS[2], x, flat, h)
    output.backward()
    assert np.isfinite(flat.grad.asnumpy()).all()


@pytest.mark.parametrize("clip_nan", [False, True])
def test_clipping_stops_a_nan_only_on_request(clip_nan, rng):
    settings = {"mode": "lstm", "num_layers": 1, "lstm_state_clip_min": -1, "lstm_state_clip_max": 1}
    *inputs, memory = operands(rng, settings)
    output = run({**settings, "lstm_state_clip_nan": clip_nan}, *inputs, memory * np.nan)[0]
    assert np.isfinite(output.asnumpy()).all() == clip_nan


def test_dropout_acts_between_layers_in_training():
    identity, nothing = np.eye(50).ravel(), np.zeros(50 * 50)
    flat = nd.array(np.concatenate([identity, nothing, identity, nothing, np.zeros(4 * 50)]))
    inputs = nd.ones((10, 4, 50)), flat, nd.zeros((2, 4, 50))
    settings = {"mode": "rnn_relu", "state_size": 50, "num_layers": 2, "p": 0.75}
    assert_close(nd.RNN(*inputs, **settings), np.ones((10, 4, 50)))
    with autograd.train_mode():
        output = nd.RNN(*inputs, **settings).asnumpy()
    assert set(output.ravel()) == {0, 4}
    assert abs((output == 0).mean() - 0.75) < 0.05


def test_the_width_follows_from_the_parameters():
    graph = sym.RNN(sym.var("x"), sym.var("w"), mode="rnn_tanh", state_size=2, num_layers=1)
    assert graph.infer_shape(x=(5, 3, 0), w=(2 * 7 + 2 * 2 + 4,))[0][0] == (5, 3, 7)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": (4, 3)}, "three axes"),
        ({"w": (15,)}, r"parameters has shape \(15,\), but \(14,\)"),
        ({"x": (4, 3, 5)}, "take 3 features, but the input has 5"),
        ({"h": (1, 2, 2)}, r"Expecting \(1, 3, 2\), got \(1, 2, 2\)"),
        ({"projection_size": 1}, "only an LSTM"),
        ({"p": 2}, "probability"),
        ({"num_layers": 0}, "at least 1"),
    ],
)
def test_mistakes_are_named(changes, message):
    given = {"x": (4, 3, 3), "w": (14,), "h": (1, 3, 2), "num_layers": 1} | changes
    inputs = [nd.zeros(given.pop(name)) for name in "xwh"]
    with pytest.raises(mx.base.MXNetError, match=message):
        nd.RNN(*inputs, mode="rnn_tanh", state_size=2, **given)
