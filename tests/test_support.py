"""The comparisons that tests share do not pass on NaN."""

import numpy as np
import pytest

from tests.programs.comparing import _differs
from tests.support import assert_close, assert_differs

HOLED = np.array([1, np.nan])


@pytest.mark.parametrize("comparison", [assert_close, assert_differs])
def test_nan_is_neither_close_nor_different(comparison):
    with pytest.raises(AssertionError):
        comparison([HOLED], [HOLED])


def test_random_programs_do_not_agree_by_an_infinite_tolerance():
    assert _differs(np.array([5.0, 5.0]), np.array([1, np.inf]))
    assert _differs(HOLED, HOLED)
