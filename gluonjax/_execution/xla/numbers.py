"""A call's runtime numbers, such as learning rates and slice offsets, as arguments of a compiled program."""

import struct
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from gluonjax._core.dtypes import FLOAT32, FLOAT64, INT32, INT64

_REPEATS_BEFORE_UPLOAD = 3
_MOST_REMEMBERED = 256


def number_shapes(count: int, wide: bool) -> list[jax.ShapeDtypeStruct]:
    """The numbers travel twice: as floats, and truncated to integers."""
    dtypes = (FLOAT64, INT64) if wide else (FLOAT32, INT32)
    return [jax.ShapeDtypeStruct((count,), dtype) for dtype in dtypes] if count else []


class NumberArguments:
    """Makes those arguments. Numbers that repeat stay on the device, since uploading is slow."""

    def __init__(self, count: int, wide: bool, reads_integers: bool, device: Any) -> None:
        self._reals, self._integers = (each.dtype for each in number_shapes(count, wide))
        self._zeros = None if reads_integers else np.zeros(count, self._integers)
        self._wide, self._device, self._pack = wide, device, struct.Struct(f"{count}d").pack
        self._seen: dict[Any, Any] = {}
        """For each list of numbers, how often it has come, and then its arrays on the device."""
        self._latest: tuple[Any, Any] = (None, None)
        """A repeated call brings the same tuple again, and then needs no key."""

    def of(self, numbers: Sequence[float]) -> Sequence[Any]:
        if (latest := self._latest)[0] is numbers:
            return latest[1]
        # The bytes tell 0.0 from -0.0, and the numbers tell apart integers that are too large for a float.
        packed = self._pack(*numbers)
        key = packed if self._zeros is not None else (packed, *numbers)
        seen = self._seen.get(key, 0)
        if type(seen) is list:
            if type(numbers) is tuple:
                self._latest = numbers, seen
            return seen
        arrays = [
            np.frombuffer(packed).astype(self._reals),
            self._whole(numbers) if self._zeros is None else self._zeros,
        ]
        if len(self._seen) >= _MOST_REMEMBERED:
            self._seen.clear()
        if seen < _REPEATS_BEFORE_UPLOAD or self._device is None:
            self._seen[key] = seen + 1
        else:
            with jax.ensure_compile_time_eval(), jax.enable_x64(self._wide):
                self._seen[key] = jax.device_put(arrays, self._device)
        return arrays

    def _whole(self, numbers: Sequence[float]) -> np.ndarray:
        low = -(1 << 8 * self._integers.itemsize - 1)  # what `Cast` makes of a float that does not fit
        whole = [int(each) if type(each) is int or low <= each < -low else low for each in numbers]
        return np.array(whole, INT64).astype(self._integers)
