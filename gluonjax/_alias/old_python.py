"""What Python's own library has removed since MXNet's programs were written."""

import base64
import collections
import collections.abc
import fractions
import functools
import inspect
import math
import random
import threading
import time
from typing import Any, NamedTuple


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


def _getargspec(func: Any) -> ArgSpec:
    return ArgSpec(*inspect.getfullargspec(func)[:4])


def _sampling_sets(sample: Any) -> Any:
    @functools.wraps(sample)
    def of_any(population: Any, *args: Any, **kwargs: Any) -> Any:
        is_set = isinstance(population, collections.abc.Set)
        return sample(tuple(population) if is_set else population, *args, **kwargs)

    return of_any


def restore() -> None:
    removed: dict[Any, dict[str, Any]] = {
        collections: {name: getattr(collections.abc, name) for name in collections.abc.__all__},
        inspect: {"getargspec": _getargspec, "ArgSpec": ArgSpec},
        time: {"clock": time.process_time},
        fractions: {"gcd": math.gcd},
        base64: {"encodestring": base64.encodebytes, "decodestring": base64.decodebytes},
        threading.Thread: {"isAlive": threading.Thread.is_alive},
    }
    for owner, values in removed.items():
        for name in values.keys() - vars(owner).keys():
            setattr(owner, name, values[name])
    random.sample = _sampling_sets(random.sample)
