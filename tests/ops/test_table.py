"""An entry of the operator table is declared once, and never changes."""

import dataclasses

import pytest

from gluonjax._ops import lookup
from gluonjax._ops.table import operator


def test_an_operators_facts_cannot_be_patched():
    with pytest.raises(dataclasses.FrozenInstanceError):
        lookup("exp").keeps_zeros = True


def test_a_name_cannot_be_taken_from_another_operator():
    before = lookup("flatten")
    with pytest.raises(ValueError, match="flatten is declared twice"):
        operator("flatten")(lambda data: data)
    assert lookup("flatten") is before
