# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex
from gluonjax.ndarray.ndarray import NDArray
def adjust_lighting(data: NDArray | None = None, alpha: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The image plus `alpha` times the three principal components of ImageNet's colors."""
def crop(data: NDArray | None = None, x: SupportsIndex = ..., y: SupportsIndex = ..., width: SupportsIndex = ..., height: SupportsIndex = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The part of an image whose top left corner is at column `x` and row `y`."""
def flip_left_right(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The image with its columns reversed."""
def flip_top_bottom(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """The image with its rows reversed."""
def normalize(data: NDArray | None = None, mean: Any = ..., std: Any = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """`(data - mean) / std` for each channel of an image whose channels come first."""
def random_brightness(data: NDArray | None = None, min_factor: SupportsFloat = ..., max_factor: SupportsFloat = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The image times a factor that is drawn evenly from a range."""
def random_color_jitter(data: NDArray | None = None, brightness: SupportsFloat = ..., contrast: SupportsFloat = ..., saturation: SupportsFloat = ..., hue: SupportsFloat = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """Four changes in a random order, each by a factor that is at most this far from 1."""
def random_contrast(data: NDArray | None = None, min_factor: SupportsFloat = ..., max_factor: SupportsFloat = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The image with its distance from its mean gray scaled by a random factor."""
def random_flip_left_right(data: NDArray | None = None, p: SupportsFloat = 0.5, *, out: Any = None, name: Any = None) -> NDArray:
    """The image, with probability `p` with its columns reversed."""
def random_flip_top_bottom(data: NDArray | None = None, p: SupportsFloat = 0.5, *, out: Any = None, name: Any = None) -> NDArray:
    """The image, with probability `p` with its rows reversed."""
def random_hue(data: NDArray | None = None, min_factor: SupportsFloat = ..., max_factor: SupportsFloat = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The image with its hue turned by a random part of the full circle."""
def random_lighting(data: NDArray | None = None, alpha_std: SupportsFloat = 0.05, *, out: Any = None, name: Any = None) -> NDArray:
    """`adjust_lighting` with a normally distributed `alpha`."""
def random_saturation(data: NDArray | None = None, min_factor: SupportsFloat = ..., max_factor: SupportsFloat = ..., *, out: Any = None, name: Any = None) -> NDArray:
    """The image with each pixel's distance from its own gray scaled by a random factor."""
def resize(data: NDArray | None = None, size: SupportsIndex | Sequence[SupportsIndex] | None = ..., keep_ratio: bool = False, interp: SupportsIndex = 1, *, out: Any = None, name: Any = None) -> NDArray:
    """The image at `size`: (width, height), a square's side or, with `keep_ratio`, the shorter side."""
def to_tensor(data: NDArray | None = None, *, out: Any = None, name: Any = None) -> NDArray:
    """An image with its channels first, as float32 divided by 255."""
