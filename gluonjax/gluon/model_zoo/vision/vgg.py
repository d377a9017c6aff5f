"""VGG networks: stages of 3x3 convolutions, with or without BatchNorm."""

from collections.abc import Sequence
from typing import Any

from gluonjax.device import _takes_device
from gluonjax.gluon import nn
from gluonjax.gluon.model_zoo.vision._common import Classifier, named_model, publish, with_weights
from gluonjax.initializer import Xavier

__all__ = ["VGG", "get_vgg"]

vgg_spec = {
    depth: ([early, early, late, late, late], [64, 128, 256, 512, 512])
    for depth, early, late in [(11, 1, 2), (13, 2, 2), (16, 2, 3), (19, 2, 4)]
}


class VGG(Classifier):
    """Stage `i` has `layers[i]` convolutions of `filters[i]` channels.

    Args:
        classes: the number of outputs.
        batch_norm: whether a BatchNorm follows each convolution.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if len(layers) != len(filters):
            raise AssertionError("layers and filters each need one entry for each stage.")
        with self.name_scope():
            self.features = nn.HybridSequential(prefix="")
            add = self.features.add
            for depth, channels in zip(layers, filters, strict=True):
                for _ in range(depth):
                    init = Xavier(rnd_type="gaussian", factor_type="out", magnitude=2)
                    add(nn.Conv2D(channels, 3, padding=1, weight_initializer=init))
                    if batch_norm:
                        add(nn.BatchNorm())
                    add(nn.Activation("relu"))
                add(nn.MaxPool2D(strides=2))
            for _ in range(2):
                add(nn.Dense(4096, "relu", weight_initializer="normal"), nn.Dropout(0.5))
            self.output = nn.Dense(classes, weight_initializer="normal")


@_takes_device
def get_vgg(
    num_layers: int, pretrained: bool = False, ctx: Any = None, root: str | None = None, **kwargs: Any
) -> VGG:
    """A VGG network of a published size.

    Args:
        num_layers: 11, 13, 16 or 19.
        pretrained, ctx, root: as for `get_resnet`.
        **kwargs: more arguments for VGG, such as `classes` and `batch_norm`.
    """
    if num_layers not in vgg_spec:
        raise KeyError(f"A VGG network has {list(vgg_spec)} layers, not {num_layers}.")
    name = f"vgg{num_layers}_bn" if kwargs.get("batch_norm") else f"vgg{num_layers}"
    return with_weights(VGG(*vgg_spec[num_layers], **kwargs), name, pretrained, ctx, root)


_MODELS = {
    f"vgg{depth}{suffix}": named_model(f"vgg{depth}{suffix}", get_vgg, depth, **fixed)
    for suffix, fixed in [("", {}), ("_bn", {"batch_norm": True})]
    for depth in vgg_spec
}
publish(_MODELS, globals())
