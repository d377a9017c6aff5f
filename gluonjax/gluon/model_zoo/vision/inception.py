"""Inception version 3, for images of 299x299."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gluonjax.device import _takes_device
from gluonjax.gluon import nn
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.contrib.nn import HybridConcurrent
from gluonjax.gluon.model_zoo.vision._common import Classifier, branches, sequence, with_weights

__all__ = ["Inception3", "inception_v3"]

_Kernel = int | tuple[int, int]
_ROW, _COLUMN = (1, 7), (7, 1)


def _conv(channels: int, kernel: _Kernel, stride: int = 1, padding: _Kernel = 0) -> HybridBlock:
    conv = nn.Conv2D(channels, kernel, stride, padding, use_bias=False)
    return sequence(conv, nn.BatchNorm(epsilon=0.001), nn.Activation("relu"))


def _same(channels: int, kernel: _Kernel = 1) -> HybridBlock:
    """A convolution that keeps the map's size."""
    height, width = (kernel, kernel) if isinstance(kernel, int) else kernel
    return _conv(channels, kernel, 1, (height // 2, width // 2))


def _averaged(channels: int) -> HybridBlock:
    return sequence(nn.AvgPool2D(3, 1, 1), _same(channels))


def _squares(pooled: int) -> list[HybridBlock]:
    return [
        sequence(_same(64)),
        sequence(_same(48), _same(64, 5)),
        sequence(_same(64), _same(96, 3), _same(96, 3)),
        _averaged(pooled),
    ]


def _first_reduction() -> list[HybridBlock]:
    return [
        sequence(_conv(384, 3, 2)),
        sequence(_same(64), _same(96, 3), _conv(96, 3, 2)),
        sequence(nn.MaxPool2D(3, 2)),
    ]


def _lines(inner: int) -> list[HybridBlock]:
    return [
        sequence(_same(192)),
        sequence(_same(inner), _same(inner, _ROW), _same(192, _COLUMN)),
        sequence(*(_same(inner, kernel) for kernel in (1, _COLUMN, _ROW, _COLUMN)), _same(192, _ROW)),
        _averaged(192),
    ]


def _second_reduction() -> list[HybridBlock]:
    return [
        sequence(_same(192), _conv(320, 3, 2)),
        sequence(_same(192), _same(192, _ROW), _same(192, _COLUMN), _conv(192, 3, 2)),
        sequence(nn.MaxPool2D(3, 2)),
    ]


def _forks() -> list[HybridBlock]:
    def fork(*stem: HybridBlock) -> HybridBlock:
        return sequence(sequence(*stem), branches(sequence(_same(384, (1, 3))), sequence(_same(384, (3, 1)))))

    return [sequence(_same(320)), fork(_same(384)), fork(_same(448), _same(384, 3)), _averaged(192)]


_UNITS: dict[str, Callable[[], list[HybridBlock]]] = {
    **{f"A{n}_": partial(_squares, pooled) for n, pooled in enumerate((32, 64, 64), 1)},
    "B_": _first_reduction,
    **{f"C{n}_": partial(_lines, inner) for n, inner in enumerate((128, 160, 160, 192), 1)},
    "D_": _second_reduction,
    "E1_": _forks,
    "E2_": _forks,
}


def make_aux(classes: int) -> HybridBlock:
    """The auxiliary classifier with `classes` outputs, which may follow the last unit of 17x17."""
    return sequence(nn.AvgPool2D(5, 3), _conv(128, 1), _conv(768, 5), nn.Flatten(), nn.Dense(classes))


class Inception3(Classifier):
    """Units of parallel branches, whose filters have different shapes.

    It takes images of (batch, 3, 299, 299).

    Args:
        classes: the number of outputs.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = sequence(_conv(32, 3, 2), _conv(32, 3), _same(64, 3), nn.MaxPool2D(3, 2))
            self.features.add(_conv(80, 1), _conv(192, 3), nn.MaxPool2D(3, 2))
            for prefix, make_branches in _UNITS.items():
                unit = HybridConcurrent(1, prefix)
                with unit.name_scope():
                    unit.add(*make_branches())
                self.features.add(unit)
            self.features.add(nn.AvgPool2D(8), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


@_takes_device
def inception_v3(
    pretrained: bool = False, ctx: Any = None, root: str | None = None, **kwargs: Any
) -> Inception3:
    """An Inception3.

    Args:
        pretrained, ctx, root: as for `get_resnet`.
        **kwargs: the arguments of Inception3.
    """
    return with_weights(Inception3(**kwargs), "inceptionv3", pretrained, ctx, root)


_MODELS = {"inceptionv3": inception_v3}
