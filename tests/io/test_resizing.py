"""The iterators' quicker resizing gives the bytes of the plain one, which other tests compare with MXNet."""

import numpy as np
import pytest

from gluonjax._ops.image.interpolation import resized
from gluonjax.io._resizing import resized_cubically, resized_part


@pytest.mark.parametrize("shape", [(23, 31, 3), (1, 9, 1), (40, 5, 4)])
@pytest.mark.parametrize("size", [(11, 17), (50, 64), (23, 4)])
def test_the_same_bytes(shape, size, rng):
    image = rng.randint(-200, 456, shape).clip(0, 255).astype("uint8")
    part = slice(2, 9), slice(1, None)
    np.testing.assert_array_equal(
        resized_cubically(image, *size), resized(image, *size, "cubic"), strict=True
    )
    np.testing.assert_array_equal(resized_part(image, *size, part), resized(image, *size, "linear")[part])
