"""MXNet's contributed convolutions."""

from gluonjax.gluon.contrib.cnn.conv_layers import *  # noqa: F403
