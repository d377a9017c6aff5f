"""Each stage's work is in proportion to the graph, and none recurses along it."""

import cProfile
import inspect
import sys

import pytest

from tests.soak.graphs import KINDS, stages


def calls(kind, nodes, folder):
    """How often each function is called, under a limit on recursion that the graph's length is over."""
    limit, profile = sys.getrecursionlimit(), cProfile.Profile()
    sys.setrecursionlimit(len(inspect.stack(0)) + 90)
    try:
        profile.runcall(list, stages(kind, nodes, folder))
    finally:
        sys.setrecursionlimit(limit)
    return {entry.code: entry.callcount for entry in profile.getstats()}


@pytest.mark.parametrize("kind", KINDS)
def test_no_function_is_called_in_the_square_of_the_nodes(kind, tmp_path):
    list(stages(kind, 30, tmp_path))  # so that what is cached for each operator is
    small, large = (calls(kind, nodes, tmp_path) for nodes in (70, 280))
    assert not {code: n for code, n in large.items() if n > 500 and n > 6 * small.get(code, n)}
