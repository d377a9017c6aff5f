"""Blocks that prepare an image. It has shape (height, width, channels) until `ToTensor`.

On an array they run in NumPy, hybridized or not, so no image size compiles anything. Within a
hybridized network they become its operators.
"""

import numbers
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonjax import image
from gluonjax._runtime import rng
from gluonjax.gluon.block import Block, HybridBlock
from gluonjax.gluon.data.vision._operations import Operation, on_batch, on_image, step
from gluonjax.gluon.nn import HybridSequential, Sequential
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._host import beside, is_plain, peek


def _pair(size: Any) -> Any:
    return (size, size) if isinstance(size, numbers.Real) else size


class _Direct(Block):
    """A block that, when it is only image operators, applies them in NumPy."""

    def _own_steps(self) -> list[Operation] | None:
        steps = []
        for child in self._children.values():
            if not isinstance(child, _Direct) or (more := child._unobserved_steps()) is None:
                return None
            steps += more
        return steps

    def _unobserved_steps(self) -> list[Operation] | None:
        """The block's operators, unless a subclass or a hook would notice that it is not called."""
        if type(self).__module__ != __name__ or self._forward_hooks or self._forward_pre_hooks:
            return None
        return self._own_steps()

    def _on_batch(self, batch: NDArray) -> NDArray:
        """For the loader: what each image of a batch would give. It needs `_unobserved_steps`."""
        return beside(on_batch(self._own_steps() or (), peek(batch), batch.context), batch)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        direct = len(args) == 1 and not kwargs and is_plain(args[0]) and type(self).__module__ == __name__
        if direct and (steps := self._own_steps()):
            return beside(on_image(steps, peek(args[0]), args[0].context), args[0])
        return super()._run(args, kwargs)


class Compose(_Direct, Sequential):
    """Applies transforms one after another. Give it to `dataset.transform_first`.

    Args:
        transforms: a list of blocks, each of which gets the result of the one before.
        prefix: as for Block.

    >>> from gluonjax import nd
    >>> prepare = Compose([Resize((8, 6)), ToTensor(), Normalize(0.5, 0.5)])
    >>> prepare(nd.zeros((32, 32, 3), dtype="uint8")).shape
    (3, 6, 8)
    """

    def __init__(self, transforms: Sequence[Block] = (), prefix: str | None = None) -> None:
        super().__init__(prefix)
        self.add(*transforms)


class HybridCompose(_Direct, HybridSequential):
    """`Compose` for transforms that are all HybridBlocks. It can be part of a hybridized network.

    Args:
        transforms, prefix: as for Compose.
    """

    def __init__(self, transforms: Sequence[Block] = (), prefix: str | None = None) -> None:
        super().__init__(prefix)
        self.add(*transforms)


class _Operators(_Direct, HybridBlock):
    def __init__(self, *steps: Operation) -> None:
        super().__init__()
        self._steps = list(steps)

    def _own_steps(self) -> list[Operation]:
        return self._steps

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        for name, attrs in self._steps:
            x = getattr(F._internal if name.startswith("_") else F, name)(x, **dict(attrs))
        return x


