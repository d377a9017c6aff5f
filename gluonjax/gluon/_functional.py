"""A block as a pure JAX function of its parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from gluonjax._compiler.pure import PureFunction
from gluonjax._core.context import Context, current_context
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import off_the_record, using_modes
from gluonjax._core.sparse import Sparse, dense
from gluonjax._core.spec import Spec
from gluonjax._runtime.cell import Cell
from gluonjax._runtime.flavours import for_mode
from gluonjax._runtime.handle import Handle
from gluonjax._runtime.trace_cache import flatten, unflatten
from gluonjax._runtime.tracing import Trace
from gluonjax.gluon._parameter import Parameter
from gluonjax.gluon._tracing import Cache, Traced, finish_deferred, run_traced
from gluonjax.ndarray import NDArray

if TYPE_CHECKING:
    from gluonjax.gluon._block import Block

Arrays = dict[str, jax.Array]


class PureTrace(NamedTuple):
    traced: Traced
    function: PureFunction
    trace: Trace


def placeholder(shape: Sequence[int], dtype: Any, ctx: Context) -> NDArray:
    """An array to trace with, which has no value."""
    return NDArray._wrap(Cell(None, Spec(tuple(shape), as_dtype(dtype), ctx)))


def home_of(block: Block) -> Context:
    params = [p for p in block.collect_params().values() if p._data is not None or p._deferred_init]
    return params[0].list_ctx()[0] if params else current_context()


def trace_block(block: Block, structure: Any, arrays: Sequence[Handle], training: bool) -> PureTrace:
    """Trace any block, hybridized or not, as a compiled step would."""
    trace = Trace(home_of(block), takes_arrays=True, is_step=True)
    with using_modes(recording=False, training=training):
        by_name = lambda: block.collect_params()._params  # noqa: E731
        traced = run_traced(trace, block, structure, arrays, NDArray, by_name)
    finish_deferred(trace, traced)
    return PureTrace(traced, PureFunction(traced.graph, traced.written, training), trace)


def as_key(key: Any) -> jax.Array:
    typed = jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key)
    return key if typed else jax.random.wrap_key_data(key)


def _structural_names(block: Block) -> dict[Parameter, str]:
    """Each parameter's first attribute path, or its full name if it is no attribute."""
    names: dict[Parameter, str] = {}
    for name, param in (*block._collect_params_with_prefix().items(), *block.collect_params().items()):
        names.setdefault(param, name)
    return names


class _Apply:
    def __init__(self, block: Block, names: Mapping[Parameter, str]) -> None:
        self._block, self._names, self._ctx = block, names, home_of(block)
        self._first = next(iter(names), None)
        """If this parameter is `mx.np`'s, so are the inputs."""
        self._cache: Cache[Any] = Cache()

    def _traced(self, structure: Any, arrays: Sequence[Handle], training: bool) -> PureTrace:
        key = (structure, training)
        with using_modes(recording=False, training=training):
            found: Any = self._cache.traces.find(key, arrays, self._ctx)
            if found is None:
                found = trace_block(self._block, structure, arrays, training)
                self._cache.watch(found.trace)
                self._cache.traces.add(key, arrays, self._ctx, found.trace.guards, found)
        return found

    def _split(self, arguments: Any) -> tuple[Any, list[Handle], list[Any]]:
        """The structure of the arguments, a placeholder for each array in them, and its value."""
        values: dict[Handle, Any] = {}

        def replace(leaf: Any) -> Any:
            if not isinstance(leaf, jax.Array | np.ndarray | Sparse | NDArray):
                return leaf
            value = leaf.to_jax() if isinstance(leaf, NDArray) else leaf
            value = jax.numpy.asarray(value) if isinstance(value, np.ndarray) else value
            handle = for_mode(placeholder(value.shape, value.dtype, self._ctx), self._first or leaf)
            values[handle] = value
            return handle

        arrays: list[Handle] = []
        structure = flatten(jax.tree.map(replace, arguments, is_leaf=lambda a: isinstance(a, Sparse)), arrays)
        return structure, arrays, [values[each] for each in arrays]

    def __call__(
        self,
        params: Mapping[str, Any],
        state: Mapping[str, Any],
        *args: Any,
        key: Any = None,
        training: bool = False,
        **kwargs: Any,
    ) -> tuple[Any, Arrays]:
        if isinstance(training, jax.core.Tracer):
            raise TypeError(located("training chooses the graph: pass static_argnames='training' to jit."))
        structure, arrays, arguments = self._split((args, kwargs))
        traced, function, _ = self._traced(structure, arrays, bool(training))
        if key is None and function.random_node is not None:
            problem = f"{function.random_node.name!r} draws random numbers: pass key=jax.random.key(...)."
            raise MXNetError(located(problem))
        names = [self._names.get(binding.owner) for binding in traced.bindings]
        given, values = {**state, **params}, []
        for name, (_, source, *_) in zip(names, traced.bindings, strict=True):
            if name is not None and name not in given:
                raise KeyError(f"{name!r} is in neither params nor state.")
            if name is not None:
                values.append(given[name])
            elif isinstance(source, int):
                values.append(arguments[source])
            else:
                with off_the_record():
                    values.append(NDArray._alias(source(self._ctx)).to_jax())
        outputs, written = function(values, None if key is None else as_key(key), jax.default_backend())
        new_state = dict(state)
        for at, value in written.items():
            if (name := names[at]) is not None and name in state:
                new_state[name] = value
            elif not isinstance(traced.bindings[at].source, int):  # JAX's arguments are values anyway
                what = "an array that is no Parameter" if name is None else f"{name!r}, which is not in state"
                raise MXNetError(located(f"A pure function cannot write to {what}."))
        return unflatten(traced.structure, outputs), new_state


def functional(net: Block) -> tuple[Callable[..., tuple[Any, Arrays]], Arrays, Arrays]:
    """`(apply, params, state)`: an initialized block as a pure function, to `jit`, `grad` or `vmap`.

    `params` has what is trained, and `state` the rest, such as running statistics. Both are dicts
    of `jax.Array` by attribute path. `apply(params, state, *inputs, key=None, training=False)`
    returns the block's output and the new state.

    >>> import jax.numpy as jnp
    >>> from gluonjax import gluon
    >>> net = gluon.nn.Dense(1, in_units=2)
    >>> net.initialize("ones")
    >>> apply, params, state = functional(net)
    >>> total = lambda params: apply(params, state, jnp.array([[3.0, 4.0]]))[0].sum()
    >>> jax.grad(total)(params)["weight"].tolist()
    [[3.0, 4.0]]
    """
    if not hasattr(net, "collect_params"):
        raise TypeError(f"functional takes a Block, not a {type(net).__name__}.")
    names = _structural_names(net)
    params: Arrays = {}
    state: Arrays = {}
    for param, name in names.items():
        (state if param.grad_req == "null" else params)[name] = dense(param._values()[0].to_jax())
    return _Apply(net, names), params, state
