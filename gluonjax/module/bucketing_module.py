"""BucketingModule: a Symbol for each kind of batch, all with the same parameters."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gluonjax import ndarray
from gluonjax import symbol as symbols
from gluonjax._core.errors import located
from gluonjax.module.base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, Arrays, BaseModule
from gluonjax.module.module import Module
from gluonjax.name import NameManager
from gluonjax.symbol._checkpoints import load_params, save_checkpoint

__all__ = ["BucketingModule"]


class BucketingModule(BaseModule):
    """A graph for each kind of batch, such as each length of sentence, all with the same parameters.

    Args:
        sym_gen: a function from a batch's `bucket_key` to the symbol, its data names and its label names.
        default_bucket_key: the key that is bound first. Its symbol must have every parameter.
        logger, context, work_load_list, fixed_param_names, state_names, group2ctxs, compression_params: as
            for Module.
    """

    def __init__(
        self,
        sym_gen: Callable[[Any], Any],
        default_bucket_key: Any = None,
        logger: Any = logging,
        context: Any = None,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        if default_bucket_key is None:
            raise AssertionError(located("A BucketingModule needs a default_bucket_key."))
        self._sym_gen, self._default_bucket_key = sym_gen, default_bucket_key
        self._fixed_param_names = list(fixed_param_names or ())
        self._options: dict[str, Any] = {
            "logger": logger,
            "context": context,
            "work_load_list": work_load_list,
            "fixed_param_names": fixed_param_names,
            "state_names": state_names,
            "group2ctxs": group2ctxs,
            "compression_params": compression_params,
        }
        self._loaded_symbols: Mapping[Any, Any] = {}
        self._monitor: Any = None
        self._start(self._new_module(default_bucket_key))

    def _new_module(self, key: Any) -> Module:
        with NameManager():  # so that unnamed parameters get the same names in every bucket
            symbol, data_names, label_names = self._sym_gen(key)
        return Module(self._loaded_symbols.get(key, symbol), data_names, label_names, **self._options)

    def _start(self, default: Module) -> None:
        self._default = self._curr_module = default
        self._curr_bucket_key = self._default_bucket_key
        self._buckets = {self._default_bucket_key: default}

    @staticmethod
    def load(
        prefix: Any, epoch: int, sym_gen: Any = None, default_bucket_key: Any = None, **kwargs: Any
    ) -> BucketingModule:
        """A module from what `save_checkpoint` wrote, which has yet to be bound.

        Args:
            prefix, epoch: those that `save_checkpoint` was given.
            sym_gen, default_bucket_key, **kwargs: the arguments of BucketingModule.
        """
        keys = ndarray.load(f"{prefix}.buckets")[0].asnumpy().tolist()
        saved = {key: symbols.load(f"{prefix}-{key}-symbol.json") for key in keys}
        return BucketingModule.load_dict(
            saved, sym_gen, default_bucket_key, *load_params(prefix, epoch), **kwargs
        )

    @staticmethod
    def load_dict(
        sym_dict: Any = None,
        sym_gen: Any = None,
        default_bucket_key: Any = None,
        arg_params: Arrays | None = None,
        aux_params: Arrays | None = None,
        **kwargs: Any,
    ) -> BucketingModule:
        """A module with given graphs and parameters, which has yet to be bound.

        Args:
            sym_dict: a dict from keys to symbols, which replace those of `sym_gen`.
            sym_gen, default_bucket_key, **kwargs: the arguments of BucketingModule.
            arg_params, aux_params: dicts with the values of the parameters and the auxiliary states.
        """
        if any(each is None for each in (sym_dict, sym_gen, arg_params, aux_params)):
            raise AssertionError(located("Loading needs sym_gen, the symbols, arg_params and aux_params."))
        module = BucketingModule(sym_gen, default_bucket_key, **kwargs)
        module._loaded_symbols = sym_dict
        default = module._new_module(default_bucket_key)
        default._arg_params, default._aux_params = arg_params, aux_params
        default.params_initialized = module.params_initialized = True
        module._start(default)
        return module

    def save_checkpoint(self, prefix: Any, epoch: int, remove_amp_cast: bool = False) -> None:
        """Write the parameters, `prefix-KEY-symbol.json` for each bucket so far, and `prefix.buckets`.

        Args:
            epoch: the number in the name of the parameters' file, `prefix-0000.params`.
            remove_amp_cast: whether the casts of mixed precision are left out of the graphs.
        """
        keys = ndarray.array(list(self._buckets), dtype="int32")
        save_checkpoint(prefix, epoch, None, *self.get_params())
        for key, module in self._buckets.items():
            module.symbol.save(f"{prefix}-{key}-symbol.json", remove_amp_cast=remove_amp_cast)
        ndarray.save(f"{prefix}.buckets", keys)

    @property
    def symbol(self) -> Any:
        return self._curr_module.symbol

    @property
    def data_names(self) -> Any:
        return self._curr_module.data_names

    @property
    def output_names(self) -> Any:
        return self._curr_module.output_names

    @property
    def data_shapes(self) -> Any:
        return self._curr_module.data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._curr_module.label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._curr_module.output_shapes

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: BucketingModule | None = None,
        grad_req: Any = "write",
    ) -> None:
        """Bind the default bucket. The others are bound when their first batch arrives."""
        if self._is_repeat("bind", force_rebind):
            return
        shared = None if shared_module is None else shared_module._default
        self._default.bind(data_shapes, label_shapes, for_training, inputs_need_grad, True, shared, grad_req)
        self._start(self._default)
        self.for_training, self.inputs_need_grad, self._grad_req = for_training, inputs_need_grad, grad_req
        self.binded, self.params_initialized = True, self._default.params_initialized
        self.optimizer_initialized = self._default.optimizer_initialized

    def switch_bucket(self, bucket_key: Any, data_shapes: Any, label_shapes: Any = None) -> None:
        """Make `bucket_key` the present bucket. A new one is bound for `data_shapes` and `label_shapes`."""
        self._needs("bind")
        if bucket_key not in self._buckets:
            module = self._new_module(bucket_key)
            if unknown := set(module._param_names) - set(self._default._param_names):
                problem = f"Bucket {bucket_key!r} has the parameter {min(unknown)!r}, which the default lacks"
                raise ValueError(located(f"{problem}. Make default_bucket_key the largest bucket."))
            modes = self.for_training, self.inputs_need_grad
            module.bind(data_shapes, label_shapes, *modes, False, self._default, self._grad_req)
            if self._monitor is not None:
                module.install_monitor(self._monitor)
            self._buckets[bucket_key] = module
        self._curr_module, self._curr_bucket_key = self._buckets[bucket_key], bucket_key

    def get_params(self) -> tuple[Any, Any]:
        return self._default.get_params()

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Arrays | None = None,
        aux_params: Arrays | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if force_init or not self.params_initialized:
            self._default.init_params(initializer, arg_params, aux_params, allow_missing, True, allow_extra)
            self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        self._default.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        for module in self._buckets.values():
            module.borrow_optimizer(self._default)
        self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._needs("init_params")
        key = self._default_bucket_key if data_batch.bucket_key is None else data_batch.bucket_key
        self.switch_bucket(key, data_batch.provide_data, data_batch.provide_label)
        self._curr_module.forward(data_batch, is_train)

    def backward(self, out_grads: Any = None) -> None:
        self._curr_module.backward(out_grads)

    def update(self) -> None:
        self._curr_module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        return self._curr_module.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        return self._curr_module.get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> Any:
        return self._curr_module.get_states(merge_multi_context)

    def set_states(self, states: Any = None, value: Any = None) -> None:
        self._curr_module.set_states(states, value)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._curr_module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        for module in self._buckets.values():
            module.install_monitor(mon)
        self._monitor = mon
