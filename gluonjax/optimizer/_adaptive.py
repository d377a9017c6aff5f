"""Optimizers with a step size for each element. g is the rescaled and clipped gradient."""

import math
from typing import Any

from gluonjax._ops.updates.adagrad import takes_sparse_path
from gluonjax.ndarray import NDArray, zeros
from gluonjax.optimizer._base import register
from gluonjax.optimizer._fused import FusedOptimizer, Rule, Turn, zero_state


class _WithMoments(FusedOptimizer):
    """Keeps moving averages m of g and v of g * g."""

    _states = 2

    def __init__(self, learning_rate: Any, beta1: float, beta2: float, epsilon: float, **kwargs: Any) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def _with_betas(self, turn: Turn, **more: float) -> dict[str, float]:
        return self._common(turn, beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon, **more)

    def _corrected(self, turn: Turn) -> float:
        return turn.lr * math.sqrt(1 - self.beta2**turn.updates) / (1 - self.beta1**turn.updates)


@register
class Adam(_WithMoments):
    """weight -= lr * sqrt(1 - beta2**t) / (1 - beta1**t) * m / (sqrt(v) + epsilon).

    m and v are moving averages of g and g * g, where g includes `wd * weight`. With `lazy_update`,
    rows that a row_sparse gradient lacks stay as they are.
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
        super().__init__(learning_rate, beta1, beta2, epsilon, **kwargs)
        self.lazy_update = lazy_update

    def _rule(self, turn: Turn) -> Rule:
        numbers = self._with_betas(turn, lr=self._corrected(turn))
        return Rule("adam_update", numbers, (("lazy_update", self.lazy_update),))


class _WithOptionalCorrection(_WithMoments):
    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        correct_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, **kwargs)
        self.correct_bias = correct_bias

    def _rate(self, turn: Turn) -> float:
        return self._corrected(turn) if self.correct_bias else turn.lr


@register
class AdamW(_WithOptionalCorrection):
    """Adam whose decay bypasses the averages: weight -= rate * (m / (sqrt(v) + epsilon) + wd * weight).

    The rate is `lr`, with `correct_bias` times Adam's bias correction.
    """

    def _rule(self, turn: Turn) -> Rule:
        return Rule("_decoupled_adam_update", self._with_betas(turn, lr=1.0, eta=self._rate(turn)))


@register
class AdaBelief(_WithOptionalCorrection):
    """Adam where v averages (g - m)**2, and gains `epsilon` at each step."""

    def _rule(self, turn: Turn) -> Rule:
        return Rule("_belief_update", self._with_betas(turn, lr=self._rate(turn)))


@register
class Adamax(FusedOptimizer):
    """Adam with u = max(beta2 * u, |g|) in place of sqrt(v). MXNet 2's `epsilon` is added to u."""

    _states = 2
    epsilon = 0.0

    def __init__(
        self,
        learning_rate: float = 0.002,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def _rule(self, turn: Turn) -> Rule:
        lr = turn.lr / (1 - self.beta1**turn.updates)
        numbers = self._common(turn, lr=lr, beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon)
        return Rule("_adamax_update", numbers)


@register
class Nadam(_WithMoments):
    """Adam with Nesterov's momentum, which warms up at a pace that `schedule_decay` sets."""

    _rules_are_shared = False

    _progress = (*FusedOptimizer._progress, "m_schedule")

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, **kwargs)
        self.schedule_decay, self.m_schedule = schedule_decay, 1.0

    def _rule(self, turn: Turn) -> Rule:
        now, then = (
            self.beta1 * (1 - 0.96 ** (t * self.schedule_decay) / 2) for t in (turn.updates, turn.updates + 1)
        )
        self.m_schedule *= now  # as in MXNet, the weights share one product
        numbers = self._with_betas(
            turn,
            grad_share=(1 - now) / (1 - self.m_schedule),
            mean_share=then / (1 - self.m_schedule * then),
            var_scale=1 / (1 - self.beta2**turn.updates),
        )
        return Rule("_nadam_update", numbers)


@register
class FTML(_WithMoments):
    """Follow the moving leader."""

    _states = 3

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        super().__init__(kwargs.pop("learning_rate", None), beta1, beta2, epsilon, **kwargs)

    def _rule(self, turn: Turn) -> Rule:
        numbers = self._with_betas(turn, t=turn.updates)
        numbers["clip_grad"] = numbers.pop("clip_gradient")
        return Rule("ftml_update", numbers)


