"""DenseNets, in which each unit adds its channels to those of all before it."""

from collections.abc import Sequence
from typing import Any

from gluonjax.device import _takes_device
from gluonjax.gluon import nn
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.contrib.nn import Identity
from gluonjax.gluon.model_zoo.vision._common import (
    Classifier,
    branches,
    named_model,
    publish,
    sequence,
    with_weights,
)

__all__ = ["DenseNet"]

densenet_spec = {
    121: (64, 32, [6, 12, 24, 16]),
    161: (96, 48, [6, 12, 36, 24]),
    169: (64, 32, [6, 12, 32, 32]),
    201: (64, 32, [6, 12, 48, 32]),
}


def _activated() -> list[HybridBlock]:
    return [nn.BatchNorm(), nn.Activation("relu")]


def _conv(channels: int, kernel: int) -> list[HybridBlock]:
    return [*_activated(), nn.Conv2D(channels, kernel, padding=kernel // 2, use_bias=False)]


def _unit(growth_rate: int, bn_size: int, dropout: float) -> HybridBlock:
    new = sequence(*_conv(bn_size * growth_rate, 1), *_conv(growth_rate, 3))
    if dropout:
        new.add(nn.Dropout(dropout))
    return branches(Identity(), new)


class DenseNet(Classifier):
    """A network whose units each add channels to all before them, for images of (batch, 3, 224, 224).

    Args:
        num_init_features: the channels of the first convolution.
        growth_rate: how many channels each unit adds.
        block_config: the number of units in each stage.
        bn_size: a unit's bottleneck has `bn_size * growth_rate` channels.
        dropout: the rate of dropout on each unit's new channels.
        classes: the number of outputs.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            width = num_init_features
            self.features = sequence(nn.Conv2D(width, 7, 2, 3, use_bias=False), *_activated())
            add = self.features.add
            add(nn.MaxPool2D(3, 2, 1))
            for number, depth in enumerate(block_config, 1):
                if number > 1:
                    width //= 2
                    add(sequence(*_conv(width, 1), nn.AvgPool2D(2, 2)))
                stage = nn.HybridSequential(prefix=f"stage{number}_")
                with stage.name_scope():
                    stage.add(*(_unit(growth_rate, bn_size, dropout) for _ in range(depth)))
                add(stage)
                width += depth * growth_rate
            add(*_activated(), nn.AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


@_takes_device
def get_densenet(
    num_layers: int, pretrained: bool = False, ctx: Any = None, root: str | None = None, **kwargs: Any
) -> DenseNet:
    """A DenseNet of a published size.

    Args:
        num_layers: 121, 161, 169 or 201.
        pretrained, ctx, root: as for `get_resnet`.
        **kwargs: more arguments for DenseNet, such as `classes`.
    """
    if num_layers not in densenet_spec:
        raise KeyError(f"A DenseNet has {list(densenet_spec)} layers, not {num_layers}.")
    net = DenseNet(*densenet_spec[num_layers], **kwargs)
    return with_weights(net, f"densenet{num_layers}", pretrained, ctx, root)


_MODELS = {f"densenet{n}": named_model(f"densenet{n}", get_densenet, n) for n in densenet_spec}
publish(_MODELS, globals())
