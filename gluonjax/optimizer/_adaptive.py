"""Optimizers with a step size for each element. g is the rescaled and clipped gradient."""

import math
from typing import Any

from gluonjax._core.settings import Release
from gluonjax._ops.updates.adagrad import takes_sparse_path
from gluonjax._runtime import planned
from gluonjax._runtime.handle import spec_of
from gluonjax.ndarray import NDArray, zeros
from gluonjax.ndarray._sparse_array import every_row
from gluonjax.optimizer._base import register
from gluonjax.optimizer._fused import FusedOptimizer, WithUpdateImpl, zero_state
from gluonjax.optimizer._plans import Turn, UpdateOp
from gluonjax.optimizer._release2 import in_release_2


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
@in_release_2(learning_rate=0.001, beta1=0.9, beta2=0.999, epsilon=1e-8, lazy_update=False)
class Adam(_WithMoments):
    """Steps along the average gradient, divided by its root mean square.

        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g ** 2
        weight -= lr * sqrt(1 - beta2 ** t) / (1 - beta1 ** t) * m / (sqrt(v) + epsilon)

    Here g includes `wd * weight`, which is added before clipping.

    Args:
        learning_rate: lr, the size of a step.
        beta1, beta2: the shares of m and of v that are kept at each step.
        epsilon: keeps the divisor away from zero.
        lazy_update: if true, the rows that a row_sparse gradient lacks stay as they are, with their m and v.
        **kwargs: the settings of Optimizer, such as `wd`, `clip_gradient` and `lr_scheduler`.

    >>> from gluonjax import nd, optimizer
    >>> adam, weight = optimizer.Adam(learning_rate=0.25), nd.array([1.0])
    >>> adam.update(0, weight, nd.array([40.0]), adam.create_state(0, weight))
    >>> round(float(weight.asscalar()), 4)  # the first step is lr, whatever the gradient's size
    0.75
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

    def _update_op(self, turn: Turn) -> UpdateOp:
        numbers = self._with_betas(turn, lr=self._corrected(turn))
        return UpdateOp("adam_update", numbers, (("lazy_update", self.lazy_update),))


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
    """Adam whose decay bypasses the averages m and v.

        weight -= rate * (m / (sqrt(v) + epsilon) + wd * weight)

    Args:
        learning_rate, beta1, beta2, epsilon: as for Adam.
        correct_bias: if true, the rate is `lr * sqrt(1 - beta2 ** t) / (1 - beta1 ** t)`. If not, it is lr.
        **kwargs: the settings of Optimizer, such as `wd`, `clip_gradient` and `lr_scheduler`.
    """

    def _update_op(self, turn: Turn) -> UpdateOp:
        return UpdateOp("_decoupled_adam_update", self._with_betas(turn, lr=1.0, eta=self._rate(turn)))


@register
class AdaBelief(_WithOptionalCorrection):
    """Adam with `v = beta2 * v + (1 - beta2) * (g - m) ** 2 + epsilon`: the spread of g around m.

    Args:
        learning_rate, beta1, beta2, epsilon: as for Adam.
        correct_bias: whether the rate is multiplied by `sqrt(1 - beta2 ** t) / (1 - beta1 ** t)`.
        **kwargs: the settings of Optimizer, such as `wd`, `clip_gradient` and `lr_scheduler`.
    """

    def _update_op(self, turn: Turn) -> UpdateOp:
        return UpdateOp("_belief_update", self._with_betas(turn, lr=self._rate(turn)))


@register
@in_release_2(learning_rate=0.002, beta1=0.9, beta2=0.999, epsilon=1e-8)
class Adamax(FusedOptimizer):
    """Adam with the largest recent gradient in place of the root mean square.

        m = beta1 * m + (1 - beta1) * g
        u = max(beta2 * u, |g|)
        weight -= lr / (1 - beta1 ** t) * m / (u + epsilon)

    Here g includes `wd * weight`.

    Args:
        learning_rate: lr, the size of a step.
        beta1, beta2: the shares of m and of u that are kept at each step.
        epsilon: is added to the divisor, as in MXNet 2. Where u is 0, the weight stays as it is.
        **kwargs: the settings of Optimizer, such as `wd`, `clip_gradient` and `lr_scheduler`.
    """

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

    def _update_op(self, turn: Turn) -> UpdateOp:
        lr = turn.lr / (1 - self.beta1**turn.updates)
        numbers = self._common(turn, lr=lr, beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon)
        return UpdateOp("_adamax_update", numbers)


@register
class Nadam(_WithMoments):
    """Adam with Nesterov's momentum, which warms up.

        mu(t) = beta1 * (1 - 0.96 ** (t * schedule_decay) / 2)
        p *= mu(t)
        blend = (1 - mu(t)) / (1 - p) * g + mu(t + 1) / (1 - p * mu(t + 1)) * m
        weight -= lr * blend / (sqrt(v / (1 - beta2 ** t)) + epsilon)

    g, m and v are Adam's. As in MXNet, all weights share one product p, which starts at 1.

    Args:
        learning_rate, beta1, beta2, epsilon: as for Adam.
        schedule_decay: how quickly the momentum rises from half of `beta1` to all of it.
        **kwargs: the settings of Optimizer, such as `wd`, `clip_gradient` and `lr_scheduler`.
    """

    _shares_update_ops = False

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

    def _update_op(self, turn: Turn) -> UpdateOp:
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
        return UpdateOp("_nadam_update", numbers)


@register
@in_release_2(learning_rate=0.0025, beta1=0.6, beta2=0.999, epsilon=1e-8)
class FTML(_WithMoments):
    """Follow the moving leader. Here g includes `wd * weight`.

        v = beta2 * v + (1 - beta2) * g ** 2
        d = (1 - beta1 ** t) / lr * (sqrt(v / (1 - beta2 ** t)) + epsilon)
        z = beta1 * z + (1 - beta1) * g - (d - beta1 * last_d) * weight
        weight = -z / d

    Args:
        beta1, beta2: the shares of z and of v that are kept at each step.
        epsilon: keeps d away from zero.
        **kwargs: the settings of Optimizer, such as `learning_rate`, `wd` and `clip_gradient`.
    """

    _states = 3

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        super().__init__(kwargs.pop("learning_rate", None), beta1, beta2, epsilon, **kwargs)

    def _update_op(self, turn: Turn) -> UpdateOp:
        numbers = self._with_betas(turn, t=turn.updates)
        numbers["clip_grad"] = numbers.pop("clip_gradient")
        return UpdateOp("ftml_update", numbers)


@register
class LAMB(_WithMoments, WithUpdateImpl):
    """Adam's direction, at a length of `lr` times the weight's norm. It suits large batches.

        r = m / (sqrt(v) + epsilon) + wd * weight
        weight -= lr * clip(norm(weight), lower_bound, upper_bound) / norm(r) * r

    Where one of the norms is 0, their ratio counts as 1.

    Args:
        learning_rate, beta1, beta2, epsilon: as for Adam.
        lower_bound, upper_bound: limits for the weight's norm in the formula. By default there are none.
        bias_correction: whether m and v are first divided by `1 - beta1 ** t` and `1 - beta2 ** t`.
        **kwargs: the settings of Optimizer, such as `wd`, `clip_gradient` and `lr_scheduler`.
    """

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

    def _update_op(self, turn: Turn) -> UpdateOp:
        bounds = {"lower_bound": self.lower_bound or -1.0, "upper_bound": self.upper_bound or -1.0}
        numbers = self._with_betas(turn, t=turn.updates, **bounds)
        return UpdateOp("_lamb_update", numbers, (("bias_correction", self.bias_correction),))


@register
class LANS(_WithMoments):
    """LAMB on a gradient of unit norm, with Nesterov's blend of the steps along m and along g.

    The step is `beta1` times LAMB's, plus `1 - beta1` times the one that LAMB would take with g for m.

    Args:
        learning_rate, beta1, beta2, epsilon, lower_bound, upper_bound: as for LAMB.
        **kwargs: the settings of Optimizer, such as `wd`, `clip_gradient` and `lr_scheduler`.
    """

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

    def _update_op(self, turn: Turn) -> UpdateOp:
        bounds = {"lower_bound": self.lower_bound or -1.0, "upper_bound": self.upper_bound or -1.0}
        return UpdateOp("_lans_update", self._with_betas(turn, t=turn.updates, **bounds))


@register
@in_release_2(learning_rate=0.01, epsilon=1e-6)
class AdaGrad(FusedOptimizer):
    """Gives each element a rate that falls with the gradients that it has had.

        history += g ** 2
        weight -= lr * (g / sqrt(history + eps) + wd * weight)

    A row_sparse gradient goes to `nd.sparse.adagrad_update`, which updates only its rows, and refuses weight
    decay.

    Args:
        eps: keeps the root away from zero.
        epsilon: MXNet 2's name for `eps`, which it replaces if it is given.
        initial_accumulator_value: the value at which the history starts.
        **kwargs: the settings of Optimizer, such as `learning_rate`, `wd` and `clip_gradient`.
    """

    _states = 1
    initial_accumulator_value = 0.0

    def __init__(
        self,
        eps: float = 1e-7,
        *,
        epsilon: float | None = None,
        initial_accumulator_value: float = 0.0,
        **kwargs: Any,
    ) -> None:
        if not initial_accumulator_value >= 0:
            raise ValueError(
                f"initial_accumulator_value cannot be negative, but is {initial_accumulator_value}."
            )
        super().__init__(**kwargs)
        self.float_stable_eps = eps if epsilon is None else epsilon
        self.initial_accumulator_value = initial_accumulator_value

    def create_state(self, index: Any, weight: NDArray) -> Any:
        if not self.initial_accumulator_value:
            return super().create_state(index, weight)
        history = planned.full(spec_of(weight), self.initial_accumulator_value, NDArray)
        return history if weight.stype == "default" else every_row(history)

    def _update_op(self, turn: Turn) -> UpdateOp:
        numbers = self._common(turn, epsilon=self.float_stable_eps)
        if Release.major == 2 or not takes_sparse_path(turn.grad_stype):
            return UpdateOp("_dense_adagrad_update", numbers)
        return UpdateOp("_sparse_adagrad_update", numbers, (("wd", numbers.pop("wd")),))


@register
@in_release_2(learning_rate=0.01, epsilon=1e-6)
class GroupAdaGrad(FusedOptimizer):
    """AdaGrad for a matrix, with one history for each row. It refuses weight decay.

        history += mean(g ** 2, axis=1)
        weight -= lr * g / sqrt(history + eps)

    Args:
        eps, epsilon: as for AdaGrad.
        **kwargs: the settings of Optimizer, such as `learning_rate`, `wd` and `clip_gradient`.
    """

    def __init__(self, eps: float = 1e-5, *, epsilon: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps if epsilon is None else epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        if weight.ndim != 2:
            raise AssertionError(f"GroupAdaGrad updates matrices, not a weight of shape {weight.shape}.")
        return zeros((weight.shape[0], 1), weight.context, weight.dtype, weight.stype)

    def _update_op(self, turn: Turn) -> UpdateOp:
        numbers = self._common(turn, epsilon=self.float_stable_eps)
        if numbers.pop("wd"):
            raise AssertionError("Weight decay is not supported for GroupAdaGrad: set wd or wd_mult to 0.")
        return UpdateOp("_contrib_group_adagrad_update", numbers)


@register
@in_release_2(learning_rate=1.0, rho=0.9, epsilon=1e-6)
class AdaDelta(FusedOptimizer):
    """Scales each gradient by the ratio of recent steps to recent gradients.

        squares = rho * squares + (1 - rho) * g ** 2
        step = sqrt(steps + epsilon) / sqrt(squares + epsilon) * g
        steps = rho * steps + (1 - rho) * step ** 2
        weight -= step + wd * weight

    The learning rate has no effect, except under `gluonjax run --mxnet 2`, where it multiplies the step.

    Args:
        rho: the share of each average that is kept at each step.
        epsilon: keeps both roots away from zero, and so sets the size of the first steps.
        **kwargs: the settings of Optimizer, such as `wd` and `clip_gradient`.
    """

    _states = 2

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    def _update_op(self, turn: Turn) -> UpdateOp:
        numbers = self._common(turn, rho=self.rho, epsilon=self.epsilon)
        numbers["lr"] = turn.lr if Release.major == 2 else 1.0
        return UpdateOp("_adadelta_update", numbers)


@register
@in_release_2(learning_rate=0.001, rho=0.9, momentum=0.9, epsilon=1e-8, centered=False, clip_weights=None)
class RMSProp(FusedOptimizer):
    """Divides each gradient by its recent root mean square. Here g includes `wd * weight`.

        n = gamma1 * n + (1 - gamma1) * g ** 2
        weight -= lr * g / sqrt(n + epsilon)

    The centered form also keeps m, the average of g, and a momentum:

        delta = gamma2 * delta - lr * g / sqrt(n - m ** 2 + epsilon)
        weight += delta

    Args:
        learning_rate: lr, the size of a step.
        gamma1: the share of n and of m that is kept at each step.
        gamma2: the momentum, which only the centered form has.
        epsilon: keeps the root away from zero.
        centered: whether to use the centered form.
        clip_weights: if it is given, each element of a new weight is kept within plus or minus this.
        rho, momentum: MXNet 2's names for `gamma1` and `gamma2`, which they replace if they are given.
        **kwargs: the settings of Optimizer, such as `wd`, `clip_gradient` and `lr_scheduler`.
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

    def _update_op(self, turn: Turn) -> UpdateOp:
        numbers = self._common(
            turn, gamma1=self.gamma1, epsilon=self.epsilon, clip_weights=self.clip_weights or -1.0
        )
        if self.centered:
            return UpdateOp("rmspropalex_update", numbers | {"gamma2": self.gamma2})
        return UpdateOp("rmsprop_update", numbers)


@register
@in_release_2(learning_rate=0.1, lamda1=0.01, beta=1.0)
class Ftrl(FusedOptimizer):
    """Follow the regularized leader, which makes weights exactly zero where `|z| <= lamda1`.

        z += g - (sqrt(n + g ** 2) - sqrt(n)) * weight / lr
        n += g ** 2
        weight = (sign(z) * lamda1 - z) / ((beta + sqrt(n)) / lr + wd)

    A row_sparse weight is updated only in the rows that a row_sparse gradient has.

    Args:
        lamda1: the L1 penalty. `wd` is the L2 one.
        learning_rate: lr, the size of a step.
        beta: damps the first steps, while n is small.
        **kwargs: the settings of Optimizer, such as `wd`, `clip_gradient` and `lr_scheduler`.
    """

    _states = 2

    def __init__(
        self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.lamda1, self.beta = lamda1, beta

    def _update_op(self, turn: Turn) -> UpdateOp:
        return UpdateOp("ftrl_update", self._common(turn, lamda1=self.lamda1, beta=self.beta))
