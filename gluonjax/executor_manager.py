"""Training on several contexts as it was before Module."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from typing import Any

from gluonjax._core.context import Context
from gluonjax._core.errors import BadArgument, located
from gluonjax.module import executor_group
from gluonjax.module._executors import slices_by_load as _split_input_slice
from gluonjax.symbol import Symbol

__all__ = ["DataParallelExecutorGroup", "DataParallelExecutorManager"]


class DataParallelExecutorGroup:
    """An executor for each context and its slice of a batch.

    Args:
        sym: the graph to train.
        arg_names, param_names: the names of all its arguments, and of those that are parameters.
        ctx, slices: the contexts, and the rows of a batch that each gets.
        train_data: an iterator or a batch, whose `provide_data` and `provide_label` describe the inputs.
        shared_group: another group, whose parameters this one uses.
    """

    def __init__(
        self,
        sym: Symbol,
        arg_names: Sequence[str],
        param_names: Sequence[str],
        ctx: Sequence[Context],
        slices: Sequence[slice],
        train_data: Any,
        shared_group: DataParallelExecutorGroup | None = None,
    ) -> None:
        self.param_idx = [at for at, name in enumerate(arg_names) if name in param_names]
        self._group: executor_group.DataParallelExecutorGroup = executor_group.DataParallelExecutorGroup(
            sym,
            ctx,
            [part.stop - part.start for part in slices],
            train_data.provide_data,
            train_data.provide_label,
            param_names,
            for_training=True,
            inputs_need_grad=False,
            shared_group=shared_group._group if shared_group else None,
        )
        group = self._group
        self.slices, self.train_execs = group.slices, group.execs
        self.data_names, self.data_arrays = group.data_names, group.data_arrays
        self.label_names, self.label_arrays = group.label_names, group.label_arrays or []
        self.param_names, self.param_arrays = group.param_names, group.param_arrays
        self.aux_names, self.aux_arrays, self.grad_arrays = (
            group.aux_names,
            group.aux_arrays,
            group.grad_arrays,
        )

    def load_data_batch(self, data_batch: Any) -> None:
        """Copy each context's slice of the DataBatch `data_batch` into its executor."""
        self._group.load_data_batch(data_batch)

    def forward(self, is_train: bool = False) -> None:
        """Run every executor on the loaded batch, in training mode if `is_train`."""
        for executor in self.train_execs:
            executor.forward(is_train)

    def backward(self) -> None:
        """Compute each context's gradients for the last forward pass."""
        self._group.backward()

    def update_metric(self, metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Update a metric with the outputs of the last forward pass.

        Args:
            metric: the EvalMetric to update.
            labels: a list with an array for each label.
            pre_sliced: if true, `labels` has such a list for each context.
        """
        for at, (executor, part) in enumerate(zip(self.train_execs, self.slices, strict=True)):
            metric.update(labels[at] if pre_sliced else [label[part] for label in labels], executor.outputs)


class DataParallelExecutorManager:
    """A group of executors, or one for each bucket, all on the same parameters.

    Args:
        symbol: the graph to train, or that of the default bucket.
        ctx: the list of contexts among which each batch is split.
        train_data: the iterator, which describes the inputs.
        arg_names, param_names, aux_names: the names of all arguments, of those that are parameters, and of
            the auxiliary states.
        work_load_list: each context's share of a batch. By default they are equal.
        logger: is told the contexts.
        sym_gen: a function from a batch's `bucket_key` to its graph.
    """

    def __init__(
        self,
        symbol: Symbol,
        ctx: Sequence[Context],
        train_data: Any,
        arg_names: Sequence[str],
        param_names: Sequence[str],
        aux_names: Sequence[str],
        work_load_list: Sequence[float] | None = None,
        logger: Any = None,
        sym_gen: Callable[[Any], Symbol] | None = None,
    ) -> None:
        (logger or logging).info("Start training with %s", ctx)
        if len(loads := work_load_list or [1] * len(ctx)) != len(ctx):
            raise BadArgument(located(f"work_load_list needs a number for each of {ctx}."))
        self.symbol, self.ctx, self.sym_gen = symbol, ctx, sym_gen
        self.arg_names, self.param_names, self.aux_names = arg_names, param_names, aux_names
        self.slices = _split_input_slice(train_data.batch_size, loads)
        self.execgrp = self.curr_execgrp = self._new_group(symbol, train_data, None)
        self.execgrp_bucket = {train_data.default_bucket_key: self.execgrp} if sym_gen else {}

    def _new_group(self, symbol: Symbol, inputs: Any, shared: Any) -> DataParallelExecutorGroup:
        names = self.arg_names, self.param_names
        return DataParallelExecutorGroup(symbol, *names, self.ctx, self.slices, inputs, shared)

    @property
    def param_arrays(self) -> list[Any]:
        """For each parameter, its array on each context."""
        return self.execgrp.param_arrays

    @property
    def grad_arrays(self) -> list[Any]:
        """For each parameter, its gradient on each context."""
        return self.execgrp.grad_arrays

    @property
    def aux_arrays(self) -> list[Any]:
        """For each auxiliary state, its array on each context."""
        return self.execgrp.aux_arrays

    def install_monitor(self, monitor: Any) -> None:
        """Let the Monitor `monitor` watch every executor. With `sym_gen` this is not supported."""
        if self.sym_gen is not None:
            raise NotImplementedError("A monitor cannot follow buckets here. Use a BucketingModule.")
        self.execgrp._group.install_monitor(monitor)

    def set_params(self, arg_params: Any, aux_params: Any) -> None:
        """Copy the arrays of the dicts `arg_params` and `aux_params` to every context."""
        self.execgrp._group.set_params(arg_params, aux_params)

    def copy_to(self, arg_params: Any, aux_params: Any) -> None:
        """Copy the mean over the contexts into the arrays of the dicts `arg_params` and `aux_params`."""
        self.execgrp._group.get_params(arg_params, aux_params)

    def load_data_batch(self, data_batch: Any) -> None:
        """Choose the group for the bucket of `data_batch`, and copy each context's slice into it."""
        if self.sym_gen is not None:
            if (key := data_batch.bucket_key) not in self.execgrp_bucket:
                self.execgrp_bucket[key] = self._new_group(self.sym_gen(key), data_batch, self.execgrp)
            self.curr_execgrp = self.execgrp_bucket[key]
        self.curr_execgrp.load_data_batch(data_batch)

    def forward(self, is_train: bool = False) -> None:
        """Run every executor on the loaded batch, in training mode if `is_train`."""
        self.curr_execgrp.forward(is_train)

    def backward(self) -> None:
        """Compute each context's gradients for the last forward pass."""
        self.curr_execgrp.backward()

    def update_metric(self, metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Update a metric with the outputs of the last forward pass.

        Args:
            metric: the EvalMetric to update.
            labels: a list with an array for each label.
            pre_sliced: if true, `labels` has such a list for each context.
        """
        self.curr_execgrp.update_metric(metric, labels, pre_sliced)
