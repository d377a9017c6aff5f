"""SequentialModule: modules in a chain."""

import copy
import logging
from collections import Counter
from typing import Any, NamedTuple, Self

from gluonjax._core.errors import located
from gluonjax.module.base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, Arrays, BaseModule
from gluonjax.symbol._executor import refuse_options

__all__ = ["SequentialModule"]


class _Wiring(NamedTuple):
    take_labels: bool
    auto_wiring: bool


class SequentialModule(BaseModule):
    """Modules in a chain, in which each one's outputs are the next one's data. Fill it with `add`.

    Args:
        logger: as for BaseModule.
    """

    META_TAKE_LABELS, META_AUTO_WIRING = _Wiring._fields

    def __init__(self, logger: Any = logging) -> None:
        super().__init__(logger)
        self._modules: list[BaseModule] = []
        self._wirings: list[_Wiring] = []

    def add(self, module: BaseModule, *, take_labels: bool = False, auto_wiring: bool = False) -> Self:
        """Append `module`, and return the chain.

        Args:
            take_labels: whether it gets the batch's labels, and updates the metric.
            auto_wiring: whether its data are the outputs before by position, whatever their names are.
        """
        self._modules.append(module)
        self._wirings.append(_Wiring(take_labels, auto_wiring))
        self.binded = self.params_initialized = self.optimizer_initialized = False
        return self

    @property
    def data_names(self) -> Any:
        return self._modules[0].data_names if self._modules else []

    @property
    def output_names(self) -> Any:
        return self._modules[-1].output_names if self._modules else []

    @property
    def data_shapes(self) -> Any:
        self._needs("bind")
        return self._modules[0].data_shapes

    @property
    def label_shapes(self) -> Any:
        self._needs("bind")
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        self._needs("bind")
        return self._modules[-1].output_shapes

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
        refuse_options("SequentialModule.bind", shared_module=shared_module)
        if not self._modules:
            raise AssertionError(located("This SequentialModule is empty: add a module first."))
        for at, (module, wiring) in enumerate(zip(self._modules, self._wirings, strict=True)):
            if wiring.auto_wiring:
                data_shapes = list(zip(module.data_names, (shape for _, shape in data_shapes), strict=True))
            module.bind(
                data_shapes=data_shapes,
                label_shapes=label_shapes if wiring.take_labels else None,
                for_training=for_training,
                inputs_need_grad=inputs_need_grad or (for_training and at > 0),
                force_rebind=force_rebind,
                grad_req=grad_req,
            )
            data_shapes = module.output_shapes
        self._label_shapes = label_shapes if any(each.take_labels for each in self._wirings) else None
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad

    def get_params(self) -> tuple[Any, Any]:
        self._needs("init_params")
        args, states = zip(*(module.get_params() for module in self._modules), strict=True)
        return {k: v for each in args for k, v in each.items()}, {k: v for s in states for k, v in s.items()}

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Arrays | None = None,
        aux_params: Arrays | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self.params_initialized and not force_init:
            return
        self._needs("bind")
        for module in self._modules:
            module.init_params(initializer, arg_params, aux_params, allow_missing, force_init, allow_extra)
        names = Counter(name for module in self._modules for group in module.get_params() for name in group)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise AssertionError(located(f"Several modules have a parameter {repeated[0]!r}. Rename one."))
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        self._needs("init_params")
        if not self._is_repeat("init_optimizer", force_init):
            for module in self._modules:
                module.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
            self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._needs("init_params")
        for module in self._modules:
            module.forward(data_batch, is_train=is_train)
            data_batch = copy.copy(data_batch)
            data_batch.data = module.get_outputs()
            shapes = (each.shape for each in data_batch.data)
            data_batch.provide_data = list(zip(module.output_names, shapes, strict=True))

    def backward(self, out_grads: Any = None) -> None:
        self._needs("init_params")
        for module in reversed(self._modules):
            module.backward(out_grads=out_grads)
            out_grads = None if module is self._modules[0] else module.get_input_grads()

    def update(self) -> None:
        self._needs("init_optimizer")
        for module in self._modules:
            module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        return self._modules[-1].get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        return self._modules[0].get_input_grads(merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        for module, wiring in zip(self._modules, self._wirings, strict=True):
            if wiring.take_labels:
                module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        for module in self._modules:
            module.install_monitor(mon)