class Cast(_Operators):
    """Converts to `dtype`."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__(step("cast", dtype=dtype))


class ToTensor(_Operators):
    """Moves the channels first, and turns values from 0 to 255 into float32 from 0 to 1.

    (height, width, channels) becomes (channels, height, width). A batch axis in front is kept.

    >>> from gluonjax import nd
    >>> ToTensor()(nd.array([[[0, 255, 255]]], dtype="uint8")).asnumpy().tolist()
    [[[0.0]], [[1.0]], [[1.0]]]
    """

    def __init__(self) -> None:
        super().__init__(step("_image_to_tensor"))


class Normalize(_Operators):
    """`(x - mean) / std`, for floats of (channels, height, width) or a batch of them, after `ToTensor`.

    Args:
        mean, std: each is a number, or a sequence with a number for each channel.
    """

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__(step("_image_normalize", mean=peek(mean), std=peek(std)))


class Resize(_Operators):
    """Resizes an image of (height, width, channels), or a batch of them.

    Args:
        size: the (width, height) of the result, or one number for a square.
        keep_ratio: if true, a single number is the length of the shorter side, and the proportions stay.
        interpolation: 0 for nearest, 1 for linear, 2 for cubic, 3 for area or 4 for Lanczos.
    """

    def __init__(self, size: Any, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__(step("_image_resize", size=size, keep_ratio=keep_ratio, interp=interpolation))


class CropResize(_Operators):
    """Cuts a fixed part from an image of (height, width, channels), or from a batch of them.

    Args:
        x, y: the column and the row of the part's top left corner.
        width, height: the size of the part.
        size: if it is given, the part is resized to this (width, height), or to a square of this side.
        interpolation: as for Resize. By default it is linear.
    """

    def __init__(
        self, x: int, y: int, width: int, height: int, size: Any = None, interpolation: int | None = None
    ) -> None:
        super().__init__(step("_image_crop", x=x, y=y, width=width, height=height))
        if size:
            self._steps.append(
                step("_image_resize", size=size, interp=1 if interpolation is None else interpolation)
            )


class CenterCrop(Block):
    """The middle of an image of (height, width, channels). From a smaller image, a part is enlarged.

    Args:
        size: the (width, height) of the result, or one number for a square.
        interpolation: 0 for nearest, 1 for linear, 2 for cubic, 3 for area or 4 for Lanczos.
    """

    def __init__(self, size: Any, interpolation: int = 1) -> None:
        super().__init__()
        self._args = _pair(size), interpolation

    def forward(self, x: Any) -> Any:
        return image.center_crop(x, *self._args)[0]


class RandomResizedCrop(Block):
    """A random part of an image of (height, width, channels), resized. `random.seed` seeds it.

    Args:
        size: the (width, height) of the result, or one number for a square.
        scale: the range of the part's share of the image's area.
        ratio: the range of the part's width over its height.
        interpolation: 0 for nearest, 1 for linear, 2 for cubic, 3 for area or 4 for Lanczos.
    """

    def __init__(
        self, size: Any, scale: Any = (0.08, 1.0), ratio: Any = (3 / 4, 4 / 3), interpolation: int = 1
    ) -> None:
        super().__init__()
        self._args = _pair(size), scale, ratio, interpolation

    def forward(self, x: Any) -> Any:
        return image.random_size_crop(x, *self._args)[0]


class RandomCrop(Block):
    """A part from anywhere in an image of (height, width, channels). `random.seed` seeds it.

    Args:
        size: the (width, height) of the result, or one number for a square.
        pad: the width of a border that is added first: one number, or (top, bottom, left, right).
        pad_value: the value of that border.
        interpolation: as for Resize. It is used only if the image is smaller than `size`.
    """

    def __init__(self, size: Any, pad: Any = None, pad_value: float = 0, interpolation: int = 1) -> None:
        super().__init__()
        widths = list(pad) if isinstance(pad, Sequence) else [pad or 0] * 4
        if len(widths) != 4:
            raise ValueError(f"pad must be a number, or (top, bottom, left, right), not {pad}.")
        self._widths, self._pad_value = (widths[:2], widths[2:], (0, 0)), pad_value
        self._args = _pair(size), interpolation

    def forward(self, x: Any) -> Any:
        framed = beside(np.pad(peek(x), self._widths, constant_values=self._pad_value), x)
        return image.random_crop(framed, *self._args)[0]


class RandomGray(Block):
    """The image as float32, with probability `p` with its brightness in all three channels."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p

    def forward(self, x: Any) -> Any:
        pixels = peek(x).astype("float32")
        if random.random() < self.p:
            pixels[:] = pixels @ np.array([[0.2989], [0.587], [0.114]])
        return beside(pixels, x)


