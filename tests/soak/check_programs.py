"""Many random programs agree on every route. `make programs` also gives them to MXNet."""

from tests.programs.changing import CHANGING, RESIZED
from tests.programs.comparing import ROUTES, check, summary

SEEDS = [848, *range(1000, 1200)]
"""The first writes to an array from outside a loop, which is rare, and which every graph must refuse."""


def test_every_route_agrees_with_the_eager_one():
    counts, failures = check(SEEDS, [*ROUTES, *CHANGING, RESIZED])
    print(f"\n{summary(counts)}")
    assert not failures
    assert counts[RESIZED.name, "other shapes"] > 0.2 * len(SEEDS)
    for route in (*ROUTES, *CHANGING):
        assert counts[route.name, "trained"] > 0.85 * len(SEEDS)
        assert counts[route.name, "refused"] > 0
        assert counts[route.name, "ill-conditioned"] < 0.02 * len(SEEDS)
