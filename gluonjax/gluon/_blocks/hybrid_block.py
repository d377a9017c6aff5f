"""HybridBlock: a block that can be traced to a graph and compiled."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import jax

from gluonjax import ndarray, symbol
from gluonjax._core.context import Context
from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax._core.modes import ModeScope, modes, off_the_record
from gluonjax._core.nest import Nest
from gluonjax._core.numpy_mode import switches
from gluonjax._core.text import printable
from gluonjax._execution.program import DONATE_FROM, Observer, Program
from gluonjax._formats.files import Path
from gluonjax._graph.ir import Graph
from gluonjax._runtime.calls import signature_of
from gluonjax._runtime.dispatch import invoke, is_traced
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._tracing.arguments import check_one_context, context_of, flatten
from gluonjax._tracing.calls import noted
from gluonjax._tracing.function import LatestCall, TracedFunction
from gluonjax._tracing.trace import Trace
from gluonjax._tracing.traced import Traced, run_traced
from gluonjax.gluon._blocks.backend_chain import Chain, Stage
from gluonjax.gluon._blocks.block import Block
from gluonjax.gluon._blocks.client_surface import HybridBlockSurface
from gluonjax.gluon._blocks.crossing import as_symbol, call_as, flavoured_like, on_arrays
from gluonjax.gluon._blocks.inlining import inline, sample_like
from gluonjax.gluon._exporting.stateless import stateless, without_stores
from gluonjax.gluon._exporting.symbol_files import Model, export, traced_model
from gluonjax.gluon._parameters.parameter import DeferredInitializationError
from gluonjax.gluon._parameters.parameter_dict import ParameterDict
from gluonjax.ndarray import NDArray
from gluonjax.symbol import Symbol
from gluonjax.symbol._backends import lookup_backend

_TUNING_HINTS = {"static_alloc", "static_shape", "inline_limit", "forward_bulk_size", "backward_bulk_size"}
_TUNING_HINTS |= {"partition_if_dynamic"}


class HybridBlock(Block, HybridBlockSurface):
    """A block that runs imperatively, or after `hybridize()` as one compiled graph.

    Define `hybrid_forward(self, F, x, ...)`, where `F` is `nd` or `sym`. Parameters that are
    attributes of the block arrive as keyword arguments. Or, as in Gluon 2, define `forward(self, x,
    ...)` on arrays, and read them with `.data()`.

    Args:
        prefix, params: as for Block.

    >>> from gluonjax import gluon, nd
    >>> class Double(gluon.HybridBlock):
    ...     def hybrid_forward(self, F, x):
    ...         return F.relu(x) * 2
    >>> net = Double()
    >>> net.hybridize()
    >>> net(nd.array([-1, 3])).asnumpy().tolist()
    [0.0, 6.0]
    """

    _lifts_numbers = True
    _op_hook: Any = None

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._active = False
        self._backend: Stage | None = None
        """The backend that `hybridize` was given, which outlasts the cache."""
        self._cache: TracedFunction[Program] = TracedFunction()

    def __getstate__(self) -> dict[str, Any]:
        stage, chain = (
            self._backend and self._backend.plain(),
            self._cache.chain and self._cache.chain.plain(),
        )
        return {**super().__getstate__(), "_cache": chain, "_backend": stage}

    def __setstate__(self, state: dict[str, Any]) -> None:
        stage = state["_backend"] and Stage.from_plain(*state["_backend"])
        super().__setstate__({**state, "_cache": TracedFunction(), "_backend": stage})
        if isinstance(state["_cache"], list):
            self._cache.chain = Chain.from_plain(state["_cache"])

    def register_child(self, block: Block, name: str | None = None) -> None:
        if not isinstance(block, HybridBlock):
            raise ValueError(
                f"Children of HybridBlock must also be HybridBlock, but {type(block).__name__} is "
                "not. In place of Sequential, use HybridSequential."
            )
        super().register_child(block, name)

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        from gluonjax.gluon._blocks.op_hooks import OpHook

        self._op_hook = OpHook(callback, monitor_all)
        super().register_op_hook(callback, monitor_all)

    def hybridize(self, active: bool = True, backend: str | None = None, **kwargs: Any) -> None:
        """From the next call on, trace the block once and run the compiled graph.

        Args:
            active: if false, the block runs imperatively again.
            backend: the name of a backend that each trace goes through.
            **kwargs: the backend's options, and `clear=False` to keep the backends that were applied before.
                `static_alloc`, `static_shape`, `inline_limit`, `partition_if_dynamic` and the bulk sizes
                tuned MXNet's engine. They are accepted, and change nothing.
        """
        clear, options = kwargs.pop("clear", True), _options(kwargs)
        if backend is None and options:
            raise MXNetError(located(f"hybridize: the option {next(iter(options))!r} is not supported."))
        stage = None if backend is None else Stage(lookup_backend(backend), options)
        self._hybridize(active, self._backend_chain() if active and not clear else None, stage)
        self._backend = stage if active else None

    def _hybridize(self, active: bool, earlier: Chain | None, stage: Stage | None) -> None:
        self._active, self._backend = bool(active), None
        self._clear_cached_op()
        self._cache.clear()
        Block.hybridize(self, active)
        self._cache.chain = earlier if stage is None or not active else Chain(stage, earlier)

    def _backend_chain(self) -> Chain | None:
        if self._cache.chain is None and self._backend is not None:
            self._cache.chain = Chain(self._backend)
        return self._cache.chain

    def optimize_for(
        self, x: Any, *args: Any, backend: str | None = None, clear: bool = False, **options: Any
    ) -> None:
        """Hybridize the block, trace it for these inputs, and put its graph through a backend now.

        The block is not run.

        Args:
            x, *args: sample inputs.
            backend: the name of the backend, which must be given.
            clear: whether to start again from the block's own graph and parameters. If not, calls chain.
            **options: the backend's options. The tuning hints of `hybridize` are accepted too.
        """
        if backend is None:
            raise ValueError('Must specify "backend" to optimize_for')
        stage, earlier = (
            Stage(lookup_backend(backend), _options(options)),
            None if clear else self._backend_chain(),
        )
        arrays: list[Handle] = []
        nest = flatten(((x, *args), {}), arrays)
        if is_traced(*arrays):
            raise MXNetError(located("optimize_for takes NDArrays, and cannot be called while tracing."))
        _refuse_foreign_arrays([x] if not arrays else [])
        ctx, chain = context_of(arrays), Chain(stage, earlier)
        traced = self._optimized(chain, nest, arrays, ctx)
        # Only now that nothing can fail does the block change.
        self._hybridize(True, chain, None)
        self._cache.add(self, traced, nest, arrays, ctx)
        self._cache.latest = LatestCall(traced, nest, [spec_of(each) for each in arrays], ctx)

    def hybrid_forward(self, F: Any, *args: Any, **kwargs: Any) -> Any:
        """The computation. Define it in a subclass.

        Args:
            F: `nd` in an imperative call, and `sym` in a trace.
            *args, **kwargs: the arguments of the call, and as keywords the parameters that are attributes of
                the block.
        """
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward.")

    def _takes_F(self) -> bool:
        """Whether the block is written with `hybrid_forward`, and not with `forward` alone."""
        kind = type(self)
        if kind.forward is HybridBlock.forward:
            return True
        return self._has_hybrid_forward() and not (switches.array and _extends_a_layer(kind))

    def _takes_numpy_as_data(self, arguments: Any) -> bool:
        """It does unless MXNet would run the call: that of a user's own block on an array of its own too."""
        arrays: list[Handle] = []
        flatten(arguments, arrays)
        is_ours = self._users_code().__module__.startswith("gluonjax.")
        return not arrays or (not any(each._builds_graphs for each in arrays) and (self._active or is_ours))

    def _has_hybrid_forward(self) -> bool:
        return type(self).hybrid_forward is not HybridBlock.hybrid_forward

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._takes_F():
            return self.forward(*args, **kwargs)
        arrays: list[Handle] = []
        nest = flatten((args, kwargs), arrays)
        if (chain := self._chain_to_inline(arrays)) is not None:
            return self._inline(chain, nest, arrays, (args, kwargs))
        if self._active and modes.trace is None and not is_traced(*arrays):
            return self._call_compiled(nest, arrays, (args, kwargs))
        with nullcontext() if modes.trace is None and is_traced(*arrays) else context_of(arrays):
            return noted(self, args, on_arrays(self._plain_forward, args, kwargs))

    def _chain_to_inline(self, arrays: Sequence[Handle]) -> Chain | None:
        return self._backend_chain() if modes.trace is not None and is_traced(*arrays) else None

    def _plain_forward(self, *args: Any, **kwargs: Any) -> Any:
        """`forward`, once the block's own `infer_shape` has settled its deferred parameters."""
        deferred = [param for param in self._reg_params.values() if param._deferred_init]
        if deferred and type(self).infer_shape is not HybridBlock.infer_shape:
            guards = None if modes.trace is None else set(modes.trace.guards)
            self.infer_shape(*args, **kwargs)
            if guards is not None:
                modes.trace.guards = guards
            for param in deferred:
                param._finish_deferred_init()
        try:
            return self.forward(*args, **kwargs)
        except DeferredInitializationError:
            if not (self._has_hybrid_forward() and deferred):
                raise
        self.infer_shape(*args, **kwargs)  # a layer's subclass reads a parameter that the layer infers
        for param in deferred:
            param._finish_deferred_init()
        return self.forward(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Run `hybrid_forward` on `args` and `kwargs`: NDArrays or Symbols, or as the compiled graph."""
        arrays: list[Handle] = []
        nest = flatten((args, kwargs), arrays)
        if (chain := self._chain_to_inline(arrays)) is not None:
            return self._inline(chain, nest, arrays, (args, kwargs))
        if any([isinstance(each, Symbol) for each in arrays]):
            if modes.trace is None and not all(isinstance(each, Symbol) for each in arrays):
                raise ValueError(located("A HybridBlock cannot take both NDArrays and Symbols."))
            return self._symbolic_forward(*args, **kwargs)
        if not arrays:
            _refuse_foreign_arrays(args)
            if modes.trace is not None and modes.trace.on_symbols:
                return self._symbolic_forward(*args, **kwargs)
        if self._active and not is_traced(*arrays):
            return self._call_compiled(nest, arrays, (args, kwargs))
        if self._active:
            return call_as(self._symbolic_forward, (args, kwargs), Symbol, NDArray)
        ctx = context_of(arrays)
        try:
            params = {name: param.data(ctx) for name, param in self._reg_params.items()}
        except DeferredInitializationError:
            self.infer_shape(*args, **kwargs)
            for param in self._reg_params.values():
                param._finish_deferred_init()
            params = {name: param.data(ctx) for name, param in self._reg_params.items()}
        with ctx:
            result = self.hybrid_forward(ndarray, *args, **kwargs, **flavoured_like(params, arrays))
        return noted(self, args, result)

    def _symbolic_forward(self, *args: Any, **kwargs: Any) -> Any:
        arrays: list[Handle] = []
        flatten((args, kwargs), arrays)
        params = flavoured_like({name: as_symbol(param) for name, param in self._reg_params.items()}, arrays)
        with self.name_scope():
            if modes.trace is None:
                return self.hybrid_forward(symbol, *args, **kwargs, **params)
            with modes.trace.using_symbols(True):
                return self.hybrid_forward(symbol, *args, **kwargs, **params)

    def _own_trace(
        self, nest: Nest, arrays: Sequence[Handle], takes_F: bool, shapes_only: bool = False
    ) -> Traced:
        trace = Trace(context_of(arrays), is_of_symbols=takes_F)
        trace.blocks.add(self)
        function, kind = (self._symbolic_forward, Symbol) if takes_F else (self._plain_forward, NDArray)
        by_name, names = lambda: self.collect_params()._params, self._argument_names(nest)
        return run_traced(trace, self, function, nest, arrays, kind, by_name, names, shapes_only)

    def infer_shape(self, *args: Any, **kwargs: Any) -> None:
        """Work out the parameters' unknown sizes from the inputs `args` and `kwargs`. Nothing is computed."""
        arrays: list[Handle] = []
        takes_F = self._takes_F() or self._has_hybrid_forward()
        self._own_trace(flatten((args, kwargs), arrays), arrays, takes_F, shapes_only=True)

    def infer_type(self, *args: Any) -> None:
        """Check that the dtypes of the inputs `args` suit those that the parameters have."""
        HybridBlock.infer_shape(self, *args)

    def _argument_names(self, nest: Nest) -> Sequence[str]:
        """What to call the graph's inputs, if not `data`, or `data0`, `data1`, ..."""
        return ()

    def _optimized(self, chain: Chain | None, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> Traced:
        """A new trace, with every parameter initialized, after the backends in `chain`."""
        if chain is not None and (known := chain.resume(nest, arrays, ctx)) is not None:
            return known
        traced = self._own_trace(nest, arrays, self._takes_F())
        traced.inputs(arrays, ctx)  # fails, before anything is cached, if a parameter has no value
        for block in traced.blocks:
            if block is not self and (block._forward_hooks or block._forward_pre_hooks):
                problem = f"The hooks of {block.name!r} run only while its hybridized parent is traced"
                message = (
                    f"{problem}, and not on each call. To see values, call hybridize(False) on the parent."
                )
                warnings.warn(printable(message), stacklevel=user_stacklevel())
        if chain is not None:
            return chain.apply(traced, nest, arrays, ctx)
        owners = {binding.owner for binding in traced.bindings}
        unused = [name for name, param in self.collect_params().items() if param not in owners]
        if (
            unused
            and not traced.guards & {"training", "recording"}
            and not any(b._backend_chain() for b in traced.blocks)
        ):
            message = (
                f"Parameter {printable(', '.join(unused))} is not used by any computation. Is this intended?"
            )
            warnings.warn(message, stacklevel=user_stacklevel())
        return traced

    def _users_code(self) -> Callable[..., Any]:
        return self.hybrid_forward if self._takes_F() else self.forward

    def _new_trace(self, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> Traced:
        return self._optimized(self._backend_chain(), nest, arrays, ctx)

    def _build_from_trace(self, traced: Traced, graph: Graph, slots: int, observer: Observer) -> Program:
        donate_from = DONATE_FROM if traced.written else math.inf  # a write to a cache costs what is written
        graph = traced.reading_rows(graph)
        return Program(graph, traced.written, parameters=traced.parameters, donate_from=donate_from).observed(
            observer
        )

    def _inline(self, chain: Chain, nest: Nest, arrays: Sequence[Handle], arguments: Any) -> Any:
        """Put the optimized graph into the trace in progress."""
        outer = modes.trace
        chain.check_mode()
        samples = [sample_like(each) for each in arrays]
        with off_the_record():
            traced = self._optimized(chain, nest, samples, outer.ctx)
        self._cache.watch(traced)
        outer.blocks.update(traced.blocks)
        outer.guards |= traced.guards
        return inline(traced, arrays, arguments)

    def _call_compiled(self, nest: Nest, arrays: Sequence[Handle], arguments: Any) -> Any:
        ctx = context_of(arrays)
        check_one_context(arrays, ctx)
        if (chain := self._backend_chain()) is not None:
            chain.check_mode()
        traced, program, numbers = self._cache.lookup(self, nest, arrays, ctx)
        inputs = traced.inputs(arrays, ctx)
        if self._op_hook is None:
            outputs = invoke(program, inputs, numbers, NDArray, ctx=None if inputs else ctx)
        else:
            outputs = self._op_hook.run(program, inputs, numbers, None if inputs else ctx)
        self._cache.latest = LatestCall(traced, nest, [spec_of(each) for each in arrays], ctx)
        return traced.result(outputs, arguments, ctx, tuples_as=list)

    def _model(self) -> Model:
        """What `export` writes."""
        if (latest := self._cache.latest) is None:
            problem = "There is no graph to export yet"
            raise RuntimeError(located(f"{problem}. Call hybridize(), and then call the block on an input."))
        traced, nest, specs, ctx = latest
        chain, samples = self._backend_chain(), [NDArray._zeros(spec) for spec in specs]

        def trace(arrays: Sequence[Handle]) -> Traced:
            return self._own_trace(nest, arrays, self._takes_F())

        with ModeScope(False, False, traces=False):
            # A backend's parameters may be out of date, and the latest call may have been one of training.
            if chain is not None or traced.guards & {"training", "recording"} or traced.readings.changed():
                traced = trace(samples) if chain is None else self._new_trace(nest, samples, ctx)
                self._cache.latest = latest._replace(traced=traced)
            traced, opened = stateless(traced, self, partial(trace, samples), samples, ctx), None
            if "shape" in traced.guards:
                from gluonjax.gluon._exporting.shapes import Axis, with_open_axes

                opened = set[Axis]()
                if not any(block._backend_chain() for block in traced.blocks):  # backends see only numbers
                    traced, opened = with_open_axes(
                        traced, specs, lambda arrays: without_stores(trace(arrays))
                    )
        return traced_model(latest._replace(traced=traced), self.prefix, opened)

    def export(self, path: Path | None, epoch: int = 0, remove_amp_cast: bool = True) -> tuple[Any, Any]:
        """Write the block's prediction as a graph and its parameters, which need no Python class to load.

        The block must have been hybridized and called. MXNet and `SymbolBlock.imports` read the files.

        Args:
            path: they are `path-symbol.json` and `path-0000.params`. With None, nothing is written.
            epoch: the number in the second name.
            remove_amp_cast: whether the casts of mixed precision are left out of the graph.

        Returns:
            The two names or, with `path=None`, the Symbol and a dict of the parameters, whose keys start with
            `arg:` or `aux:`.
        """
        return export(self._model(), path, epoch, remove_amp_cast)

    def lower(self, *args: Any, **kwargs: Any) -> jax.stages.Lowered:
        """The block's graph for these inputs, in the current mode, as JAX lowers it.

        `.as_text()` is the StableHLO, `.cost_analysis()` counts its FLOPs, and `.compile()` gives
        XLA's result. It is the plain graph, without the rewrites that speed up a CPU. Its arguments
        are the inputs and the parameters, in the order of use. The block need not be hybridized.

        Args:
            *args, **kwargs: sample arguments of the block.
        """
        from gluonjax._execution.xla.engine import lower

        arrays: list[Handle] = []
        nest = flatten((args, kwargs), arrays)
        ctx = context_of(arrays)
        traced = self._new_trace(nest, arrays, ctx)
        signature = signature_of(traced.inputs(arrays, ctx), modes.training)
        return lower(Program(traced.graph, traced.written), signature, plain=True)


def _options(kwargs: dict[str, Any]) -> dict[str, Any]:
    """A backend's options among the keywords. MXNet 1.7 and 1.8 took them in `backend_opts`."""
    given = {key: value for key, value in kwargs.items() if key not in _TUNING_HINTS}
    return {**(given.pop("backend_opts", None) or {}), **given}


def _extends_a_layer(kind: type) -> bool:
    """Whether a user's `forward` is over a built-in `hybrid_forward`, as Gluon 2 subclasses a layer."""
    forward, hybrid = (
        next(each for each in kind.__mro__ if name in vars(each)).__module__.startswith("gluonjax.")
        for name in ("forward", "hybrid_forward")
    )
    return hybrid and not forward


def _refuse_foreign_arrays(args: Sequence[Any]) -> None:
    if args and hasattr(args[0], "__array__") and getattr(args[0], "shape", ()):
        problem = f"A HybridBlock takes NDArrays or Symbols, not a {type(args[0]).__name__}"
        raise ValueError(located(f"{problem}. Convert it with nd.array()."))
