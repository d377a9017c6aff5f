# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex
from gluonjax.symbol.symbol import Symbol
def adjust_lighting(data: Symbol | None = None, alpha: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The image plus `alpha` times the three principal components of ImageNet's colors."""
def crop(data: Symbol | None = None, x: SupportsIndex = ..., y: SupportsIndex = ..., width: SupportsIndex = ..., height: SupportsIndex = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The part of an image whose top left corner is at column `x` and row `y`."""
def flip_left_right(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The image with its columns reversed."""
def flip_top_bottom(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The image with its rows reversed."""
def normalize(data: Symbol | None = None, mean: Any = ..., std: Any = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`(data - mean) / std` for each channel of an image whose channels come first."""
def random_brightness(data: Symbol | None = None, min_factor: SupportsFloat = ..., max_factor: SupportsFloat = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The image times a factor that is drawn evenly from a range."""
def random_color_jitter(data: Symbol | None = None, brightness: SupportsFloat = ..., contrast: SupportsFloat = ..., saturation: SupportsFloat = ..., hue: SupportsFloat = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """Four changes in a random order, each by a factor that is at most this far from 1."""
def random_contrast(data: Symbol | None = None, min_factor: SupportsFloat = ..., max_factor: SupportsFloat = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The image with its distance from its mean gray scaled by a random factor."""
def random_flip_left_right(data: Symbol | None = None, p: SupportsFloat = 0.5, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The image, with probability `p` with its columns reversed."""
def random_flip_top_bottom(data: Symbol | None = None, p: SupportsFloat = 0.5, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The image, with probability `p` with its rows reversed."""
def random_hue(data: Symbol | None = None, min_factor: SupportsFloat = ..., max_factor: SupportsFloat = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The image with its hue turned by a random part of the full circle."""
def random_lighting(data: Symbol | None = None, alpha_std: SupportsFloat = 0.05, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """`adjust_lighting` with a normally distributed `alpha`."""
def random_saturation(data: Symbol | None = None, min_factor: SupportsFloat = ..., max_factor: SupportsFloat = ..., *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The image with each pixel's distance from its own gray scaled by a random factor."""
def resize(data: Symbol | None = None, size: SupportsIndex | Sequence[SupportsIndex] | None = ..., keep_ratio: bool = False, interp: SupportsIndex = 1, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """The image at `size`: (width, height), a square's side or, with `keep_ratio`, the shorter side."""
def to_tensor(data: Symbol | None = None, *, name: Any = None, attr: Any = None, **kwargs: Any) -> Symbol:
    """An image with its channels first, as float32 divided by 255."""
