"""The operators of 8-bit models, with the arithmetic of MXNet's oneDNN kernels."""

from gluonjax._ops.quantized import conversion, fused, layers  # noqa: F401
