import os

import jax
import numpy as np
import pytest

import gluonjax as mx
from tests.support import Compilations

# The tests compile thousands of small programs, and LLVM's optimizations would be most of the time.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
jax.config.update("jax_num_cpu_devices", 2)
mx.compat.install()


@pytest.fixture(autouse=True)
def fresh_state():
    """Every test starts with the same random state and name counters."""
    mx.random.seed(0)
    np.random.seed(0)
    with mx.name.NameManager():
        yield


@pytest.fixture
def rng():
    return np.random.RandomState(0)


@pytest.fixture
def compilations():
    with Compilations() as counter:
        yield counter
