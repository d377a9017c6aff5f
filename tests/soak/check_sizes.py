"""Every sample of an operator in other shapes. The default run takes only some of them."""

import numpy as np
import pytest

from gluonjax._core.settings import Engine
from tests.execution.numpy.sizes import ND_ROWS, NP_ROWS, Witness, vary_nd_row, vary_np_row

PARTS = 20


@pytest.mark.filterwarnings("ignore:All-NaN slice")  # `nanmax` is NumPy's own, and warns as it does
@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize(("rows", "vary"), [(ND_ROWS, vary_nd_row), (NP_ROWS, vary_np_row)], ids=["nd", "np"])
def test_symbols_change_nothing(change, rows, vary, part):
    change(engine=Engine.NUMPY)
    with Witness().watching() as witness:
        for row in rows[part * len(rows) // PARTS : (part + 1) * len(rows) // PARTS]:
            vary(row, np.random.RandomState(part))
    assert witness.differences == []
    assert witness.compared
