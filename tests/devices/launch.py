"""Run a script with an accelerator as its default context: launch.py DEVICE SCRIPT [ARGUMENT ...]"""

import runpy
import sys
from pathlib import Path

import jax
import pytest

import gluonjax as mx
from tests.devices import stand_in


def make_default(name):
    if name == "stand-in":
        jax.config.update("jax_num_cpu_devices", 3)
        stand_in.install(pytest.MonkeyPatch())
    mx.compat.install()
    mx.Context.default_ctx = mx.Context("gpu" if name == "stand-in" else name)


if __name__ == "__main__":
    make_default(sys.argv[1])
    del sys.argv[:2]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    runpy.run_path(sys.argv[0], run_name="__main__")
