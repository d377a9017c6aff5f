"""Neural network layers."""

from gluonjax.gluon.block import *  # noqa: F403
from gluonjax.gluon.nn.activations import *  # noqa: F403
from gluonjax.gluon.nn.basic_layers import *  # noqa: F403
from gluonjax.gluon.nn.conv_layers import *  # noqa: F403
