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
from gluonjax.callback import BatchEndParam
from gluonjax.initializer import Uniform
from gluonjax.io import DataBatch
from gluonjax.ndarray import NDArray
from gluonjax.symbol._checkpoints import read_params, tagged

__all__ = ["BaseModule"]

Arrays = Mapping[str, NDArray]
DEFAULT_INITIALIZER = Uniform(0.01)
DEFAULT_OPTIMIZER_PARAMS = (("learning_rate", 0.01),)
_STAGES = {"binded": "bind", "params_initialized": "init_params", "optimizer_initialized": "init_optimizer"}


def _notify(callbacks: Any, *args: Any) -> None:
    for callback in () if callbacks is None else _as_list(callbacks):
        callback(*args)


class BaseModule:
    """A subclass defines the single steps, such as `bind`, `forward` and `update`.

    Call `bind`, `init_params` and `init_optimizer` in that order, or let `fit` do so.

    Args:
        logger: gets the lines about the progress of training.
    """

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
        """`forward` on the DataBatch `data_batch` in training mode, and then `backward`."""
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
        """The metric's names and values over an iterator, as a list of pairs. Padding counts too.

        Args:
            eval_data: the DataIter.
            eval_metric: anything that `metric.create` takes. It is reset first.
            num_batch: the most batches to read, by default all.
            batch_end_callback, score_end_callback: a function or a list of them, which get a BatchEndParam
                after each batch, and at the end.
            reset: whether the iterator is reset first.
            epoch: the number that the callbacks are told.
            sparse_row_id_fn: is handed to `prepare`, where the built-in modules do not need it.
        """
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
        """For each batch: the outputs without padding, its number, and the batch itself.

        Args:
            eval_data, num_batch, reset, sparse_row_id_fn: as for `score`.
        """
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
        """The outputs for all batches of an iterator, without padding.

        Args:
            eval_data: a DataIter. For one array of data, the result is the first output.
            num_batch, reset, sparse_row_id_fn: as for `score`.
            merge_batches: whether each output is joined along its first axis. If not, the result has a list
                of outputs for each batch.
            always_output_list: whether a single joined output is given in a list too.
        """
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
        """Bind and initialize what is not yet, and train.

        Args:
            train_data: the DataIter to train on.
            eval_data: a DataIter that is scored after each epoch.
            eval_metric: anything that `metric.create` takes.
            epoch_end_callback: a function or a list of them, called as
                `callback(epoch, symbol, arg_params, aux_params)`.
            batch_end_callback: a function or a list of them, which get a BatchEndParam after each batch.
            kvstore, optimizer, optimizer_params: as for `init_optimizer`.
            eval_end_callback, eval_batch_end_callback: get a BatchEndParam after the scoring of `eval_data`,
                and after each of its batches.
            initializer, arg_params, aux_params, allow_missing, force_init: as for `init_params`.
            force_rebind: as for `bind`.
            begin_epoch, num_epoch: the epochs are `range(begin_epoch, num_epoch)`. The second must be given.
            validation_metric: the metric for `eval_data`, by default `eval_metric`.
            monitor: a Monitor to install.
            sparse_row_id_fn: is handed to `prepare`, where the built-in modules do not need it.
        """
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
        """Copy values into the parameters and the auxiliary states.

        Args:
            arg_params, aux_params: dicts of arrays by name.
            allow_missing: whether those that the dicts lack keep their values, and are no error.
            force_init: if false, a module that has values keeps them.
            allow_extra: whether the dicts may have names that the graph lacks. A Module checks that only with
                `allow_missing`.
        """
        self.init_params(
            initializer=None,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
            allow_extra=allow_extra,
        )

    def save_params(self, fname: Any) -> None:
        """Write the parameters and the auxiliary states to the file `fname`."""
        ndarray.save(fname, tagged(*self.get_params()))

    def load_params(self, fname: Any) -> None:
        """Read the parameters and the auxiliary states from the file `fname`."""
        self.set_params(*read_params(fname))

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs that `state_names` named.

        Without `merge_multi_context`, each is a list with a part for each context.
        """
        self._needs("init_params")
        return []

    def set_states(self, states: Any = None, value: Any = None) -> None:
        """Set the inputs that `state_names` named: to the arrays `states`, or all to the number `value`."""
        if states or value:
            raise self._undefined("set_states")

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Get ready for `data_batch`.

        In MXNet, `sparse_row_id_fn` says which rows of sparse parameters to fetch. Here every row is at hand,
        so it is not called.
        """

    @property
    def symbol(self) -> Any:
        """The module's graph, or None if it has no single one."""
        return self._symbol

    @property
    def data_names(self) -> Any:
        """The names of the data inputs."""
        raise self._undefined("data_names")

    @property
    def output_names(self) -> Any:
        """The names of the outputs."""
        raise self._undefined("output_names")

    @property
    def data_shapes(self) -> Any:
        """The name and the shape of each data input, once the module is bound."""
        raise self._undefined("data_shapes")

    @property
    def label_shapes(self) -> Any:
        """The name and the shape of each label once the module is bound, or None if it has none."""
        raise self._undefined("label_shapes")

    @property
    def output_shapes(self) -> Any:
        """The name and the shape of each output, once the module is bound."""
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
        """Make the arrays for inputs of these shapes.

        Args:
            data_shapes, label_shapes: lists of DataDesc or of (name, shape), such as an iterator's
                `provide_data` and `provide_label`.
            for_training: whether gradients are computed.
            inputs_need_grad: whether those of the data are too, for `get_input_grads`.
            force_rebind: whether a module that is bound is bound anew. If not, the call only warns.
            shared_module: another module, whose parameters this one then uses.
            grad_req: "write", "add" or "null": for all parameters, in a dict by name, or in a list for all
                arguments.
        """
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
        """Fill the parameters: from the given values, and otherwise by an initializer.

        Args:
            initializer: the Initializer for those that are not given.
            arg_params, aux_params: dicts of arrays by name, for the parameters and the auxiliary states.
            allow_missing: whether a dict that is given may lack some.
            force_init: whether a module that has values gets new ones.
            allow_extra: has no effect here: names that the graph lacks are always skipped.
        """
        raise self._undefined("init_params")

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Choose the optimizer.

        Args:
            kvstore: with "dist_sync", the gradients of all workers are summed. Those of several contexts
                always are.
            optimizer: an Optimizer or its name. One that is given by name divides gradients by the batch
                size.
            optimizer_params: the arguments of one that is given by name, as a dict or as pairs.
            force_init: whether an optimizer that the module has is replaced.
        """
        raise self._undefined("init_optimizer")

    def get_params(self) -> tuple[Any, Any]:
        """The parameters and the auxiliary states, each by name, on the CPU."""
        raise self._undefined("get_params")

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Compute the outputs for the DataBatch `data_batch`.

        `is_train` says whether to run in training mode. By default it is the `for_training` of `bind`.
        """
        raise self._undefined("forward")

    def backward(self, out_grads: Any = None) -> None:
        """Compute the gradients. Outputs that are losses need no `out_grads`."""
        raise self._undefined("backward")

    def update(self) -> None:
        """Take one step of the optimizer."""
        raise self._undefined("update")

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        """The list of the latest outputs.

        Without `merge_multi_context`, each is a list with a part for each context.
        """
        raise self._undefined("get_outputs")

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        """The gradients of the data, after `bind(inputs_need_grad=True)`.

        Without `merge_multi_context`, each is a list with a part for each context.
        """
        raise self._undefined("get_input_grads")

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Give the latest outputs to a metric.

        Args:
            eval_metric: the EvalMetric to update.
            labels: a list with an array for each label.
            pre_sliced: if true, `labels` has such a list for each context.
        """
        raise self._undefined("update_metric")

    def install_monitor(self, mon: Any) -> None:
        """Let the Monitor `mon` watch every executor."""
        raise self._undefined("install_monitor")
