"""The settings that change what a program compiles to. They are part of every kernel's key."""

import enum
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np


class Engine(enum.StrEnum):
    """What runs a program."""

    NUMPY = "NumPy"
    XLA = "XLA"


@dataclass(eq=False)
class Policy:
    """Which nodes run in which precision, under mixed precision."""

    dtype: np.dtype
    narrow: frozenset[str]
    """The names of the operators that run in 16 bits."""
    wide: frozenset[str] = frozenset()
    wide_if: Sequence[tuple[str, str, Sequence[str]]] = ()
    """Operators that get float32 when an attribute has one of some values."""
    excluded: frozenset[str] = frozenset()
    """The names of nodes that get float32."""


@dataclass(frozen=True, eq=False)
class Settings:
    """Equal settings are one object, which hashes by identity, until `change_settings` is called."""

    matmul_precision: str | None
    """What the thread has asked JAX for."""
    tuned: bool
    """Whether a CPU gets its tuned lowerings. `GLUONJAX_PLAIN=1` turns them off."""
    engine: Engine | None
    """The one that `GLUONJAX_ENGINE` names. By default a program starts in NumPy, and may move to XLA."""
    mixed_precision: Policy | None = None
    """The policy of `amp.init`, if it has been called."""


_chosen: dict[str, Any] = {}
_by_precision: dict[str | None, Settings] = {}


def _named_engine() -> Engine | None:
    name = os.environ.get("GLUONJAX_ENGINE", "")
    if name and name.upper() not in Engine.__members__:
        raise ValueError(f"GLUONJAX_ENGINE is {name!r}. Set it to numpy or xla, or leave it unset.")
    return Engine.__members__.get(name.upper())


def current_settings() -> Settings:
    precision = jax.default_matmul_precision.value
    if (known := _by_precision.get(precision)) is None:
        tuned = os.environ.get("GLUONJAX_PLAIN", "0") in ("", "0")
        chosen = {"tuned": tuned, "engine": _named_engine(), **_chosen}
        known = _by_precision.setdefault(precision, Settings(precision, **chosen))
    return known


def change_settings(**changes: Any) -> None:
    """From now on, and on every thread."""
    _chosen.update(changes)
    _by_precision.clear()


class Release:
    """Whose rule holds where MXNet 1.9 and 2.0 disagree. Only `compat.install` chooses 2."""

    major = 1
