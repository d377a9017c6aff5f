"""Optimizers with one step size for all elements. g is the rescaled and clipped gradient."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._base import Optimizer, register
from gluonjax.optimizer._fused import FusedOptimizer, Rule, Turn


class _WithMomentum(FusedOptimizer):
    _states = 1
    momentum: float

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return super().create_state(index, weight) if self.momentum else None

    def _sgd(self, turn: Turn, momentum: float, lazy: bool) -> Rule:
        if turn.state is None:
            return Rule("sgd_update", self._common(turn), (("lazy_update", lazy),))
        return Rule("sgd_mom_update", self._common(turn, momentum=momentum), (("lazy_update", lazy),))


@register
class SGD(_WithMomentum):
    """state = momentum * state - lr * (g + wd * weight); weight += state.

    With `lazy_update`, rows that a row_sparse gradient lacks get no decay and no momentum.
    """

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update = momentum, lazy_update

    def _rule(self, turn: Turn) -> Rule:
        return self._sgd(turn, self.momentum, self.lazy_update)


@register
class ccSGD(SGD):
    """An old name for SGD."""


@register
class NAG(_WithMomentum):
    """Nesterov's momentum. With d = lr * (g + wd * weight), taken anew for each line:

    weight += momentum**2 * state - (1 + momentum) * d
    state = momentum * state - d
    """

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def _rule(self, turn: Turn) -> Rule:
        if turn.state is None:
            return self._sgd(turn, 0, lazy=True)
        return Rule("nag_mom_update", self._common(turn, momentum=self.momentum))


@register
class Signum(_WithMomentum):
    """A step of `lr` along the sign of the momentum. `wd_lh` is decay that bypasses the momentum."""

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def _rule(self, turn: Turn) -> Rule:
        if turn.state is None:
            return Rule("signsgd_update", self._common(turn, wd=turn.wd + self.wd_lh))
        return Rule("signum_update", self._common(turn, momentum=self.momentum, wd_lh=self.wd_lh))


@register
class DCASGD(FusedOptimizer):
    """SGD whose gradient gains lamda * g * g * (weight - the weight at the last update)."""

    _states = 1

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lamda = momentum, lamda

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return super().create_state(index, weight), weight.detach().copy()

    def _rule(self, turn: Turn) -> Rule:
        return Rule("_dcasgd_update", self._common(turn, momentum=self.momentum, lamda=self.lamda))


@register
class SGLD(FusedOptimizer):
    """Langevin dynamics: weight += -lr / 2 * (g + wd * weight) + normal noise of variance lr."""

    def _rule(self, turn: Turn) -> Rule:
        return Rule("_sgld_update", self._common(turn))


@register
class LARS(_WithMomentum):
    """SGD whose rate, for each weight, is scaled by eta * |weight| / (|g| + wd * |weight| + eps).

    Parameters whose names in `param_idx2name` end in gamma, beta or bias are not scaled. With
    `momentum_correction`, the momentum follows a change in the learning rate.
    """

    _rules_are_shared = False
    _progress = (*FusedOptimizer._progress, "last_lr", "cur_lr")

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0,
        momentum_correction: bool = True,
        *,
        epsilon: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update, self.momentum_correction = momentum, lazy_update, momentum_correction
        self.eta, self.eps = eta, eps if epsilon is None else epsilon
        self.last_lr: float | None = None
        self.cur_lr: float | None = None

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        gammas = {name: 0.0 for name in self.idx2name.values() if name.endswith("_gamma")}
        super().set_wd_mult({**gammas, **self._declared("__wd_mult__"), **args_wd_mult})

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return FusedOptimizer.create_state(self, index, weight)

    def _get_lrs(self, indices: Sequence[Any]) -> list[float]:
        self.last_lr, self.cur_lr = self.cur_lr, self.learning_rate
        return super()._get_lrs(indices)

    def _rule(self, turn: Turn) -> Rule:
        momentum = self.momentum
        if self.momentum_correction and self.last_lr and self.cur_lr is not None:
            momentum *= self.cur_lr / self.last_lr
        if self.idx2name.get(turn.key, "").endswith(("gamma", "beta", "bias")):
            return self._sgd(turn, momentum, self.lazy_update)
        numbers = self._common(turn, momentum=momentum, eta=self.eta, eps=self.eps)
        return Rule("_lars_update", numbers, (("lazy_update", self.lazy_update),))


@register
class LBSGD(SGD):
    """SGD for large batches: it steps once in `batch_scale` calls, by the mean of their gradients.

    Over `warmup_epochs` the rate grows to `batch_scale` times its value, by the `warmup_strategy`
    "linear", "power2" or "sqrt". With "lars" it is scaled by the weight's norm over the gradient's.
    """

    _progress = (*FusedOptimizer._progress, "lbmult")

    def __init__(
        self,
        momentum: float = 0.0,
        multi_precision: bool = False,
        warmup_strategy: str = "linear",
        warmup_epochs: int = 5,
        batch_scale: int = 1,
        updates_per_epoch: int = 32,
        begin_epoch: int = 0,
        num_epochs: int = 60,
        **kwargs: Any,
    ) -> None:
        super().__init__(momentum, multi_precision=multi_precision, **kwargs)
        if warmup_strategy not in ("linear", "power2", "sqrt", "lars"):
            raise ValueError(
                f"Unknown warmup_strategy {warmup_strategy!r}: use linear, power2, sqrt or lars."
            )
        self.warmup_strategy, self.warmup_epochs, self.batch_scale = (
            warmup_strategy,
            warmup_epochs,
            batch_scale,
        )
        self.updates_per_epoch, self.num_epochs = updates_per_epoch, num_epochs
        self.init_updates = begin_epoch * updates_per_epoch
        self.lbmult = 1.0

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return super().create_state(index, weight), ndarray.zeros(weight.shape, weight.context, weight.dtype)

    def _multiplier_at(self, calls: int, weight: NDArray, grad: NDArray, wd: float) -> float:
        if self.warmup_strategy == "lars":
            size, slope = (float(np.square(each.asnumpy()).sum()) for each in (weight, grad))
            return min(max(math.sqrt(size / (slope + wd * size + 1e-18)), 0.01), 100)
        progress = min(calls / max(self.warmup_epochs * self.updates_per_epoch, 1), 1)
        power = {"linear": 1, "power2": 2, "sqrt": 0.5}[self.warmup_strategy]
        return 1 + (self.batch_scale - 1) * math.pow(progress, power)

    def _rule(self, turn: Turn) -> Rule:
        return super()._rule(turn._replace(lr=turn.lr * self.lbmult))

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        momentum, total = state
        total += grad
        calls = self.init_updates + self._index_update_count.get(index, self.begin_num_update) + 1
        if calls % self.batch_scale:
            self._update_count(index)
            return
        mean = total / self.batch_scale
        self.lbmult = self._multiplier_at(calls, weight, mean, self._get_wd(index))
        super().update(index, weight, mean, momentum)
        total[:] = 0


@register
class Test(Optimizer):
    """For testing the plumbing: weight += rescale_grad * grad, and the state is a copy of that."""

    __test__ = False

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return ndarray.zeros(weight.shape, weight.context, weight.dtype)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        weight += grad * self.rescale_grad
        state[:] = weight
