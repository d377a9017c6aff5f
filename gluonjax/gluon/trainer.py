"""Trainer: applies an optimizer to a set of parameters."""

import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from gluonjax import ndarray
from gluonjax import optimizer as optimizers
from gluonjax._core.context import is_accelerator
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, off_the_record
from gluonjax._ops import OPERATORS
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.handle import leaf_of
from gluonjax._runtime.recovery import Undo
from gluonjax.gluon._parameters.parameter import Parameter
from gluonjax.gluon._parameters.parameter_dict import ParameterDict
from gluonjax.gluon._training.buckets import Buckets, checked_buckets
from gluonjax.gluon._training.compiled_step import CompiledStep, stale_gradient
from gluonjax.gluon._training.rules import optimizer_for
from gluonjax.gluon._training.state import TrainState, _ParamsOfTrainer  # noqa: F401 (pickles name it)
from gluonjax.gluon._training.step_programs import StepOptions
from gluonjax.kvstore._workers import workers_of
from gluonjax.ndarray import NDArray

__all__ = ["Trainer"]


def _forwarded(path: str) -> Any:
    """A private field of MXNet's Trainer, which programs read and set. `path` leads to it in the state."""
    owner, _, name = f"_train_state.{path}".rpartition(".")
    owner_of = attrgetter(owner)
    return property(attrgetter(f"{owner}.{name}"), lambda self, value: setattr(owner_of(self), name, value))


