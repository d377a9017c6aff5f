"""Base classes for modules that are written in Python and have no parameters."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from gluonjax import ndarray
from gluonjax._core.errors import located
from gluonjax.module.base_module import BaseModule

__all__ = ["PythonLossModule", "PythonModule"]


class PythonModule(BaseModule):
    """A module that is written in Python, and has no parameters.

    A subclass defines `_compute_output_shapes`, `forward`, `backward` and the two getters.

    Args:
        data_names, label_names, output_names: lists with the names of its inputs, labels and outputs.
        logger: as for BaseModule.
    """

    def __init__(
        self,
        data_names: Sequence[str],
        label_names: Sequence[str] | None,
        output_names: Sequence[str],
        logger: Any = logging,
    ) -> None:
        super().__init__(logger)
        self._data_names, self._label_names = list(data_names), list(label_names or ())
        self._output_names = output_names
        self._data_shapes: Any = None
        self._label_shapes: Any = None
        self._output_shapes: Any = None

    @property
    def data_names(self) -> Any:
        return self._data_names

    @property
    def output_names(self) -> Any:
        return self._output_names

    @property
    def data_shapes(self) -> Any:
        return self._data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._output_shapes

    def _compute_output_shapes(self) -> Any:
        """Pairs of name and shape, from `_data_shapes` and `_label_shapes`."""
        raise self._undefined("_compute_output_shapes")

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
        if self._is_repeat("bind", force_rebind):
            return
        if grad_req != "write" or shared_module is not None:
            raise AssertionError(located("A PythonModule takes only grad_req='write', and no shared_module."))
        if [each[0] for each in data_shapes] != self._data_names:
            raise AssertionError(located(f"data_shapes is {data_shapes}, but data_names {self._data_names}."))
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self._data_shapes, self._label_shapes = data_shapes, label_shapes
        self._output_shapes, self.binded = self._compute_output_shapes(), True

    def get_params(self) -> tuple[Any, Any]:
        return {}, {}

    def init_params(self, *args: Any, **kwargs: Any) -> None:
        """There are no parameters, so this only notes the call, and does not read `args` and `kwargs`."""
        self.params_initialized = True

    def init_optimizer(self, *args: Any, **kwargs: Any) -> None:
        """There are no parameters, so this only notes the call, and does not read `args` and `kwargs`."""
        self.optimizer_initialized = True

    def update(self) -> None:
        """There is nothing to update."""

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        if pre_sliced:
            raise self._undefined("update_metric for batches that are already sliced")
        if self._label_shapes is not None:
            eval_metric.update(labels, self.get_outputs())


class PythonLossModule(PythonModule):
    """Passes its scores on, and gives them the gradient `grad_func(scores, labels)`.

    Args:
        name: its output is called `<name>_output`.
        data_names, label_names: lists with one name each, for the scores and for the labels.
        logger: as for BaseModule.
    """

    def __init__(
        self,
        name: str = "pyloss",
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] = ("softmax_label",),
        logger: Any = logging,
        grad_func: Callable[..., Any] | None = None,
    ) -> None:
        if (len(data_names), len(label_names)) != (1, 1):
            raise AssertionError(located("A PythonLossModule takes one array of data and one of labels."))
        super().__init__(data_names, label_names, [f"{name}_output"], logger)
        self._name, self._grad_func = name, grad_func
        self._scores: Any = None
        self._labels: Any = None
        self._scores_grad: Any = None

    def _compute_output_shapes(self) -> Any:
        return [(self._output_names[0], self._data_shapes[0][1])]

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._scores = data_batch.data[0]
        if self.for_training if is_train is None else is_train:
            self._labels = data_batch.label[0]

    def backward(self, out_grads: Any = None) -> None:
        if out_grads is not None:
            raise AssertionError(located("A loss comes last, so it takes no out_grads."))
        self._backward_impl()

    def _backward_impl(self) -> None:
        """Set `_scores_grad`. A subclass may define this in place of `grad_func`."""
        if self._grad_func is None:
            raise self._undefined("_backward_impl, and has no grad_func")
        self._scores_grad = ndarray.array(self._grad_func(self._scores, self._labels))

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        return [self._scores if merge_multi_context else [self._scores]]

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        return [self._scores_grad if merge_multi_context else [self._scores_grad]]
