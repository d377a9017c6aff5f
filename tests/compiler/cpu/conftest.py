import pytest

from gluonjax._execution.xla import library, toolchain


@pytest.fixture(params=["in C", "without C"] if toolchain.c_compiler() else ["without C"])
def lanes(request, monkeypatch, change):
    """The test runs as on a machine that has a C compiler, and as on one that has none."""
    if request.param == "in C":
        assert library.lanes()
    else:
        monkeypatch.setattr(library, "lanes", lambda: 0)
        monkeypatch.setattr(library, "has_rows", lambda: False)
    change()
    return library.lanes()
