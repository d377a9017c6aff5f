"""AlexNet."""

from typing import Any

from gluonjax.device import _takes_device
from gluonjax.gluon import nn
from gluonjax.gluon.model_zoo.vision._common import Classifier, with_weights

__all__ = ["AlexNet", "alexnet"]

# Channels, kernel, stride, padding, and whether pooling follows.
_CONVOLUTIONS = [
    (64, 11, 4, 2, True),
    (192, 5, 1, 2, True),
    (384, 3, 1, 1, False),
    (256, 3, 1, 1, False),
    (256, 3, 1, 1, True),
]


class AlexNet(Classifier):
    """Five convolutions and three dense layers, for images of (batch, 3, 224, 224).

    Args:
        classes: the number of outputs.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = nn.HybridSequential(prefix="")
            add = self.features.add
            for channels, kernel, stride, padding, pooled in _CONVOLUTIONS:
                add(nn.Conv2D(channels, kernel, stride, padding, activation="relu"))
                if pooled:
                    add(nn.MaxPool2D(3, 2))
            add(nn.Flatten())
            for _ in range(2):
                add(nn.Dense(4096, "relu"), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


@_takes_device
def alexnet(pretrained: bool = False, ctx: Any = None, root: str | None = None, **kwargs: Any) -> AlexNet:
    """An AlexNet.

    Args:
        pretrained, ctx, root: as for `get_resnet`.
        **kwargs: the arguments of AlexNet.
    """
    return with_weights(AlexNet(**kwargs), "alexnet", pretrained, ctx, root)


_MODELS = {"alexnet": alexnet}
