"""Deformable convolutions, under MXNet 1's module path."""

from gluonjax.gluon.nn.conv_layers import DeformableConvolution, ModulatedDeformableConvolution

__all__ = ["DeformableConvolution", "ModulatedDeformableConvolution"]
