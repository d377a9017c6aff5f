"""The operators of `nd.image`. Each takes NumPy arrays too, so a new image size compiles nothing."""

from gluonjax._ops.image import color, geometry  # noqa: F401
