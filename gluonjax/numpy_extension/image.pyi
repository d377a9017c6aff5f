# Written by `make stubs`. Do not edit.
# mypy: disable-error-code="assignment, no-redef, override"
from typing import Any
from gluonjax.image._augmenters import Augmenter as Augmenter
from gluonjax.image._augmenters import BrightnessJitterAug as BrightnessJitterAug
from gluonjax.image._augmenters import CastAug as CastAug
from gluonjax.image._augmenters import CenterCropAug as CenterCropAug
from gluonjax.image._augmenters import ColorJitterAug as ColorJitterAug
from gluonjax.image._augmenters import ColorNormalizeAug as ColorNormalizeAug
from gluonjax.image._augmenters import ContrastJitterAug as ContrastJitterAug
from gluonjax.image._augmenters import CreateAugmenter as CreateAugmenter
from gluonjax.image._detection_augmenters import CreateDetAugmenter as CreateDetAugmenter
from gluonjax.image._detection_augmenters import CreateMultiRandCropAugmenter as CreateMultiRandCropAugmenter
from gluonjax.image._detection_augmenters import DetAugmenter as DetAugmenter
from gluonjax.image._detection_augmenters import DetBorrowAug as DetBorrowAug
from gluonjax.image._detection_augmenters import DetHorizontalFlipAug as DetHorizontalFlipAug
from gluonjax.image._detection_augmenters import DetRandomCropAug as DetRandomCropAug
from gluonjax.image._detection_augmenters import DetRandomPadAug as DetRandomPadAug
from gluonjax.image._detection_augmenters import DetRandomSelectAug as DetRandomSelectAug
from gluonjax.image._augmenters import ForceResizeAug as ForceResizeAug
from gluonjax.image._augmenters import HorizontalFlipAug as HorizontalFlipAug
from gluonjax.image._augmenters import HueJitterAug as HueJitterAug
from gluonjax.image._detection_iterator import ImageDetIter as ImageDetIter
from gluonjax.image._iterator import ImageIter as ImageIter
from gluonjax.image._augmenters import LightingAug as LightingAug
from gluonjax.image._augmenters import RandomCropAug as RandomCropAug
from gluonjax.image._augmenters import RandomGrayAug as RandomGrayAug
from gluonjax.image._augmenters import RandomOrderAug as RandomOrderAug
from gluonjax.image._augmenters import RandomSizedCropAug as RandomSizedCropAug
from gluonjax.image._augmenters import ResizeAug as ResizeAug
from gluonjax.image._augmenters import SaturationJitterAug as SaturationJitterAug
from gluonjax.image._augmenters import SequentialAug as SequentialAug
def adjust_lighting(data: Any = None, alpha: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The image plus `alpha` times the three principal components of ImageNet's colors."""
from gluonjax.image._geometry import center_crop as center_crop
from gluonjax.image._geometry import color_normalize as color_normalize
from gluonjax.ndarray._opencv import _cvcopyMakeBorder as _copyMakeBorder
copyMakeBorder = _copyMakeBorder
def crop(data: Any = None, x: Any = ..., y: Any = ..., width: Any = ..., height: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The part of an image whose top left corner is at column `x` and row `y`."""
det: Any
detection: Any
from gluonjax.image._geometry import fixed_crop as fixed_crop
def flip_left_right(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The image with its columns reversed."""
def flip_top_bottom(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The image with its rows reversed."""
image: Any
from gluonjax.ndarray._opencv import _cvimdecode as _imdecode
imdecode = _imdecode
from gluonjax.ndarray._opencv import _cvimread as _imread
imread = _imread
from gluonjax.ndarray._opencv import _cvimresize as _imresize
imresize = _imresize
from gluonjax.image._geometry import imrotate as imrotate
def normalize(data: Any = None, mean: Any = ..., std: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`(data - mean) / std` for each channel of an image whose channels come first."""
def random_brightness(data: Any = None, min_factor: Any = ..., max_factor: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The image times a factor that is drawn evenly from a range."""
def random_color_jitter(data: Any = None, brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., hue: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """Four changes in a random order, each by a factor that is at most this far from 1."""
def random_contrast(data: Any = None, min_factor: Any = ..., max_factor: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The image with its distance from its mean gray scaled by a random factor."""
from gluonjax.image._geometry import random_crop as random_crop
def random_flip_left_right(data: Any = None, p: Any = 0.5, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The image, with probability `p` with its columns reversed."""
def random_flip_top_bottom(data: Any = None, p: Any = 0.5, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The image, with probability `p` with its rows reversed."""
def random_hue(data: Any = None, min_factor: Any = ..., max_factor: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The image with its hue turned by a random part of the full circle."""
def random_lighting(data: Any = None, alpha_std: Any = 0.05, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`adjust_lighting` with a normally distributed `alpha`."""
from gluonjax.image._geometry import random_rotate as random_rotate
def random_saturation(data: Any = None, min_factor: Any = ..., max_factor: Any = ..., *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The image with each pixel's distance from its own gray scaled by a random factor."""
from gluonjax.image._geometry import random_size_crop as random_size_crop
def resize(data: Any = None, size: Any = ..., keep_ratio: Any = False, interp: Any = 1, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """The image at `size`: (width, height), a square's side or, with `keep_ratio`, the shorter side."""
from gluonjax.image._geometry import resize_short as resize_short
from gluonjax.image._geometry import scale_down as scale_down
def to_tensor(data: Any = None, *, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """An image with its channels first, as float32 divided by 255."""
