"""gluon.rnn layers and cells, and the fused RNN operator."""

import itertools

import mxnet as mx
import numpy as np

from kit import Out, backprop, both_modes, case, fill, native_api, raises, rand, rejects, shapes, stack

STEPS, BATCH, WIDTH, HIDDEN = 4, 3, 3, 2


def sequence(rng, layout="TNC"):
    return rand(rng, *((STEPS, BATCH) if layout == "TNC" else (BATCH, STEPS)), WIDTH)


def states_for(rng, block):
    return [rand(rng, *info["shape"]) for info in block.state_info(BATCH)]


def layer_grid(rng, make):
    out = {}
    for layout, both_ways, depth in itertools.product(("TNC", "NTC"), (False, True), (1, 2)):
        layer = make(HIDDEN, num_layers=depth, layout=layout, bidirectional=both_ways)
        out[f"{layout}, bidirectional={both_ways}, layers={depth}"] = both_modes(
            layer, rng, sequence(rng, layout), states_for(rng, layer)
        )
    return out


@case
def tanh_layers(rng):
    return layer_grid(rng, lambda *a, **k: mx.gluon.rnn.RNN(*a, activation="tanh", **k))


@case
def relu_layers(rng):
    return layer_grid(rng, mx.gluon.rnn.RNN)


@case
def lstm_layers(rng):
    return layer_grid(rng, mx.gluon.rnn.LSTM)


@case
def gru_layers(rng):
    return layer_grid(rng, mx.gluon.rnn.GRU)


@case
def deferred_input_size(rng):
    out = Out()
    for kind, hybrid in itertools.product(("RNN", "LSTM", "GRU"), (False, True)):
        layer = getattr(mx.gluon.rnn, kind)(HIDDEN, num_layers=2, bidirectional=True, layout="NTC")
        layer.initialize()
        layer.hybridize(hybrid)
        before = [repr(layer), shapes(layer)]
        layer(rand(rng, 2, 3, 5))
        out[f"{kind}, {hybrid}"] = [before, repr(layer), shapes(layer)]
    nn = mx.gluon.nn
    net = stack(
        nn.Dense(5, flatten=False),
        mx.gluon.rnn.LSTM(HIDDEN, bidirectional=True),
        mx.gluon.rnn.GRU(3),
        nn.Dense(1, flatten=False),
    )
    net.hybridize()
    fill(net, rng, sequence(rng))
    out["inside a hybridized parent"] = [shapes(net), net(sequence(rng)), net(rand(rng, 2, 1, WIDTH))]
    return out


@case
def layers_are_hybrid_blocks(rng):
    """On a Symbol, the weights' input size and the default states' batch size are both inferred."""
    out = Out()
    for kind in ("RNN", "LSTM", "GRU"):
        layer = getattr(mx.gluon.rnn, kind)(HIDDEN, num_layers=2, bidirectional=True, prefix="r_")
        graph = layer(mx.sym.var("x"))
        inputs, outputs, _ = graph.infer_shape(x=(STEPS, BATCH, 5))
        out[kind] = [
            isinstance(layer, mx.gluon.HybridBlock),
            dict(zip(graph.list_arguments(), inputs, strict=True)),
            outputs,
        ]
    net = stack(mx.gluon.rnn.LSTM(HIDDEN, layout="NTC"))
    net.hybridize()
    fill(net, rng, sequence(rng, "NTC"))
    net.export("net")
    again = mx.gluon.SymbolBlock.imports("net-symbol.json", "data", "net-0000.params")
    out["exported, with another batch size and length"] = again(rand(rng, 1, 6, WIDTH))
    return out


