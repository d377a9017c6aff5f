"""On an accelerator too, arithmetic happens as written, and NaN survives a maximum."""

import pytest

from tests.compiler import test_fences as formulas

pytestmark = pytest.mark.default_settings


@pytest.mark.parametrize("run", [formulas.eager, formulas.recorded, formulas.compiled_step])
def test_each_operation_rounds_its_own_result(run, device, tmp_path):
    with device:
        formulas.test_each_operation_rounds_its_own_result(run, tmp_path)


def test_so_do_a_loop_and_a_gradient(device):
    with device:
        formulas.test_the_body_of_a_loop_is_kept_as_written_too()
        formulas.test_so_is_a_gradient()
