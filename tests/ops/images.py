"""Rows for the operators of `nd.image`. test_image.py checks what the random ones draw."""

import numpy as np

from tests.ops.rows import X, row


def pixels(*shape, dtype="float32"):
    return X(*shape, low=0, high=255, dtype=dtype)


BYTES = pixels(4, 6, 3, dtype="uint8")
row("_image_to_tensor", BYTES, gradient=None)
row("_image_to_tensor", X(2, 2, 3, 1), gradient="float32")
row("_image_normalize", X(2, 3, 2, 2), mean=(0.1, 0.2, 0.3), std=(2,))
row("_image_crop", X(2, 4, 5, 3), x=1, y=2, width=3, height=2)
row("_image_crop", BYTES, x=4, y=0, width=3, height=2, rejected=True)
for way in ("left_right", "top_bottom"):
    row(f"_image_flip_{way}", X(2, 4, 3))  # MXNet leaves the middle of an odd size unwritten
    row(f"_image_random_flip_{way}", X(1, 1, 3), expect=lambda x: x)
for interp in range(5):
    row("_image_resize", X(7, 4, 1), size=(5, 3), interp=interp, gradient="numeric" if interp == 1 else None)
row("_image_resize", X(2, 7, 5, 1), size=(2, 3), interp=3, gradient=None)
row("_image_resize", BYTES, size=5, keep_ratio=True, gradient=None)
row("_image_resize", BYTES, size=(3, 2), interp=3, gradient=None)
for change in ("brightness", "contrast", "hue"):
    row(f"_image_random_{change}", X(2, 3, 3, low=0), min_factor=0.3, max_factor=0.3)
row("_image_random_brightness", BYTES, min_factor=1.5, max_factor=1.5, gradient=None)
row("_image_adjust_lighting", X(2, 2, 3), alpha=(0.1, 0.5, -2))
row("_image_adjust_lighting", BYTES, alpha=(2, 0.5, -2), gradient=None)
row("_image_random_lighting", X(2, 2, 3), alpha_std=0)

# MXNet leaves red and green out of the gray, and writes no output when there is nothing to jitter.
LUMA = np.float32([[0.299], [0.587], [0.114]])
row(
    "_image_random_saturation",
    X(2, 3, 3),
    min_factor=0.5,
    max_factor=0.5,
    expect=lambda x: (x + x @ LUMA) / 2,
)
row("_image_random_color_jitter", X(2, 3), brightness=0, contrast=0, saturation=0, hue=0, rejected=True)
row(
    "_image_random_color_jitter",
    X(2, 3, 3),
    brightness=0,
    contrast=0,
    saturation=0,
    hue=0,
    expect=lambda x: x,
)