@case
def unrolling_inside_a_hybridized_block(rng):
    class Unrolled(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.cell = mx.gluon.rnn.LSTMCell(HIDDEN)

        def hybrid_forward(self, F, x):
            return self.cell.unroll(STEPS, x, merge_outputs=True)

    net = Unrolled()
    return {
        "run": both_modes(net, rng, sequence(rng, "NTC")),
        "another batch size": net(rand(rng, 1, STEPS, WIDTH)),
    }


@case
def with_and_without_states(rng):
    out, x = Out(), sequence(rng)
    for kind, hybrid in itertools.product(("LSTM", "GRU"), (False, True)):
        layer = fill(getattr(mx.gluon.rnn, kind)(HIDDEN, input_size=WIDTH), rng)
        layer.hybridize(hybrid)
        first, carried = layer(x[:2], layer.begin_state(BATCH))
        out[f"{kind}, {hybrid}"] = [first, type(carried).__name__, layer(x[2:], carried)]
    for hybrid in (False, True):
        layer = fill(mx.gluon.rnn.GRU(HIDDEN, input_size=WIDTH), rng)
        layer.hybridize(hybrid)
        out[f"no states, {hybrid}"] = backprop(layer, x)
    layer = fill(mx.gluon.rnn.GRU(HIDDEN, input_size=WIDTH), rng)
    out["bare state"] = layer(x, rand(rng, 1, BATCH, HIDDEN))
    deep = mx.gluon.rnn.LSTM(HIDDEN, 3, bidirectional=True)
    out["state_info"] = deep.state_info(5)
    out["begin_state"] = deep.begin_state(1, func=mx.nd.ones, dtype="float64")
    return out


@case
def invalid_arguments(rng):
    layer = fill(mx.gluon.rnn.LSTM(HIDDEN, 2, input_size=WIDTH), rng)
    x, good = sequence(rng), states_for(rng, layer)
    out = {
        "batch": raises(
            "Invalid recurrent state shape. Expecting (2, 3, 2), got (2, 5, 2).",
            layer,
            x,
            layer.begin_state(5),
        ),
        "cell state": raises("Invalid recurrent state shape", layer, x, [good[0], good[1][:1]]),
        "input width": raises(None, layer, rand(rng, STEPS, BATCH, 7), good),
        "layout": raises("Invalid layout", mx.gluon.rnn.GRU, 2, layout="NCT"),
    }
    layer.hybridize()
    out["hybridized"] = rejects(layer, x, layer.begin_state(5))
    return out


@case
def sequence_length(rng):
    """MXNet honours the lengths only on cuDNN, so the reference runs each sample alone on its valid steps."""
    lengths = [4, 1, 3]
    plain = mx.gluon.rnn.LSTM(HIDDEN, 2, bidirectional=True, input_size=WIDTH)
    masked = mx.gluon.rnn.LSTM(
        HIDDEN,
        2,
        bidirectional=True,
        input_size=WIDTH,
        use_sequence_length=True,
        params=plain.collect_params(),
    )
    fill(plain, rng)
    x, states = sequence(rng), states_for(rng, plain)
    out = {}
    for i, n in enumerate(lengths):
        if native_api():
            y, final = plain(x[:n, i : i + 1], [s[:, i : i + 1] for s in states])
        else:
            y, final = masked(x, states, mx.nd.array(lengths, dtype="int32"))
            y, final = y[:n, i : i + 1], [s[:, i : i + 1] for s in final]
        out[f"sample {i}"] = [y, final]
    return out


@case
def projection(rng):
    out = Out()
    for depth, both_ways in [(1, False), (2, False), (1, True), (2, True)]:
        layer = mx.gluon.rnn.LSTM(4, depth, bidirectional=both_ways, projection_size=HIDDEN, input_size=WIDTH)
        fill(layer, rng)
        x, states = sequence(rng), states_for(rng, layer)
        eager = layer(x, states)
        layer.hybridize()
        out[f"layers={depth}, bidirectional={both_ways}"] = [shapes(layer), eager, layer(x, states)]
    return out


@case
def flat_parameter_layout(rng):
    out = {}
    for mode, gates in {"rnn_tanh": 1, "gru": 3, "lstm": 4}.items():
        options = {
            "mode": mode,
            "state_size": HIDDEN,
            "num_layers": 2,
            "bidirectional": True,
            "state_outputs": True,
        }
        size = 2 * gates * HIDDEN * ((WIDTH + HIDDEN + 2) + (2 * HIDDEN + HIDDEN + 2))
        states = [rand(rng, 4, BATCH, HIDDEN) for _ in range(1 + (mode == "lstm"))]
        out[mode] = backprop(
            lambda *a, o=options: mx.nd.RNN(*a, **o), sequence(rng), rand(rng, size), *states
        )
        out[f"{mode} shapes"] = mx.sym.RNN(mx.sym.var("x"), **options).infer_shape(x=(STEPS, BATCH, WIDTH))
    out["output only"] = mx.nd.RNN(
        sequence(rng),
        rand(rng, 14),
        rand(rng, 1, BATCH, HIDDEN),
        mode="rnn_relu",
        state_size=HIDDEN,
        num_layers=1,
    )
    return out


@case
def cells_step(rng):
    rnn, out = mx.gluon.rnn, {}
    cells = {
        "rnn": rnn.RNNCell(HIDDEN),
        "relu": rnn.RNNCell(HIDDEN, activation="relu"),
        "lstm": rnn.LSTMCell(HIDDEN),
        "lstm activations": rnn.LSTMCell(HIDDEN, activation="softsign", recurrent_activation="tanh"),
        "gru": rnn.GRUCell(HIDDEN),
    }
    for name, cell in cells.items():
        out[name] = [
            both_modes(cell, rng, rand(rng, BATCH, WIDTH), states_for(rng, cell)),
            shapes(cell),
            cell.state_info(1),
            repr(cell),
        ]
    return out


@case
def unroll(rng):
    out = Out()
    cell = fill(mx.gluon.rnn.LSTMCell(HIDDEN, input_size=WIDTH, prefix="cell_"), rng)
    x = sequence(rng, "NTC")
    out["default follows the input"] = cell.unroll(STEPS, x)
    out["split"] = cell.unroll(STEPS, x, merge_outputs=False)
    out["list input"] = cell.unroll(2, [x[:, 0], x[:, 1]], begin_state=states_for(rng, cell))
    out["time major"] = backprop(
        lambda v: cell.unroll(STEPS, v, layout="TNC", merge_outputs=True), sequence(rng)
    )
    out["valid_length"] = backprop(
        lambda v: cell.unroll(STEPS, v, merge_outputs=True, valid_length=mx.nd.array([2, 4, 1])), x
    )
    outputs, _ = cell.unroll(2, mx.sym.var("x"), merge_outputs=False)
    graph = mx.sym.Group(outputs)
    out["symbolic"] = [graph.list_arguments(), graph.list_outputs(), graph.infer_shape(x=(5, 2, WIDTH))]
    return out


@case
def composite_cells(rng):
    rnn, out = mx.gluon.rnn, Out()
    chain = rnn.SequentialRNNCell()
    for cell in (
        rnn.LSTMCell(WIDTH),
        rnn.DropoutCell(0.5),
        rnn.ResidualCell(rnn.GRUCell(WIDTH)),
        rnn.ZoneoutCell(rnn.RNNCell(HIDDEN), 0.5, 0.5),
    ):
        chain.add(cell)
    two_way = rnn.BidirectionalCell(rnn.GRUCell(HIDDEN), rnn.LSTMCell(1))
    x = sequence(rng, "NTC")
    for name, cell in {"chain": chain, "bidirectional": two_way}.items():
        cell.initialize()
        cell.unroll(STEPS, x)
        fill(cell, rng)
        out[name] = [cell.state_info(BATCH), cell.unroll(STEPS, x, merge_outputs=True)]
    out["bidirectional, valid_length"] = two_way.unroll(
        STEPS, x, merge_outputs=True, valid_length=mx.nd.array([2, 4, 1])
    )
    out["cannot be stepped"] = raises(
        "cannot be stepped", two_way, x[:, 0], two_way.begin_state(batch_size=BATCH)
    )
    return out


@case
def layer_agrees_with_cells(rng):
    out, x = {}, sequence(rng)
    for kind in ("LSTM", "GRU"):
        layer = fill(getattr(mx.gluon.rnn, kind)(HIDDEN, input_size=WIDTH, prefix="r_"), rng)
        cell = getattr(mx.gluon.rnn, kind + "Cell")(HIDDEN, input_size=WIDTH, prefix="r_l0_")
        cell.initialize()
        for name, param in cell.collect_params().items():
            param.set_data(layer.collect_params()[name].data())
        out[kind] = [layer(x), cell.unroll(STEPS, x, layout="TNC", merge_outputs=True)[0]]
    dropping = fill(mx.gluon.rnn.LSTM(HIDDEN, 2, dropout=0.9, input_size=WIDTH), rng)
    out["dropout is off in prediction"] = dropping(x)
    wide = fill(mx.gluon.rnn.GRU(HIDDEN, input_size=WIDTH, dtype="float64"), rng)
    out["float64"] = wide(x.astype("float64")).dtype == np.float64
    return out
