"""Executors that share a batch between contexts, for modules of your own."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from gluonjax._core.context import Context
from gluonjax._core.errors import BadArgument, located
from gluonjax.base import _as_list
from gluonjax.gluon._parameters.copies import mean_of_copies
from gluonjax.io import DataDesc
from gluonjax.module._executors import ExecutorGroup, Store, descriptions, requests_of, slices_by_load
from gluonjax.ndarray import NDArray
from gluonjax.symbol import Symbol
from gluonjax.symbol._executor import refuse_options

__all__ = ["DataParallelExecutorGroup"]

Arrays = Mapping[str, NDArray]


class DataParallelExecutorGroup(ExecutorGroup):
    """An executor for each context, which takes its share of each batch.

    Args:
        symbol: the graph.
        contexts, workload: the contexts, and the proportions of their shares.
        data_shapes, label_shapes, for_training, inputs_need_grad, grad_req: as for `BaseModule.bind`.
        param_names: the arguments that are parameters.
        shared_group: another group, whose parameters, gradients and auxiliary states this one uses.
        logger, fixed_param_names, state_names, group2ctxs: as for Module.
    """

    def __init__(
        self,
        symbol: Symbol,
        contexts: Sequence[Context],
        workload: Sequence[float],
        data_shapes: Any,
        label_shapes: Any,
        param_names: Sequence[str],
        for_training: bool,
        inputs_need_grad: bool,
        shared_group: ExecutorGroup | None = None,
        logger: Any = logging,
        fixed_param_names: Sequence[str] | None = None,
        grad_req: Any = "write",
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
    ) -> None:
        refuse_options("DataParallelExecutorGroup", group2ctxs=group2ctxs)
        self.arg_names, self.workload, self.logger = symbol.list_arguments(), workload, logger
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.fixed_param_names, self.state_names = list(fixed_param_names or ()), list(state_names or ())
        params = [name for name in self.arg_names if name in param_names]
        wanted = [name for name in params if name not in self.fixed_param_names]
        wanted += [name for name, _ in descriptions(data_shapes) if inputs_need_grad]
        requests = requests_of(grad_req, wanted, self.arg_names) if for_training else {}
        self.grad_req = dict.fromkeys(self.arg_names, "null") | requests
        super().__init__(symbol, contexts, workload, Store(), params, self.state_names, requests)
        self.bind_exec(data_shapes, label_shapes, shared_group)

    def decide_slices(self, data_shapes: Sequence[DataDesc]) -> list[int]:
        """The batch axis of each of `data_shapes`, or -1. It also sets `batch_size` and `slices`."""
        axes = [DataDesc.get_batch_axis(each.layout) for each in data_shapes]
        sizes = {each.shape[axis] for each, axis in zip(data_shapes, axes, strict=True) if axis >= 0}
        if len(sizes) > 1:
            raise BadArgument(located(f"The inputs must have one batch size: {data_shapes}."))
        for self.batch_size in sizes:
            self.slices = slices_by_load(self.batch_size, self.workload)
        return axes

    def bind_exec(
        self,
        data_shapes: Any,
        label_shapes: Any,
        shared_group: ExecutorGroup | None = None,
        reshape: bool = False,
    ) -> None:
        """Make the executors for these inputs. With `reshape`, there may be some already.

        Args:
            data_shapes, label_shapes, shared_group: as for the constructor.
        """
        if self.execs and not reshape:
            raise BadArgument(located("The group is bound already. Call reshape() for other inputs."))
        self.store = self.store if shared_group is None else shared_group.store
        data, labels = descriptions(data_shapes), descriptions(label_shapes)
        self.bind([*data, *labels])
        self.data_shapes, self.label_shapes = data, labels or None
        self.data_names, self.label_names = ([each.name for each in group] for group in (data, labels))

    def reshape(self, data_shapes: Any, label_shapes: Any) -> None:
        """Bind for other `data_shapes` and `label_shapes`, with the same parameters."""
        self.bind_exec(data_shapes, label_shapes, reshape=True)

    def _shares(self, names: Sequence[str]) -> list[list[tuple[slice, NDArray]]]:
        return [
            [(part, each.arg_dict[name]) for part, each in zip(self.slices, self.execs, strict=True)]
            for name in names
        ]

    @property
    def data_arrays(self) -> list[list[tuple[slice, NDArray]]]:
        """For each input, each context's slice of the batch and its array."""
        return self._shares(self.data_names)

    @property
    def label_arrays(self) -> list[list[tuple[slice, NDArray]]] | None:
        """For each label, each context's slice of the batch and its array. None if there is no label."""
        return self._shares(self.label_names) or None

    @property
    def state_arrays(self) -> list[list[NDArray]]:
        """For each of `state_names`, its array on each context."""
        return [[each.arg_dict[name] for each in self.execs] for name in self.state_names]

    @property
    def input_grad_arrays(self) -> list[Any] | None:
        """For each input, its gradient on each context. None without `inputs_need_grad`."""
        return self.get_input_grads(False) if self.inputs_need_grad else None

    def set_params(self, arg_params: Arrays, aux_params: Arrays | None, allow_extra: bool = False) -> None:
        """Copy the arrays of the dicts `arg_params` and `aux_params` to every context.

        A name that the graph lacks is an error, unless `allow_extra` is true.
        """
        for executor in self.execs:
            executor.copy_params_from(arg_params, aux_params, allow_extra)

    def get_params(self, arg_params: Arrays, aux_params: Arrays) -> None:
        """Copy the mean over the contexts into the arrays of the dicts `arg_params` and `aux_params`."""
        for names, targets in ((self.param_names, arg_params), (self.aux_names, aux_params)):
            for name in names:
                mean_of_copies(self.store.arrays[name]).copyto(targets[name])

    def load_data_batch(self, data_batch: Any) -> None:
        """Hand out `data_batch`: a DataBatch, or a list with one for each context."""
        for known, kind in ((self.data_shapes, "data"), (self.label_shapes or [], "label")):
            self.load_batch(known, _as_list(data_batch), kind, isinstance(data_batch, list))

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Hand out `data_batch`, and compute the outputs. `is_train` is by default `for_training`."""
        self.load_data_batch(data_batch)
        for executor in self.execs:
            executor.forward(self.for_training if is_train is None else is_train)

    def backward(self, out_grads: Sequence[Any] | None = None) -> None:
        if not self.for_training:
            raise BadArgument(located("backward needs a group that was made with for_training=True."))
        super().backward(out_grads or [])

    def get_output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        """Each output's name, and its shape for the whole batch."""
        return self.output_shapes()

    def get_outputs(
        self, merge_multi_context: bool = True, begin: int = 0, end: int | None = None
    ) -> list[Any]:
        """The outputs from `begin` to `end`.

        Without `merge_multi_context`, each is a list with a part for each context.
        """
        parts = [each.outputs[begin:end] for each in self.execs]
        return self.gather(parts, self.output_axes[begin:end], merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the data, for a group with `inputs_need_grad`.

        Without `merge_multi_context`, each is a list with a part for each context.
        """
        if not self.inputs_need_grad:
            raise BadArgument(located("get_input_grads needs a group made with inputs_need_grad=True."))
        return self.gradients_of(self.data_names, merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The arrays of `state_names`.

        Without `merge_multi_context`, each is a list with a part for each context.
        """
        return self.states(merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Give the latest outputs to a metric.

        Args:
            eval_metric, labels, pre_sliced: as for `BaseModule.update_metric`.
        """
        self.feed_metric(eval_metric, self.label_names, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        """Let the Monitor `mon` watch every executor."""
        for executor in self.execs:
            mon.install(executor)
