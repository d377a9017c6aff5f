"""ResNets. Version 1 normalizes after each convolution, and version 2 before it."""

from collections.abc import Sequence
from typing import Any

from gluonjax.device import _takes_device
from gluonjax.gluon import nn
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.model_zoo.vision._common import Classifier, named_model, publish, sequence, with_weights

__all__ = [
    "BasicBlockV1",
    "BasicBlockV2",
    "BottleneckV1",
    "BottleneckV2",
    "ResNetV1",
    "ResNetV2",
    "get_resnet",
]


def _conv3x3(channels: int, stride: int, in_channels: int) -> nn.Conv2D:
    return nn.Conv2D(channels, 3, stride, 1, use_bias=False, in_channels=in_channels)


def _shortcut(channels: int, stride: int, in_channels: int) -> nn.Conv2D:
    return nn.Conv2D(channels, 1, stride, use_bias=False, in_channels=in_channels)


class _UnitV1(HybridBlock):
    def __init__(
        self, channels: int, stride: int, downsample: bool = False, in_channels: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.body = sequence()
        for position, conv in enumerate(self._convolutions(channels, stride, in_channels)):
            self.body.add(*([nn.Activation("relu")] if position else []), conv, nn.BatchNorm())
        self.downsample = None
        if downsample:
            self.downsample = sequence(_shortcut(channels, stride, in_channels), nn.BatchNorm())

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        raise NotImplementedError

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        change = self.body(x)
        kept = x if self.downsample is None else self.downsample(x)
        return F.Activation(self._add(kept, change), act_type="relu")

    def _add(self, kept: Any, change: Any) -> Any:
        """The order of the operands is that of the variables in an exported graph."""
        return kept + change


class BasicBlockV1(_UnitV1):
    """Two 3x3 convolutions and a shortcut.

    Args:
        channels: the number of output channels.
        stride: by how much the unit shrinks height and width.
        downsample: whether the shortcut has a 1x1 convolution, which it needs if the shape changes.
        in_channels: the number of input channels. If it is 0, the first input settles it.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        return [_conv3x3(channels, stride, in_channels), _conv3x3(channels, 1, channels)]


class BottleneckV1(_UnitV1):
    """A 3x3 convolution on a quarter of the channels, between two 1x1 ones, and a shortcut.

    Args:
        channels, stride, downsample, in_channels, **kwargs: as for BasicBlockV1.
    """

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        narrow = channels // 4
        return [nn.Conv2D(narrow, 1, stride), _conv3x3(narrow, 1, narrow), nn.Conv2D(channels, 1)]

    def _add(self, kept: Any, change: Any) -> Any:
        return change + kept


class _UnitV2(HybridBlock):
    def __init__(
        self, channels: int, stride: int, downsample: bool = False, in_channels: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        convolutions = self._convolutions(channels, stride, in_channels)
        self._depth = len(convolutions)
        for number, conv in enumerate(convolutions, 1):
            setattr(self, f"bn{number}", nn.BatchNorm())
            setattr(self, f"conv{number}", conv)
        self.downsample = _shortcut(channels, stride, in_channels) if downsample else None

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        raise NotImplementedError

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        kept = x
        for number in range(1, self._depth + 1):
            x = F.Activation(getattr(self, f"bn{number}")(x), act_type="relu")
            if number == 1 and self.downsample is not None:
                kept = self.downsample(x)
            x = getattr(self, f"conv{number}")(x)
        return x + kept


class BasicBlockV2(_UnitV2):
    """Two 3x3 convolutions and a shortcut.

    BatchNorm and ReLU come before each convolution.

    Args:
        channels, stride, downsample, in_channels, **kwargs: as for BasicBlockV1.
    """

    _convolutions = BasicBlockV1._convolutions


class BottleneckV2(_UnitV2):
    """A 3x3 convolution on a quarter of the channels, between two 1x1 ones, and a shortcut.

    BatchNorm and ReLU come before each convolution.

    Args:
        channels, stride, downsample, in_channels, **kwargs: as for BasicBlockV1.
    """

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        narrow = channels // 4
        first = nn.Conv2D(narrow, 1, use_bias=False)
        return [first, _conv3x3(narrow, stride, narrow), nn.Conv2D(channels, 1, use_bias=False)]


class _ResNet(Classifier):
    _preactivated: bool

    def __init__(
        self,
        block: type[HybridBlock],
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if len(layers) != len(channels) - 1:
            raise AssertionError("channels needs one entry for the stem, and one for each stage.")
        with self.name_scope():
            self.features = sequence()
            add = self.features.add
            if self._preactivated:
                add(nn.BatchNorm(scale=False, center=False))
            if thumbnail:
                add(_conv3x3(channels[0], 1, 0))
            else:
                add(nn.Conv2D(channels[0], 7, 2, 3, use_bias=False), nn.BatchNorm())
                add(nn.Activation("relu"), nn.MaxPool2D(3, 2, 1))
            for stage, depth in enumerate(layers, 1):
                add(_stage(block, stage, depth, channels[stage - 1], channels[stage]))
            if self._preactivated:
                add(nn.BatchNorm(), nn.Activation("relu"), nn.GlobalAvgPool2D(), nn.Flatten())
            else:
                add(nn.GlobalAvgPool2D())
            self.output = nn.Dense(classes, in_units=channels[-1])


def _stage(unit: Any, number: int, depth: int, in_channels: int, channels: int) -> HybridBlock:
    stage = nn.HybridSequential(prefix=f"stage{number}_")
    with stage.name_scope():
        stride = 1 if number == 1 else 2
        stage.add(unit(channels, stride, channels != in_channels, in_channels, prefix=""))
        stage.add(*(unit(channels, 1, False, channels, prefix="") for _ in range(depth - 1)))
    return stage


class ResNetV1(_ResNet):
    """A residual network, from images of (batch, 3, height, width) to scores of (batch, classes).

    Args:
        block: the class of its units, such as BasicBlockV1.
        layers: the number of units in each stage.
        channels: the channels of the stem, and then of each stage.
        classes: the number of outputs.
        thumbnail: whether the stem is one 3x3 convolution that keeps the size, for small images.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _preactivated = False


class ResNetV2(_ResNet):
    """Like `ResNetV1`, for units that normalize and activate first.

    Args:
        block, layers, channels, classes, thumbnail, **kwargs: as for ResNetV1.
    """

    _preactivated = True


_DEPTHS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}
resnet_spec = {
    depth: (kind, list(units), [64, *(width << stage for stage in range(4))])
    for depth, units in _DEPTHS.items()
    for kind, width in [("bottle_neck", 256) if depth >= 50 else ("basic_block", 64)]
}
"""For each depth, the kind of its units, how many each stage has, and the channels."""
resnet_net_versions = [ResNetV1, ResNetV2]
resnet_block_versions: list[dict[str, Any]] = [
    {"basic_block": BasicBlockV1, "bottle_neck": BottleneckV1},
    {"basic_block": BasicBlockV2, "bottle_neck": BottleneckV2},
]


