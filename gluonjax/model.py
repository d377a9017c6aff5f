"""Checkpoints and `FeedForward`, under the path that MXNet gives them."""

from typing import Any

from gluonjax.callback import BatchEndParam
from gluonjax.symbol._checkpoints import load_checkpoint, load_params, save_checkpoint

__all__ = ["BatchEndParam", "load_checkpoint", "load_params", "save_checkpoint"]


def __getattr__(name: str) -> Any:
    if name != "FeedForward":
        raise AttributeError(f"module 'gluonjax.model' has no attribute {name!r}")
    # It needs `module` and `io`, which would slow `import gluonjax` down.
    from gluonjax.module._feed_forward import FeedForward

    return FeedForward
