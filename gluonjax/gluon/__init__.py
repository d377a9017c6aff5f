"""Gluon: blocks, parameters, losses and training."""

from gluonjax.gluon import block, contrib, data, loss, metric, model_zoo, nn, parameter, rnn, trainer, utils  # noqa: F401
from gluonjax.gluon.block import *  # noqa: F403
from gluonjax.gluon.parameter import *  # noqa: F403
from gluonjax.gluon.trainer import *  # noqa: F403
