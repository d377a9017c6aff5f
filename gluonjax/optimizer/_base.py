"""The Optimizer base class: learning rates, decay, update counts and the registry."""

import difflib
import inspect
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax._core.errors import located, user_stacklevel
from gluonjax._core.registry import Registry
from gluonjax._core.settings import Release
from gluonjax.ndarray import NDArray

_registry = Registry("optimizer")
register, create = _registry.register, _registry.create


_ELSEWHERE = {"lr": "learning_rate", "weight_decay": "wd", "betas": "beta1", "b1": "beta1", "b2": "beta2"}
"""What PyTorch and optax call our settings."""


def _no_such_setting(kind: type, name: str) -> TypeError:
    signatures = (inspect.signature(each.__init__) for each in kind.__mro__[:-1])  # type: ignore[misc]
    known = [p.name for each in signatures for p in each.parameters.values() if p.default is not p.empty]
    similar = difflib.get_close_matches(_ELSEWHERE.get(name, name), known, n=1)
    hint = f"Did you mean {similar[0]!r}?" if similar else f"It takes: {', '.join(dict.fromkeys(known))}."
    return TypeError(located(f"{kind.__name__} got an unexpected keyword argument {name!r}. {hint}"))


class Optimizer:
    """The base class. A subclass defines `update`, and `create_state` if it keeps any.

    In the formulas of the subclasses, g is `clip(rescale_grad * grad, clip_gradient)`, lr and wd include the
    parameter's multipliers, t counts the weight's updates from 1, and states start as zeros. The formulas are
    MXNet 1's. Under `gluonjax run --mxnet 2`, the defaults, the order of the arguments and the place of the
    decay are MXNet 2's.

    As in MXNet 2, a subclass may define `step` or `fused_step`, on lists, in place of `update`.

    Args:
        rescale_grad: multiplies each gradient. `Trainer.step` also divides it by the batch size.
        param_idx2name: the name of each parameter, by index, so that multipliers can be given by name.
        wd: the weight decay.
        clip_gradient: if it is given, each element of a rescaled gradient is kept within plus or minus this.
        learning_rate: the size of a step. By default it is 0.01, or what the schedule gives.
        lr_scheduler: a function from the number of updates to the rate, such as an LRScheduler.
        sym: a Symbol whose variables may carry `lr_mult` and `wd_mult`.
        begin_num_update: the number of updates from which counting starts, to resume a schedule.
        multi_precision: whether a 16-bit weight is updated through a float32 copy.
        param_dict: the Parameters, by index, whose `lr_mult` and `wd_mult` are used. A Trainer sets it.
        aggregate_num: the most weights for which a subclass's `_get_lrs` and `_get_wds` are asked at once.
        use_fused_step: whether `update` calls a subclass's `fused_step`, or its `step`.
        **unknown: any other keyword raises a TypeError that suggests the nearest name.
    """

    use_fused_step: bool | None = None
    _progress: tuple[str, ...] = ("num_update", "_index_update_count")
    """The attributes that an update moves on, and a failed one moves back."""
    _rescaling: Sequence[float] | None = None
    """The `rescale_grad` that a Trainer set last, and what it was before the division by a batch size."""
    _keeps_master_last = False
    """Whether a weight's float32 copy comes after the rest of its state, as in MXNet's class of this name."""
    opt_registry = _registry
    register = staticmethod(register)
    create_optimizer = staticmethod(create)

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[int, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Any = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[int, Any] | None = None,
        aggregate_num: int | None = None,
        use_fused_step: bool | None = None,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise _no_such_setting(type(self), next(iter(unknown)))
        self.rescale_grad, self.wd, self.clip_gradient = rescale_grad, wd, clip_gradient
        self.lr_scheduler = lr_scheduler
        self.lr: Any = 0.01 if learning_rate is None and lr_scheduler is None else learning_rate
        if lr_scheduler is not None and learning_rate is not None:
            lr_scheduler.base_lr = learning_rate
        self.begin_num_update = self.num_update = begin_num_update
        self._index_update_count: dict[Any, int] = {}
        self.multi_precision = multi_precision
        self.aggregate_num, self.use_fused_step = aggregate_num or 0, use_fused_step
        self.idx2name = dict(param_idx2name or {})
        self.sym_info = () if sym is None else (sym.attr_dict(), sym.list_arguments())
        self.param_dict = dict(param_dict or {})
        self.set_lr_mult({})
        self.set_wd_mult({})

    @property
    def learning_rate(self) -> float:
        """The current rate, before any parameter's multiplier."""
        return self._scheduled_rate()

    def _scheduled_rate(self) -> float:
        """Updates ask this, since a subclass may define `learning_rate` by `_get_lr`."""
        rate: float = self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)
        return rate

    def set_learning_rate(self, lr: float) -> None:
        """Use the rate `lr` from now on. With a schedule, this raises a UserWarning."""
        if self.lr_scheduler is not None:
            raise UserWarning(
                "This optimizer's LRScheduler sets its learning rate, so set_learning_rate cannot."
            )
        self.lr = lr

    def _declared(self, key: str) -> dict[Any, float]:
        """The multipliers that the variables of `sym` carry."""
        attrs, names = self.sym_info or ({}, ())
        return {name: float(attrs[name][key]) for name in names if key in attrs.get(name, ())}

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Multiply the learning rate of some parameters. It replaces what an earlier call set.

        Args:
            args_lr_mult: a factor for each, by name or index. Under a Trainer, set `Parameter.lr_mult`
                instead.
        """
        self.lr_mult = {**self._declared("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Multiply the decay of parameters. Of named ones, only weights and gammas decay by default.

        Args:
            args_wd_mult: a factor for each, by name or index. Under a Trainer, set `Parameter.wd_mult`
                instead.
        """
        spared = {n: 0.0 for n in self.idx2name.values() if not n.endswith(("_weight", "_gamma"))}
        spared = spared if Release.major == 1 else {}
        self.wd_mult = {**spared, **self._declared("__wd_mult__"), **args_wd_mult}

    def _update_count(self, index: Any) -> None:
        counts = self._index_update_count
        for each in index if isinstance(index, list | tuple) else (index,):
            count = counts[each] = counts.get(each, self.begin_num_update) + 1
            if count > self.num_update:
                self.num_update = count

    def _multiplier(self, index: Any, kind: str) -> float:
        if index in self.param_dict:
            return getattr(self.param_dict[index], kind)
        table: dict[Any, float] = getattr(self, kind)
        return table.get(index, table.get(self.idx2name.get(index), 1.0))

    def _get_lrs(self, indices: Sequence[Any]) -> list[float]:
        rate = self._scheduled_rate()
        return [rate * self._multiplier(index, "lr_mult") for index in indices]

    def _get_wds(self, indices: Sequence[Any]) -> list[float]:
        return [self.wd * self._multiplier(index, "wd_mult") for index in indices]

    def _get_lr(self, index: Any) -> float:
        return self._get_lrs([index])[0]

    def _get_wd(self, index: Any) -> float:
        return self._get_wds([index])[0]

    def _overrides(self, owner: type, *methods: str) -> bool:
        """Whether a subclass, or an assignment to this instance, has replaced one of `owner`'s methods."""
        return any(
            getattr(getattr(self, name), "__func__", None) is not getattr(owner, name) for name in methods
        )

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """What the optimizer keeps between updates for `weight`, whose key is `index`."""
        return None

    def _has_master_copy(self, weight: NDArray) -> bool:
        return self.multi_precision and np.dtype(weight.dtype).itemsize == 2

    def _master_first(self, pair: Any) -> Any:
        """From this optimizer's order of a float32 copy and a state to the usual one, or back."""
        return pair[::-1] if self._keeps_master_last else pair

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        """`create_state(index, weight)`, paired with a float32 copy of the weight if it needs one.

        The copy comes first, but in SGD, NAG and LARS second.
        """
        if self._has_master_copy(weight):
            master = weight.astype("float32")
            return self._master_first((master, self.create_state(index, master)))
        if weight.dtype == np.float16:
            message = "Updating float16 weights loses small steps: pass multi_precision=True."
            warnings.warn(message, stacklevel=user_stacklevel())
        return self.create_state(index, weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Update one weight, and its state, in place.

        Args:
            index: the weight's key, which finds its multipliers and its count of updates.
            weight, grad: the array to update, and its gradient in the same shape.
            state: what `create_state` gave for this weight.
        """
        arguments = (index, weight, grad, state)
        lists = arguments if isinstance(index, list | tuple) else [[each] for each in arguments]
        getattr(self, self._step_name())(*lists)

    def _step_name(self) -> str:
        return "fused_step" if self.use_fused_step else "step"

    def step(self, indices: Any, weights: Any, grads: Any, states: Any) -> None:
        """MXNet 2's `update`: of lists of weights, in place.

        Args:
            indices, weights, grads, states: a list of each of the arguments of `update`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define update, or step.")

    def fused_step(self, indices: Any, weights: Any, grads: Any, states: Any) -> None:
        """What is called in place of `step` with `use_fused_step`.

        Args:
            indices, weights, grads, states: a list of each of the arguments of `update`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define fused_step, for use_fused_step=True.")

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """`update(index, weight, grad, state)`, for a state from `create_state_multi_precision`."""
        if self._has_master_copy(weight):
            master, inner = self._master_first(state)
            self.update(index, master, grad.astype("float32"), inner)
            weight[:] = master
        else:
            self.update(index, weight, grad, state)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "param_dict": {}, "_first_updates": {}}
