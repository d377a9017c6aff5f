"""The base class of stores, for those of your own, and making a store by name."""

from typing import Any, ClassVar

from gluonjax import ndarray
from gluonjax._core.errors import located
from gluonjax._core.registry import Registry
from gluonjax.base import _as_list

__all__ = ["KVStoreBase", "create"]


class KVStoreBase:
    """A subclass defines `broadcast`, `pushpull`, `is_capable`, `type`, `rank` and `num_workers`.

    A Trainer that is given one takes its weights from `broadcast`, and its gradients from `pushpull`.
    """

    OPTIMIZER = "optimizer"
    kv_registry: ClassVar[Registry] = Registry("kvstore")

    @staticmethod
    def register(klass: Any) -> Any:
        """A decorator that makes the class `klass` known to `create`, by its name in lower case."""
        return KVStoreBase.kv_registry.register(klass)

    def _undefined(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}.")

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """Copy worker 0's `value` into `out`, an array or a list of them, on every worker.

        Args:
            key: an int or a str, or a list of them.
            priority: it ordered the work of MXNet's engine, and the built-in stores do not read it.
        """
        raise self._undefined("broadcast")

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """Sum `value` over contexts and workers, into `out` or else into `value`.

        Args:
            key: an int or a str, or a list of them.
            priority: it ordered the work of MXNet's engine, and the built-in stores do not read it.
        """
        raise self._undefined("pushpull")

    def is_capable(self, capability: str) -> bool:
        """Whether the store has `capability`. The only one is "optimizer"."""
        raise self._undefined("is_capable")

    def set_optimizer(self, optimizer: Any) -> None:
        """Let the store update its values by `optimizer`, if it is capable of that."""
        raise self._undefined("set_optimizer")

    def save_optimizer_states(self, fname: Any, dump_optimizer: bool = False) -> None:
        """Write the optimizer's states to `fname`, and with `dump_optimizer` its settings too."""
        raise self._undefined("save_optimizer_states")

    def load_optimizer_states(self, fname: Any) -> None:
        """Read the file `fname`, which `save_optimizer_states` wrote."""
        raise self._undefined("load_optimizer_states")

    @property
    def type(self) -> str:
        """The name of this kind of store, such as "local"."""
        raise self._undefined("type")

    @property
    def rank(self) -> int:
        """This worker's number, from 0."""
        raise self._undefined("rank")

    @property
    def num_workers(self) -> int:
        """How many processes share the store."""
        raise self._undefined("num_workers")


def check_capability(capability: str) -> None:
    """Raise a ValueError unless `capability` is "optimizer"."""
    if capability.lower() != KVStoreBase.OPTIMIZER:
        raise ValueError(located(f"Unknown capability: {capability}. The only one is 'optimizer'."))


@KVStoreBase.register
class TestStore(KVStoreBase):
    """The smallest store: it has one worker, keeps nothing, and runs no optimizer."""

    __test__ = False
    type, rank, num_workers = "teststore", 0, 1

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        for target in _as_list(out):
            target[:] = value

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        terms = _as_list(value)
        total = ndarray.add_n(*(each.as_in_context(terms[0].context) for each in terms))
        self.broadcast(key, total, value if out is None else out)

    @staticmethod
    def is_capable(capability: str) -> bool:
        check_capability(capability)
        return False


built_in: list[Any] = []
"""`KVStore` enters itself here. It has every name that no registered class has."""


def create(name: str = "local") -> Any:
    """Make a store.

    Args:
        name: "local", "device" or "nccl" in one process, and "dist_sync" or "dist_device_sync" in several.
            The name of a registered subclass of `KVStoreBase` gives an instance of that.

    >>> from gluonjax import nd
    >>> store, out = create("local"), nd.zeros(2)
    >>> store.init("w", out)
    >>> store.pushpull("w", [nd.ones(2), nd.array([1, 2])], out)
    >>> out.asnumpy().tolist()
    [2.0, 3.0]
    """
    registered = KVStoreBase.kv_registry.get(name.lower()) if isinstance(name, str) else None
    return built_in[0](name) if registered is None else registered()
