"""FeedForward, the oldest training API, as a thin layer over Module."""

from __future__ import annotations

import inspect
import logging
from typing import Any

import numpy as np

from gluonjax import io, metric, ndarray
from gluonjax._core.errors import located
from gluonjax.base import _as_list
from gluonjax.module.base_module import DEFAULT_INITIALIZER, Arrays
from gluonjax.module.module import Module
from gluonjax.symbol._checkpoints import load_checkpoint, save_checkpoint


class FeedForward:
    """The oldest training API: a symbol with its parameters, which takes iterators or arrays.

    Args:
        symbol: the graph.
        ctx: a context or a list of them, by default the CPU.
        num_epoch, begin_epoch: `fit` trains the epochs `range(begin_epoch, num_epoch)`.
        epoch_size: the number of batches in an epoch. By default it is one pass over the data.
        optimizer: an Optimizer or its name.
        initializer: for the parameters that are not given.
        numpy_batch_size: the size of the batches that are made of arrays.
        arg_params, aux_params: dicts with values for the parameters and the auxiliary states.
        allow_extra_params: has no effect: names that the graph lacks are always skipped.
        **kwargs: the arguments of an optimizer that is given by name.
    """

    __module__ = "gluonjax.model"

    def __init__(
        self,
        symbol: Any,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        numpy_batch_size: int = 128,
        arg_params: Arrays | None = None,
        aux_params: Arrays | None = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        if callable(symbol) and not hasattr(symbol, "list_arguments"):
            raise TypeError(located("FeedForward takes a Symbol. For a generator, use mod.BucketingModule."))
        self.symbol, self.ctx, self.optimizer, self.initializer = symbol, ctx, optimizer, initializer
        self.begin_epoch, self.num_epoch, self.epoch_size = begin_epoch, num_epoch, epoch_size
        self.arg_params, self.aux_params, self.allow_extra_params = arg_params, aux_params, allow_extra_params
        self.numpy_batch_size, self.kwargs = numpy_batch_size, kwargs
        self._predictor: Module | None = None

    def _batches(self, data: Any, label: Any = None, training: bool = False) -> Any:
        if not isinstance(data, np.ndarray | ndarray.NDArray):
            return data
        if label is None and training:
            raise ValueError(located("Training on an array needs its labels, y."))
        label = np.zeros(len(data)) if label is None else np.asarray(label).reshape(len(data))
        size = min(len(data), self.numpy_batch_size)
        return io.NDArrayIter(data, label, size, training, "roll_over" if training else "pad")

    def _module(self, batches: Any, **options: Any) -> Module:
        labels = [each[0] for each in batches.provide_label or ()]
        labels = [n for n in self.symbol.list_arguments() if n in labels or n.endswith("label")]
        data = [each[0] for each in batches.provide_data]
        return Module(self.symbol, data, labels, context=self.ctx, **options)

    def _predicting(self, batches: Any) -> Module:
        if self._predictor is None or self._predictor.symbol is not self.symbol:
            self._predictor = self._module(batches)
            self._predictor.bind(batches.provide_data, for_training=False)
        self._predictor.set_params(self.arg_params or {}, self.aux_params or {})
        return self._predictor

    def predict(
        self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True
    ) -> Any:
        """The outputs as NumPy arrays: a list, unless there is just one.

        Args:
            X: a DataIter, or an array of data.
            num_batch, reset: as for `BaseModule.score`.
            return_data: if true, the result is the outputs, the data and the labels.
        """
        batches, rows = self._batches(X), []
        for outputs, _, batch in self._predicting(batches).iter_predict(batches, num_batch, reset):
            inputs = (batch.data, batch.label) if return_data else ()
            given = [[each.asnumpy()[: len(each) - (batch.pad or 0)] for each in group] for group in inputs]
            rows.append([[each.asnumpy() for each in outputs], *given])
        groups = [list(map(np.concatenate, zip(*group, strict=True))) for group in zip(*rows, strict=True)]
        results = tuple(group[0] if len(group) == 1 else group for group in groups)
        return results if return_data else results[0]

    def score(
        self,
        X: Any,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        reset: bool = True,
    ) -> Any:
        """The metric's value over the DataIter `X`.

        Args:
            eval_metric, num_batch, batch_end_callback, reset: as for `BaseModule.score`.
        """
        batches, eval_metric = self._batches(X), metric.create(eval_metric)
        self._predicting(batches).score(batches, eval_metric, num_batch, batch_end_callback, reset=reset)
        return eval_metric.get()[1]

    def fit(
        self,
        X: Any,
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Any = None,
        monitor: Any = None,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
    ) -> None:
        """Train, and keep the result in `arg_params` and `aux_params`.

        Args:
            X, y: a DataIter, or an array of data and one of labels.
            eval_data: a DataIter, or a pair of data and labels, that is scored after each epoch.
            eval_metric, epoch_end_callback, batch_end_callback, kvstore, monitor: as for `BaseModule.fit`.
            eval_end_callback, eval_batch_end_callback: as there.
            logger, work_load_list: as for Module.
        """
        batches = self._batches(X, y, training=True)
        batches.reset()
        if isinstance(eval_data, tuple | list):
            data, label = eval_data
            eval_data = self._batches(np.asarray(data), label)
        module = self._module(batches, logger=logger or logging, work_load_list=work_load_list)

        def keep(epoch: int, symbol: Any, arg_params: Arrays, aux_params: Arrays) -> None:
            self.arg_params, self.aux_params = arg_params, aux_params

        module.fit(
            batches if self.epoch_size is None else io.ResizeIter(batches, self.epoch_size, False),
            eval_data,
            eval_metric,
            [keep, *_as_list(epoch_end_callback or [])],
            batch_end_callback,
            kvstore,
            self.optimizer,
            self.kwargs,
            eval_end_callback,
            eval_batch_end_callback,
            self.initializer,
            self.arg_params,
            self.aux_params,
            allow_missing=True,
            begin_epoch=self.begin_epoch,
            num_epoch=self.num_epoch,
            monitor=monitor,
        )

    def save(self, prefix: Any, epoch: int | None = None, remove_amp_cast: bool = True) -> None:
        """Write a checkpoint.

        Args:
            prefix, epoch, remove_amp_cast: as for `Module.save_checkpoint`. The epoch is by default
                `num_epoch`.
        """
        params = self.arg_params or {}, self.aux_params or {}
        number: Any = self.num_epoch if epoch is None else epoch
        save_checkpoint(prefix, number, self.symbol, *params, remove_amp_cast)

    @staticmethod
    def load(prefix: Any, epoch: int, ctx: Any = None, **kwargs: Any) -> FeedForward:
        """A model from the checkpoint of `prefix` and `epoch`. `ctx` and `kwargs` go to the constructor."""
        symbol, args, states = load_checkpoint(prefix, epoch)
        return FeedForward(symbol, ctx, arg_params=args, aux_params=states, begin_epoch=epoch, **kwargs)

    @staticmethod
    def create(
        symbol: Any,
        X: Any,
        y: Any = None,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        **kwargs: Any,
    ) -> FeedForward:
        """Make a model, train it and return it.

        Args:
            symbol, ctx, num_epoch, epoch_size, optimizer, initializer: as for the constructor.
            X, y: as for `fit`.
            **kwargs: go to `fit` if it has them, and otherwise to the constructor.
        """
        for_fit = {k: kwargs.pop(k) for k in inspect.signature(FeedForward.fit).parameters if k in kwargs}
        made = FeedForward(symbol, ctx, num_epoch, epoch_size, optimizer, initializer, **kwargs)
        made.fit(X, y, **for_fit)
        return made
