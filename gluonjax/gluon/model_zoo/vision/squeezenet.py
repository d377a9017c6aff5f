"""SqueezeNets, whose units squeeze the channels and then expand them in two branches."""

from typing import Any

from gluonjax.device import _takes_device
from gluonjax.gluon import nn
from gluonjax.gluon.model_zoo.vision._common import (
    Classifier,
    branches,
    named_model,
    publish,
    sequence,
    with_weights,
)

__all__ = ["SqueezeNet"]

# The first convolution's channels and kernel, and the squeezed channels of the units of each stage.
_VERSIONS = {
    "1.0": (96, 7, [(16, 16, 32), (32, 48, 48, 64), (64,)]),
    "1.1": (64, 3, [(16, 16), (32, 32), (48, 48, 64, 64)]),
}


def _unit(squeezed: int) -> nn.HybridSequential:
    def conv(channels: int, kernel: int) -> nn.HybridSequential:
        return sequence(nn.Conv2D(channels, kernel, padding=kernel // 2), nn.Activation("relu"))

    return sequence(conv(squeezed, 1), branches(conv(4 * squeezed, 1), conv(4 * squeezed, 3)))


class SqueezeNet(Classifier):
    """A small network without dense layers, for images of (batch, 3, 224, 224).

    Args:
        version: "1.0", or "1.1", which pools earlier and so computes less.
        classes: the number of outputs.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, version: str, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if version not in _VERSIONS:
            raise AssertionError(f"A SqueezeNet has version '1.0' or '1.1', not {version!r}.")
        channels, kernel, stages = _VERSIONS[version]
        with self.name_scope():
            self.features = sequence(nn.Conv2D(channels, kernel, 2), nn.Activation("relu"))
            for stage in stages:
                self.features.add(nn.MaxPool2D(3, 2, ceil_mode=True), *map(_unit, stage))
            self.features.add(nn.Dropout(0.5))
            self.output = sequence(nn.Conv2D(classes, 1), nn.Activation("relu"))
            self.output.add(nn.AvgPool2D(13), nn.Flatten())


@_takes_device
def get_squeezenet(
    version: str, pretrained: bool = False, ctx: Any = None, root: str | None = None, **kwargs: Any
) -> SqueezeNet:
    """A SqueezeNet.

    Args:
        version: "1.0" or "1.1".
        pretrained, ctx, root: as for `get_resnet`.
        **kwargs: more arguments for SqueezeNet, such as `classes`.
    """
    return with_weights(SqueezeNet(version, **kwargs), f"squeezenet{version}", pretrained, ctx, root)


_MODELS = {
    f"squeezenet{version}": named_model(f"squeezenet{version}", get_squeezenet, version)
    for version in _VERSIONS
}
publish(_MODELS, globals())
