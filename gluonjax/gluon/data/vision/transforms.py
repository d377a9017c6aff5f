"""Blocks that prepare an image. It has shape (height, width, channels) until `ToTensor`.

On an array they run in NumPy, hybridized or not, so no image size compiles anything. Within a
hybridized network they become its operators.
"""

import numbers
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonjax import image, ndarray
from gluonjax.gluon.block import Block, HybridBlock
from gluonjax.gluon.nn import HybridSequential, Sequential
from gluonjax.ndarray._host import is_plain, on_host


def _pair(size: Any) -> Any:
    return (size, size) if isinstance(size, numbers.Real) else size


def _unobserved(block: Block) -> bool:
    """Whether it is one of this module's own blocks, and no hook would notice how it is called."""
    return type(block).__module__ == __name__ and not (block._forward_hooks or block._forward_pre_hooks)


class _Chain(Block):
    @property
    def _takes_batches(self) -> bool:
        return _unobserved(self) and all(
            getattr(each, "_takes_batches", False) for each in self._children.values()
        )


class Compose(_Chain, Sequential):
    """Transforms, one after another."""

    def __init__(self, transforms: Sequence[Block] = (), prefix: str | None = None) -> None:
        super().__init__(prefix)
        self.add(*transforms)


class _Transform(HybridBlock):
    _is_random = False

    @property
    def _takes_batches(self) -> bool:
        """Whether a batch gives just what its images would one by one, so that a loader may pass it."""
        return not self._is_random and _unobserved(self)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if len(args) == 1 and not kwargs and is_plain(args[0]) and type(self).__module__ == __name__:
            return self.hybrid_forward(ndarray, on_host(args[0]))
        return super()._run(args, kwargs)


class HybridCompose(_Chain, _Transform, HybridSequential):
    """`Compose` for transforms that are all HybridBlocks. It can be part of a hybridized network."""

    def __init__(self, transforms: Sequence[Block] = (), prefix: str | None = None) -> None:
        super().__init__(prefix)
        self.add(*transforms)


class Cast(_Transform):
    """Converts to `dtype`."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.cast(x, self._dtype)


class ToTensor(_Transform):
    """Moves the channels first, and turns values from 0 to 255 into float32 from 0 to 1."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.to_tensor(x)


class Normalize(_Transform):
    """`(x - mean) / std`, after `ToTensor`. Each is a number, or has one for each channel."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__()
        self._mean, self._std = mean, std

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.normalize(x, mean=self._mean, std=self._std)


class Resize(_Transform):
    """Resizes to (width, height), to a square, or with `keep_ratio` the shorter side to `size`."""

    def __init__(self, size: Any, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__()
        self._size, self._keep, self._interpolation = size, keep_ratio, interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.resize(x, size=self._size, keep_ratio=self._keep, interp=self._interpolation)


class CropResize(_Transform):
    """The part with its top left corner at (x, y), resized to `size` if that is given."""

    def __init__(
        self, x: int, y: int, width: int, height: int, size: Any = None, interpolation: int | None = None
    ) -> None:
        super().__init__()
        self._x, self._y, self._width, self._height = x, y, width, height
        self._size, self._interpolation = size, interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        part = F.image.crop(x, x=self._x, y=self._y, width=self._width, height=self._height)
        method = 1 if self._interpolation is None else self._interpolation
        return F.image.resize(part, size=self._size, interp=method) if self._size else part


class CenterCrop(Block):
    """The middle of the image, at `size`: (width, height), or the side of a square."""

    def __init__(self, size: Any, interpolation: int = 1) -> None:
        super().__init__()
        self._args = _pair(size), interpolation

    def forward(self, x: Any) -> Any:
        return image.center_crop(x, *self._args)[0]


class RandomResizedCrop(Block):
    """A random part, resized to `size`. `scale` bounds its share of the area, `ratio` its width / height."""

    def __init__(
        self, size: Any, scale: Any = (0.08, 1.0), ratio: Any = (3 / 4, 4 / 3), interpolation: int = 1
    ) -> None:
        super().__init__()
        self._args = _pair(size), scale, ratio, interpolation

    def forward(self, x: Any) -> Any:
        return image.random_size_crop(x, *self._args)[0]


class Rotate(Block):
    """`image.imrotate`, after `ToTensor`."""

    def __init__(self, rotation_degrees: float, zoom_in: bool = False, zoom_out: bool = False) -> None:
        super().__init__()
        self._args = rotation_degrees, zoom_in, zoom_out

    def forward(self, x: Any) -> Any:
        return image.imrotate(x, *self._args)


class RandomRotation(Block):
    """With probability `rotate_with_proba`, `image.random_rotate`, after `ToTensor`."""

    def __init__(
        self, angle_limits: Any, zoom_in: bool = False, zoom_out: bool = False, rotate_with_proba: float = 1.0
    ) -> None:
        super().__init__()
        if angle_limits[0] >= angle_limits[1]:
            raise ValueError(f"angle_limits must be (lower, upper), not {angle_limits}.")
        if not 0 <= rotate_with_proba <= 1:
            raise ValueError(f"rotate_with_proba must be from 0 to 1, not {rotate_with_proba}.")
        self._args, self._rotate_with_proba = (angle_limits, zoom_in, zoom_out), rotate_with_proba

    def forward(self, x: Any) -> Any:
        return x if np.random.random() > self._rotate_with_proba else image.random_rotate(x, *self._args)


class _Random(_Transform):
    """One operator of `nd.image`. `mx.random.seed` seeds it."""

    _is_random = True

    def __init__(self, operator: str, *args: float) -> None:
        super().__init__()
        self._operator, self._args = operator, args

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return getattr(F.image, self._operator)(x, *self._args)


class RandomFlipLeftRight(_Random):
    """Reverses the columns, half of the time."""

    def __init__(self) -> None:
        super().__init__("random_flip_left_right")


class RandomFlipTopBottom(_Random):
    """Reverses the rows, half of the time."""

    def __init__(self) -> None:
        super().__init__("random_flip_top_bottom")


def _around_one(spread: float) -> tuple[float, float]:
    return max(1 - spread, 0), 1 + spread


class RandomBrightness(_Random):
    """Scales the brightness by a factor that is at most `brightness` from 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__("random_brightness", *_around_one(brightness))


class RandomContrast(_Random):
    """Scales the contrast by a factor that is at most `contrast` from 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__("random_contrast", *_around_one(contrast))


class RandomSaturation(_Random):
    """Scales the saturation by a factor that is at most `saturation` from 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__("random_saturation", *_around_one(saturation))


class RandomHue(_Random):
    """Turns the hue by at most `hue` of the full circle."""

    def __init__(self, hue: float) -> None:
        super().__init__("random_hue", *_around_one(hue))


class RandomColorJitter(_Random):
    """The four changes of color, in a random order."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__("random_color_jitter", brightness, contrast, saturation, hue)


class RandomLighting(_Random):
    """Adds a color that is drawn along ImageNet's principal components, with deviation `alpha`."""

    def __init__(self, alpha: float) -> None:
        super().__init__("random_lighting", alpha)


class RandomApply(Sequential):
    """With probability `p`, a transform or a list of them. `random.seed` seeds it."""

    def __init__(self, transforms: Callable[[Any], Any] | Sequence[Block], p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms if callable(transforms) else Compose(transforms), p

    def forward(self, x: Any) -> Any:
        return x if self.p < random.random() else self.transforms(x)


__all__ = [
    name
    for name, value in globals().items()
    if getattr(value, "__module__", "") == __name__ and name[0] != "_"
]
