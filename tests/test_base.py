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


@pytest.mark.parametrize(
    ("second", "first", "names"),
    [
        (mx.optimizer.optimizer, mx.optimizer, "Optimizer SGD Adam Updater get_updater create register"),
        (mx.gluon.block, mx.gluon, "Parameter ParameterDict DeferredInitializationError"),
        (mx.gluon.block, mx.gluon.utils, "HookHandle"),
        (mx.gluon.parameter, mx.gluon.utils, "shape_is_known"),
    ],
)
def test_names_are_found_in_the_modules_where_mxnet_has_them(second, first, names):
    assert all(getattr(second, name) is getattr(first, name) for name in names.split())
