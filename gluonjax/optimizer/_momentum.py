"""Optimizers with one step size for all elements. g is the rescaled and clipped gradient."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax import ndarray
from gluonjax._core.settings import Release
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._base import Optimizer, register
from gluonjax.optimizer._fused import FusedOptimizer, WithUpdateImpl
from gluonjax.optimizer._plans import Turn, UpdateOp
from gluonjax.optimizer._release2 import in_release_2


class _WithMomentum(WithUpdateImpl):
    _states = 1
    momentum: float

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return super().create_state(index, weight) if self.momentum else None

    def _sgd(self, turn: Turn, momentum: float, lazy: bool) -> UpdateOp:
        if turn.state is None:
            return UpdateOp("sgd_update", self._common(turn), (("lazy_update", lazy),))
        return UpdateOp("sgd_mom_update", self._common(turn, momentum=momentum), (("lazy_update", lazy),))


def _with_aggregation(kwargs: dict[str, Any]) -> dict[str, Any]:
    return {"aggregate_num": int(os.environ.get("MXNET_OPTIMIZER_AGGREGATION_SIZE", 4)), **kwargs}


@register
@in_release_2(learning_rate=0.1, momentum=0.0, lazy_update=False, multi_precision=False)
class SGD(_WithMomentum):
    """Stochastic gradient descent, with momentum.

        state = momentum * state - lr * (g + wd * weight)
        weight += state

    Args:
        momentum: the share of the state that is kept at each step. With 0 there is no state.
        lazy_update: if true, the rows that a row_sparse gradient lacks get no decay and no momentum.
        **kwargs: the settings of Optimizer, such as `learning_rate`, `wd` and `clip_gradient`.

    >>> from gluonjax import nd, optimizer
    >>> sgd, weight = optimizer.SGD(learning_rate=0.25), nd.array([1.0])
    >>> sgd.update(0, weight, nd.array([2.0]), sgd.create_state(0, weight))
    >>> weight.asnumpy().tolist()
    [0.5]
    """

    _takes_lists = _keeps_master_last = True

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**_with_aggregation(kwargs))
        self.momentum, self.lazy_update = momentum, lazy_update

    def _update_op(self, turn: Turn) -> UpdateOp:
        return self._sgd(turn, self.momentum, self.lazy_update)


@register
class ccSGD(SGD):
    """An old name for SGD.

    Args:
        momentum, lazy_update, **kwargs: as for SGD.
    """


@register
@in_release_2(learning_rate=0.1, momentum=0.9, multi_precision=False)
class NAG(_WithMomentum):
    """Nesterov's momentum. With `d = lr * (g + wd * weight)`, taken anew for each line:

        weight += momentum ** 2 * state - (1 + momentum) * d
        state = momentum * state - d

    Args:
        momentum: the share of the state that is kept at each step. With 0 there is no state.
        **kwargs: the settings of Optimizer, such as `learning_rate`, `wd` and `clip_gradient`.
    """

    _keeps_master_last = True

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def _update_op(self, turn: Turn) -> UpdateOp:
        if turn.state is None:
            return self._sgd(turn, 0, lazy=True)
        return UpdateOp("nag_mom_update", self._common(turn, momentum=self.momentum))


@register
class Signum(_WithMomentum):
    """Takes a step of `lr` along the sign of the momentum.

        state = momentum * state - (1 - momentum) * (g + wd * weight)
        weight = (1 - lr * wd_lh) * weight + lr * sign(state)

    Args:
        learning_rate: lr, the size of a step.
        momentum: the share of the state that is kept at each step. With 0 the update is
            `weight -= lr * (sign(grad) + (wd + wd_lh) * weight)`.
        wd_lh: weight decay that bypasses the momentum.
        **kwargs: the settings of Optimizer, such as `wd`, `clip_gradient` and `lr_scheduler`.
    """

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def _update_op(self, turn: Turn) -> UpdateOp:
        if turn.state is None:
            return UpdateOp("signsgd_update", self._common(turn, wd=turn.wd + self.wd_lh))
        return UpdateOp("signum_update", self._common(turn, momentum=self.momentum, wd_lh=self.wd_lh))


@register
@in_release_2(learning_rate=0.1, momentum=0.0, lamda=0.04)
class DCASGD(FusedOptimizer):
    """SGD that corrects a delayed gradient. `previous` is the weight before the last update.

        state = momentum * state - lr * (g + wd * weight + lamda * g * g * (weight - previous))
        weight += state

    Args:
        momentum: the share of the state that is kept at each step.
        lamda: the strength of the correction.
        **kwargs: the settings of Optimizer, such as `learning_rate`, `wd` and `clip_gradient`.
    """

    _states = 1

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lamda = momentum, lamda

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return super().create_state(index, weight), weight.detach().copy()

    def _update_op(self, turn: Turn) -> UpdateOp:
        return UpdateOp("_dcasgd_update", self._common(turn, momentum=self.momentum, lamda=self.lamda))


@register
@in_release_2(learning_rate=0.1)
class SGLD(FusedOptimizer):
    """Langevin dynamics, which samples weights: `weight += -lr / 2 * (g + wd * weight) + noise`.

    The noise is normal, with the variance lr.

    Args:
        **kwargs: the settings of Optimizer, such as `learning_rate`, `wd` and `clip_gradient`.
        rescale_grad, param_idx2name, wd, clip_gradient, learning_rate, lr_scheduler, sym: as for Optimizer.
        begin_num_update, multi_precision, param_dict, aggregate_num, use_fused_step, **unknown: as for
            Optimizer.
    """

    def _update_op(self, turn: Turn) -> UpdateOp:
        return UpdateOp("_sgld_update", self._common(turn))


@register
@in_release_2(
    learning_rate=0.1, momentum=0.0, eta=0.001, epsilon=1e-8, lazy_update=False, momentum_correction=False
)
class LARS(_WithMomentum):
    """SGD with a rate for each weight: `lr * eta * norm(weight) / (norm(g) + wd * norm(weight) + eps)`.

    Parameters whose names in `param_idx2name` end in gamma, beta or bias use lr itself, and so does a weight
    for which either norm is 0.

    Args:
        momentum, lazy_update: as for SGD.
        eta: how large a step may be beside the weight.
        eps: keeps the divisor away from zero.
        momentum_correction: whether the momentum is multiplied by the ratio of this step's lr to the last
            one's.
        epsilon: MXNet 2's name for `eps`, which it replaces if it is given.
        **kwargs: the settings of Optimizer, such as `learning_rate`, `wd` and `clip_gradient`.
    """

    _shares_update_ops = False
    _takes_lists = _keeps_master_last = True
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
        super().__init__(**_with_aggregation(kwargs))
        self.momentum, self.lazy_update, self.momentum_correction = momentum, lazy_update, momentum_correction
        self.eta, self.eps = eta, eps if epsilon is None else epsilon
        self.last_lr: float | None = None
        self.cur_lr: float | None = None

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        gammas = {
            name: 0.0 for name in self.idx2name.values() if name.endswith("_gamma") and Release.major == 1
        }
        super().set_wd_mult({**gammas, **self._declared("__wd_mult__"), **args_wd_mult})

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return FusedOptimizer.create_state(self, index, weight)

    def _ask_together(self, keys: Sequence[Any]) -> Iterator[tuple[float, float]]:
        rates = super()._ask_together(keys)
        self.last_lr, self.cur_lr = self.cur_lr, self._scheduled_rate()
        return rates

    def _update_op(self, turn: Turn) -> UpdateOp:
        momentum = self.momentum
        if self.momentum_correction and self.last_lr and self.cur_lr is not None:
            momentum *= self.cur_lr / self.last_lr
        if self.idx2name.get(turn.key, "").endswith(("gamma", "beta", "bias")):
            return self._sgd(turn, momentum, self.lazy_update)
        numbers = self._common(turn, momentum=momentum, eta=self.eta, eps=self.eps)
        return UpdateOp("_lars_update", numbers, (("lazy_update", self.lazy_update),))


@register
class LBSGD(SGD):
    """SGD for large batches: it steps once in `batch_scale` calls, by the mean of their gradients.

    Args:
        momentum: as for SGD.
        multi_precision: as for Optimizer.
        warmup_strategy: how the rate grows to `batch_scale` times its value: with the progress of the warm-up
            ("linear"), its square ("power2") or its root ("sqrt"). With "lars" the rate is scaled by the
            weight's norm over the gradient's instead.
        warmup_epochs: how many epochs the warm-up lasts.
        batch_scale: how many gradients make one step.
        updates_per_epoch: how many calls an epoch has.
        begin_epoch: the epoch at which training starts, to resume a warm-up.
        num_epochs: is kept as an attribute, and has no effect on the updates.
        **kwargs: the settings of Optimizer, such as `learning_rate`, `wd` and `clip_gradient`.
    """

    _progress = (*FusedOptimizer._progress, "lbmult")
    _takes_lists = _keeps_master_last = False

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
        super().__init__(momentum=momentum, multi_precision=multi_precision, **kwargs)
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

    def _get_lars(self, weight: NDArray, grad: NDArray, wd: float) -> float:
        size, slope = (float(np.square(each.asnumpy(), dtype="float64").sum()) for each in (weight, grad))
        return min(max(math.sqrt(size / (slope + wd * size + 1e-18)), 0.01), 100)

    def _get_lbmult(self, calls: int) -> float:
        progress = min(calls / max(self.warmup_epochs * self.updates_per_epoch, 1), 1)
        power = {"linear": 1, "power2": 2, "sqrt": 0.5}[self.warmup_strategy]
        return 1 + (self.batch_scale - 1) * math.pow(progress, power)

    def _update_op(self, turn: Turn) -> UpdateOp:
        return super()._update_op(turn._replace(lr=turn.lr * self.lbmult))

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        momentum, total = state
        total += grad
        calls = self.init_updates + self._index_update_count.get(index, self.begin_num_update) + 1
        if calls % self.batch_scale:
            self._update_count(index)
            return
        mean = total / self.batch_scale
        if self.warmup_strategy == "lars":
            self.lbmult = self._get_lars(weight, mean, self._get_wd(index))
        else:
            self.lbmult = self._get_lbmult(calls)
        super().update(index, weight, mean, momentum)
        total[:] = 0


@register
class Test(Optimizer):
    """For testing the plumbing: `weight += rescale_grad * grad`, and the state is a copy of that.

    Args:
        rescale_grad: multiplies each gradient.
        param_idx2name, wd, clip_gradient, learning_rate, lr_scheduler, sym, begin_num_update: as for
            Optimizer, but its update reads none of them.
        multi_precision, param_dict, aggregate_num, use_fused_step, **unknown: as for Optimizer.
    """

    __test__ = False

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return ndarray.zeros(weight.shape, weight.context, weight.dtype)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        weight += grad * self.rescale_grad
        state[:] = weight
