"""Conditions on parameters and values, under the path that MXNet gives them."""

from gluonjax.gluon.probability._constraints import *  # noqa: F403
