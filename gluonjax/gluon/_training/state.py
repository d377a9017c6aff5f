"""TrainState: all that a training step reads and changes."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, Self

import jax

from gluonjax._core.errors import located
from gluonjax._runtime.handle import Handle
from gluonjax.gluon._parameters.parameter import Parameter
from gluonjax.gluon._training.rules import paths_in
from gluonjax.kvstore._workers import Workers, workers_of
from gluonjax.ndarray import NDArray
from gluonjax.optimizer import Optimizer
from gluonjax.optimizer._fused import leaves_of
from gluonjax.optimizer._groups import parts_of
from gluonjax.optimizer._loss_scaler import LossScaler
from gluonjax.optimizer._optax import OptaxOptimizer
from gluonjax.optimizer._updates import Updates


class _ParamsOfTrainer(dict[int, Parameter]):
    """A `param_dict` that a Trainer gave to its optimizer. Another may replace it, unlike a user's own."""

    paths: Callable[[], dict[int, str]] = dict
    """Gives the attribute path of each parameter that has one."""

    def copy(self) -> Self:
        return copy.copy(self)


def _first_paths(params: Sequence[Parameter], given: Any) -> dict[int, str]:
    paths = paths_in(given)
    return {at: paths[param][0] for at, param in enumerate(params) if param in paths}


class TrainState:
    """The parameters, their optimizer with its states, and the loss scaler. A key is a place in `params`."""

    def __init__(
        self, params: list[Parameter], optimizer: Optimizer, given: Any, workers: Workers | None
    ) -> None:
        self.params, self.updates, self.workers = params, Updates(optimizer), workers
        self.given = given
        """The dict that the parameters came in. Partition rules may use its names for them."""
        self.scaler: LossScaler | None = None
        self.saved_scaler = LossScaler()
        """What `amp.init_trainer` starts from. States that are loaded before that call go here."""
        self.param_dict = _ParamsOfTrainer(enumerate(params))
        self.param_dict.paths = functools.cache(functools.partial(_first_paths, params, given))
        optimizer.param_dict = self.param_dict
        self.scale = optimizer.rescale_grad
        """The optimizer's `rescale_grad` before the division by a batch size."""
        if (latest := optimizer._rescaling) and latest[0] == self.scale:
            self.scale = latest[1]  # another trainer has divided it by its batch size

    def plain(self) -> dict[str, Any]:
        """The fields that stand for this state in a Trainer's pickle. None is of a private class."""
        updates = self.updates.__getstate__()
        return {
            "_params": self.params,
            "_given": self.given,
            "_scale": self.scale,
            "_workers": getattr(self.workers, "store", self.workers is not None),
            "_amp_loss_scaler": self.scaler and SimpleNamespace(**vars(self.scaler)),
            "_optimizer": updates["optimizer"],
            "_states": updates["states"],
            "_state_specs": updates["_specs"],
        }

    @classmethod
    def taken_from(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `plain`. It takes those fields out of `fields`."""
        take = fields.pop
        workers = Workers() if (store := take("_workers")) is True else workers_of(store or None)
        state = cls(take("_params"), take("_optimizer"), take("_given"), workers)
        state.scale = take("_scale")
        state.updates.__setstate__({"states": take("_states"), "_specs": take("_state_specs")})
        if scaler := take("_amp_loss_scaler"):
            state.scaler = LossScaler()
            vars(state.scaler).update(vars(scaler))
        return state

    def trainable(self) -> list[int]:
        return [at for at, param in enumerate(self.params) if param._grad_req != "null"]

    def set_batch_size(self, batch_size: Any) -> None:
        """Make the optimizer ready for a step on a batch of this size."""
        size = batch_size.asscalar() if isinstance(batch_size, NDArray) else batch_size
        if not size > 0:
            raise ValueError(located(f"batch_size must be positive, but is {size}."))
        self.set_rescale_grad(self.scale / float(size))
        optimizer = self.updates.optimizer
        if type(optimizer.param_dict) is _ParamsOfTrainer:  # trainers may share the optimizer
            optimizer.param_dict = self.param_dict

    def set_rescale_grad(self, factor: float) -> None:
        optimizer = self.updates.optimizer
        optimizer.rescale_grad, optimizer._rescaling = factor, (factor, self.scale)

    def apply(self, indices: Sequence[int], weights: Sequence[NDArray], grads: Sequence[NDArray]) -> None:
        """Update the weights, unless the loss scaler finds that the gradients have overflowed."""
        if indices and (self.scaler is None or not self.scaler.has_overflow(grads)):
            self.updates.apply(indices, weights, grads)

    def states_with_owners(self) -> Iterator[tuple[Handle, Parameter | None]]:
        """Every array of the optimizer's state, and the parameter that it is for."""
        for index, state in self.updates.states.items():
            yield from ((each, self.params[index]) for each in leaves_of([state]) if isinstance(each, Handle))
        for optimizer in parts_of(self.updates.optimizer):
            if isinstance(optimizer, OptaxOptimizer) and optimizer.state_arrays:
                named = {optimizer.path_of(at): param for at, param in optimizer.param_dict.items()}
                for path, array in jax.tree.leaves_with_path(
                    optimizer._tree.unflatten(optimizer.state_arrays)
                ):
                    yield array, named.get(getattr(path[-1], "key", "") if path else "")
