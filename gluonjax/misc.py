"""The schedules from before `lr_scheduler`."""

__all__ = ["FactorScheduler", "LearningRateScheduler"]


class LearningRateScheduler:
    """The base class. A subclass is called with the number of an iteration, and gives its rate."""

    def __init__(self) -> None:
        self.base_lr = 0.01

    def __call__(self, iteration: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define __call__.")


class FactorScheduler(LearningRateScheduler):
    """`base_lr * factor ** (iteration // step)`, where the attribute `base_lr` starts as 0.01."""

    def __init__(self, step: int, factor: float = 0.1) -> None:
        super().__init__()
        if step < 1 or factor >= 1:
            raise ValueError(f"step must be at least 1 and factor below 1, but they are {step} and {factor}.")
        self.step, self.factor = step, factor

    def __call__(self, iteration: int) -> float:
        return self.base_lr * self.factor ** (iteration // self.step)
