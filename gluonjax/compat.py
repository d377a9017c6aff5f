"""Making `import mxnet` give gluonjax."""

import copyreg
import logging
import sys
from pathlib import Path

from gluonjax._core.context import Context
from gluonjax._core.numpy_mode import set_np
from gluonjax._core.settings import Release

__all__ = ["install"]

_SHIM = Path(__file__).parent / "_shim"
_QUIETED = ("jax", "jaxlib", "absl", "PIL")
"""Loggers that would otherwise follow a program's own level, and write lines that MXNet never did."""


def _context(device_type: str, device_id: int) -> Context:
    return Context(device_type, device_id)


def _rename_context() -> None:
    """gluonts saves a context under its class's name, and loads only MXNet's. Pickles need no alias."""
    Context.__module__ = "mxnet.context"
    copyreg.pickle(Context, lambda ctx: (_context, (ctx.device_type, ctx.device_id)))


def install(mxnet: int | None = None) -> None:
    """From now on `import mxnet` gives gluonjax, here and in processes that this one spawns.

    With `mxnet=2` it is MXNet 2.0: NumPy mode is on, and where the releases disagree, 2.0's rule holds.
    NumPy and Python also get back what old programs use, such as `np.int` and `collections.Mapping`.
    """
    from gluonjax._alias import old_numpy, old_python
    from gluonjax._alias.finder import AliasFinder

    if any(isinstance(finder, AliasFinder) for finder in sys.meta_path):
        if mxnet not in (None, Release.major):
            raise RuntimeError(f"The alias already stands for MXNet {Release.major}, and cannot change.")
        return
    if mxnet not in (None, 1, 2):
        raise ValueError(f"mxnet must be 1 or 2, not {mxnet!r}.")
    if "mxnet" in sys.modules:
        raise RuntimeError("MXNet is already imported. Call gluonjax.compat.install() before that.")
    if mxnet == 2:
        Release.major = 2
        set_np()
    old_numpy.restore()
    old_python.restore()
    for logger in map(logging.getLogger, _QUIETED):
        logger.setLevel(logger.level or logging.WARNING)
    _rename_context()
    sys.meta_path.insert(0, AliasFinder())
    # `multiprocessing` hands `sys.path` on, but not the finder.
    if (shim := str(_SHIM / "release2" if mxnet == 2 else _SHIM)) not in sys.path:
        sys.path.insert(1, shim)
