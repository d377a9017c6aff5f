"""Resizing, cropping and rotating images, on the host. Sizes are (width, height).

Random choices come from Python's `random`, in MXNet's order, so a seed gives MXNet's crops.
"""

import math
import numbers
import random
import warnings
from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax.io._augmentation import automatic_interpolation
from gluonjax.io._resizing import resized_cubically
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._host import beside, is_plain, peek
from gluonjax.ndarray._opencv import pixels_of, resize_pixels

Size = tuple[int, int]
Crop = tuple[NDArray, tuple[int, int, int, int]]
"""An image, and the x, y, width and height of the part that it shows."""


def _get_interp_method(interp: int, sizes: Any = ()) -> int:
    """OpenCV's code. 9 chooses by `sizes` (old height and width, then new), and 10 at random."""
    if interp == 9:
        return automatic_interpolation(*sizes) if sizes else 2
    if interp == 10:
        return random.randint(0, 4)
    if interp not in range(5):
        raise ValueError(f"Unknown interp method {interp!r}. Use 0 to 4, 9 to choose by size, or 10.")
    return interp


def resize_to(pixels: np.ndarray, size: Any, interp: int) -> np.ndarray:
    width, height = size
    method = _get_interp_method(interp, (*pixels.shape[:2], height, width))
    is_valid = all(type(side) is int and side > 0 for side in size) and pixels.size > 0
    if is_valid and method == 2 and pixels.dtype == np.uint8 and pixels.shape[:2] != (height, width):
        return resized_cubically(pixels, height, width)
    return resize_pixels(pixels, width, height, method)


def scale_down(src_size: Size, size: Size) -> Size:
    """`size`, shrunk with its proportions until it fits in `src_size`."""
    width: float
    height: float
    width, height = size
    if height > src_size[1]:
        width, height = width * src_size[1] / height, src_size[1]
    if width > src_size[0]:
        width, height = src_size[0], height * src_size[0] / width
    return int(width), int(height)


