import jax
import pytest

from gluonjax._execution.xla import library, toolchain


@pytest.fixture
def lanes():
    if not toolchain.c_compiler():
        pytest.skip("this machine cannot have the C lowerings")
    assert library.lanes()
    return library.lanes()


@pytest.fixture
def targets(lanes, monkeypatch):
    """The functions in C for which a call has been lowered."""
    found, ffi_call = set(), jax.ffi.ffi_call
    monkeypatch.setattr(jax.ffi, "ffi_call", lambda name, *a, **k: found.add(name) or ffi_call(name, *a, **k))
    return found
