"""Augmenters: callables from an image of shape (height, width, channels) to a new one."""

import json
import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.errors import MXNetError, located
from gluonjax._ops.image.color import IMAGENET_EIGENVALUES, IMAGENET_EIGENVECTORS
from gluonjax.image import _geometry as geometry
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._host import beside, peek
from gluonjax.ndarray._opencv import pixels_of

_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_FROM_YIQ = np.array([[1.0, 0.956, 0.621], [1.0, -0.272, -0.647], [1.0, -1.107, 1.705]])
_IMAGENET_MEAN, _IMAGENET_STD = (123.68, 116.28, 103.53), (58.395, 57.12, 57.375)


class Described:
    """Remembers its settings, for `dumps`."""

    def __init__(self, **kwargs: Any) -> None:
        arrays = NDArray | np.ndarray | np.generic
        self._kwargs = {k: peek(v).tolist() if isinstance(v, arrays) else v for k, v in kwargs.items()}

    def dumps(self) -> Any:
        """The class's name and its settings, as JSON."""
        return json.dumps([type(self).__name__.lower(), self._kwargs])

    def _dump_parts(self, parts: Sequence["Described"]) -> list[Any]:
        return [type(self).__name__.lower(), [each.dumps() for each in parts]]


class Augmenter(Described):
    """The base class. A subclass defines `__call__(src)`, for an image of (height, width, channels).

    Args:
        **kwargs: the subclass's settings, which `dumps` writes.
    """

    def __call__(self, src: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__.")

    def _floats(self, src: Any, channels: int | None = 3) -> np.ndarray:
        name = type(self).__name__
        pixels = pixels_of(src, name)
        if pixels.dtype.kind != "f":
            raise MXNetError(located(f"{name} needs floats, not {pixels.dtype}. Put CastAug before it."))
        if channels not in (None, pixels.shape[2]):
            raise MXNetError(located(f"{name} needs {channels} channels, but the image is {pixels.shape}."))
        return pixels


class SequentialAug(Augmenter):
    """Applies the list of augmenters `ts`, in order."""

    def __init__(self, ts: list[Augmenter]) -> None:
        super().__init__()
        self.ts = ts

    def dumps(self) -> Any:
        return self._dump_parts(self.ts)

    def __call__(self, src: Any) -> Any:
        for each in list(self.ts):
            src = each(src)
        return src


class RandomOrderAug(SequentialAug):
    """Applies the list of augmenters `ts`, in a new order each time."""

    def __call__(self, src: Any) -> Any:
        order = list(self.ts)  # other threads may be shuffling too
        random.shuffle(order)
        self.ts = order
        return SequentialAug(order)(src)


class _Sized(Augmenter):
    def __init__(self, size: Any, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp


class ResizeAug(_Sized):
    """Resizes the shorter side, as `resize_short(src, size, interp)` does."""

    def __call__(self, src: Any) -> NDArray:
        return geometry.resize_short(src, self.size, self.interp)


class ForceResizeAug(_Sized):
    """Resizes to `size`, a (width, height), whatever the proportions.

    Args:
        interp: as for `resize_short`.
    """

    def __call__(self, src: Any) -> NDArray:
        return beside(geometry.resize_to(pixels_of(src, "ForceResizeAug"), self.size, self.interp), src)


class RandomCropAug(_Sized):
    """Gives the image of `random_crop(src, size, interp)`. The size is (width, height)."""

    def __call__(self, src: Any) -> NDArray:
        return geometry.random_crop(src, self.size, self.interp)[0]


class CenterCropAug(_Sized):
    """Gives the image of `center_crop(src, size, interp)`. The size is (width, height)."""

    def __call__(self, src: Any) -> NDArray:
        return geometry.center_crop(src, self.size, self.interp)[0]


class RandomSizedCropAug(Augmenter):
    """Cuts out a random part, and resizes it.

    Args:
        size, area, ratio, interp, min_area: as for `random_size_crop`.
    """

    def __init__(
        self, size: Any, area: Any, ratio: Any, interp: int = 2, *, min_area: float | None = None
    ) -> None:
        area = geometry.area_range(area, min_area)
        super().__init__(size=size, area=area, ratio=ratio, interp=interp)
        self.size, self.area, self.ratio, self.interp = size, area, ratio, interp

    def __call__(self, src: Any) -> NDArray:
        return geometry.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


def _blend(pixels: np.ndarray, other: Any, spread: float) -> np.ndarray:
    factor = 1 + random.uniform(-spread, spread)
    return (pixels * factor + (1 - factor) * other).astype(pixels.dtype, copy=False)


def _luma(pixels: np.ndarray) -> np.ndarray:
    return pixels @ _TO_YIQ[:1].T.astype(pixels.dtype)


class BrightnessJitterAug(Augmenter):
    """Scales the image by a factor that is at most `brightness` from 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)
        self.brightness = brightness

    def __call__(self, src: Any) -> NDArray:
        return beside(_blend(self._floats(src, None), 0, self.brightness), src)


class ContrastJitterAug(Augmenter):
    """Scales the distance from the mean gray by a factor that is at most `contrast` from 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)
        self.contrast = contrast

    def __call__(self, src: Any) -> NDArray:
        pixels = self._floats(src)
        return beside(_blend(pixels, _luma(pixels).mean(), self.contrast), src)


class SaturationJitterAug(Augmenter):
    """Scales each pixel's distance from its gray by a factor that is at most `saturation` from 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)
        self.saturation = saturation

    def __call__(self, src: Any) -> NDArray:
        pixels = self._floats(src)
        return beside(_blend(pixels, _luma(pixels), self.saturation), src)


class HueJitterAug(Augmenter):
    """Turns the colors in YIQ space, by at most `hue` half turns."""

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)
        self.hue, self.tyiq, self.ityiq = hue, _TO_YIQ, _FROM_YIQ

    def __call__(self, src: Any) -> NDArray:
        pixels, angle = self._floats(src), math.pi * random.uniform(-self.hue, self.hue)
        cos, sin = math.cos(angle), math.sin(angle)
        matrix = self.ityiq @ [[1, 0, 0], [0, cos, -sin], [0, sin, cos]] @ self.tyiq
        return beside(pixels @ matrix.T.astype(pixels.dtype), src)


class ColorJitterAug(RandomOrderAug):
    """The jitters of brightness, contrast and saturation, in a random order.

    Args:
        brightness, contrast, saturation: how far from 1 each factor may be. One that is 0 is left out.
    """

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        spreads = {
            BrightnessJitterAug: brightness,
            ContrastJitterAug: contrast,
            SaturationJitterAug: saturation,
        }
        super().__init__([kind(spread) for kind, spread in spreads.items() if spread > 0])


class LightingAug(Augmenter):
    """Adds one random color, drawn along the principal components of a data set's colors.

    Args:
        alphastd: the standard deviation of the three normal numbers alpha. The color is
            `eigvec @ (alpha * eigval)`.
        eigval: (3,), the weight of each component.
        eigvec: (3, 3), with a component in each column.
    """

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=eigval, eigvec=eigvec)
        self.alphastd, self.eigval, self.eigvec = alphastd, eigval, eigvec

    def __call__(self, src: Any) -> NDArray:
        pixels = self._floats(src)
        shift = peek(self.eigvec) @ (np.random.normal(0, self.alphastd, 3) * peek(self.eigval))
        return beside(pixels + shift.astype(pixels.dtype), src)


class ColorNormalizeAug(Augmenter):
    """`(src - mean) / std`. Either may be None."""

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)
        self.mean, self.std = (None if each is None else ndarray.array(each) for each in (mean, std))

    def __call__(self, src: Any) -> NDArray:
        return geometry.color_normalize(beside(self._floats(src, None), src), self.mean, self.std)


class RandomGrayAug(Augmenter):
    """With probability `p`, gives all three channels the pixel's gray."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p, self.mat = p, ndarray.array(np.repeat([[0.21], [0.72], [0.07]], 3, 1))

    def __call__(self, src: Any) -> Any:
        return beside(self._floats(src) @ peek(self.mat), src) if random.random() < self.p else src


class HorizontalFlipAug(Augmenter):
    """With probability `p`, mirrors the image."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: Any) -> Any:
        return beside(peek(src)[:, ::-1], src) if random.random() < self.p else src


class CastAug(Augmenter):
    """Converts to the dtype `typ`."""

    def __init__(self, typ: Any = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def __call__(self, src: Any) -> NDArray:
        return beside(peek(src).astype(self.typ), src)


def mean_and_std(mean: Any, std: Any) -> tuple[Any, Any]:
    """True stands for ImageNet's."""
    return _IMAGENET_MEAN if mean is True else mean, _IMAGENET_STD if std is True else std


def color_augmenters(
    jitter: tuple[float, float, float], hue: float, pca_noise: float, rand_gray: float, mean: Any, std: Any
) -> list[Augmenter]:
    """What follows the cropping in both standard lists."""
    steps: list[Augmenter] = [CastAug()]
    if any(jitter):
        steps.append(ColorJitterAug(*jitter))
    if hue:
        steps.append(HueJitterAug(hue))
    if pca_noise > 0:
        steps.append(LightingAug(pca_noise, np.array(IMAGENET_EIGENVALUES), np.array(IMAGENET_EIGENVECTORS)))
    if rand_gray > 0:
        steps.append(RandomGrayAug(rand_gray))
    mean, std = mean_and_std(mean, std)
    for name, value in (("mean", mean), ("std", std)):
        if value is not None and np.shape(peek(value))[-1:] not in ((1,), (3,)):
            raise AssertionError(f"{name} must be True, None, or an array of 1 or 3 values, not {value!r}.")
    return steps if mean is None and std is None else [*steps, ColorNormalizeAug(mean, std)]


def CreateAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[Augmenter]:
    """The usual list of augmenters for classification: resize, crop, mirror, cast, change colors, normalize.

    Args:
        data_shape: (channels, height, width), of which the last two are the size of the crop.
        resize: if it is positive, the shorter side is first brought to this length.
        rand_crop: whether the crop is from anywhere, or from the middle.
        rand_resize: whether the crop also has a random area and shape. It needs `rand_crop`.
        rand_mirror: whether half of the images are mirrored.
        mean, std: arrays with a value for each channel, True for ImageNet's, or None for no such step.
        brightness, contrast, saturation: as for ColorJitterAug.
        hue: as for HueJitterAug.
        pca_noise: the `alphastd` of a LightingAug with ImageNet's components.
        rand_gray: the probability that an image is made gray.
        inter_method: the `interp` of `resize_short`.
    """
    if rand_resize and not rand_crop:
        raise AssertionError("rand_resize needs rand_crop=True.")
    size = data_shape[2], data_shape[1]
    steps: list[Augmenter] = [ResizeAug(resize, inter_method)] if resize > 0 else []
    if rand_resize:
        steps.append(RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method))
    else:
        steps.append((RandomCropAug if rand_crop else CenterCropAug)(size, inter_method))
    if rand_mirror:
        steps.append(HorizontalFlipAug(0.5))
    return steps + color_augmenters((brightness, contrast, saturation), hue, pca_noise, rand_gray, mean, std)
