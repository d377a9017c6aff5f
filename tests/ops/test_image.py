"""The image operators on the host and in XLA. Their values are checked through images.py."""

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import nd
from tests.support import assert_close

RANGE = {"min_factor": 0.5, "max_factor": 1.5}
CALLS = {
    "to_tensor": {},
    "crop": {"x": 1, "y": 0, "width": 2, "height": 3},
    "resize": {"size": (5, 7)},
    "flip_left_right": {},
    "random_flip_left_right": {},
    "random_flip_top_bottom": {},
    "random_brightness": RANGE,
    "random_contrast": RANGE,
    "random_saturation": RANGE,
    "random_hue": RANGE,
    "random_lighting": {"alpha_std": 0.5},
    "random_color_jitter": {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.2},
}


def test_a_new_image_size_compiles_nothing(rng, compilations):
    for size in (3, 4):
        image = nd.array(rng.randint(0, 256, (size, 6, 3)), dtype="uint8")
        for name, attrs in CALLS.items():
            getattr(nd.image, name)(image, **attrs).asnumpy()
        nd.image.normalize(nd.image.to_tensor(image), 0.5, 2).asnumpy()
    assert compilations.take() == 0


@pytest.mark.parametrize("name", ["random_flip_left_right", "random_lighting", "random_color_jitter"])
def test_a_seed_gives_the_same_image_on_the_host_as_in_xla(name, rng):
    pixels = rng.uniform(0, 255, (3, 4, 3))
    results = []
    for image in (nd.array(pixels), nd.array(pixels) + 0):
        mx.random.seed(3)
        results.append([getattr(nd.image, name)(image, **CALLS[name]).asnumpy() for _ in range(6)])
    assert_close(*results, atol=1e-3)
    assert len({each.tobytes() for each in results[0]}) > 1


def draws(name, image, **attrs):
    image = nd.array(image)
    return np.array([getattr(nd.image, name)(image, **attrs).asnumpy().ravel()[0] for _ in range(400)])


def test_random_changes_have_the_distribution_that_was_asked_for():
    factors = draws("random_brightness", [[[1]]], **RANGE)
    assert_close(np.quantile(factors, [0, 0.25, 0.5, 1]), [0.5, 0.75, 1, 1.5], atol=0.08)
    jitter = draws("random_color_jitter", [[[1]]], brightness=0.3, contrast=0, saturation=0, hue=0)
    assert_close([jitter.min(), jitter.max()], [0.7, 1.3], atol=0.02)
    assert draws("random_flip_top_bottom", [[[0]], [[1]]]).mean() == pytest.approx(0.5, abs=0.08)
    red = draws("random_lighting", [[[0, 0, 0]]], alpha_std=0.1)
    assert red.std() == pytest.approx(0.1 * np.hypot(55.46 * 0.5675, 4.794 * 0.7192), rel=0.12)


@pytest.mark.parametrize(
    ("name", "attrs", "message"),
    [
        ("resize", {"size": 2, "interp": 9}, r"interp must be one of 0 \(nearest\)"),
        ("resize", {}, "size must be a positive number"),
        ("normalize", {"mean": (1, 2, 3)}, "apply to_tensor before"),
        ("random_hue", RANGE, "1 or 3 channels, not 4"),
    ],
)
def test_a_bad_call_says_what_is_wrong(name, attrs, message):
    with pytest.raises(mx.MXNetError, match=message):
        getattr(nd.image, name)(nd.zeros((5, 5, 4)), **attrs)
