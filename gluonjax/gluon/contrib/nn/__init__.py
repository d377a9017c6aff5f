"""MXNet's contributed layers."""

from gluonjax.gluon.contrib.nn.basic_layers import *  # noqa: F403
