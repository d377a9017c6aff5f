"""The generated reference shows what a user can call."""

import re

from gluonjax import gluon, nd
from gluonjax._ops import OPERATORS
from manual import reference


def test_every_public_operator_is_listed_with_its_signature():
    text = "\n".join(reference.operator_pages().values())
    assert {name for name in OPERATORS if not name.startswith("_")} <= set(re.findall(r"`(\w+)`", text))
    assert "smooth_l1(data=None, scalar=1.0, *, out=None, name=None)" in text


def test_the_api_has_layers_and_inherited_methods_but_nothing_private():
    pages = reference.api_pages()
    entries = set(re.findall(r"^## `(\w+)`", "\n".join(pages.values()), re.MULTILINE))
    assert {name for name in dir(gluon.nn) if name[0].isupper()} <= entries
    assert not [name for name in entries if name.startswith("_")]
    assert "**`compile(" in pages["gluon"]
    assert all(f"**`{name}" in pages["ndarray"] for name in ("asnumpy", "sum", "shape"))
    assert nd.smooth_l1.__name__ not in re.findall(r"^## `(\w+)`", pages["ndarray"], re.MULTILINE)
