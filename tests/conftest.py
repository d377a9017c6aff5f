import gc
import os

import jax
import numpy as np
import pytest

import gluonjax as mx
from tests.support import Compilations

# The tests compile thousands of small programs, and LLVM's optimizations would be most of the time.
QUICK_TO_COMPILE = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
if jax.__version_info__[:3] <= (0, 10, 2):  # a later XLA has no other emitters, and aborts on this flag
    QUICK_TO_COMPILE += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", QUICK_TO_COMPILE)
jax.config.update("jax_num_cpu_devices", 8)
mx.compat.install()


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
    with Compilations() as counter:
        yield counter
