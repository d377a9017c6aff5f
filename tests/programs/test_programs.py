"""A few random programs agree on every route. tests/soak/check_programs.py runs many."""

import pytest

import gluonjax as mx
from tests.programs import running
from tests.programs.changing import CHANGING, RESIZED
from tests.programs.comparing import ROUTES, Route, check
from tests.programs.generator import generate
from tests.programs.program import features, walk
from tests.programs.shrinking import shrink

SEEDS = [3764, 2740]
"""Each takes seconds to compile, so these are picked for how much they have in them."""


def test_every_route_agrees_with_the_eager_one():
    counts, failures = check(SEEDS, shrinks=0)
    assert not failures
    assert [counts[route.name, "trained"] for route in ROUTES] == [len(SEEDS)] * len(ROUTES)
    assert counts["hybridized", "gradients"] > 10
    wanted = ["write through a view", "lookup in a body", "batch norm", "shared parameters"]
    assert [name for name in wanted if not counts["feature", name]] == []


def test_state_that_changes_between_calls_is_followed_and_files_serve_other_shapes():
    counts, failures = check(SEEDS[:1], CHANGING, shrinks=0)
    assert not failures and [counts[route.name, "trained"] for route in CHANGING] == [1, 1]
    counts, failures = check([4, 5], [RESIZED], shrinks=0)
    assert not failures and counts[RESIZED.name, "other shapes"] and counts[RESIZED.name, "refused shapes"]


def test_a_gradient_that_is_slightly_wrong_is_reported():
    def run(program, prefix):
        seen = running.eager(mx, program)
        return {key: value * 1.001 if key[1] == "gradient" else value for key, value in seen.items()}

    _, (failure,) = check(SEEDS[:1], [Route("faulty", run)], shrinks=0)
    assert failure.startswith("faulty disagrees: gradient") and "def hybrid_forward" in failure


def smallest_with(feature):
    program = next(each for each in map(generate, range(1000)) if feature in features(each))
    return program, shrink(program, lambda each: feature in features(each))


def test_shrinking_leaves_only_what_a_failure_needs():
    program, small = smallest_with("two lookups")
    assert len(list(walk(program.body))) > 5
    assert [each.features for each in walk(small.body)] == [("lookup",)] * 2


@pytest.mark.parametrize("feature", ["outer write", "write to an input", "index array write"])
def test_what_a_file_cannot_hold_is_refused(feature, tmp_path):
    program, route = smallest_with(feature)[1], ROUTES[-1]
    with pytest.raises(mx.MXNetError, match=route.refusal(program)):
        route.run(program, tmp_path / "net")
