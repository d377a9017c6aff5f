"""What ImageRecordIter does to each image before it is normalized."""

import math
from dataclasses import dataclass

import numpy as np

from gluonjax._core.errors import MXNetError, located
from gluonjax._formats.images import pillow
from gluonjax._ops.attributes import Ints
from gluonjax._ops.image import color
from gluonjax._ops.image.borders import bordered
from gluonjax.io._resizing import resized_part
from gluonjax.ndarray._opencv import resize_pixels

Random = np.random.Generator
_LINEAR, _AUTOMATIC, _RANDOM = 1, 9, 10


def automatic_interpolation(old_height: int, old_width: int, height: int, width: int) -> int:
    """Cubic to enlarge, area to shrink, and otherwise linear."""
    if height > old_height and width > old_width:
        return 2
    return 3 if height < old_height and width < old_width else 1


def _window(shape: Ints, height: int, width: int, anywhere: bool, random: Random) -> tuple[slice, slice]:
    spare = np.array(shape[:2]) - (height, width)
    top, left = random.integers(spare + 1) if anywhere else spare // 2
    return slice(top, top + height), slice(left, left + width)


@dataclass(kw_only=True)
class Geometry:
    """In order: resize the shorter side, warp, pad and crop."""

    resize: int = -1
    rand_crop: bool = False
    random_resized_crop: bool = False
    max_rotate_angle: int = 0
    rotate: int = -1
    rotate_list: Ints = ()
    max_aspect_ratio: float = 0
    min_aspect_ratio: float | None = None
    max_shear_ratio: float = 0
    max_crop_size: int = -1
    min_crop_size: int = -1
    max_random_scale: float = 1
    min_random_scale: float = 1
    max_random_area: float = 1
    min_random_area: float = 1
    max_img_size: float = 1e10
    min_img_size: float = 0
    fill_value: int = 255
    inter_method: int = 1
    pad: int = 0

    def __post_init__(self) -> None:
        spread, lowest = self.max_aspect_ratio, self.min_aspect_ratio
        self._ratios = (1 - spread, 1 + spread) if lowest is None else (lowest, spread)
        self._scales = self.min_random_scale, self.max_random_scale
        self._areas = self.min_random_area, self.max_random_area
        self._sides = self.min_crop_size, self.max_crop_size
        problems = {
            "inter_method must be 0 to 4, 9 or 10": self.inter_method not in (*range(5), _AUTOMATIC, _RANDOM),
            "random_resized_crop cannot be combined with rand_crop, a random scale or a crop size": (
                self.random_resized_crop
                and (self.rand_crop or self._scales != (1, 1) or max(self._sides) > 0)
            ),
            "min_crop_size and max_crop_size must both be given, in order": (
                self._sides != (-1, -1) and not 0 < self.min_crop_size <= self.max_crop_size
            ),
            "the aspect ratios, scales and areas must each be a range from 0 up": not all(
                0 <= low <= high for low, high in (self._ratios, self._scales, self._areas)
            ),
        }
        for problem in filter(problems.get, problems):
            raise MXNetError(located(f"ImageRecordIter: {problem}."))
        stretches = self._scales != (1, 1) or (self._ratios != (1, 1) and not self.random_resized_crop)
        turns = max(self.max_rotate_angle, self.rotate, self.max_shear_ratio, len(self.rotate_list)) > 0
        self._warps = stretches or turns or (self.min_img_size, self.max_img_size) != (0, 1e10)
        does_more = self._warps or self.pad > 0 or self.max_crop_size > 0 or self.random_resized_crop
        self._only_resizes_and_cuts = self.resize > 0 and self.inter_method == _LINEAR and not does_more

    def _method(self, image: np.ndarray, height: int, width: int, random: Random) -> int:
        if self.inter_method == _AUTOMATIC:
            return automatic_interpolation(image.shape[0], image.shape[1], height, width)
        return int(random.integers(5)) if self.inter_method == _RANDOM else self.inter_method

    def resized(self, image: np.ndarray, height: int, width: int, random: Random) -> np.ndarray:
        return resize_pixels(image, width, height, self._method(image, height, width, random))

    def _warped(self, image: np.ndarray, random: Random) -> np.ndarray:
        degrees = random.integers(-self.max_rotate_angle, self.max_rotate_angle + 1)
        if self.rotate_list or self.rotate > 0:
            degrees = random.choice(self.rotate_list or [self.rotate])
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        scale = random.uniform(*self._scales)
        ratio = 1 if self.random_resized_crop else random.uniform(*self._ratios)
        shear = random.uniform(-self.max_shear_ratio, self.max_shear_ratio)
        stretch = 2 * scale / (1 + ratio) * np.array([[1, shear * ratio], [0, ratio]])
        backward = np.linalg.inv(stretch @ [[cos, sin], [-sin, cos]])
        old = np.array(image.shape[1::-1])
        new = np.clip(scale * old, self.min_img_size, self.max_img_size)
        # Pillow measures from a pixel's corner, and blends with the fill only if that is in the image.
        margin = 2
        shift = old / 2 + margin + 0.5 - backward @ (new / 2 + 0.5)
        framed = bordered(image, [margin] * 4, 0, [self.fill_value] * 4)
        width, height = np.maximum(new, 1).astype(int).tolist()
        module = pillow()
        filters = (module.NEAREST, module.BILINEAR, module.BICUBIC, module.BILINEAR, module.BICUBIC)
        options = {
            "data": np.column_stack([backward, shift]).ravel().tolist(),
            "resample": filters[self._method(image, height, width, random)],
            "fillcolor": self.fill_value,
        }
        planes = (module.fromarray(plane) for plane in np.moveaxis(framed, 2, 0).astype("float32"))
        warped = np.dstack([each.transform((width, height), module.AFFINE, **options) for each in planes])
        return np.rint(warped).clip(0, 255).astype("uint8")

    def _cut(self, image: np.ndarray, height: int, width: int, anywhere: bool, random: Random) -> np.ndarray:
        return image[_window(image.shape, height, width, anywhere, random)]

    def _part_to_resize(self, image: np.ndarray, random: Random) -> np.ndarray | None:
        rows, columns = image.shape[:2]
        if self.max_crop_size > 0:
            side = min(int(random.integers(*self._sides, endpoint=True)), rows, columns)
            return self._cut(image, side, side, self.rand_crop, random)
        if self.random_resized_crop and (self._areas, self._ratios) != ((1, 1), (1, 1)):
            for _ in range(10):
                area, ratio = rows * columns * random.uniform(*self._areas), random.uniform(*self._ratios)
                height, width = random.permutation([round(math.sqrt(area * r)) for r in (ratio, 1 / ratio)])
                if 0 < height <= rows and 0 < width <= columns:
                    return self._cut(image, height, width, True, random)
        return None

    def _first_size(self, image: np.ndarray) -> tuple[int, int]:
        rows, columns = (size * self.resize // min(image.shape[:2]) for size in image.shape[:2])
        return rows, columns

    def with_shorter_side(self, image: np.ndarray, random: Random) -> np.ndarray:
        return image if self.resize <= 0 else self.resized(image, *self._first_size(image), random)

    def __call__(self, image: np.ndarray, height: int, width: int, random: Random) -> np.ndarray:
        if self._only_resizes_and_cuts and image.dtype == np.uint8:
            rows, columns = size = self._first_size(image)
            if rows >= height and columns >= width and size != image.shape[:2]:
                return resized_part(image, *size, _window(size, height, width, self.rand_crop, random))
        image = self.with_shorter_side(image, random)
        if self._warps:
            image = self._warped(image, random)
        if self.pad > 0:
            image = bordered(image, [self.pad] * 4, 0, [self.fill_value] * 4)
        if (part := self._part_to_resize(image, random)) is not None:
            return self.resized(part, height, width, random)
        if len(image) < height:
            image = self.resized(image, height, image.shape[1] * height // len(image), random)
        if image.shape[1] < width:
            image = self.resized(image, len(image) * width // image.shape[1], width, random)
        return self._cut(image, height, width, self.rand_crop, random)


def shifted_in_hls(image: np.ndarray, hue: float, lightness: float, saturation: float) -> np.ndarray:
    """The shifts are in OpenCV's units: 180 for a full turn of the hue, and otherwise 255."""
    real = color._hue(image.astype("float32"), hue / 180)
    high, low = real.max(2, keepdims=True), real.min(2, keepdims=True)
    middle, chroma = (high + low) / 2, high - low
    old_saturation = chroma / np.maximum(255 - np.abs(2 * middle - 255), 1)
    new_middle = (middle + lightness).clip(0, 255)
    new_chroma = (old_saturation + saturation / 255).clip(0, 1) * (255 - np.abs(2 * new_middle - 255))
    direction = np.where(chroma > 0, (real - middle) / np.maximum(chroma, 1e-6), [0.5, -0.5, -0.5])
    return np.rint(new_middle + new_chroma * direction).clip(0, 255).astype("uint8")


@dataclass(kw_only=True)
class Colors:
    """In order: three jitters, shifts of hue, lightness and saturation, and lighting noise."""

    brightness: float = 0
    contrast: float = 0
    saturation: float = 0
    pca_noise: float = 0
    random_h: int = 0
    random_s: int = 0
    random_l: int = 0

    def __call__(self, image: np.ndarray, random: Random) -> np.ndarray:
        if not any(vars(self).values()):
            return image
        if image.shape[2] == 4:
            return np.dstack([self(image[..., :3], random), image[..., 3:]])
        jitters = [
            (color._brightness, self.brightness),
            (color._contrast, self.contrast),
            (color._saturation, self.saturation),
        ]
        for change, spread in (jitters[at] for at in random.permutation(3)):
            if spread > 0:
                image = change(image, 1 + random.uniform(-spread, spread))
        if self.random_h or self.random_l or self.random_s:
            # MXNet's shifts favor the middle of their range.
            shares = 2 * (random.random(3) + 4 * random.random(3)) / 5 - 1
            hue, lightness, saturation = np.trunc(shares * (self.random_h, self.random_l, self.random_s))
            if image.shape[2] == 1:
                image = (image + lightness).clip(0, 255).astype("uint8")
            else:
                image = shifted_in_hls(image, hue, lightness, saturation)
        return color._lighting(image, random.normal(0, self.pca_noise, 3)) if self.pca_noise > 0 else image
