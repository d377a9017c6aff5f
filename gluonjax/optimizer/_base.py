"""The Optimizer base class: learning rates, decay, update counts and the registry."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax._core.errors import user_stacklevel
from gluonjax._core.registry import Registry
from gluonjax.ndarray import NDArray

_registry = Registry("optimizer")
register, create = _registry.register, _registry.create


class Optimizer:
    """The base class. A subclass defines `update`, and `create_state` if it keeps any.

    `rescale_grad` multiplies each gradient, and `clip_gradient` then bounds its elements. `wd` is
    weight decay. With `multi_precision`, a 16-bit weight is updated through a float32 copy.

    As in MXNet 2, a subclass may define `step` or `fused_step`, on lists, in place of `update`.
    `use_fused_step` chooses between the two. `aggregate_num` is a hint, and changes nothing.
    """

    use_fused_step: bool | None = None
    _progress: tuple[str, ...] = ("num_update", "_index_update_count")
    """The attributes that an update moves on, and a failed one moves back."""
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
    ) -> None:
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
        rate: float = self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)
        return rate

    def set_learning_rate(self, lr: float) -> None:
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
        """Multiply the learning rate of parameters, given by name or index."""
        self.lr_mult = {**self._declared("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Multiply the decay of parameters. Of named ones, only weights and gammas decay by default."""
        spared = {n: 0.0 for n in self.idx2name.values() if not n.endswith(("_weight", "_gamma"))}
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
        rate = self.learning_rate
        return [rate * self._multiplier(index, "lr_mult") for index in indices]

    def _get_wds(self, indices: Sequence[Any]) -> list[float]:
        return [self.wd * self._multiplier(index, "wd_mult") for index in indices]

    def _get_lr(self, index: Any) -> float:
        return self._get_lrs([index])[0]

    def _get_wd(self, index: Any) -> float:
        return self._get_wds([index])[0]

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """What the optimizer keeps for one weight between updates."""
        return None

    def _has_master_copy(self, weight: NDArray) -> bool:
        return self.multi_precision and np.dtype(weight.dtype).itemsize == 2

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        """`create_state`, after a float32 copy of the weight if it needs one."""
        if self._has_master_copy(weight):
            master = weight.astype("float32")
            return master, self.create_state(index, master)
        if weight.dtype == np.float16:
            message = "Updating float16 weights loses small steps: pass multi_precision=True."
            warnings.warn(message, stacklevel=user_stacklevel())
        return self.create_state(index, weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Update one weight, and its state, in place."""
        arguments = (index, weight, grad, state)
        lists = arguments if isinstance(index, list | tuple) else [[each] for each in arguments]
        getattr(self, self._step_name())(*lists)

    def _step_name(self) -> str:
        return "fused_step" if self.use_fused_step else "step"

    def step(self, indices: Any, weights: Any, grads: Any, states: Any) -> None:
        """MXNet 2's `update`: of lists of weights, in place."""
        raise NotImplementedError(f"{type(self).__name__} must define update, or step.")

    def fused_step(self, indices: Any, weights: Any, grads: Any, states: Any) -> None:
        """What is called in place of `step` with `use_fused_step`."""
        raise NotImplementedError(f"{type(self).__name__} must define fused_step, for use_fused_step=True.")

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """`update`, for a state from `create_state_multi_precision`."""
        if self._has_master_copy(weight):
            master, inner = state
            self.update(index, master, grad.astype("float32"), inner)
            weight[:] = master
        else:
            self.update(index, weight, grad, state)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "param_dict": {}}