def resize_short(src: Any, size: int, interp: int = 2) -> NDArray:
    """Resize an image so that its shorter side is `size`. It keeps its proportions.

    Args:
        src: an image of (height, width, channels).
        interp: 0 for nearest, 1 for linear, 2 for cubic, 3 for area, 4 for Lanczos, 9 to choose by the sizes,
            or 10 to choose at random.
    """
    pixels = pixels_of(src, "resize_short")
    height, width = (side * size // min(pixels.shape[:2]) for side in pixels.shape[:2])
    return beside(resize_to(pixels, (width, height), interp), src)


def fixed_crop(src: Any, x0: int, y0: int, w: int, h: int, size: Any = None, interp: int = 2) -> NDArray:
    """Cut a part from an image.

    Args:
        src: an image of (height, width, channels).
        x0, y0: the column and the row of the part's top left corner.
        w, h: its width and height.
        size: if it is given, the part is resized to this (width, height).
        interp: as for `resize_short`.
    """
    pixels = pixels_of(src, "fixed_crop")
    part = pixels[y0 : y0 + h, x0 : x0 + w]
    if not part.size:
        raise MXNetError(located(f"x0={x0}, y0={y0}, w={w}, h={h} is outside an image of {pixels.shape}."))
    return beside(part if size is None or tuple(size) == (w, h) else resize_to(part, size, interp), src)


def _size_of(src: Any, caller: str) -> Size:
    height, width, _ = pixels_of(src, caller).shape
    return width, height


def _crop_anywhere(src: Any, width: int, height: int, size: Size, interp: int) -> Crop:
    box = random.randint(0, src.shape[1] - width), random.randint(0, src.shape[0] - height), width, height
    return fixed_crop(src, *box, size, interp), box


def random_crop(src: Any, size: Size, interp: int = 2) -> Crop:
    """Cut a part from anywhere in an image. From too small an image, a smaller part is enlarged.

    Args:
        src: an image of (height, width, channels).
        size: the (width, height) of the result.
        interp: as for `resize_short`.

    Returns:
        The image, and the (x, y, width, height) of the part that it shows.
    """
    return _crop_anywhere(src, *scale_down(_size_of(src, "random_crop"), size), size, interp)


def center_crop(src: Any, size: Size, interp: int = 2) -> Crop:
    """Cut out the middle of an image. From too small an image, a smaller part is enlarged.

    Args:
        src: an image of (height, width, channels).
        size: the (width, height) of the result.
        interp: as for `resize_short`.

    Returns:
        The image, and the (x, y, width, height) of the part that it shows.
    """
    whole = _size_of(src, "center_crop")
    width, height = scale_down(whole, size)
    box = (whole[0] - width) // 2, (whole[1] - height) // 2, width, height
    return fixed_crop(src, *box, size, interp), box


def area_range(area: Any, min_area: float | None) -> Any:
    if min_area is None:
        return area
    warnings.warn("min_area is the older name of area.", DeprecationWarning, stacklevel=user_stacklevel())
    return min_area


def random_size_crop(
    src: Any, size: Size, area: Any, ratio: Any, interp: int = 2, *, min_area: float | None = None
) -> Crop:
    """Cut out a random part and resize it. If ten tries do not fit, this is `center_crop`.

    Args:
        src: an image of (height, width, channels).
        size: the (width, height) of the result.
        area: the part's least share of the image, or a range of shares.
        ratio: the range of its width over its height.
        interp: as for `resize_short`.
        min_area: the older name of `area`, which it replaces with a warning.

    Returns:
        The image, and the (x, y, width, height) of the part that it shows.
    """
    whole, area = _size_of(src, "random_size_crop"), area_range(area, min_area)
    shares = (area, 1.0) if isinstance(area, numbers.Real) else area
    for _ in range(10):
        pixels = random.uniform(*shares) * math.prod(whole)
        aspect = math.exp(random.uniform(math.log(ratio[0]), math.log(ratio[1])))
        width, height = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 0 < width <= whole[0] and 0 < height <= whole[1]:
            return _crop_anywhere(src, width, height, size, interp)
    return center_crop(src, size, interp)


def color_normalize(src: Any, mean: Any, std: Any = None) -> Any:
    """Subtract `mean` from `src` and divide it by `std`, in place. Either may be None."""
    if isinstance(src, NDArray) and is_plain(src):
        values = peek(src)
        if values.dtype.kind != "f":
            raise MXNetError(located(f"color_normalize needs floats, not {values.dtype}. Use astype first."))
        shift, scale = (peek(each).astype(values.dtype) for each in _or_neutral(mean, std))
        if values.ndim == 3:  # against a whole line of pixels, NumPy's inner loops are long
            shift, scale = (
                np.tile(each, (values.shape[1], 1)) if each.shape == values.shape[2:] else each
                for each in (shift, scale)
            )
        return beside((values - shift) / scale, src, out=src)
    if mean is not None:
        src -= mean
    if std is not None:
        src /= std
    return src


def _or_neutral(mean: Any, std: Any) -> tuple[Any, Any]:
    return 0 if mean is None else mean, 1 if std is None else std


def _rotated(planes: np.ndarray, degrees: float, zoom_in: bool, zoom_out: bool) -> np.ndarray:
    _, height, width = planes.shape
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    growth = abs(cos) + abs(sin) * max(height / width, width / height)
    zoom = growth if zoom_out else 1 / growth if zoom_in else 1
    y, x = np.ogrid[:height, :width]
    y, x = (y - (height - 1) / 2) * zoom, (x - (width - 1) / 2) * zoom
    # One more for the border of zeros, on which everything outside the image lands.
    rows = (x * sin + y * cos + (height + 1) / 2).clip(0, height + 1)
    columns = (x * cos - y * sin + (width + 1) / 2).clip(0, width + 1)
    framed = np.pad(planes, [(0, 0), (1, 2), (1, 2)])
    top, left = rows.astype(int), columns.astype(int)
    down, across = rows - top, columns - left
    upper, lower = (
        framed[:, at, left] * (1 - across) + framed[:, at, left + 1] * across for at in (top, top + 1)
    )
    return upper * (1 - down) + lower * down


def imrotate(src: Any, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False) -> NDArray:
    """Turn an image about its centre, with bilinear interpolation. The result has the same shape.

    Args:
        src: float32, of (channels, height, width) or a batch of those.
        rotation_degrees: the angle, anticlockwise. For a batch it may be a vector with one for each image.
        zoom_in: whether to enlarge the image so that no corner is empty. Empty places are zero.
        zoom_out: whether to shrink it so that no corner is cut off. Choose at most one of the two.
    """
    if zoom_in and zoom_out:
        raise ValueError("Choose zoom_in or zoom_out, not both.")
    images, angles = peek(src), peek(rotation_degrees).ravel()
    if images.dtype != np.float32:
        raise TypeError(f"Only float32 images can be rotated, not {images.dtype}. Apply ToTensor first.")
    if images.ndim not in (3, 4):
        raise ValueError(f"Expected (channels, height, width) or a batch of those, not {images.shape}.")
    batch = images.reshape(-1, *images.shape[-3:])
    if len(angles) not in (1, len(batch)):
        raise (TypeError if images.ndim == 3 else ValueError)(
            f"{len(batch)} image(s) got {len(angles)} angles."
        )
    pairs = zip(batch, np.broadcast_to(angles, len(batch)), strict=True)
    turned = [_rotated(planes, angle, zoom_in, zoom_out) for planes, angle in pairs]
    return beside(np.array(turned, "float32").reshape(images.shape), src)


def random_rotate(src: Any, angle_limits: Any, zoom_in: bool = False, zoom_out: bool = False) -> NDArray:
    """`imrotate`, each image by its own random angle. `numpy.random.seed` seeds it.

    Args:
        src, zoom_in, zoom_out: as for `imrotate`.
        angle_limits: the (lower, upper) degrees between which an angle is drawn evenly.
    """
    count = len(src) if src.ndim == 4 else 1
    low, high = angle_limits
    return imrotate(src, np.random.uniform(low, high, count), zoom_in, zoom_out)