class Trainer:
    """Updates parameters from their gradients. Call `step` after each `backward`, or use `compile`.

    Args:
        params: the Parameters to train: what `collect_params()` gives, a dict or a list.
        optimizer: an Optimizer, its name, or an optax transformation. A dict gives each group of parameters
            its own: `{net.table.weight: "adagrad", ".*": optax.adamw(1e-3)}`. A key is a Parameter, or a
            pattern for a whole name or attribute path, and the first that matches counts.
        optimizer_params: the arguments of each optimizer that is given by name, such as
            `{"learning_rate": 0.1}`.
        kvstore: gradients on several contexts are summed, and with "dist_sync" those of all workers too.
        compression_params: gradient compression is not supported, so giving it is an error.
        update_on_kvstore: like the other names of stores, it chose where MXNet did the work, and changes
            nothing.

    >>> from gluonjax import autograd, gluon, nd
    >>> net = gluon.nn.Dense(1, use_bias=False)
    >>> net.initialize("ones")
    >>> trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25})
    >>> with autograd.record():
    ...     loss = net(nd.array([[1], [3]]))
    >>> loss.backward()
    >>> trainer.step(batch_size=2)
    >>> net.weight.data().asnumpy().tolist()  # 1 - 0.25 * (1 + 3) / 2
    [[0.5]]
    """

    _params, _optimizer = _forwarded("params"), _forwarded("updates.optimizer")
    _scale, _amp_loss_scaler = _forwarded("scale"), _forwarded("scaler")
    # Programs that copy MXNet's save_states ask these, and no store here holds weights or states.
    _kv_initialized, _params_to_init, _update_on_kvstore, _kvstore = True, (), False, None

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: Any,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: Any = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        given: Any = {}
        if isinstance(params, ParameterDict | Mapping):
            given = params
            params = [params[name] for name in sorted(params.keys())]
        if not isinstance(params, list | tuple) or not all(isinstance(p, Parameter) for p in params):
            raise ValueError("params must be a list or a dict of Parameters, as collect_params() gives.")
        workers = workers_of(kvstore)
        if compression_params:
            raise MXNetError(located("Gradient compression (compression_params) is not supported."))
        params = list(dict.fromkeys(params))
        optimizer = optimizer_for(optimizer, optimizer_params, params, given)
        for param in params:
            param._trainer = weakref.ref(self)
        self._train_state = TrainState(params, optimizer, given, workers)
        self._shares_copies = bool(kvstore)
        """Whether the first step has yet to give every context the first one's values, as a store does."""

    def __getstate__(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "_replicas"}
        return fields | fields.pop("_train_state").plain()

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update({"_shares_copies": False, **fields})
        self._train_state = TrainState.taken_from(vars(self))

    @property
    def optimizer(self) -> optimizers.Optimizer:
        """The Optimizer that does the updates."""
        return self._optimizer

    @functools.cached_property
    def _replicas(self) -> Any:
        from gluonjax.gluon._training.replicas import Replicas

        return Replicas(self._train_state)

    @property
    def _updaters(self) -> list[Any]:
        """One for all contexts, since they share each state."""
        from gluonjax.gluon._training.updater_view import UpdaterView

        return [UpdaterView(self._train_state)]

    @property
    def learning_rate(self) -> float:
        """The optimizer's current rate, which follows its schedule if it has one."""
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Change the learning rate to `lr`. Nothing is compiled again."""
        self._optimizer.set_learning_rate(lr)

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Update every parameter by its gradient over `batch_size`, after `backward`.

        A parameter that `backward` did not reach is an error, or with `ignore_stale_grad` skipped.
        """
        fresh = self._fresh(ignore_stale_grad)
        self._train_state.set_batch_size(batch_size)
        with held, Undo() as undo:
            self._sum_gradients(list(fresh), undo)
            self._update(fresh, undo, are_summed=True)

    def allreduce_grads(self) -> None:
        """The first half of `step`: put the sum of each parameter's gradients on all its contexts."""
        with held, Undo() as undo:
            self._sum_gradients(self._train_state.trainable(), undo)

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`, for when gradients are changed after `allreduce_grads`.

        Args:
            batch_size, ignore_stale_grad: as for `step`.
        """
        fresh = self._fresh(ignore_stale_grad)
        self._train_state.set_batch_size(batch_size)
        with held, Undo() as undo:
            self._update(fresh, undo)

    def compile(
        self,
        fn: Callable[..., Any],
        mesh: Any = None,
        clip_global_norm: float | None = None,
        *,
        ignore_stale_grad: bool = False,
        partition: Mapping[Any, Any] | None = None,
        accumulate: int = 1,
        return_grad_norm: bool = False,
        buckets: Buckets | None = None,
    ) -> CompiledStep:
        """Compile forward pass, backward pass and update into one call.

        `step(x, y)` does what recording `fn(x, y)`, `backward()` and `self.step(len(x))` do, but leaves
        `param.grad()` as it is, unless `grad_req` is "add". `step(x, y, batch_size=n)` divides by another
        number. A loss of one element for a batch of several needs it: 1 for a mean, and `len(x)` for a sum.

        Args:
            fn: computes the loss, or `(loss, extras)`, from a batch. The step returns the same.
            mesh: a `jax.sharding.Mesh`, over whose first axis the batch is split.
            clip_global_norm: the gradients are scaled so that their joint L2 norm is at most this. It
                concerns them as `backward` gives them, before the division.
            ignore_stale_grad: whether parameters that `fn` does not use are allowed.
            partition: a dict from patterns for names to `PartitionSpec`s on the mesh. Other parameters are
                replicated.
            accumulate: the batch goes through `fn` in this many parts, which takes less memory and gives the
                same update. Each array that is as long as the first is cut along its first axis. A BatchNorm
                sees one part at a time.
            return_grad_norm: if true, the step returns `(result, norm)`, with the gradients' norm before the
                division.
            buckets: a `gluon.data.Buckets`, which pads the positional arguments, so that few shapes are
                compiled.

        Returns:
            A CompiledStep.

        >>> from gluonjax import gluon, nd
        >>> net, loss_fn = gluon.nn.Dense(1), gluon.loss.L2Loss()
        >>> net.initialize("zeros")
        >>> trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25})
        >>> step = trainer.compile(lambda x, y: loss_fn(net(x), y))
        >>> [float(step(nd.ones((1, 1)), nd.ones(1)).asscalar()) for _ in range(3)]
        [0.5, 0.125, 0.03125]
        """
        state, options = (
            self._train_state,
            StepOptions(
                clip_global_norm, ignore_stale_grad, accumulate, return_grad_norm, checked_buckets(buckets)
            ),
        )
        if mesh is not None:
            from gluonjax.gluon._training.mesh_step import MeshStep
            from gluonjax.gluon._training.partition import Partition

            return MeshStep(state, fn, options, Partition(mesh, partition, state))
        if partition:
            raise ValueError(located("Partition rules need a mesh: pass mesh= too."))
        if state.workers is not None:
            problem = "A compiled step sums gradients over the workers by a mesh, and not by the kvstore"
            raise MXNetError(located(f"{problem}. Pass mesh=, made from jax.devices()."))
        return CompiledStep(state, fn, options)

    def save_states(self, fname: Any) -> None:
        """Write the optimizer with its schedule and states, the loss scale and the random state.

        Args:
            fname: the file to write. The parameters are not in it.
        """
        from gluonjax.gluon._training import trainer_states

        trainer_states.save_states(self._train_state, fname)

    def load_states(self, fname: Any) -> None:
        """Resume from the file `fname`, which `save_states` wrote here or in MXNet.

        A load that fails changes nothing.
        """
        from gluonjax.gluon._training import trainer_states

        trainer_states.load_states(self._train_state, fname)

    def _fresh(self, ignore_stale_grad: bool) -> dict[int, list[NDArray]]:
        """The arrays of the parameters that have had a gradient since the last step, by index."""
        if modes.trace is not None:
            raise MXNetError(located("trainer.step() cannot be called inside a traced function."))
        fresh = {}
        for index, param in enumerate(self._train_state.params):
            if param._grad_req == "null" or (ignore_stale_grad and param._deferred_init):
                continue
            for array in (arrays := param._values()):
                if (leaf := leaf_of(array)) and leaf.fresh:
                    fresh[index] = arrays
                elif not ignore_stale_grad:
                    raise stale_gradient(param, f"on context {array.context} ", "step")
        return fresh

    def _sum_gradients(self, indices: Sequence[int], undo: Undo) -> None:
        state = self._train_state
        for index in indices:
            param = state.params[index]
            if len(param._ctx_list) > 1:
                with off_the_record():
                    buffers, home = param.list_grad(), param._ctx_list[0]
                    undo.keep_values(buffers)
                    pairs = list(zip(buffers, param._values(), strict=True))
                    current = [grad for grad, array in pairs if array._fresh_grad] or buffers
                    total = sum_of_gradients([each.as_in_context(home) for each in current])
                    for buffer in buffers:
                        total.copyto(buffer)
        if state.workers is not None:
            undo.keep_values(grad for index in indices for grad in state.params[index]._grad or ())
            state.workers.sum_gradients(state.params, indices)

    def _update(self, fresh: dict[int, list[NDArray]], undo: Undo, are_summed: bool = False) -> None:
        state = self._train_state
        if state.scaler is not None:
            undo.keep_progress(state.scaler)
            state.set_rescale_grad(state.updates.optimizer.rescale_grad / state.scaler.in_gradients)
            state.scaler.in_gradients = 1.0
        if on_each := len(next(iter(fresh.values()), ())) > 1 and self._replicas.suit(list(fresh)):
            self._replicas.update(fresh, are_summed, undo)
        else:
            grads = [state.params[index].list_grad()[0] for index in fresh]
            state.apply(list(fresh), [arrays[0] for arrays in fresh.values()], grads)
        held.committed = True
        for arrays in fresh.values():
            for array in arrays:
                if array is not arrays[0] and not on_each:
                    with off_the_record():
                        arrays[0].copyto(array)
                if leaf := leaf_of(array):
                    leaf.fresh = False
        if self._shares_copies:
            self._shares_copies = False
            with off_the_record():
                left = [param for at, param in enumerate(state.params) if not (on_each and at in fresh)]
                for first, *others in (param._data for param in left if param._data):
                    for other in others:
                        first.copyto(other)


def sum_of_gradients(terms: Sequence[NDArray]) -> NDArray:
    """The sum of the arrays `terms`, which are on one context.

    `add_n` cuts a sparse sum down to its size, for which the host would wait on an accelerator.
    """
    if terms[0].stype == "row_sparse" and is_accelerator(terms[0].context):
        return invoke(OPERATORS["_merge_rows"], terms, {"capacity": 0}, NDArray)[0]
    return ndarray.add_n(*terms)


def train_state_of(trainer: Trainer) -> TrainState:
    """What `trainer` keeps, for the parts of gluonjax that work beside it, such as `amp`."""
    return trainer._train_state
