"""Programs written against MXNet's API give the results that were recorded from MXNet."""

import pytest
from tests.parity import run

CASES = run.discover(run.HERE / "cases", run.HERE / "expected")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_matches_mxnet(case):
    assert case.load_error == ""
    assert run.check(case, run.HERE / "expected") == []
