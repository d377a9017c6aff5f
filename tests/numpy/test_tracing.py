"""`mx.np` in graphs: hybridized blocks, compiled steps, symbols and their files."""

import json

import numpy
import pytest

import gluonjax as mx
from gluonjax import MXNetError, autograd, gluon, nd, np, sym
from tests.support import assert_close

VALUES = numpy.array([[3, -1, 2], [-4, 5, 1]], "float32")


def hybridized(function):
    net = gluon.nn.HybridLambda(function)
    net.hybridize()
    return net


def test_each_flavour_has_its_own_trace():
    net = hybridized(lambda F, x: x[0, 0] > 0)
    results = [net(make(VALUES)) for make in (np.array, nd.array)]
    assert [(type(r), r.shape, r.dtype) for r in results] == [
        (np.ndarray, (), bool),
        (nd.NDArray, (1,), numpy.float32),
    ]


def test_one_trace_serves_all_sizes_but_not_all_ranks():
    traced = []

    def last(F, x):
        traced.append(x.ndim)
        return x.swapaxes(0, x.ndim - 1)

    net = hybridized(last)
    assert [net(np.ones(shape)).shape for shape in ((2, 3), (4, 3), (1, 2, 3))] == [(3, 2), (3, 4), (3, 2, 1)]
    assert traced == [2, 3]


@pytest.mark.each_engine
def test_a_trace_tells_a_view_from_a_copy():
    class Net(gluon.HybridBlock):
        def forward(self, x):
            pairs = (x, x), (x, x[0]), (x, x.copy()), (x[0], x[1]), (x * 3, x * 3)
            return [np.shares_memory(*pair) for pair in pairs]

    net, x = Net(), np.ones((2, 2))
    net.hybridize()
    x.attach_grad()
    for records in (False, True):
        with autograd.record() if records else autograd.pause():
            assert [each.item() for each in net(x)] == [True, True, False, False, False]


def test_forward_alone_traces_creation_masks_and_writes():
    class Net(gluon.HybridBlock):
        def forward(self, x):
            y = x + np.arange(3) * np.array([1, 1, 2])
            y[y < 0] = 0
            y[0] += 1
            return y[y > 2].sum(), np.shares_memory(x, x)

    net = Net()
    net.hybridize()
    assert [each.item() for each in net(np.array(VALUES))] == [4 + 7 + 6 + 5, True]


def test_a_compiled_step_takes_and_gives_arrays_of_np():
    weight = gluon.Parameter("weight", shape=(3,), init="ones")
    weight.initialize()
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1})
    step = trainer.compile(lambda x: (np.dot(x, weight.data()).sum(), (x > 0).sum()))
    loss, count = step(np.array(VALUES), batch_size=2)
    assert [(type(r), r.shape, r.dtype, r.item()) for r in (loss, count)] == [
        (np.ndarray, (), "float32", 6),
        (np.ndarray, (), "int64", 4),
    ]
    assert_close(weight.data(), 1 - VALUES.mean(0))


def test_a_loop_keeps_the_flavour_and_gets_64_bits_for_a_count():
    def count(F, x):
        step = lambda row, total: ([], total + (row > 0).sum().astype("float32"))  # noqa: E731
        return F.contrib.foreach(step, x, F.np.zeros(()))[1]

    result = hybridized(count)(np.array(VALUES))
    assert (type(result), result.shape, result.item()) == (np.ndarray, (), 4)


def test_symbols_are_written_in_mxnets_operators_and_read_back():
    x = sym.var("x", shape=(0, 3)).as_np_ndarray()
    graph = sym.np.sum(x[1, 1:] * 2 + sym.np.ones(2), name="total")
    document = json.loads(graph.tojson())
    assert [node["op"] for node in document["nodes"][1:]] == [
        *("slice", "_np_squeeze", "_npi_multiply_scalar", "_npi_ones", "_npi_add", "_np_sum")
    ]
    assert (document["attrs"]["is_np_shape"], document["nodes"][0]["attrs"]["__shape__"]) == (
        ["int", 1],
        "(-1, 3)",
    )
    assert (type(graph), graph.name) == (sym.np._Symbol, "total")
    assert sym.load_json(graph.tojson()).eval(x=np.array(VALUES))[0].asnumpy() == 14


