"""A Module whose gradients are corrected by those of a snapshot of its weights."""

import logging
from collections.abc import Sequence
from typing import Any

from gluonjax import ndarray
from gluonjax._core.errors import MXNetError, located
from gluonjax.kvstore._workers import is_distributed
from gluonjax.module import Module
from gluonjax.module._executors import total
from gluonjax.symbol import Symbol

__all__ = ["SVRGModule"]


class SVRGModule(Module):
    """Steps by `g(weights, batch) - g(snapshot, batch)`, plus the snapshot's mean gradient.

    Args:
        symbol, data_names, label_names, logger, *args, **kwargs: as for Module.
        update_freq: the number of epochs after which `fit` takes a new snapshot. It must be given. A loop of
            your own calls `update_full_grads`.
    """

    def __init__(
        self,
        symbol: Symbol,
        data_names: Sequence[str] | None = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        *args: Any,
        update_freq: int | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(update_freq, int):
            raise TypeError(located(f"update_freq must be a whole number of epochs, not {update_freq!r}."))
        if update_freq < 1:
            raise ValueError(located(f"update_freq must be at least 1, not {update_freq}."))
        super().__init__(symbol, data_names, label_names, logger, *args, **kwargs)
        self.update_freq = update_freq
        self._mod_aux = Module(symbol, data_names, label_names, logger, *args, **kwargs)
        self._mean_gradients: dict[str, Any] = {}

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Module | None = None,
        grad_req: Any = "write",
    ) -> None:
        common = (data_shapes, label_shapes, for_training, inputs_need_grad, force_rebind)
        super().bind(*common, shared_module, grad_req)
        if for_training:  # the snapshot has weights of its own
            self._mod_aux.bind(*common, None, grad_req)

    def init_optimizer(self, kvstore: Any = "local", *args: Any, **kwargs: Any) -> None:
        """`Module.init_optimizer(kvstore, *args, **kwargs)`. A distributed kvstore is not supported."""
        if is_distributed(kvstore):
            raise MXNetError(located("An SVRGModule with a distributed kvstore is not supported."))
        super().init_optimizer(kvstore, *args, **kwargs)

    def update_full_grads(self, train_data: Any) -> None:
        """Take a snapshot of the weights, and its mean gradient over the iterator `train_data`."""
        snapshot = self._mod_aux
        snapshot.set_params(*self.get_params())
        sums = {name: ndarray.zeros_like(snapshot._store.grads[name][0]) for name in self._trained}
        batches = 0.0
        train_data.reset()
        for batch in train_data:
            snapshot.forward_backward(batch)
            sums = {name: so_far + total(snapshot._store.grads[name]) for name, so_far in sums.items()}
            batches += 1 - (batch.pad or 0) / train_data.batch_size
        if not batches:
            raise MXNetError(located("train_data has no batches."))
        self._mean_gradients = {name: each / batches for name, each in sums.items()}

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        super().forward(data_batch, is_train)
        if self._mean_gradients and (self.for_training if is_train is None else is_train):
            self._mod_aux.forward(data_batch, True)

    def backward(self, out_grads: Any = None) -> None:
        super().backward(out_grads)
        if self._mean_gradients:
            self._mod_aux.backward(out_grads)

    def update(self) -> None:
        if not self._mean_gradients:
            raise MXNetError(located("There is no snapshot yet. Call update_full_grads(train_data) first."))
        for name, mean in self._mean_gradients.items():
            first = self._store.grads[name][0]  # the step adds up the contexts' gradients
            first[:] = first - total(self._mod_aux._store.grads[name]) + mean
        super().update()

    def _train_epoch(self, epoch: int, train_data: Any, *args: Any) -> Any:
        if epoch % self.update_freq == 0 or not self._mean_gradients:
            self.update_full_grads(train_data)
            train_data.reset()
        return super()._train_epoch(epoch, train_data, *args)
