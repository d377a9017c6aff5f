"""A block as a pure JAX function of its parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import jax
import numpy as np

from gluonjax._compiler.pure import PureFunction
from gluonjax._core.context import Context, current_context
from gluonjax._core.dtypes import as_dtype, is_wide
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes, off_the_record, using_modes
from gluonjax._core.nest import Nest
from gluonjax._core.settings import current_settings
from gluonjax._core.sizes import is_open
from gluonjax._core.sparse import Sparse, dense
from gluonjax._core.spec import Spec
from gluonjax._execution.program import Observer
from gluonjax._graph.ir import Graph
from gluonjax._runtime.cell import Cell
from gluonjax._runtime.flavours import for_mode
from gluonjax._runtime.handle import Handle
from gluonjax._tracing.arguments import flatten, is_container
from gluonjax._tracing.containers import keys_and_items, rebuilt
from gluonjax._tracing.function import TracedFunction
from gluonjax._tracing.trace import Trace
from gluonjax._tracing.traced import Traced, run_traced
from gluonjax.gluon._exporting.stateless import refuse_lost_writes, stateless
from gluonjax.gluon._parameters.parameter import Parameter
from gluonjax.gluon._parameters.parameter_dict import ParameterDict
from gluonjax.ndarray import NDArray

Arrays = dict[str, jax.Array]


class Network(Protocol):
    """A callable that has parameters, as every block is."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

    def collect_params(self) -> ParameterDict: ...

    def _collect_params_with_prefix(self) -> dict[str, Parameter]: ...


def placeholder(shape: Sequence[Any], dtype: Any, ctx: Context) -> NDArray:
    """An array to trace with, which has no value."""
    return NDArray._wrap(Cell(None, Spec(tuple(shape), as_dtype(dtype), ctx)))


def home_of(block: Network) -> Context:
    params = [p for p in block.collect_params().values() if p._data is not None or p._deferred_init]
    return params[0].list_ctx()[0] if params else current_context()


def trace_block(
    block: Network, nest: Nest, arrays: Sequence[Handle], training: bool, may_write: bool = False
) -> Traced:
    """Trace any block, hybridized or not, as a compiled step would. `may_write` is about its arguments."""

    def once() -> Traced:
        trace = Trace(home_of(block), is_step=True)
        trace.guards.add("training")  # a pure function is made for one mode
        with using_modes(recording=False, training=training):
            return run_traced(
                trace, block, block, nest, arrays, NDArray, lambda: block.collect_params()._params
            )

    traced = stateless(once(), block, once, arrays, home_of(block))
    if not may_write:
        refuse_lost_writes(traced)
    return traced


def as_key(key: Any) -> jax.Array:
    typed = jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key)
    return key if typed else jax.random.wrap_key_data(key)


def structural_names(block: Network) -> dict[Parameter, str]:
    """Each parameter's first attribute path, or its full name if it is no attribute."""
    names: dict[Parameter, str] = {}
    for name, param in (*block._collect_params_with_prefix().items(), *block.collect_params().items()):
        names.setdefault(param, name)
    return names


def _suits_tuning(values: Sequence[Any]) -> bool:
    """Whether the call is being compiled, with numbers for sizes, and without forward-mode derivatives."""
    if jax.sharding.get_abstract_mesh().manual_axes:  # the tuned gradients do not sum over `shard_map`'s axes
        return False
    kinds = set()
    for leaf in jax.tree.leaves(list(values)):
        if is_open(tuple(leaf.shape)):
            return False
        while isinstance(leaf, jax.core.Tracer):  # each transformation wraps the values of the one around it
            kinds.add(type(leaf).__name__)
            leaf = getattr(leaf, "primal", getattr(leaf, "val", None))
    return "DynamicJaxprTracer" in kinds and "JVPTracer" not in kinds


