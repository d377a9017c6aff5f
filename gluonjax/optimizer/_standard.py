"""SGD, Adam and AdaGrad. Below, g is the gradient after `rescale_grad` and `clip_gradient`."""

import math
from typing import Any

from gluonjax.ndarray import NDArray
from gluonjax.optimizer._fused import FusedOptimizer, Rule
from gluonjax.optimizer.optimizer import register


@register
class SGD(FusedOptimizer):
    """state = momentum * state - lr * (g + wd * weight); weight += state."""

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update = momentum, lazy_update

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return self._zeros_like(weight) if self.momentum else None

    def _rule(self, state: Any) -> Rule:
        name = "sgd_update" if state is None else "sgd_mom_update"
        return Rule(name, (("lazy_update", self.lazy_update),))

    def _numbers(self, count: int, lr: float, wd: float, state: Any) -> dict[str, float]:
        numbers = self._common(lr, wd)
        if state is not None:
            numbers["momentum"] = self.momentum
        return numbers


@register
class Adam(FusedOptimizer):
    """Moving averages m of g and v of g * g, where g includes `wd * weight`.

    weight -= lr * sqrt(1 - beta2**t) / (1 - beta1**t) * m / (sqrt(v) + epsilon)
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon, self.lazy_update = beta1, beta2, epsilon, lazy_update

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return self._zeros_like(weight), self._zeros_like(weight)

    def _rule(self, state: Any) -> Rule:
        return Rule("adam_update", (("lazy_update", self.lazy_update),))

    def _numbers(self, count: int, lr: float, wd: float, state: Any) -> dict[str, float]:
        corrected = lr * math.sqrt(1 - self.beta2**count) / (1 - self.beta1**count)
        own = {"beta1": self.beta1, "beta2": self.beta2, "epsilon": self.epsilon}
        return self._common(corrected, wd) | own


@register
class AdaGrad(FusedOptimizer):
    """history += g * g; weight -= lr * (g / sqrt(history + eps) + wd * weight)."""

    def __init__(self, eps: float = 1e-7, *, epsilon: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps if epsilon is None else epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return self._zeros_like(weight)

    def _rule(self, state: Any) -> Rule:
        return Rule("_dense_adagrad_update")

    def _numbers(self, count: int, lr: float, wd: float, state: Any) -> dict[str, float]:
        return self._common(lr, wd) | {"epsilon": self.float_stable_eps}