class Rotate(Block):
    """Turns a float32 image of (channels, height, width), or a batch of them. It goes after `ToTensor`.

    Args:
        rotation_degrees, zoom_in, zoom_out: as for `image.imrotate`.
    """

    def __init__(self, rotation_degrees: float, zoom_in: bool = False, zoom_out: bool = False) -> None:
        super().__init__()
        self._args = rotation_degrees, zoom_in, zoom_out

    def forward(self, x: Any) -> Any:
        return image.imrotate(x, *self._args)


class RandomRotation(Block):
    """`Rotate` by a random angle. It goes after `ToTensor`, and `numpy.random.seed` seeds it.

    Args:
        angle_limits: the (lower, upper) degrees between which the angle is drawn evenly.
        zoom_in, zoom_out: as for `image.imrotate`.
        rotate_with_proba: the probability that an image is turned at all.
    """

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


def _flip(name: str, p: float) -> Operation:
    """Only MXNet 2's operator has `p`, so a graph does not name the usual one."""
    return step(name) if p == 0.5 else step(name, p=p)


class RandomFlipLeftRight(_Operators):
    """Reverses the columns, with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__(_flip("_image_random_flip_left_right", p))


class RandomFlipTopBottom(_Operators):
    """Reverses the rows, with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__(_flip("_image_random_flip_top_bottom", p))


def _around_one(name: str, spread: float) -> Operation:
    return step(name, min_factor=max(1 - spread, 0), max_factor=1 + spread)


class RandomBrightness(_Operators):
    """Scales the brightness by a factor that is at most `brightness` from 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__(_around_one("_image_random_brightness", brightness))


class RandomContrast(_Operators):
    """Scales the contrast by a factor that is at most `contrast` from 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__(_around_one("_image_random_contrast", contrast))


class RandomSaturation(_Operators):
    """Scales the saturation by a factor that is at most `saturation` from 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__(_around_one("_image_random_saturation", saturation))


class RandomHue(_Operators):
    """Turns the hue by at most `hue` of the full circle."""

    def __init__(self, hue: float) -> None:
        super().__init__(_around_one("_image_random_hue", hue))


class RandomColorJitter(_Operators):
    """The four changes of color, in a random order, for an image of (height, width, channels).

    Args:
        brightness, contrast, saturation, hue: as for RandomBrightness, RandomContrast, RandomSaturation and
            RandomHue. One that is 0 is left out.
    """

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        spreads = {"brightness": brightness, "contrast": contrast, "saturation": saturation, "hue": hue}
        super().__init__(step("_image_random_color_jitter", **spreads))


class RandomLighting(_Operators):
    """Adds a color that is drawn along ImageNet's principal components, with deviation `alpha`."""

    def __init__(self, alpha: float) -> None:
        super().__init__(step("_image_random_lighting", alpha_std=alpha))


class RandomApply(Sequential):
    """With probability `p`, applies `transforms`: one, or a list of them. `random.seed` seeds it."""

    def __init__(self, transforms: Callable[[Any], Any] | Sequence[Block], p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms if callable(transforms) else Compose(transforms), p

    def forward(self, x: Any) -> Any:
        return x if self.p < random.random() else self.transforms(x)


class HybridRandomApply(HybridBlock):
    """`RandomApply` that can be hybridized. `mx.random.seed` seeds it.

    Args:
        transforms: one HybridBlock, which must keep the shape and the dtype.
        p: the probability that it is applied.
    """

    def __init__(self, transforms: HybridBlock, p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        chosen = F.random.uniform(shape=(1,)) < self.p
        return F.contrib.cond(chosen, lambda: self.transforms(x), lambda: x)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if len(args) != 1 or not is_plain(args[0]):
            return super()._run(args, kwargs)
        return self.transforms(*args) if rng.host_generator(args[0].context).random() < self.p else args[0]


__all__ = [
    name
    for name, value in globals().items()
    if getattr(value, "__module__", "") == __name__ and name[0] != "_"
]
