"""What a notebook shows of blocks, symbols, parameters and sparse arrays."""

import copy
import json

import numpy as np
import pytest

from gluonjax import gluon, nd, sym
from gluonjax.gluon import nn, rnn
from tests.display.pages import Page
from tests.support import stack

IMAGES = (2, 3, 8, 8)
CONV_FLOPS, DENSE_FLOPS = 2 * (2 * 4 * 6 * 6) * (3 * 3 * 3), 2 * 2 * 144 * 3
ROWS = [
    ["0", "Conv2D", "(2, 4, 6, 6)", "112", f"{CONV_FLOPS:,}"],
    ["1", "Dense", "(2, 3)", "435", f"{DENSE_FLOPS:,}"],
]


def small_net():
    return stack(nn.Conv2D(4, 3, activation="relu"), nn.Dense(3))


class Residual(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.body = stack(nn.Dense(4, in_units=4), nn.Activation("relu"), nn.Dense(4, in_units=4))

    def hybrid_forward(self, F, x):
        return F.relu(self.body(x) + x)


class Gluon2(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.dense, self.calls = nn.Dense(3, prefix=""), 0

    def forward(self, x):
        self.calls += 1
        return nd.dot(self.dense(x), self.dense(x).T)


@pytest.mark.parametrize("hybrid", [False, True])
def test_a_called_block_shows_shapes_counts_and_flops(hybrid):
    net = small_net()
    net.initialize()
    net.hybridize(hybrid)
    net(nd.ones(IMAGES))
    page = Page(net)
    assert page.rows == ROWS
    assert f"convolutions: {CONV_FLOPS + DENSE_FLOPS:,}" in page.text and "Parameters: 547," in page.text
    assert [box[0] for box in page.boxes] == ["input", "Conv2D", "Dense"] * hybrid
    assert Page(net[1]).rows == [["dense0", *ROWS[1][1:]]]
    assert Page(copy.deepcopy(net)).rows[1] == ["1", "Dense", "", "435", "?"]


def test_flops_without_a_graph_are_those_that_the_graph_gives():
    for layer, shape in [(nn.Conv1DTranspose(4, 3, 2), (2, 2, 5)), (rnn.GRU(3), (4, 2, 5))]:
        layer.initialize()
        layer(nd.ones(shape))
        imperative = Page(layer).rows[0][-1]
        layer.hybridize()
        layer(nd.ones(shape))
        assert int(imperative.replace(",", "")) == pytest.approx(
            int(Page(layer).rows[0][-1].replace(",", "")), rel=0.1
        )


def test_layers_that_multiply_by_no_weight_show_no_flops():
    net = stack(nn.Embedding(5, 3), nn.ReflectionPad2D(1))
    net.initialize()
    net(nd.ones((1, 2, 3)))
    assert [row[-1] for row in Page(net).rows] == ["0", "0"]


def test_a_block_that_never_ran_shows_what_is_known_and_stays_as_it_was(compilations):
    net = stack(nn.Dense(3, in_units=2), nn.Dense(5))
    assert Page(net).rows == [["0", "Dense", "", "9", "?"], ["1", "Dense", "", "?", "?"]]
    net.initialize()
    assert Page(net.collect_params()).rows[1:3] == [
        ["dense0_bias", "(3,)", "float32", "write", "cpu(0)", "3"],
        ["dense1_weight", "(5, ?)", "float32", "write", "deferred", "?"],
    ]
    assert net[1].weight.shape == (5, 0) and compilations.take() == 0


def test_displaying_runs_and_compiles_nothing_and_follows_the_latest_call(compilations):
    net = Gluon2()
    net.initialize()
    net.hybridize()
    net(nd.ones((5, 2)))
    calls, before = net.calls, sym.relu(sym.var("x")).name
    compilations.take()
    page = Page(net)
    assert page.rows == [["dense", "Dense", "(5, 3)", "9", "120"]]  # it is called twice
    assert f"convolutions: {120 + 2 * 5 * 5 * 3}" in page.text
    assert (net.calls, compilations.take()) == (calls, 0)
    assert sym.relu(sym.var("x")).name == f"relu{int(before[4:]) + 1}"
    net.dense = nn.Dense(7)
    assert Page(net).rows == [["dense", "Dense", "", "?", "?"]]


def test_a_net_that_only_a_compiled_step_ran_has_its_shapes():
    net = small_net()
    net.initialize()
    step = gluon.Trainer(net.collect_params(), "sgd").compile(lambda x: net(x) ** 2)
    step(nd.ones((1, *IMAGES[1:]))), step(nd.ones(IMAGES))
    assert Page(net).rows == ROWS


def test_a_deep_net_is_folded_into_its_blocks_and_its_symbol_into_its_branches():
    net = stack(*[stack(*[Residual() for _ in range(3)]) for _ in range(3)])
    net.initialize()
    net.hybridize()
    net(nd.ones((2, 4)))
    page = Page(net)
    assert [box[0] for box in page.boxes] == ["input", *["HybridSequential", "elemwise_add", "relu"] * 9]
    assert page.tables[0][:2] == [
        ["0", "HybridSequential", "(2, 4)", "120", "384"],
        ["   0.0", "Residual", "(2, 4)", "40", "128"],
    ]
    assert len(page.tables[1]) == 3 + 9 + 9 + 27
    boxes = Page(net(sym.var("data", shape=(2, 4)))).boxes
    assert [box[:2] for box in boxes[1:]] == [
        ["4 operators", "2\N{MULTIPLICATION SIGN}4"],
        ["relu", boxes[0][1]],
    ] * 9


def test_a_symbol_and_its_block_list_operators():
    data = sym.var("data", shape=(2, 5))
    out = sym.FullyConnected(data, num_hidden=3, name="fc")
    rows = [["data", "input", "(2, 5)", "", ""], ["fc", "FullyConnected", "(2, 3)", "18", "60"]]
    block = gluon.SymbolBlock(out, data)
    assert Page(out).rows == Page(block).rows == rows
    assert Page(sym.relu(sym.var("x"), name="r")).rows[1] == ["r", "relu", "?", "0", "0"]


def test_what_cannot_be_shown_falls_back_to_repr():
    mistaken = sym.var("a", shape=(2,)) + sym.var("b", shape=(3,))
    assert mistaken._repr_html_() is None
    assert nn.Dense.__new__(nn.Dense)._repr_html_() is None


def test_a_huge_graph_is_counted():
    nodes = [{"op": "null", "name": "x", "inputs": []}]
    nodes += [{"op": "relu", "name": f"r{at}", "inputs": [[at, 0, 0]]} for at in range(3100)]
    page = Page(sym.load_json(json.dumps({"nodes": nodes, "arg_nodes": [0], "heads": [[3100, 0, 0]]})))
    assert page.rows == [["relu", "3,100"]]


def test_sparse_arrays_show_their_first_entries_and_stay_small():
    ids = np.arange(0, 1_000_000, 4)
    rows = nd.sparse.row_sparse_array((np.full((len(ids), 2), 1.5, "float32"), ids), shape=(1_000_000, 2))
    page = Page(rows)
    assert page.rows[:2] == [["0", "1.5", "1.5"], ["4", "1.5", "1.5"]] and len(page.html) < 5000
    assert "250,000 of 1,000,000 rows stored (25%)" in page.text
    matrix = nd.sparse.csr_matrix(([7.0, 8.0], [2, 0], [0, 1, 1, 2]), shape=(3, 4))
    assert Page(matrix).rows == [["0", "2", "7"], ["2", "0", "8"]]
    assert 'd="M2 0h1v1h-1zM0 2h1v1h-1z"' in Page(matrix).html
    assert "0 of 12 values" in Page(nd.sparse.zeros("csr", (3, 4))).text
    assert not hasattr(nd.ones(1), "_repr_html_")


def test_a_layer_whose_output_is_a_view_has_the_views_shape():
    class Halves(gluon.HybridBlock):
        def forward(self, x):
            return (x + 1).reshape(2, -1)[1]

    net = stack(Halves(), nn.Activation("relu"))
    net.hybridize()
    net(nd.ones(6))
    assert [row[2] for row in Page(net).rows] == ["(3,)", "(3,)"]
