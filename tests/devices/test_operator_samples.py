"""Every operator and its gradient in the forms that accelerators get, which must lower for CUDA and TPUs."""

import numpy
import pytest

import gluonjax as mx
from gluonjax._core.errors import MXNetError
from tests.devices import backends
from tests.ops import test_operators as table
from tests.ops.numpy import test_table as numpy_table
from tests.ops.numpy.rows import GROUPS, INPUTS, SMOOTH
from tests.ops.numpy.together import differentiated
from tests.ops.rows import ROWS, run


@pytest.fixture
def lowered(monkeypatch):
    return backends.also(backends.lower_for_both, monkeypatch)


def batches(condition):
    rows = [row for row in ROWS if not row.rejected and condition(row)]
    return pytest.mark.parametrize(
        "rows", table.batches(rows, 48), ids=lambda rows: f"{rows[0].op}-to-{rows[-1].op}"
    )


@batches(lambda row: row.moments is None)
def test_values_and_gradients(rows, device, lowered):
    with device:
        results = table.run_together(table.hybridized(*rows), rows, [row.arrays() for row in rows])
    for row, (outputs, after, gradients) in zip(rows, results, strict=True):
        table.check_results(row, outputs, after)
        if row.wrt():  # the CPU's are checked against finite differences
            table.assert_same(gradients, run(mx, row, row.arrays(), row.wrt())[2], row)
    assert lowered or device.device_type == "tpu"


@batches(lambda row: row.moments is not None)
def test_samplers(rows, device, lowered):
    with device:
        results = table.run_together(table.hybridized(*rows), rows, [row.arrays() for row in rows])
    for row, ((drawn, *_), _, _) in zip(rows, results, strict=True):
        standard_error = drawn.std(-1) / numpy.sqrt(drawn.shape[-1])
        assert numpy.all(abs(drawn.mean(-1, "float64") - row.moments[0]) <= 5 * standard_error + 1e-6), row


def _is_eig(row):
    return "eig(" in row.text or "eigvals(" in row.text


@pytest.mark.parametrize("group", GROUPS)
def test_numpy_values_and_gradients(group, device, lowered):
    rows = [row for row in GROUPS[group] if not _is_eig(row)]
    expected = differentiated(rows, INPUTS, set(SMOOTH))[0]
    with device:
        inputs, results, _ = differentiated(rows, INPUTS, set(SMOOTH))
    assert lowered or device.device_type == "tpu"
    for row, own, outputs, on_cpu in zip(rows, inputs, results, expected, strict=True):
        numpy_table.check(row, outputs)
        for name in set(own).intersection(SMOOTH):
            numpy.testing.assert_allclose(own[name].grad, on_cpu[name].grad, 1e-3, 1e-4, err_msg=str(row))


def test_eig_is_refused_by_name_for_a_tpu(tmp_path):
    block = mx.gluon.nn.HybridLambda(lambda F, x: F.np.linalg.eigvals(x))
    with pytest.raises(MXNetError, match=r"(?s)eigvals.*a TPU cannot compute it"):
        block.export_hlo(tmp_path / "model", mx.np.eye(2), platforms="tpu")
