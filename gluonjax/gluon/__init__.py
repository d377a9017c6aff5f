"""Gluon: blocks, parameters, losses and training."""

from gluonjax.gluon import (  # noqa: F401
    _graduated,
    block,
    contrib,
    data,
    loss,
    metric,
    model_zoo,
    nn,
    parameter,
    rnn,
    trainer,
    utils,
)
from gluonjax.gluon.block import *  # noqa: F403
from gluonjax.gluon.parameter import *  # noqa: F403
from gluonjax.gluon.trainer import *  # noqa: F403
