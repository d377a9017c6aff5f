"""Datasets, samplers and the DataLoader."""

import importlib as _importlib
from typing import Any as _Any

from gluonjax.gluon._training.buckets import Buckets  # noqa: F401
from gluonjax.gluon.data import batchify  # noqa: F401
from gluonjax.gluon.data.dataloader import *  # noqa: F403
from gluonjax.gluon.data.dataset import *  # noqa: F403
from gluonjax.gluon.data.sampler import *  # noqa: F403


def __getattr__(name: str) -> _Any:
    """`vision` is loaded on first use, to keep `import gluonjax` quick."""
    if name != "vision":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _importlib.import_module(f"{__name__}.vision")
