"""Module: one Symbol, trained on one or several contexts."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Sequence
from typing import Any

from gluonjax import ndarray
from gluonjax import optimizer as optimizers
from gluonjax._cluster import processes
from gluonjax._core.context import Context, cpu
from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax._core.text import printable
from gluonjax.base import _as_list
from gluonjax.initializer import InitDesc
from gluonjax.io import DataBatch, DataDesc
from gluonjax.kvstore._workers import is_distributed, share_weights
from gluonjax.module._executors import ExecutorGroup, Store, described, descriptions, requests_of
from gluonjax.module._updater import ModuleUpdater
from gluonjax.module.base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, Arrays, BaseModule
from gluonjax.symbol import Symbol
from gluonjax.symbol._checkpoints import load_checkpoint, save_checkpoint
from gluonjax.symbol._executor import refuse_options

__all__ = ["Module"]


def _complain(problem: str, kind: str) -> None:
    """A mistake in labels is only worth a warning, since a graph may need none."""
    if kind != "label":
        raise ValueError(located(problem))
    warnings.warn(problem, stacklevel=user_stacklevel())


class Module(BaseModule):
    """Trains or runs one Symbol, on one or several contexts.

    Args:
        symbol: the graph. Every argument that is not data, a label or a state is a parameter.
        data_names, label_names: the arguments that a batch's data and labels feed.
        logger: as for BaseModule.
        context: a context, by default the CPU, or a list of which each takes a slice of the batch.
        work_load_list: the proportions of those slices. By default they are equal.
        fixed_param_names: the parameters that are not trained.
        state_names: the arguments that are neither data nor parameters, which `set_states` sets.
        group2ctxs, compression_params: are not supported, so giving one is an error.

    >>> from gluonjax import io, mod, nd, sym
    >>> graph = sym.SoftmaxOutput(sym.FullyConnected(sym.var("data"), num_hidden=2), name="softmax")
    >>> batches = io.NDArrayIter(nd.array([[1, 0], [0, 1]]), nd.array([0, 1]), batch_size=2)
    >>> module = mod.Module(graph)
    >>> module.fit(batches, optimizer_params={"learning_rate": 1.0}, num_epoch=3)
    >>> module.score(batches, "acc")
    [('accuracy', 1.0)]
    """

    def __init__(
        self,
        symbol: Symbol,
        data_names: Sequence[str] | None = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Context | Sequence[Context] | None = None,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        refuse_options("Module", group2ctxs=group2ctxs, compression_params=compression_params)
        self._symbol, self._context = symbol, list(_as_list(context or cpu()))
        self._work_load_list = work_load_list or [1] * len(self._context)
        if len(self._work_load_list) != len(self._context):
            raise AssertionError(f"work_load_list needs a number for each of {self._context}.")
        self._data_names, self._label_names = list(data_names or ()), list(label_names or ())
        self._state_names, self._fixed_param_names = list(state_names or ()), list(fixed_param_names or ())
        arguments = symbol.list_arguments()
        for kind in ("data", "label", "state", "fixed_param"):
            if absent := [name for name in getattr(self, f"_{kind}_names") if name not in arguments]:
                likely = [n for n in arguments if not n.endswith(("_weight", "_bias", "_gamma", "_beta"))]
                _complain(f"{kind}_names has {absent[0]!r}, but the symbol's inputs are {likely}.", kind)
        inputs = {*self._data_names, *self._label_names, *self._state_names}
        self._param_names = [name for name in arguments if name not in inputs]
        self._aux_names = symbol.list_auxiliary_states()
        self._store = Store()
        self._exec_group: Any = None
        self._updater: Any = None
        self._states_file: str | None = None

    @staticmethod
    def load(prefix: Any, epoch: int, load_optimizer_states: bool = False, **kwargs: Any) -> Module:
        """A module from a checkpoint, which has yet to be bound.

        Args:
            prefix, epoch: those that `save_checkpoint` was given.
            load_optimizer_states: whether `init_optimizer` is to read the checkpoint's `.states` file.
            **kwargs: the other arguments of Module.
        """
        symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
        module = Module(symbol, **kwargs)
        module._arg_params, module._aux_params, module.params_initialized = arg_params, aux_params, True
        module._states_file = f"{prefix}-{epoch:04d}.states" if load_optimizer_states else None
        return module

    def save_checkpoint(
        self, prefix: Any, epoch: int, save_optimizer_states: bool = False, remove_amp_cast: bool = True
    ) -> None:
        """Write `prefix-symbol.json` and `prefix-0000.params`, with `epoch` as the number.

        Args:
            save_optimizer_states: whether `prefix-0000.states` is written too.
            remove_amp_cast: whether the casts of mixed precision are left out of the graph.
        """
        save_checkpoint(prefix, epoch, self._symbol, *self.get_params(), remove_amp_cast)
        if save_optimizer_states:
            self.save_optimizer_states(f"{prefix}-{epoch:04d}.states")
        logging.info('Saved checkpoint to "%s-%04d.params"', prefix, epoch)

    # Programs read and set these private names of MXNet's.
    _arg_params = property(
        lambda self: self._store.arg_params, lambda self, new: setattr(self._store, "arg_params", dict(new))
    )
    _aux_params = property(
        lambda self: self._store.aux_params, lambda self, new: setattr(self._store, "aux_params", dict(new))
    )
    _optimizer = property(lambda self: self._updater and self._updater.optimizer)

    @property
    def data_names(self) -> list[str]:
        return self._data_names

    @property
    def label_names(self) -> list[str]:
        """The names of the labels."""
        return self._label_names

    @property
    def output_names(self) -> list[str]:
        return self._symbol.list_outputs()

    @property
    def data_shapes(self) -> list[DataDesc]:
        self._needs("bind")
        return self._data_shapes

    @property
    def label_shapes(self) -> list[DataDesc] | None:
        self._needs("bind")
        return self._label_shapes or None

    @property
    def output_shapes(self) -> list[tuple[str, Any]]:
        self._needs("bind")
        return self._exec_group.output_shapes()

    def _requests(self, grad_req: Any) -> dict[str, str]:
        arguments = self._symbol.list_arguments()
        wanted = [name for name in self._param_names if name not in self._fixed_param_names]
        wanted += self._data_names if self.inputs_need_grad else []
        return requests_of(grad_req, wanted, arguments) if self.for_training else {}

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
        if self._is_repeat("bind", force_rebind):
            return
        if inputs_need_grad and not for_training:
            raise AssertionError(located("inputs_need_grad=True needs for_training=True."))
        self._store.fetch()
        if shared_module is not None:
            shared_module._needs("init_params")
            if shared_module._context != self._context:
                raise AssertionError(
                    located(f"shared_module is on {shared_module._context}, not {self._context}.")
                )
        store = shared_module._store if shared_module else Store(self._arg_params, self._aux_params)
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        requests = self._requests(grad_req)
        group = ExecutorGroup(
            self._symbol,
            self._context,
            self._work_load_list,
            store,
            self._param_names,
            self._state_names,
            requests,
        )
        self._bind_group(group, data_shapes, label_shapes, check=True)
        kinds = ((self._param_names, store.arg_params), (self._aux_names, store.aux_params))
        if shared_module is None:
            store.send({name: values[name] for names, values in kinds for name in names if name in values})
        for names, values in kinds:
            values |= {name: store.arrays[name][0].copyto(cpu()) for name in names if name not in values}
        self._trained = [name for name in self._param_names if requests.get(name, "null") != "null"]
        self._store, self._exec_group, self.binded = store, group, True
        self.params_initialized |= shared_module is not None
        if shared_module is not None and shared_module.optimizer_initialized:
            self.borrow_optimizer(shared_module)

    def _bind_group(self, group: ExecutorGroup, data_shapes: Any, label_shapes: Any, check: bool) -> None:
        data, labels = descriptions(data_shapes), descriptions(label_shapes)
        for kind, given, names in (("data", data, self._data_names), ("label", labels, self._label_names)):
            found = [each.name for each in given]
            if sorted(found) != sorted(names) and (found or (check and self.for_training)):
                _complain(f"{kind}_shapes describes {found}, but {kind}_names is {names}.", kind)
        group.bind([*data, *labels])
        self._data_shapes, self._label_shapes = data, labels
        if labels or check:
            self._known_labels = labels or descriptions((name, ()) for name in self._label_names)

    def reshape(self, data_shapes: Any, label_shapes: Any = None) -> None:
        """Bind again, for other `data_shapes` and `label_shapes`. `forward` does so by itself."""
        self._needs("bind")
        self._bind_group(self._exec_group, data_shapes, label_shapes, check=False)

    def get_params(self) -> tuple[dict[str, Any], dict[str, Any]]:
        if not self.params_initialized:
            self._needs("init_params")
        self._store.fetch()
        return self._arg_params, self._aux_params

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Arrays | None = None,
        aux_params: Arrays | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self._is_repeat("init_params", force_init):
            return
        self._needs("bind")
        store, attrs, values = self._store, self._symbol.attr_dict(), {}
        for names, given in ((self._param_names, arg_params), (self._aux_names, aux_params)):
            for name in sorted(names):
                if given is not None and name in given:
                    values[name] = given[name]
                elif given is not None and not allow_missing:
                    raise MXNetError(
                        located(f"{printable(name)} is not presented. Give it, or pass allow_missing=True.")
                    )
                elif initializer is not None:
                    like = store.arrays[name][0]
                    fresh = ndarray.zeros(like.shape, cpu(), like.dtype)
                    initializer(InitDesc(name, attrs.get(name)), fresh)
                    values[name] = fresh
        store.send(values)
        store.outdated = self.params_initialized = True
        store.fetch()

    def set_params(
        self,
        arg_params: Arrays | None,
        aux_params: Arrays | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        # As in MXNet, extra names matter only where they could be missing ones, misspelled.
        extra = {*(arg_params or ()), *(aux_params or ())} - set(self._symbol.list_inputs())
        if extra and allow_missing and not allow_extra:
            raise ValueError(located(f"The symbol has no {min(extra)!r}. Pass allow_extra=True to skip it."))
        super().set_params(arg_params, aux_params, allow_missing, force_init, allow_extra)

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        self._needs("init_params")
        if self._is_repeat("init_optimizer", force_init):
            return
        workers = processes.count() if is_distributed(kvstore) else 1
        names, scale = dict(enumerate(self._param_names)), 1 / (self._exec_group.batch_size * workers)
        if isinstance(optimizer, str):
            settings = {"rescale_grad": scale, **dict(optimizer_params)}
            optimizer = optimizers.create(optimizer, sym=self._symbol, param_idx2name=names, **settings)
        elif not isinstance(optimizer, optimizers.Optimizer):
            raise AssertionError(located(f"optimizer must be a name or an Optimizer, not {optimizer!r}."))
        elif optimizer.rescale_grad != scale:
            message = (
                f"The optimizer's rescale_grad is {optimizer.rescale_grad}, and 1 / batch size is {scale}."
            )
            warnings.warn(
                f"{message} A Module does not divide by the batch size itself.", stacklevel=user_stacklevel()
            )
        optimizer.idx2name = optimizer.idx2name or names
        updater = ModuleUpdater(optimizer, self._param_names, among_workers=workers > 1)
        if workers > 1:
            share_weights([self._store.arrays[name] for name in self._param_names], self._param_names)
            self._store.outdated = True
        if self._states_file is not None:
            updater.load(self._states_file, self._store)
        self._updater, self._states_file, self.optimizer_initialized = updater, None, True

    def borrow_optimizer(self, shared_module: Module) -> None:
        """Use the optimizer of `shared_module`, and its states."""
        shared_module._needs("init_optimizer")
        self._updater, self.optimizer_initialized = shared_module._updater, True

    def save_optimizer_states(self, fname: Any) -> None:
        """Write each parameter's state to `fname`. As in MXNet, the optimizer's own counts are not saved."""
        self._needs("init_optimizer")
        self._updater.save(fname)

    def load_optimizer_states(self, fname: Any) -> None:
        """Read the file `fname`, which `save_optimizer_states` wrote, here or in MXNet."""
        self._needs("init_optimizer")
        self._updater.load(fname, self._store)

    def _follow(self, parts: Sequence[Any]) -> None:
        """Bind again if the batch, which may come in a part for each context, has other shapes."""
        if len(parts[0].data) != len(self._data_shapes):
            raise ValueError(located(f"The batch has {len(parts[0].data)} arrays for {self._data_names}."))
        data = described(self._data_shapes, parts, "data")
        if any(new.shape != tuple(old.shape) for new, old in zip(data, self._data_shapes, strict=True)):
            self.reshape(data, described(self._known_labels, parts, "label"))

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._needs("init_params")
        sliced, group = isinstance(data_batch, list), self._exec_group
        parts = data_batch if sliced else [data_batch]
        if not all(hasattr(part, "data") and isinstance(part.data, list | tuple) for part in parts):
            raise TypeError(located("forward takes a DataBatch: write forward(mx.io.DataBatch([x]))."))
        parts = [part if hasattr(part, "label") else DataBatch(part.data) for part in parts]
        self._follow(parts)
        group.load_batch(self._data_shapes, parts, "data", sliced)
        group.load_batch(self._known_labels, parts, "label", sliced)
        training = self.for_training if is_train is None else is_train
        self._store.outdated |= bool(training)
        for executor in group.execs:
            executor.forward(training)

    def backward(self, out_grads: Any = None) -> None:
        self._needs("init_params")
        if not self.for_training:
            raise AssertionError(located("backward needs a module that is bound with for_training=True."))
        self._exec_group.backward([] if out_grads is None else _as_list(out_grads))

    def update(self) -> None:
        self._needs("init_optimizer")
        for executor in self._exec_group.execs:
            executor._recorded = None  # or the weights could not be updated in place
        self._updater.step(self._store, self._trained)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        self._needs("init_params")
        group = self._exec_group
        return group.gather([each.outputs for each in group.execs], group.output_axes, merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        self._needs("init_params")
        if not self.inputs_need_grad:
            raise AssertionError(located("get_input_grads needs a module bound with inputs_need_grad=True."))
        return self._exec_group.gradients_of([each.name for each in self._data_shapes], merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        self._needs("init_params")
        return self._exec_group.states(merge_multi_context)

    def set_states(self, states: Any = None, value: Any = None) -> None:
        """Set the states to `states`, as `get_states` gives them, or fill them with the number `value`."""
        self._needs("init_params")
        self._exec_group.set_states(states, value)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._needs("init_params")
        names = [each.name for each in self._known_labels]
        self._exec_group.feed_metric(eval_metric, names, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        self._needs("bind")
        for executor in self._exec_group.execs:
            mon.install(executor)
