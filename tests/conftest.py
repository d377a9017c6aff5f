import gc
import itertools
import os

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax._core import settings
from gluonjax._execution.tiers import Tiers
from tests.support import ROOT, Compilations

# The tests compile thousands of small programs, and LLVM's optimizations would be most of the time.
QUICK_TO_COMPILE = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
if jax.__version_info__[:3] <= (0, 10, 2):  # a later XLA has no other emitters, and aborts on this flag
    QUICK_TO_COMPILE += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", QUICK_TO_COMPILE)
jax.config.update("jax_num_cpu_devices", 8)
mx.compat.install()


FOLDERS = {
    "xla": ["compiler", "execution/xla"],
    "each_engine": ["ops", "parity", "programs"],
}
"""The markers that whole folders have."""


def pytest_addoption(parser):
    parser.addoption("--promote-early", action="store_true", help="move programs to XLA in their first calls")
    parser.addoption(
        "--device",
        choices=["stand-in", "h100", "gpu", "tpu"],
        default="stand-in",
        help="what tests/devices runs on. h100 is the stand-in, with each program also compiled for an H100",
    )


def pytest_configure(config):
    if config.getoption("--promote-early"):
        turns = itertools.cycle([False, True, False])  # so the engines alternate within a run, too
        # Tests repeat a seeded draw to the bit, so a sampler moves in its first call.
        Tiers._is_due = lambda self, kernel, on_host: kernel.draws or next(turns)
        Tiers._is_best_in_numpy = lambda *_: False


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for marker, folders in FOLDERS.items():
            if any(item.path.is_relative_to(ROOT / "tests" / each) for each in folders):
                item.add_marker(marker)
        if "compilations" in getattr(item, "fixturenames", ()):
            item.add_marker("xla")


def pytest_collection_finish():
    """What is loaded by now stays, and JAX's caches only grow: the collector need not keep walking them."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def fresh_state():
    """Every test starts with the same random state and name counters."""
    mx.random.seed(0)
    np.random.seed(0)
    with mx.name.NameManager():
        yield


@pytest.fixture(autouse=True)
def xla_if_marked(request):
    if request.node.get_closest_marker("xla") and settings.current_settings().engine != settings.Engine.XLA:
        request.getfixturevalue("monkeypatch").setenv("GLUONJAX_ENGINE", "xla")
        request.getfixturevalue("change")()


@pytest.fixture(autouse=True, scope="session")
def private_cache_folder(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def numpy_mode():
    mx.npx.set_np()
    yield
    mx.npx.reset_np()


@pytest.fixture
def rng():
    return np.random.RandomState(0)


@pytest.fixture
def compilations():
    """A test that counts these runs on XLA from its first call, as programs do on an accelerator."""
    with Compilations() as counter:
        yield counter


@pytest.fixture
def change(monkeypatch):
    """Changes gluonjax's settings until the test ends."""
    monkeypatch.setattr(settings, "_chosen", {})
    monkeypatch.setattr(settings, "_by_precision", dict(settings._by_precision))
    return settings.change_settings
