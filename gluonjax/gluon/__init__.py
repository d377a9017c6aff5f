"""Gluon: blocks, parameters, losses and training."""

import importlib as _importlib
from typing import Any as _Any

from gluonjax._core.public import publish as _publish
from gluonjax.gluon import (  # noqa: F401
    block,
    contrib,
    data,
    loss,
    metric,
    nn,
    parameter,
    rnn,
    trainer,
    utils,
)
from gluonjax.gluon.block import *  # noqa: F403
from gluonjax.gluon.parameter import *  # noqa: F403
from gluonjax.gluon.trainer import *  # noqa: F403

_publish(*map(vars, (parameter, block, utils, rnn.rnn_cell)))
_publish(*map(vars, (nn.basic_layers, nn.conv_layers, contrib.nn.basic_layers)))


def __getattr__(name: str) -> _Any:
    """These are loaded on first use, to keep `import gluonjax` quick."""
    if name not in ("model_zoo", "probability"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _importlib.import_module(f"{__name__}.{name}")