@register
class LAMB(_WithMoments):
    """Adam's direction, with the decay, at a length of `lr` times the weight's norm within its bounds."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, **kwargs)
        self.lower_bound, self.upper_bound, self.bias_correction = lower_bound, upper_bound, bias_correction

    def _rule(self, turn: Turn) -> Rule:
        bounds = {"lower_bound": self.lower_bound or -1.0, "upper_bound": self.upper_bound or -1.0}
        numbers = self._with_betas(turn, t=turn.updates, **bounds)
        return Rule("_lamb_update", numbers, (("bias_correction", self.bias_correction),))


@register
class LANS(_WithMoments):
    """LAMB on a gradient of unit norm, with Nesterov's blend of the steps along m and along g."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, **kwargs)
        self.lower_bound, self.upper_bound = lower_bound, upper_bound

    def _rule(self, turn: Turn) -> Rule:
        bounds = {"lower_bound": self.lower_bound or -1.0, "upper_bound": self.upper_bound or -1.0}
        return Rule("_lans_update", self._with_betas(turn, t=turn.updates, **bounds))


@register
class AdaGrad(FusedOptimizer):
    """history += g * g; weight -= lr * (g / sqrt(history + eps) + wd * weight).

    A row_sparse gradient goes to `nd.sparse.adagrad_update`, which updates only its rows, and
    refuses weight decay.
    """

    _states = 1

    def __init__(self, eps: float = 1e-7, *, epsilon: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps if epsilon is None else epsilon

    def _rule(self, turn: Turn) -> Rule:
        numbers = self._common(turn, epsilon=self.float_stable_eps)
        if not takes_sparse_path(turn.grad_stype):
            return Rule("_dense_adagrad_update", numbers)
        return Rule("_sparse_adagrad_update", numbers, (("wd", numbers.pop("wd")),))


@register
class GroupAdaGrad(FusedOptimizer):
    """AdaGrad for a matrix, with one history for each row: that of the row's mean square."""

    def __init__(self, eps: float = 1e-5, *, epsilon: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps if epsilon is None else epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        if weight.ndim != 2:
            raise AssertionError(f"GroupAdaGrad updates matrices, not a weight of shape {weight.shape}.")
        return zeros((weight.shape[0], 1), weight.context, weight.dtype, weight.stype)

    def _rule(self, turn: Turn) -> Rule:
        numbers = self._common(turn, epsilon=self.float_stable_eps)
        if numbers.pop("wd"):
            raise AssertionError("Weight decay is not supported for GroupAdaGrad: set wd or wd_mult to 0.")
        return Rule("_contrib_group_adagrad_update", numbers)


@register
class AdaDelta(FusedOptimizer):
    """weight -= g * rms(recent steps) / rms(recent g) + wd * weight. It has no learning rate."""

    _states = 2

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    def _rule(self, turn: Turn) -> Rule:
        numbers = self._common(turn, rho=self.rho, epsilon=self.epsilon)
        del numbers["lr"]
        return Rule("_adadelta_update", numbers)


@register
class RMSProp(FusedOptimizer):
    """weight -= lr * g / sqrt(n + epsilon), where n is the average of g * g that decays by `gamma1`.

    `centered` takes g's variance for n, and adds momentum `gamma2`. g includes `wd * weight`.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        *,
        rho: float | None = None,
        momentum: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.gamma1, self.gamma2 = gamma1 if rho is None else rho, gamma2 if momentum is None else momentum
        self.epsilon, self.centered, self.clip_weights = epsilon, centered, clip_weights

    def create_state(self, index: Any, weight: NDArray) -> Any:
        count = 3 if self.centered else 1
        return tuple(zero_state(weight) for _ in range(count))

    def _rule(self, turn: Turn) -> Rule:
        numbers = self._common(
            turn, gamma1=self.gamma1, epsilon=self.epsilon, clip_weights=self.clip_weights or -1.0
        )
        if self.centered:
            return Rule("rmspropalex_update", numbers | {"gamma2": self.gamma2})
        return Rule("rmsprop_update", numbers)


@register
class Ftrl(FusedOptimizer):
    """Follow the regularized leader, with L1 penalty `lamda1`. It is lazy for a row_sparse weight."""

    _states = 2

    def __init__(
        self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.lamda1, self.beta = lamda1, beta

    def _rule(self, turn: Turn) -> Rule:
        return Rule("ftrl_update", self._common(turn, lamda1=self.lamda1, beta=self.beta))
