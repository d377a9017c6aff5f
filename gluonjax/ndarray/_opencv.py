"""The functions for which MXNet calls OpenCV. They run on the host, and have no gradient."""

from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError, located
from gluonjax._formats.files import Path, blaming, reading
from gluonjax._formats.images import decode_image, swap_red_and_blue
from gluonjax._ops.image.borders import bordered
from gluonjax._ops.image.interpolation import METHODS, resized
from gluonjax._runtime.flavours import for_mode
from gluonjax.ndarray._host import beside, peek
from gluonjax.ndarray.ndarray import NDArray, _from_numpy


def pixels_of(image: Any, caller: str) -> np.ndarray:
    """The values of an image of shape (height, width, channels), not to be written."""
    pixels = peek(image)
    if pixels.ndim != 3 or not pixels.size:
        wanted = "an image of shape (height, width, channels)"
        raise MXNetError(located(f"{caller} takes {wanted}, not an array of shape {pixels.shape}."))
    return pixels


def decoded(data: bytes, flag: int, to_rgb: bool = True, out: Any = None) -> NDArray:
    """Raises `Unreadable`, to which the caller adds where the bytes came from."""
    if flag not in (0, 1):
        raise MXNetError(located(f"flag must be 1 for color or 0 for gray, not {flag!r}."))
    pixels = decode_image(data, flag)
    image = for_mode(_from_numpy(pixels if to_rgb else swap_red_and_blue(pixels), None))
    return image if out is None else image.copyto(out)


def _cvimdecode(buf: Any, flag: int = 1, to_rgb: bool = True, out: Any = None, name: Any = None) -> NDArray:
    """The pixels of an image file's bytes: in color, or with `flag=0` in gray.

    Args:
        buf: the contents of an image file, as bytes or as an array of uint8.
        flag: 1 for three color channels, or 0 for one gray channel.
        to_rgb: whether red comes first. If not, blue does, as in OpenCV.
        out: an array to write the result into, which is then returned.
        name: accepted as by every operator, and without effect.

    Returns:
        uint8 of shape (height, width, channels).
    """
    if not isinstance(buf, bytes | bytearray | memoryview):
        if not isinstance(buf, NDArray | np.ndarray) or buf.dtype != np.uint8:
            found = getattr(buf, "dtype", type(buf).__name__)
            raise ValueError(f"buf must be bytes, or an array of uint8, not {found}. imread takes a path.")
        buf = peek(buf)
    with blaming("the image in the buffer"):
        return decoded(bytes(memoryview(buf)), flag, to_rgb, out)


def _cvimread(
    filename: Path, flag: int = 1, to_rgb: bool = True, out: Any = None, name: Any = None
) -> NDArray:
    """The pixels of an image file: in color, or with `flag=0` in gray.

    Args:
        filename: the path of the file.
        flag: 1 for three color channels, or 0 for one gray channel.
        to_rgb: whether red comes first. If not, blue does, as in OpenCV.
        out: an array to write the result into, which is then returned.
        name: accepted as by every operator, and without effect.

    Returns:
        uint8 of shape (height, width, channels).
    """
    with reading(filename) as stream:
        return decoded(stream.read(), flag, to_rgb, out)


def resize_pixels(pixels: np.ndarray, width: int, height: int, interp: int) -> np.ndarray:
    if interp not in range(len(METHODS)):
        raise MXNetError(located(f"interp must be 0 to 4 ({', '.join(METHODS)}), not {interp!r}."))
    if min(width, height) < 1 or width % 1 or height % 1:
        raise MXNetError(located(f"An image cannot be resized to {width} by {height} pixels."))
    return resized(pixels, int(height), int(width), METHODS[int(interp)])


def _cvimresize(src: Any, w: int, h: int, interp: int = 1, out: Any = None, name: Any = None) -> NDArray:
    """The image at another size, in its own dtype.

    Args:
        src: an image, (height, width, channels).
        w, h: the new width and height.
        interp: the method: 0 is nearest, 1 linear, 2 cubic, 3 area and 4 Lanczos.
        out: an array to write the result into, which is then returned.
        name: accepted as by every operator, and without effect.
    """
    return beside(resize_pixels(pixels_of(src, "imresize"), w, h, interp), src, out)


def _cvcopyMakeBorder(
    src: Any,
    top: int,
    bot: int,
    left: int,
    right: int,
    type: int = 0,
    value: float = 0,
    values: Any = (),
    out: Any = None,
    name: Any = None,
) -> NDArray:
    """The image in a border.

    Args:
        src: an image, (height, width, channels).
        top, bot, left, right: how many pixels are added on each side.
        type: 0 adds a constant, 1 repeats the edge, 2 mirrors the image with its edge, 3 wraps around, and 4
            mirrors it without its edge.
        value: the constant, for all channels.
        values: a constant for each channel, which takes the place of `value`.
        out: an array to write the result into, which is then returned.
        name: accepted as by every operator, and without effect.
    """
    pixels = pixels_of(src, "copyMakeBorder")
    color = np.ravel(values).tolist() or [value] * pixels.shape[2]
    try:
        return beside(
            bordered(pixels, [int(each) for each in (top, bot, left, right)], type, color), src, out
        )
    except ValueError as error:
        raise MXNetError(located(f"copyMakeBorder: {error}.")) from None


def imdecode(
    str_img: bytes,
    clip_rect: Any = (0, 0, 0, 0),
    out: Any = None,
    index: int = 0,
    channels: int = 3,
    mean: Any = None,
) -> NDArray:
    """The older `image.imdecode`. It gives float32 of shape (1, channels, height, width), blue first.

    Args:
        str_img: the contents of an image file.
        clip_rect: (x0, y0, x1, y1), the part to keep. By default the whole image.
        out: a batch of images to write the result into, which is then returned.
        index: the position in `out` that is written.
        channels: 3 for color, or 1 for gray.
        mean: an array that is subtracted from the result, to whose shape it broadcasts.
    """
    if channels not in (1, 3):
        raise MXNetError(located(f"channels must be 1 or 3, not {channels}."))
    pixels = peek(_cvimdecode(str_img, int(channels == 3), to_rgb=False))
    x0, y0, x1, y1 = clip_rect
    if x1 > x0:
        pixels = pixels[y0:y1, x0:x1]
    planes = np.moveaxis(pixels, 2, 0)[None].astype("float32")
    result = beside(planes if mean is None else planes - peek(mean).astype("float32"), None)
    if out is None:
        return result
    out[index : index + 1] = result
    return out


def _imdecode(
    mean: Any,
    index: int,
    x0: int,
    y0: int,
    x1: int,
    y1: int,
    c: int,
    size: int,
    str_img: bytes,
    out: Any = None,
) -> NDArray:
    """`nd.imdecode`, of the first `size` bytes."""
    return imdecode(str_img[:size], (x0, y0, x1, y1), out, index, c, mean)


INTERNAL = {
    each.__name__: each for each in (_cvcopyMakeBorder, _cvimdecode, _cvimread, _cvimresize, _imdecode)
}
