"""What every module has: the loops that train, score and predict."""

import itertools
import logging
import time
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gluonjax import metric, ndarray
from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax.base import _as_list
from gluonjax.initializer import Uniform
from gluonjax.io import DataBatch
from gluonjax.model import BatchEndParam, _read_params, _tagged
from gluonjax.ndarray import NDArray

__all__ = ["BaseModule"]

Arrays = Mapping[str, NDArray]
DEFAULT_INITIALIZER = Uniform(0.01)
DEFAULT_OPTIMIZER_PARAMS = (("learning_rate", 0.01),)
_STAGES = {"binded": "bind", "params_initialized": "init_params", "optimizer_initialized": "init_optimizer"}


def _notify(callbacks: Any, *args: Any) -> None:
    for callback in () if callbacks is None else _as_list(callbacks):
        callback(*args)


class BaseModule:
    """A subclass defines the single steps, such as `bind`, `forward` and `update`."""

    def __init__(self, logger: Any = logging) -> None:
        self.logger = logger
        self.binded = self.params_initialized = self.optimizer_initialized = False
        self.for_training = self.inputs_need_grad = False
        self._symbol: Any = None

    def _needs(self, stage: str) -> None:
        """Check that the module has come as far as the method `stage`."""
        for flag, method in _STAGES.items():
            if not getattr(self, flag):
                raise AssertionError(located(f"Call {method}() on this {type(self).__name__} first."))
            if method == stage:
                return

    def _is_repeat(self, method: str, force: bool) -> bool:
        """Whether `method` has done its work before, and is not forced to do it again."""
        done = not force and next(getattr(self, flag) for flag, name in _STAGES.items() if name == method)
        message = f"{method}() was called before, and does nothing unless it is forced."
        if done and method == "init_params":
            warnings.warn(message, stacklevel=user_stacklevel())
        elif done:
            self.logger.warning(message)
        return bool(done)

    def _undefined(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}.")

    def forward_backward(self, data_batch: Any) -> None:
        self.forward(data_batch, is_train=True)
        self.backward()

    def _feed(self, eval_metric: Any, batch: Any) -> None:
        if isinstance(batch, list):
            self.update_metric(eval_metric, [part.label for part in batch], pre_sliced=True)
        else:
            self.update_metric(eval_metric, batch.label)

    def _evaluated(self, batches: Any, count: int | None, reset: bool, row_ids: Any) -> Iterator[Any]:
        """Each batch, after its forward pass."""
        self._needs("init_params")
        if reset:
            batches.reset()
        for batch in itertools.islice(batches, count):
            self.prepare(batch, sparse_row_id_fn=row_ids)
            self.forward(batch, is_train=False)
            yield batch

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: Any = None,
    ) -> list[tuple[str, float]]:
        """The metric's names and values over an iterator. Padding counts too."""
        eval_metric, nbatch = metric.create(eval_metric), 0
        eval_metric.reset()
        for eval_batch in self._evaluated(eval_data, num_batch, reset, sparse_row_id_fn):
            self._feed(eval_metric, eval_batch)
            _notify(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            nbatch += 1
        _notify(score_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
        return eval_metric.get_name_value()

    def iter_predict(
        self, eval_data: Any, num_batch: int | None = None, reset: bool = True, sparse_row_id_fn: Any = None
    ) -> Iterator[tuple[list[NDArray], int, Any]]:
        """For each batch: the outputs without padding, its number, and the batch itself."""
        for number, batch in enumerate(self._evaluated(eval_data, num_batch, reset, sparse_row_id_fn)):
            pad = batch.pad or 0
            yield [(each[:-pad] if pad else each).copy() for each in self.get_outputs()], number, batch

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: Any = None,
    ) -> Any:
        """The outputs for an iterator, joined along the first axis, or the first output for an array."""
        if isinstance(eval_data, NDArray | np.ndarray):
            self.forward(DataBatch([ndarray.array(eval_data)]), is_train=False)
            return self.get_outputs()[0].copy()
        batches = [each[0] for each in self.iter_predict(eval_data, num_batch, reset, sparse_row_id_fn)]
        if not (batches and merge_batches):
            return batches
        if len(set(map(len, batches))) > 1:
            raise AssertionError("The batches differ in their number of outputs. Pass merge_batches=False.")
        # On the host, since XLA would compile for each number of batches.
        merged = [
            ndarray.array(
                np.concatenate([each.asnumpy() for each in parts]), parts[0].context, parts[0].dtype
            )
            for parts in zip(*batches, strict=True)
        ]
        return merged[0] if len(merged) == 1 and not always_output_list else merged

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Arrays | None = None,
        aux_params: Arrays | None = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: Any = None,
    ) -> None:
        """Bind and initialize what is not yet, and train from `begin_epoch` up to `num_epoch`."""
        if num_epoch is None:
            raise AssertionError(located("fit needs num_epoch, the number of epochs to train."))
        self.bind(
            data_shapes=train_data.provide_data,
            label_shapes=train_data.provide_label,
            for_training=True,
            force_rebind=force_rebind,
        )
        if monitor is not None:
            self.install_monitor(monitor)
        self.init_params(
            initializer=initializer,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
        )
        self.init_optimizer(kvstore=kvstore, optimizer=optimizer, optimizer_params=optimizer_params)
        eval_metric = metric.create(eval_metric)
        for epoch in range(begin_epoch, num_epoch):
            start = time.time()
            values = self._train_epoch(
                epoch, train_data, eval_metric, batch_end_callback, monitor, sparse_row_id_fn
            )
            for name, value in values:
                self.logger.info("Epoch[%d] Train-%s=%f", epoch, name, value)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.time() - start)
            params = self.get_params()
            self.set_params(*params)  # gives every context the mean of the auxiliary states
            _notify(epoch_end_callback, epoch, self.symbol, *params)
            if eval_data is not None:
                for name, value in self.score(
                    eval_data,
                    eval_metric if validation_metric is None else validation_metric,
                    batch_end_callback=eval_batch_end_callback,
                    score_end_callback=eval_end_callback,
                    epoch=epoch,
                ):
                    self.logger.info("Epoch[%d] Validation-%s=%f", epoch, name, value)
            train_data.reset()

    def _train_epoch(
        self, epoch: int, train_data: Any, eval_metric: Any, callbacks: Any, monitor: Any, row_ids: Any
    ) -> Any:
        """Gives the metric's values, as they were before the last callbacks could reset it."""
        eval_metric.reset()
        batches = iter(train_data)
        following = next(batches, None)
        if following is None:
            raise MXNetError(located("train_data has no batches. If it was used up, call its reset()."))
        for nbatch in itertools.count():
            data_batch = following
            self.prepare(data_batch, sparse_row_id_fn=row_ids)
            if monitor is not None:
                monitor.tic()
            self.forward_backward(data_batch)
            self.update()
            self._feed(eval_metric, data_batch)
            if monitor is not None:
                monitor.toc_print()
            following = next(batches, None)
            values = eval_metric.get_global_name_value() if following is None else None
            _notify(callbacks, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            if following is None:
                return values

    def set_params(
        self,
        arg_params: Arrays | None,
        aux_params: Arrays | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copy these values into the parameters and the auxiliary states."""
        self.init_params(
            initializer=None,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
            allow_extra=allow_extra,
        )

    def save_params(self, fname: Any) -> None:
        ndarray.save(fname, _tagged(*self.get_params()))

    def load_params(self, fname: Any) -> None:
        self.set_params(*_read_params(fname))

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs that `state_names` named."""
        self._needs("init_params")
        return []

    def set_states(self, states: Any = None, value: Any = None) -> None:
        if states or value:
            raise self._undefined("set_states")

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Get ready for a batch. Every row of a sparse parameter is at hand, so none is fetched."""

    @property
    def symbol(self) -> Any:
        return self._symbol

    @property
    def data_names(self) -> Any:
        raise self._undefined("data_names")

    @property
    def output_names(self) -> Any:
        raise self._undefined("output_names")

    @property
    def data_shapes(self) -> Any:
        raise self._undefined("data_shapes")

    @property
    def label_shapes(self) -> Any:
        raise self._undefined("label_shapes")

    @property
    def output_shapes(self) -> Any:
        raise self._undefined("output_shapes")

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: Any = "write",
    ) -> None:
        """Make the arrays for inputs of these shapes: lists of DataDesc, or of (name, shape)."""
        raise self._undefined("bind")

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Arrays | None = None,
        aux_params: Arrays | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Fill the parameters: from the given values, and otherwise by `initializer`."""
        raise self._undefined("init_params")

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Choose the optimizer. One that is given by name divides gradients by the batch size."""
        raise self._undefined("init_optimizer")

    def get_params(self) -> tuple[Any, Any]:
        """The parameters and the auxiliary states, each by name, on the CPU."""
        raise self._undefined("get_params")

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Compute the outputs. By default `is_train` is the `for_training` of `bind`."""
        raise self._undefined("forward")

    def backward(self, out_grads: Any = None) -> None:
        """Compute the gradients. Outputs that are losses need no `out_grads`."""
        raise self._undefined("backward")

    def update(self) -> None:
        """Take one step of the optimizer."""
        raise self._undefined("update")

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        """The latest outputs. Unmerged, each is a list with a part for each context."""
        raise self._undefined("get_outputs")

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        """The gradients of the data, after `bind(inputs_need_grad=True)`."""
        raise self._undefined("get_input_grads")

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Give the latest outputs to a metric."""
        raise self._undefined("update_metric")

    def install_monitor(self, mon: Any) -> None:
        raise self._undefined("install_monitor")
