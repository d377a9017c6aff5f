"""Learning-rate schedules: functions of the number of updates, which run on the host."""

import math
from collections.abc import Sequence
from itertools import pairwise

__all__ = ["CosineScheduler", "FactorScheduler", "LRScheduler", "MultiFactorScheduler", "PolyScheduler"]


class LRScheduler:
    """The base class of schedules. `schedule(num_update)` gives the rate after that many updates.

    Give one to an optimizer as `lr_scheduler`. The optimizer's `learning_rate`, if it is given one, replaces
    `base_lr`. A subclass defines `__call__`.

    Args:
        base_lr: the rate after the warm-up, before any decay.
        warmup_steps: how many updates the warm-up lasts.
        warmup_begin_lr: the rate at which it starts. It cannot exceed `base_lr`.
        warmup_mode: "linear" to rise evenly to `base_lr`, or "constant" to stay at `warmup_begin_lr`.
    """

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        if warmup_steps < 0:
            raise ValueError(f"warmup_steps cannot be negative, but is {warmup_steps}.")
        if warmup_begin_lr > base_lr:
            raise ValueError(f"warmup_begin_lr, {warmup_begin_lr}, exceeds base_lr, {base_lr}.")
        if warmup_mode not in ("linear", "constant"):
            raise ValueError(f"warmup_mode must be 'linear' or 'constant', not {warmup_mode!r}.")
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps, self.warmup_begin_lr = warmup_steps, warmup_begin_lr
        self.warmup_mode = warmup_mode

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate at update `num_update`, which must be within the warm-up."""
        progress = num_update / self.warmup_steps if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + (self.warmup_final_lr - self.warmup_begin_lr) * progress

    def __call__(self, num_update: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define __call__.")


def _check_factor(factor: float) -> float:
    if factor > 1:
        raise ValueError(f"factor must be at most 1, so that the rate falls, but is {factor}.")
    return factor


class FactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`.

    It remembers how far it has come, so ask it for rising counts only.

    Args:
        step: the number of updates between two cuts, counted from the start of training.
        factor: what each cut multiplies the rate by. It is at most 1.
        stop_factor_lr: the lowest rate.
        base_lr, warmup_steps, warmup_begin_lr, warmup_mode: as for LRScheduler.

    >>> schedule = FactorScheduler(step=10, factor=0.5, base_lr=1.0)
    >>> [schedule(count) for count in (1, 10, 11, 21)]
    [1.0, 1.0, 0.5, 0.25]
    """

    _progress = ("base_lr", "count")
    """The attributes that a call moves on, and a failed update moves back."""

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if step < 1:
            raise ValueError(f"step must be at least 1, but is {step}.")
        self.step, self.factor, self.stop_factor_lr = step, _check_factor(factor), stop_factor_lr
        self.count = 0

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        while self.count + self.step < num_update:
            self.count += self.step
            self.base_lr = max(self.base_lr * self.factor, self.stop_factor_lr)
        return self.base_lr


class MultiFactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after each of the update counts in `step`.

    It remembers how far it has come, so ask it for rising counts only.

    Args:
        step: a rising list of update counts, from the start of training.
        factor: what each cut multiplies the rate by. It is at most 1.
        base_lr, warmup_steps, warmup_begin_lr, warmup_mode: as for LRScheduler.
    """

    _progress = ("base_lr", "count", "cur_step_ind")

    def __init__(
        self,
        step: Sequence[int],
        factor: float = 1,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if not len(step):
            raise AssertionError("step must list at least one count of updates.")
        if any(a >= b for a, b in pairwise([0, *step])):
            raise ValueError(f"step must be an increasing list of positive counts, not {step}.")
        self.step, self.factor = step, _check_factor(factor)
        self.cur_step_ind = self.count = 0

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        for passed in [each for each in self.step[self.cur_step_ind :] if each < num_update]:
            self.count, self.cur_step_ind = passed, self.cur_step_ind + 1
            self.base_lr *= self.factor
        return self.base_lr


class _Decay(LRScheduler):
    """Falls from the `base_lr` it was made with to `final_lr`, which it reaches at `max_update`."""

    _progress = ("base_lr",)

    def _set_range(self, max_update: int, final_lr: float) -> None:
        if max_update < 1:
            raise ValueError(f"max_update must be positive, but is {max_update}.")
        self.base_lr_orig, self.final_lr = self.base_lr, final_lr
        self.max_update, self.max_steps = max_update, max_update - self.warmup_steps

    def _remaining(self, progress: float) -> float:
        raise NotImplementedError

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        if num_update <= self.max_update:
            left = self._remaining((num_update - self.warmup_steps) / self.max_steps if self.max_steps else 1)
            self.base_lr = self.final_lr + (self.base_lr_orig - self.final_lr) * left
        return self.base_lr


class PolyScheduler(_Decay):
    """Falls as `final_lr + (base_lr - final_lr) * (1 - progress) ** pwr`.

    The progress goes from 0 at the end of the warm-up to 1 at `max_update`. The fall starts from the
    `base_lr` that is given here, whatever the optimizer's `learning_rate` is.

    Args:
        max_update: the update at which the fall ends. After it, the rate stays as it last was.
        pwr: the power. With 1 the fall is linear.
        final_lr: the rate at `max_update`.
        base_lr, warmup_steps, warmup_begin_lr, warmup_mode: as for LRScheduler.
    """

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._set_range(max_update, final_lr)
        self.power = pwr

    def _remaining(self, progress: float) -> float:
        return math.pow(1 - progress, self.power)


class CosineScheduler(_Decay):
    """Falls as `final_lr + (base_lr - final_lr) * (1 + cos(pi * progress)) / 2`.

    The progress goes from 0 at the end of the warm-up to 1 at `max_update`. The fall starts from the
    `base_lr` that is given here, whatever the optimizer's `learning_rate` is.

    Args:
        max_update: the update at which the fall ends. After it, the rate stays as it last was.
        final_lr: the rate at `max_update`.
        base_lr, warmup_steps, warmup_begin_lr, warmup_mode: as for LRScheduler.

    >>> schedule = CosineScheduler(max_update=110, base_lr=1.0, warmup_steps=10)
    >>> [round(schedule(count), 3) for count in (5, 10, 60, 110)]
    [0.5, 1.0, 0.5, 0.0]
    """

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._set_range(max_update, final_lr)

    def _remaining(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2
