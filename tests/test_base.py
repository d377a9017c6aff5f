import pytest

import gluonjax as mx


def test_the_data_folder_follows_the_environment(monkeypatch):
    monkeypatch.setenv("MXNET_HOME", "elsewhere")
    assert mx.base.data_dir() == mx.util.getenv("MXNET_HOME") == "elsewhere"
    mx.util.setenv("MXNET_HOME", None)
    assert mx.base.data_dir().endswith("mxnet")


def test_asking_for_the_c_library_says_that_there_is_none():
    with pytest.raises(AttributeError, match="no C library"):
        mx.base._LIB  # noqa: B018


def test_the_bulk_size_is_restored():
    with mx.engine.bulk(5):
        assert mx.engine.set_bulk_size(7) == 5
    assert mx.engine.set_bulk_size(0) == 0
