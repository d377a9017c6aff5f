"""Asking a block or a step about its compilations."""

from typing import Any

from gluonjax._tracing.history import Compilation, History


def compilations(compiled: Any) -> list[Compilation]:
    """The latest 32 calls for which `compiled` had to trace or compile, oldest first.

    It is a HybridBlock, or a step from `Trainer.compile`.
    """
    history = getattr(getattr(compiled, "_cache", None), "history", None)
    if not isinstance(history, History):
        raise TypeError(
            f"Expected a HybridBlock, or a step from Trainer.compile, but got a {type(compiled).__name__}. "
            "Of a plain Block, ask the children that are hybridized."
        )
    return [record for record, _ in list(history.records)]


def why_recompiled(compiled: Any) -> str:
    """What had changed when `compiled`, a HybridBlock or a compiled step, last had to trace or compile.

    >>> from gluonjax import gluon, nd
    >>> net = gluon.nn.Activation("relu")
    >>> net.hybridize()
    >>> _ = net(nd.ones(2)), net(nd.ones(3))
    >>> why_recompiled(net)
    'the shape of x changed from (2,) to (3,)'
    """
    records = compilations(compiled)
    return records[-1].reason if records else "it has not been compiled on its own"
