"""Nested arguments are taken apart into arrays and a Nest, and put together again."""

from collections import namedtuple

from gluonjax import nd, np
from gluonjax._tracing.arguments import flatten, unflatten

Pair = namedtuple("Pair", "left right")


def test_a_nest_gives_back_containers_constants_and_flavours():
    arrays = []
    nest = flatten([nd.ones(1), {"mask": Pair(np.ones(2), None), "rate": 0.5}, (), {}], arrays)
    assert nest.paths() == ["/0", "/1/mask/0"] and nest.constants() == [None, 0.5]
    assert unflatten(nest, "ab") == ["a", {"mask": Pair("b", None), "rate": 0.5}, (), {}]
    first, keywords, *_ = unflatten(nest, [nd.zeros(1), nd.zeros(2)])
    assert type(first) is nd.NDArray and type(keywords["mask"].left) is np.ndarray


def test_nests_are_equal_only_if_one_trace_can_serve_both():
    x = nd.ones(1)
    values = [x, np.ones(1), None, 1, 1.0, True, [], (), {}, [x], (x,), {"a": x}, {"b": x}]
    assert len({flatten(value, []) for value in values}) == len(values)
    assert flatten([x, 2], []) == flatten([nd.zeros((2, 3)), 2], [])
