"""What a process holds, and loops that should leave it as it is."""

import functools
import gc
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from gluonjax import gluon, nd
from gluonjax._core.cache import BoundedCache
from gluonjax._execution.kernel import Kernel
from gluonjax.gluon import nn
from tests.support import train_step


class Held(NamedTuple):
    megabytes: float
    objects: int
    buffers: int
    executables: int


def held():
    nd.waitall()
    gc.collect()
    objects, status = gc.get_objects(), Path("/proc/self/status")
    resident = status.read_text().split("VmRSS:")[1].split()[0] if status.exists() else 0
    executables = sum(issubclass(type(each), Kernel) for each in objects)
    return Held(round(int(resident) / 1024, 1), len(objects), len(jax.live_arrays()), executables)


def empty_bounded_caches():
    """How full they are depends on when each last dropped a batch of entries, which would hide a leak."""
    gc.unfreeze()  # or the caches that modules made at import would not be listed
    memoized = type(functools.lru_cache(len))
    for each in gc.get_objects():
        if type(each) is BoundedCache:
            each.clear()
        elif type(each) is memoized and each.__module__.startswith("gluonjax") and each.cache_info().maxsize:
            each.cache_clear()


def stepper(compiled, width=4):
    """A new net and trainer, as a function that takes a step on a new batch, at a new rate."""
    net = nn.Dense(width, use_bias=False)
    net.initialize()
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9})
    take = trainer.compile(net) if compiled else lambda x: train_step(trainer, net, x)

    def step(number):
        trainer.set_learning_rate(0.01 / (1 + number))
        take(nd.array(np.arange(12).reshape(4, 3) % (2 + number % 7))).asnumpy()

    return step


def held_after(action, counts):
    """What is held once `action(0)`, `action(1)`, ... has been called each of these numbers of times."""
    found = []
    for number in range(max(counts)):
        action(number)
        if number + 1 in counts:
            found.append(held())
    return found
