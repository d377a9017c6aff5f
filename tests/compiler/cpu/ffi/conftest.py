import pytest

from gluonjax._execution.xla import library, toolchain


@pytest.fixture
def lanes():
    if not toolchain.c_compiler():
        pytest.skip("this machine cannot have the C lowerings")
    assert library.lanes()
    return library.lanes()