@_takes_device
def get_resnet(
    version: int,
    num_layers: int,
    pretrained: bool = False,
    ctx: Any = None,
    root: str | None = None,
    **kwargs: Any,
) -> HybridBlock:
    """A ResNet of a published size.

    Args:
        version: 1 for a ResNetV1, or 2 for a ResNetV2.
        num_layers: 18, 34, 50, 101 or 152.
        pretrained: whether to load the published weights. If not, call `initialize` yourself.
        ctx: where those weights go, by default the CPU.
        root: the folder that holds them, as for `model_store.get_model_file`.
        **kwargs: more arguments for the class, such as `classes` and `thumbnail`.
    """
    if version not in (1, 2) or num_layers not in resnet_spec:
        raise AssertionError(f"A ResNet has version 1 or 2, and {list(_DEPTHS)} layers.")
    kind, units, channels = resnet_spec[num_layers]
    net = resnet_net_versions[version - 1](
        resnet_block_versions[version - 1][kind], units, channels, **kwargs
    )
    return with_weights(net, f"resnet{num_layers}_v{version}", pretrained, ctx, root)


_MODELS = {
    f"resnet{depth}_v{version}": named_model(f"resnet{depth}_v{version}", get_resnet, version, depth)
    for version in (1, 2)
    for depth in _DEPTHS
}
publish(_MODELS, globals())
