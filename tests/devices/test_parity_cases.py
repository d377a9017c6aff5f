"""The parity cases with their inputs on an accelerator, while the default context stays the CPU."""

import pytest

import gluonjax as mx
from gluonjax._core import settings
from gluonjax._execution import tiers
from tests.devices import stand_in
from tests.parity import run
from tests.parity.test_parity import CASES, switches_off_afterwards  # noqa: F401

ABOUT_THE_CPU = """
    contexts.* files.dense_bytes files.sparse_and_numpy_bytes ndarray.default_dtypes
    numpy_api.creation_and_dtypes sparse.row_sparse_construction files.export
""".split()  # noqa: SIM905
"""Their recorded answers name a CPU, or they bind what they have loaded without moving it."""
NEED_THE_DEFAULT = ["data.augmenters", "numpy_api.regression_from_scratch_and_concise", "training.mlp"]
"""As in MXNet, a dataset's labels and an augmenter's means are made on the default context."""


_OWN_SETTINGS = {}
"""They are part of every kernel's key, so what runs in NumPy here does not do so in other tests."""


@pytest.fixture(autouse=True)
def stand_in_starts_in_numpy(request, monkeypatch):
    """That finds a wrong context as surely, and sooner. `GLUONJAX_ENGINE=xla` compiles all."""
    if request.config.getoption("--device") == "stand-in":
        monkeypatch.setattr(tiers, "platform_of", lambda ctx: "cpu")
        monkeypatch.setattr(settings, "_by_precision", _OWN_SETTINGS)


@pytest.mark.parametrize(
    "case", [case for case in CASES if not any(map(case.matches, ABOUT_THE_CPU))], ids=lambda case: case.id
)
def test_matches_mxnet(case, device, monkeypatch):
    stand_in.make_inputs_on(device, monkeypatch)
    with device if case.id in NEED_THE_DEFAULT else mx.Context("cpu"):
        assert run.check(case, run.HERE / "expected") == []
