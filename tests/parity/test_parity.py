"""Programs written against MXNet's API give the results that were recorded from MXNet."""

import pytest
from tests.parity import run

CASES = run.discover(run.HERE / "cases", run.HERE / "expected")


@pytest.fixture(autouse=True)
def switches_off_afterwards():
    """A case may end in NumPy mode, which the next test of another file does not expect."""
    yield
    run.reset_globals()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_matches_mxnet(case):
    assert case.load_error == ""
    assert run.check(case, run.HERE / "expected") == []