@pytest.mark.parametrize(
    ("op", "attrs", "inputs", "expected"),
    [
        ("_npi_take", {"mode": "raise"}, [0, 1], VALUES[[-1, -1]]),
        ("_npi_delete", {"axis": "0"}, [0, 1], VALUES[:1]),
        ("_npi_multiply_scalar", {"scalar": "0.5"}, [1], [-0.5, -0.5]),
        ("Concat", {"dim": "None"}, [0], VALUES.ravel()),
        ("_npi_pad", {"pad_width": "[[1,0]]", "constant_values": "3"}, [1], [3, -1, -1]),
        ("_full", {"shape": "()", "value": "3"}, [], numpy.float32(3)),
        ("_split_v2", {"indices": "[]", "sections": "2", "axis": "1"}, [0], VALUES[:, :2]),
    ],
)
def test_a_file_of_numpy_mode_has_mxnets_meaning(op, attrs, inputs, expected):
    nodes = [{"op": "null", "name": name, "inputs": []} for name in "xk"]
    nodes.append({"op": op, "name": "y", "attrs": attrs, "inputs": [[at, 0] for at in inputs]})
    marks = {"is_np_shape": ["int", 1], "mxnet_version": ["int", 20000]}
    graph = sym.load_json(json.dumps({"nodes": nodes, "heads": [[2, 0]], "attrs": marks}))
    assert_close(graph.eval(x=np.array(VALUES), k=np.array([-1, -1], "int32"))[0], expected)


def test_a_write_under_a_mask_is_exported_as_a_choice():
    def masked(F, x):
        y = x.copy()
        y[x[:, 0] < 0] = 9
        y[x < 0] = x[0, 1:]
        return y

    net = hybridized(masked)
    expected = [[3, -1, 2], [2, 9, 9]]
    assert net(np.array(VALUES)).tolist() == expected
    graph, _ = net.export(None)
    assert 'mask_assign_tensor"' not in graph.tojson()
    assert graph.eval(data=np.array(VALUES))[0].asnumpy().tolist() == expected


def test_what_mxnet_1_cannot_read_is_said():
    with pytest.warns(UserWarning, match="_npi_floor_divide_scalar came with MXNet 2"):
        (sym.var("x").as_np_ndarray() // 2).tojson()
    net = hybridized(lambda F, x: F.np.nanmax(x))
    net(np.array(VALUES))
    with pytest.raises(MXNetError, match="no operator like"):
        net.export(None)


def test_mxnets_import_paths():
    from mxnet.ndarray import numpy as on_arrays
    from mxnet.numpy.multiarray import ndarray
    from mxnet.symbol.numpy import _Symbol

    assert on_arrays is mx.nd.np is np
    assert ndarray is np.ndarray
    assert type(mx.sym.np.random.uniform(size=2)) is _Symbol


@pytest.mark.parametrize("join", ["concatenate", "vstack"])
def test_an_empty_array_can_be_joined_and_split_off_again(join):
    net = hybridized(lambda F, full, empty: F.np.split(getattr(F.np, join)([full, empty, full]), [2, 2]))
    full, empty = np.array(VALUES), np.ones((0, 3))
    assert_close(list(net(full, empty)), [VALUES, VALUES[:0], VALUES])
    full.attach_grad()
    empty.attach_grad()
    with mx.autograd.record():
        parts = net(full, empty)
    mx.autograd.backward(list(parts))
    assert_close([full.grad, empty.grad], [numpy.full((2, 3), 2), VALUES[:0]])
