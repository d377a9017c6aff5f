"""Image files to and from NumPy arrays, by Pillow."""

import io
import struct
from typing import Any

import numpy as np

from gluonjax._formats.files import Unreadable, foreign

GRAY, COLOR, UNCHANGED = 0, 1, -1
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "JPEG2000")
"""Not all of Pillow's, since some of those run other programs."""


def pillow() -> Any:
    """`PIL.Image`."""
    try:
        from PIL import Image
    except ImportError as error:
        raise ImportError("Image files need Pillow: pip install 'gluonjax[images]'.") from error
    return Image


def _pixels(image: Any, flag: int) -> np.ndarray:
    if image.mode.startswith("I"):  # 16 bits, which Pillow would clip and not scale
        deep = np.array(image).astype("uint16")
        if flag == UNCHANGED:
            return deep
        image = pillow().fromarray((deep >> 8).astype("uint8"))
    if flag == GRAY:
        image.draft("L", None)  # a JPEG file holds the gray image already
    if flag == UNCHANGED:
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    else:
        mode = "L" if flag == GRAY else "RGB"
        image.info.pop("transparency", None)
    return np.array(image if image.mode == mode else image.convert(mode))


def decode_image(data: bytes, flag: int = COLOR) -> np.ndarray:
    """Pixels of shape (height, width, channels): gray, RGB or RGBA. EXIF orientation is not applied."""
    module = pillow()
    try:
        with module.open(io.BytesIO(data), formats=_FORMATS) as image:
            return np.atleast_3d(_pixels(image, flag))
    except module.UnidentifiedImageError:
        raise foreign(data[:64], "an image") from None
    except (OSError, ValueError, SyntaxError, EOFError, struct.error, module.DecompressionBombError) as error:
        raise Unreadable(f"the image is damaged: {str(error).rstrip('.')}") from error


def encode_image(pixels: np.ndarray, extension: str, quality: int) -> bytes:
    """The file for gray, RGB or RGBA pixels. For PNG, `quality` is the compression, from 0 to 9."""
    module = pillow()
    kind = module.registered_extensions().get(extension.lower())
    if kind not in _FORMATS:
        raise ValueError(f"Images cannot be written as {extension!r}. Use '.jpg' or '.png'.")
    if pixels.dtype != np.uint8 and (pixels.dtype != np.uint16 or kind != "PNG" or pixels.shape[2] > 1):
        pixels = np.rint(pixels).clip(0, 255).astype("uint8")
    pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3] if kind == "JPEG" else pixels
    options: dict[str, dict[str, Any]] = {
        "JPEG": {"quality": min(max(quality, 0), 100)},
        "PNG": {"compress_level": min(max(quality, 0), 9)},
        "WEBP": {"lossless": True},
    }
    file = io.BytesIO()
    module.fromarray(np.ascontiguousarray(pixels)).save(file, kind, **options.get(kind, {}))
    return file.getvalue()


def swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    """Between RGB and OpenCV's order, BGR."""
    return pixels if pixels.shape[2] < 3 else pixels.take([2, 1, 0, 3][: pixels.shape[2]], 2)
