"""Blocks that give losses beside their output, such as the divergence of a latent variable from its prior."""

import functools
from collections.abc import Callable
from typing import Any

from gluonjax._core.errors import located
from gluonjax.gluon.block import HybridBlock

__all__ = ["StochasticBlock", "StochasticSequential"]


class StochasticBlock(HybridBlock):
    """Decorate `forward` with `collectLoss`, and call `add_loss` in it. After a call, `losses` has them.

    Args:
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._losses: list[Any] = []
        self._added: list[Any] = []

    def add_loss(self, loss: Any) -> None:
        """Add the array `loss` to the `losses` of the call that is running."""
        self._added.append(loss)

    @property
    def losses(self) -> list[Any]:
        """Those of the latest call."""
        return self._losses

    @staticmethod
    def collectLoss(func: Callable[..., Any]) -> Callable[..., Any]:
        """A decorator for `func`, the block's `forward`, that makes its losses further outputs.

        A hybridized block then computes them too.
        """

        @functools.wraps(func)
        def with_losses(self: StochasticBlock, *args: Any, **kwargs: Any) -> Any:
            try:
                return func(self, *args, **kwargs), list(self._added)
            finally:
                self._added.clear()

        vars(with_losses)["collects_losses"] = True
        return with_losses

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not hasattr(self.forward, "collects_losses"):
            raise ValueError(
                located(f"Decorate {type(self).__name__}.forward with StochasticBlock.collectLoss.")
            )
        output, self._losses = super().__call__(*args, **kwargs)
        return output


class StochasticSequential(StochasticBlock):
    """Blocks in a chain. `losses` has a list for each that is stochastic.

    Args:
        **kwargs: `prefix` and `params`, as for Block.
    """

    def add(self, *blocks: HybridBlock) -> None:
        """Append `blocks` to the chain."""
        for each in blocks:
            self.register_child(each)

    @StochasticBlock.collectLoss
    def forward(self, *values: Any) -> Any:
        for each in self._children.values():
            output = each(*values)
            values = tuple(output) if isinstance(output, list | tuple) else (output,)
            if isinstance(each, StochasticBlock):
                self.add_loss(each.losses)
        return values[0] if len(values) == 1 else values

    def __len__(self) -> int:
        return len(self._children)

    def __getitem__(self, key: int | slice) -> Any:
        chosen: Any = list(self._children.values())[key]
        if not isinstance(key, slice):
            return chosen
        part = type(self)()
        part.add(*chosen)
        return part
