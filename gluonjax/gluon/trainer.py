"""Trainer: applies an optimizer to a set of parameters."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gluonjax import ndarray
from gluonjax import optimizer as optimizers
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, off_the_record
from gluonjax._core.spec import Spec
from gluonjax._runtime.handle import spec_of
from gluonjax._runtime.recovery import Undo
from gluonjax.gluon import _trainer_states
from gluonjax.gluon._compiled_step import CompiledStep, stale_gradient
from gluonjax.gluon._loss_scaler import LossScaler
from gluonjax.gluon._mesh_step import MeshStep
from gluonjax.gluon._parameter import Parameter
from gluonjax.gluon._parameter_dict import ParameterDict
from gluonjax.gluon._partition import Partition
from gluonjax.gluon._workers import Workers, is_distributed
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._fused import is_fused, update_each
from gluonjax.optimizer._optax import OptaxOptimizer, is_transformation
from gluonjax.optimizer._states import moved

__all__ = ["Trainer"]


class Trainer:
    """Updates `params` from their gradients, by an optimizer, its name, or an optax transformation.

    Gradients on several contexts are summed, and with `kvstore="dist_sync"` those of all workers too.
    The other stores and `update_on_kvstore` chose where MXNet did that, and change nothing.
    """

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: Any,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: Any = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        self._given: Any = {}
        """What has the parameters' other names, which partition rules may use."""
        if isinstance(params, ParameterDict | Mapping):
            self._given = params
            params = [params[name] for name in sorted(params.keys())]
        if not isinstance(params, list | tuple) or not all(isinstance(p, Parameter) for p in params):
            raise ValueError("params must be a list or a dict of Parameters, as collect_params() gives.")
        self._workers = Workers() if is_distributed(kvstore) else None
        if compression_params:
            raise MXNetError(located("Gradient compression (compression_params) is not supported."))
        self._params = list(dict.fromkeys(params))
        for param in self._params:
            param._trainer = weakref.ref(self)
        if is_transformation(optimizer):
            optimizer = OptaxOptimizer(optimizer)
        if isinstance(optimizer, optimizers.Optimizer):
            if optimizer_params:
                raise AssertionError("optimizer_params must be None if optimizer is not a name.")
            self._optimizer = optimizer
        else:
            self._optimizer = optimizers.create(optimizer, **(optimizer_params or {}))
        self._optimizer.param_dict = dict(enumerate(self._params))
        self._scale = self._optimizer.rescale_grad
        self._amp_loss_scaler: LossScaler | None = None
        self._states: dict[int, Any] = {}
        self._state_specs: dict[int, Any] = {}

    @property
    def optimizer(self) -> optimizers.Optimizer:
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Change the learning rate. Nothing is compiled again."""
        self._optimizer.set_learning_rate(lr)

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Update every parameter by its gradient over `batch_size`, after `backward`.

        A parameter that `backward` did not reach is an error, or with `ignore_stale_grad` skipped.
        """
        indices = self._fresh(ignore_stale_grad)
        self._set_batch_size(batch_size)
        with held, Undo() as undo:
            self._sum_gradients(indices, undo)
            self._update(indices, undo)

    def allreduce_grads(self) -> None:
        """The first half of `step`: put the sum of each parameter's gradients on all its contexts."""
        with held, Undo() as undo:
            self._sum_gradients(self._trainable(), undo)

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`, for when gradients are changed after `allreduce_grads`."""
        indices = self._fresh(ignore_stale_grad)
        self._set_batch_size(batch_size)
        with held, Undo() as undo:
            self._update(indices, undo)

    def compile(
        self,
        fn: Callable[..., Any],
        mesh: Any = None,
        clip_global_norm: float | None = None,
        *,
        ignore_stale_grad: bool = False,
        partition: Mapping[Any, Any] | None = None,
    ) -> CompiledStep:
        """Compile forward pass, backward pass and update into one call.

        `fn` computes the loss, or `(loss, extras)`, from a batch, and the step returns the same.
        `step(x, y)` does what recording `fn(x, y)`, `backward()` and `self.step(len(x))` do, but
        leaves `param.grad()` as it is. `step(x, y, batch_size=n)` divides by another number.

        With a `jax.sharding.Mesh`, the batch is split over the mesh's first axis. Parameters are
        replicated, but for those to which `partition` gives a `PartitionSpec`, by a pattern for the name.

        >>> from gluonjax import gluon, nd
        >>> net, loss_fn = gluon.nn.Dense(1), gluon.loss.L2Loss()
        >>> net.initialize("zeros")
        >>> trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25})
        >>> step = trainer.compile(lambda x, y: loss_fn(net(x), y))
        >>> [float(step(nd.ones((1, 1)), nd.ones(1)).asscalar()) for _ in range(3)]
        [0.5, 0.125, 0.03125]
        """
        if mesh is not None:
            return MeshStep(self, fn, clip_global_norm, ignore_stale_grad, Partition(mesh, partition, self))
        if partition:
            raise ValueError(located("Partition rules need a mesh: pass mesh= too."))
        if self._workers is not None:
            problem = "A compiled step sums gradients over the workers by a mesh, and not by the kvstore"
            raise MXNetError(located(f"{problem}. Pass mesh=, made from jax.devices()."))
        return CompiledStep(self, fn, clip_global_norm, ignore_stale_grad)

    def save_states(self, fname: Any) -> None:
        """Write the optimizer, with its schedule and counts, and each parameter's state."""
        _trainer_states.save_states(self, fname)

    def load_states(self, fname: Any) -> None:
        """Resume from what `save_states` wrote, here or in MXNet. A load that fails changes nothing."""
        _trainer_states.load_states(self, fname)

    def _set_batch_size(self, batch_size: Any) -> None:
        size = batch_size.asscalar() if isinstance(batch_size, NDArray) else batch_size
        if not size > 0:
            raise ValueError(located(f"batch_size must be positive, but is {size}."))
        self._optimizer.rescale_grad = self._scale / float(size)

    def _trainable(self) -> list[int]:
        return [at for at, param in enumerate(self._params) if param._grad_req != "null"]

    def _fresh(self, ignore_stale_grad: bool) -> list[int]:
        """The parameters that have had a gradient since the last step."""
        if modes.trace is not None:
            raise MXNetError(located("trainer.step() cannot be called inside a traced function."))
        fresh = []
        for index in self._trainable():
            param = self._params[index]
            if ignore_stale_grad and param._deferred_init:
                continue
            stale = [array for array in param._values() if not array._source.fresh]
            if stale and not ignore_stale_grad:
                raise stale_gradient(param, f"on context {stale[0].context} ", "step")
            if len(stale) < len(param._ctx_list):
                fresh.append(index)
        return fresh

    def _sum_gradients(self, indices: Sequence[int], undo: Undo) -> None:
        for index in indices:
            param = self._params[index]
            if len(param._ctx_list) > 1:
                with off_the_record():
                    buffers, home = param.list_grad(), param._ctx_list[0]
                    undo.keep_values(buffers)
                    pairs = list(zip(buffers, param._values(), strict=True))
                    current = [grad for grad, array in pairs if array._fresh_grad] or buffers
                    total = ndarray.add_n(*(each.as_in_context(home) for each in current))
                    for buffer in buffers:
                        total.copyto(buffer)
        if self._workers is not None:
            undo.keep_values(grad for index in indices for grad in self._params[index]._grad or ())
            self._workers.sum_gradients(self._params, indices)

    def _state_of(self, index: int, weight: NDArray) -> Any:
        """A parameter's state, which follows it to a new context, and restarts after a cast."""
        spec = spec_of(weight)
        if spec.sparse is not None:  # how many rows it stores is no concern of the state
            spec = Spec(spec.shape, spec.dtype, spec.ctx)
        known = self._state_specs.get(index)
        if known is not spec:
            with off_the_record():
                if known is not None and known.dtype == spec.dtype:
                    self._states[index] = moved(self._states[index], spec.ctx)
                else:
                    self._states[index] = self._optimizer.create_state_multi_precision(index, weight)
            self._state_specs[index] = spec
        return self._states[index]

    def _apply(self, indices: Sequence[int], weights: Sequence[Any], grads: Sequence[Any]) -> None:
        states = [self._state_of(*each) for each in zip(indices, weights, strict=True)]
        if not indices or (self._amp_loss_scaler is not None and self._amp_loss_scaler.has_overflow(grads)):
            return
        if is_fused(self._optimizer) and len({weight._cell.spec.ctx for weight in weights}) == 1:
            self._optimizer.update_multi_precision(list(indices), weights, grads, states)
        else:
            update_each(self._optimizer, indices, weights, grads, states)

    def _update(self, indices: Sequence[int], undo: Undo) -> None:
        if self._amp_loss_scaler is not None:
            undo.keep_progress(self._amp_loss_scaler)
            self._optimizer.rescale_grad /= self._amp_loss_scaler.in_gradients
            self._amp_loss_scaler.in_gradients = 1.0
        params = [self._params[index] for index in indices]
        values = [param._values() for param in params]
        self._apply(indices, [each[0] for each in values], [p.list_grad()[0] for p in params])
        held.committed = True
        for first, *others in values:
            first._source.fresh = False
            for other in others:
                with off_the_record():
                    first.copyto(other)
                other._source.fresh = False
