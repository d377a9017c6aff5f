import pytest

from gluonjax import nd, sym


def test_concat_solves_for_one_unknown_size():
    a, b, c = map(sym.var, "abc")
    shapes, _, _ = (sym.concat(a, b, dim=1) + c).infer_shape(a=(2, 0), b=(2, 4), c=(2, 7))
    assert shapes[0] == (2, 3)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda x: x.sum(axis=2), (0, 6)),
        (lambda x: sym.tile(x, (1, 2, 1)), (0, 12, 4)),
        (lambda x: sym.Pooling(x, kernel=2, stride=2), (0, 6, 2)),
        (lambda x: x.reshape((0, -1)), (0, 24)),
        (lambda x: x.reshape((-3, 0)), (0, 4)),
    ],
)
def test_an_unknown_batch_size_leaves_the_other_sizes_known(build, expected):
    assert build(sym.var("x")).infer_shape_partial(x=(0, 6, 4))[1] == [expected]


def test_zeros_take_their_batch_size_from_the_graph_when_run():
    graph = sym.zeros((0, 3)) + sym.var("x")
    assert graph.eval(x=nd.ones((5, 3)))[0].asnumpy().tolist() == [[1] * 3] * 5


def test_facts_flow_back_through_a_chain_deeper_than_the_recursion_limit():
    value = first = sym.var("first")
    for _ in range(5000):
        value = sym.relu(value)
    graph = value + sym.var("last")
    assert graph.infer_shape(last=(2, 3))[0] == [(2, 3), (2, 3)]
    assert graph(first=first * 2).list_arguments() == ["first", "last"]
