"""MobileNets, built from depthwise convolutions. `multiplier` scales every layer's channels."""

from typing import Any

from gluonjax.device import _takes_device
from gluonjax.gluon import nn
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.model_zoo.vision._common import Classifier, named_model, publish, with_weights

__all__ = ["MobileNet", "MobileNetV2", "get_mobilenet", "get_mobilenet_v2"]

# Channels, repeats and first stride, and in version 2 the expansion.
_STAGES_V1 = [(64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2)]
_STAGES_V2 = [
    (16, 1, 1, 1),
    (24, 2, 2, 6),
    (32, 3, 2, 6),
    (64, 4, 2, 6),
    (96, 3, 1, 6),
    (160, 3, 2, 6),
    (320, 1, 1, 6),
]


class RELU6(HybridBlock):
    """ReLU that stops at 6.

    Args:
        prefix, params: as for Block.
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.clip(x, 0, 6, name="relu6")


def _normalized(channels: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> list[HybridBlock]:
    conv = nn.Conv2D(channels, kernel, stride, kernel // 2, groups=groups, use_bias=False)
    return [conv, nn.BatchNorm()]


class LinearBottleneck(HybridBlock):
    """Expands the channels `t` times, filters each, and projects back.

    Args:
        in_channels, channels: the numbers of input and of output channels.
        stride: that of the 3x3 filters. If it is 1 and the channels stay, the input is added to the result.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, in_channels: int, channels: int, t: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_shortcut = stride == 1 and in_channels == channels
        wide = in_channels * t
        with self.name_scope():
            self.out = nn.HybridSequential()
            self.out.add(*_normalized(wide), RELU6(), *_normalized(wide, 3, stride, wide), RELU6())
            self.out.add(*_normalized(channels))

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.elemwise_add(self.out(x), x) if self.use_shortcut else self.out(x)


class MobileNet(Classifier):
    """The first MobileNet.

    Args:
        multiplier: scales the channels of the layers.
        classes: the number of outputs.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = nn.HybridSequential(prefix="")
            add, width = self.features.add, int(32 * multiplier)
            add(*_normalized(width, 3, 2), nn.Activation("relu"))
            for channels, repeats, stride in _STAGES_V1:
                for repeat in range(repeats):
                    add(*_normalized(width, 3, 1 if repeat else stride, width), nn.Activation("relu"))
                    width = int(channels * multiplier)
                    add(*_normalized(width), nn.Activation("relu"))
            add(nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


class MobileNetV2(Classifier):
    """MobileNet with inverted residuals.

    Args:
        multiplier: scales the channels of the layers.
        classes: the number of outputs.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = nn.HybridSequential(prefix="features_")
            with self.features.name_scope():
                add, width = self.features.add, int(32 * multiplier)
                add(*_normalized(width, 3, 2), RELU6())
                for channels, repeats, stride, expansion in _STAGES_V2:
                    for repeat in range(repeats):
                        before, width = width, int(channels * multiplier)
                        add(LinearBottleneck(before, width, expansion, 1 if repeat else stride))
                add(*_normalized(int(1280 * max(multiplier, 1))), RELU6(), nn.GlobalAvgPool2D())
            self.output = nn.HybridSequential(prefix="output_")
            with self.output.name_scope():
                self.output.add(nn.Conv2D(classes, 1, use_bias=False, prefix="pred_"), nn.Flatten())


@_takes_device
def get_mobilenet(
    multiplier: float, pretrained: bool = False, ctx: Any = None, root: str | None = None, **kwargs: Any
) -> MobileNet:
    """A MobileNet.

    Args:
        multiplier: scales the channels. There are published weights for 1.0, 0.75, 0.5 and 0.25.
        pretrained, ctx, root: as for `get_resnet`.
        **kwargs: more arguments for the class, such as `classes`.
    """
    name = f"mobilenet{float(multiplier)}"
    return with_weights(MobileNet(multiplier, **kwargs), name, pretrained, ctx, root)


@_takes_device
def get_mobilenet_v2(
    multiplier: float, pretrained: bool = False, ctx: Any = None, root: str | None = None, **kwargs: Any
) -> MobileNetV2:
    """A MobileNetV2.

    Args:
        multiplier, pretrained, ctx, root, **kwargs: as for `get_mobilenet`.
    """
    name = f"mobilenetv2_{float(multiplier)}"
    return with_weights(MobileNetV2(multiplier, **kwargs), name, pretrained, ctx, root)


_MODELS = {
    f"{listed}{multiplier}": named_model(f"{stem}{multiplier}", build, multiplier)
    for listed, stem, build in [
        ("mobilenet", "mobilenet", get_mobilenet),
        ("mobilenetv2_", "mobilenet_v2_", get_mobilenet_v2),
    ]
    for multiplier in (1.0, 0.75, 0.5, 0.25)
}
publish(_MODELS, globals())