class _Apply:
    _lifts_numbers = False
    _tuned = False
    """For a pickle that does not say."""

    def __init__(self, block: Network, names: Mapping[Parameter, str], tuned: bool) -> None:
        self._tuned = tuned
        self._block, self._names, self._ctx = block, names, home_of(block)
        self._first = next(iter(names), None)
        """If this parameter is `mx.np`'s, so are the inputs."""
        self._cache: TracedFunction[PureFunction] = TracedFunction()

    def _users_code(self) -> Callable[..., Any]:
        return self._block

    def _new_trace(self, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> Traced:
        return trace_block(self._block, nest, arrays, modes.training)

    def _build_from_trace(self, traced: Traced, graph: Graph, slots: int, observer: Observer) -> PureFunction:
        return PureFunction(graph, traced.written, modes.training)

    def _split(self, arguments: Any) -> tuple[Nest, list[Handle], list[Any]]:
        """The nest of the arguments, a placeholder for each array in them, and its value."""
        values: dict[Handle, Any] = {}

        def replace_all(tree: Any) -> Any:
            return jax.tree.map(replace, tree, is_leaf=lambda each: isinstance(each, Sparse))

        def replace(leaf: Any) -> Any:
            if not isinstance(leaf, Sparse | list | tuple | jax.Array) and is_container(
                leaf
            ):  # a class that JAX does not know
                keys, items = keys_and_items(leaf)
                return rebuilt(type(leaf), keys, replace_all(items))
            if not isinstance(leaf, jax.Array | np.ndarray | Sparse | NDArray):
                return leaf
            value = leaf.to_jax() if isinstance(leaf, NDArray) else leaf
            value = jax.numpy.asarray(value) if isinstance(value, np.ndarray) else value
            handle = for_mode(placeholder(value.shape, value.dtype, self._ctx), self._first or leaf)
            values[handle] = value
            return handle

        arrays: list[Handle] = []
        nest = flatten(replace_all(arguments), arrays)
        return nest, arrays, [values[each] for each in arrays]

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
        nest, arrays, arguments = self._split((args, kwargs))
        with using_modes(recording=False, training=bool(training)):
            traced, function, _ = self._cache.lookup(self, nest, arrays, self._ctx)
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
        platform = jax.default_backend()
        tuned = self._tuned and platform == "cpu" and current_settings().tuned and _suits_tuning(values)
        outputs, written = function(values, None if key is None else as_key(key), platform, tuned)
        new_state = dict(state)
        for at, value in written.items():
            if (name := names[at]) is not None and name in state:
                new_state[name] = value
            elif not isinstance(traced.bindings[at].source, int):  # an argument's new value is a result
                what = "an array that is no Parameter" if name is None else f"{name!r}, which is not in state"
                raise MXNetError(located(f"A pure function cannot write to {what}."))
        return traced.result(outputs, None, self._ctx), new_state


def functional(
    net: Network, *, tuned: bool = True
) -> tuple[Callable[..., tuple[Any, Arrays]], Arrays, Arrays]:
    """`(apply, params, state)`: an initialized block as a pure function, to `jit`, `grad` or `vmap`.

    `params` has what is trained, and `state` the rest, such as running statistics. Both are dicts
    of `jax.Array` by attribute path. `apply(params, state, *inputs, key=None, training=False)`
    returns the block's output and the new state.

    Under `jit` on a CPU it has the tuned lowerings, whose gradients are for reverse mode. Pass
    `tuned=False` to put forward mode, such as `jax.jvp` or `jax.hessian`, around a `jit` or a loop of it.

    Args:
        net: the block, whose parameters must have their shapes and values.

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
    names = structural_names(net)
    params: Arrays = {}
    state: Arrays = {}
    for param, name in names.items():
        value = dense(param._mean().to_jax())
        with jax.enable_x64(is_wide(value.dtype)):  # a copy, since the caller may donate it
            (state if param.grad_req == "null" else params)[name] = jax.device_put(value, may_alias=False)
    return _Apply(net, names, tuned), params, state
