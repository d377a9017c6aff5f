import jax
import pytest

import gluonjax as mx
from tests.devices import backends, stand_in


@pytest.fixture
def gpus(monkeypatch):
    """The `Traffic` of two stand-ins."""
    return stand_in.install(monkeypatch)


@pytest.fixture
def device(request, monkeypatch):
    """The accelerator that `--device` names, with true float32 products. By default it is a stand-in."""
    name = request.config.getoption("--device")
    if name in ("gpu", "tpu"):
        with jax.default_matmul_precision("highest"):
            yield mx.Context(name)
        return
    stand_in.install(monkeypatch)
    if name == "h100":
        backends.also(backends.compile_for_h100, monkeypatch)
    yield mx.gpu(0)
