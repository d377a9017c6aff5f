"""Every public name of MXNet 1.9.1 is there, at each of its paths, or is on the list of what is not."""

import importlib
import pkgutil
from fnmatch import fnmatchcase

import pytest

from gluonjax._alias import names, unsupported


def exists(module, name):
    try:
        pkgutil.resolve_name(f"{module}:{name}")
    except (ImportError, AttributeError):
        return False
    return True


@pytest.fixture(scope="module")
def public():
    """For each public name, its path where MXNet defines it, and whether it is here."""
    recorded, found = names.recorded(1), []
    for module, entries in recorded.items():
        for name, entry in entries.items() if module != "numpy" else ():
            home = f"{module}.{name}"
            if isinstance(entry, str):
                home = entry.replace(":", ".")
                entry = recorded.get(entry.partition(":")[0], {}).get(entry.partition(":")[2])
            for member in ["", *(f".{each}" for each in (entry if isinstance(entry, list) else ()))]:
                if "._" not in f"{module}.{name}{member}" and ("._" not in home or ".gen_" in home):
                    found.append((f"{module}.{name}{member}", home + member, exists(module, name + member)))
    return found


def test_every_public_name_is_there_or_on_the_list(public):
    assert len(public) > 8000
    missing = [(path, home) for path, home, is_here in public if not is_here]
    assert [p for p, home in missing if not (unsupported.reason_for(p) or unsupported.reason_for(home))] == []


def test_every_entry_of_the_list_is_of_something_missing(public):
    missing = {each[6:] + "." for path, home, is_here in public if not is_here for each in (path, home)}
    for pattern in set(" ".join(unsupported.REASONS.values()).split()) - {"base._LIB"}:
        assert any(fnmatchcase(path, f"{pattern}.*") for path in missing), pattern


def test_what_is_on_the_list_raises_by_name_and_says_why():
    import mxnet as mx

    with pytest.raises(ImportError, match=r"mxnet\.rtc is not supported by gluonjax: it compiles CUDA"):
        importlib.import_module("mxnet.rtc")
    with pytest.raises(AttributeError, match=r"mxnet\.io\.io\.check_call is not .*: there is no C library"):
        _ = mx.io.io.check_call


def test_a_module_hands_on_what_mxnets_imports():
    import mxnet as mx
    from mxnet.gluon.nn.basic_layers import HybridBlock
    from mxnet.image.detection import RandomOrderAug

    assert (HybridBlock, RandomOrderAug) == (mx.gluon.HybridBlock, mx.image.RandomOrderAug)
    assert not hasattr(mx.gluon.nn.basic_layers, "RandomOrderAug")
