"""Functions that turn one distribution into another."""

from gluonjax._core.public import publish as _publish
from gluonjax.gluon.probability.transformation._domains import biject_to, domain_map, transform_to
from gluonjax.gluon.probability.transformation._functions import (
    AbsTransform,
    AffineTransform,
    ComposeTransform,
    ExpTransform,
    PowerTransform,
    SigmoidTransform,
    SoftmaxTransform,
    Transformation,
    TransformBlock,
)

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "ComposeTransform",
    "ExpTransform",
    "PowerTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "TransformBlock",
    "Transformation",
    "biject_to",
    "domain_map",
    "transform_to",
]

_publish(globals())
