"""HybridBlock: a block that can be traced to a graph and compiled."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import jax

from gluonjax import ndarray, symbol
from gluonjax._compiler.program import Program
from gluonjax._core.context import Context
from gluonjax._core.errors import MXNetError, located, user_stacklevel
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, off_the_record
from gluonjax._core.numpy_mode import switches
from gluonjax._core.text import printable
from gluonjax._formats.files import Path
from gluonjax._runtime.dispatch import invoke, is_traced
from gluonjax._runtime.handle import Handle, spec_of
from gluonjax._runtime.trace_cache import flatten, unflatten
from gluonjax._runtime.tracing import Trace, Tracing
from gluonjax.gluon._backend_chain import Chain, Step
from gluonjax.gluon._block import Block
from gluonjax.gluon._calls import noted
from gluonjax.gluon._client_surface import HybridBlockSurface
from gluonjax.gluon._crossing import as_symbol, call_as, flavoured_like, on_arrays
from gluonjax.gluon._export import Model, export, traced_model
from gluonjax.gluon._inlining import inline, sample_like
from gluonjax.gluon._parameter import DeferredInitializationError
from gluonjax.gluon._parameter_dict import ParameterDict
from gluonjax.gluon._tracing import (
    Cache,
    Traced,
    check_one_context,
    context_of,
    finish_deferred,
    record_shapes,
    run_traced,
)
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

    >>> from gluonjax import gluon, nd
    >>> class Double(gluon.HybridBlock):
    ...     def hybrid_forward(self, F, x):
    ...         return F.relu(x) * 2
    >>> net = Double()
    >>> net.hybridize()
    >>> net(nd.array([-1, 3])).asnumpy().tolist()
    [0.0, 6.0]
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._active = False
        self._backend: Step | None = None
        """The backend that `hybridize` was given, which outlasts the cache."""
        self._cache: Cache[Program] = Cache()

    def register_child(self, block: Block, name: str | None = None) -> None:
        if not isinstance(block, HybridBlock):
            raise ValueError(
                f"Children of HybridBlock must also be HybridBlock, but {type(block).__name__} is "
                "not. In place of Sequential, use HybridSequential."
            )
        super().register_child(block, name)

    def hybridize(self, active: bool = True, backend: str | None = None, **kwargs: Any) -> None:
        """From the next call on, trace the block once and run the compiled graph.

        With `backend`, each trace goes through it, and other keywords are its options.
        `static_alloc`, `static_shape`, `inline_limit`, `partition_if_dynamic` and the bulk sizes tuned
        MXNet's engine. They are accepted, and change nothing.
        """
        clear, options = kwargs.pop("clear", True), _options(kwargs)
        if backend is None and options:
            raise MXNetError(located(f"hybridize: the option {next(iter(options))!r} is not supported."))
        step = None if backend is None else Step(lookup_backend(backend), options)
        self._hybridize(active, self._backend_chain() if active and not clear else None, step)
        self._backend = step if active else None

    def _hybridize(self, active: bool, earlier: Chain | None, step: Step | None) -> None:
        self._active, self._backend = bool(active), None
        self._clear_cached_op()
        self._cache.clear()
        Block.hybridize(self, active)
        self._cache.chain = earlier if step is None or not active else Chain(step, earlier)

    def _backend_chain(self) -> Chain | None:
        if self._cache.chain is None and self._backend is not None:
            self._cache.chain = Chain(self._backend)
        return self._cache.chain

    def optimize_for(
        self, x: Any, *args: Any, backend: str | None = None, clear: bool = False, **options: Any
    ) -> None:
        """Hybridize the block, trace it for these inputs, and put its graph through a backend now.

        The block is not run. Calls chain, unless `clear` starts again from the block's own graph and
        parameters. Other keywords, but for the tuning hints of `hybridize`, are the backend's options.
        """
        if backend is None:
            raise ValueError('Must specify "backend" to optimize_for')
        step, earlier = (
            Step(lookup_backend(backend), _options(options)),
            None if clear else self._backend_chain(),
        )
        arrays: list[Handle] = []
        structure = flatten(((x, *args), {}), arrays)
        if is_traced(*arrays):
            raise MXNetError(located("optimize_for takes NDArrays, and cannot be called while tracing."))
        _refuse_foreign_arrays([x] if not arrays else [])
        ctx, chain = context_of(arrays), Chain(step, earlier)
        trace, traced = self._optimized(chain, structure, arrays, ctx)
        # Only now that nothing can fail does the block change.
        self._hybridize(True, chain, None)
        self._remember(trace, traced, structure, arrays, ctx)
        self._cache.latest = (traced, structure, [spec_of(each) for each in arrays], ctx)

    def hybrid_forward(self, F: Any, *args: Any, **kwargs: Any) -> Any:
        """The computation. Define it in a subclass."""
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward.")

    def _takes_F(self) -> bool:
        """Whether the block is written with `hybrid_forward`, and not with `forward` alone."""
        kind = type(self)
        if kind.forward is HybridBlock.forward:
            return True
        return self._has_hybrid_forward() and not (switches.array and _extends_a_layer(kind))

    def _has_hybrid_forward(self) -> bool:
        return type(self).hybrid_forward is not HybridBlock.hybrid_forward

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._takes_F():
            return self.forward(*args, **kwargs)
        arrays: list[Handle] = []
        structure = flatten((args, kwargs), arrays)
        if (chain := self._chain_to_inline(arrays)) is not None:
            return self._inline(chain, structure, arrays)
        if self._active and modes.trace is None and not is_traced(*arrays):
            return self._call_compiled(structure, arrays)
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
        """Run `hybrid_forward`: on NDArrays, on Symbols, or as the compiled graph."""
        arrays: list[Handle] = []
        structure = flatten((args, kwargs), arrays)
        if (chain := self._chain_to_inline(arrays)) is not None:
            return self._inline(chain, structure, arrays)
        if any([isinstance(each, Symbol) for each in arrays]):
            if modes.trace is None and not all(isinstance(each, Symbol) for each in arrays):
                raise ValueError(located("A HybridBlock cannot take both NDArrays and Symbols."))
            return self._symbolic_forward(*args, **kwargs)
        if not arrays:
            _refuse_foreign_arrays(args)
            if modes.trace is not None and not modes.trace.takes_arrays:
                return self._symbolic_forward(*args, **kwargs)
        if self._active and not is_traced(*arrays):
            return self._call_compiled(structure, arrays)
        if self._active:
            return call_as(self._symbolic_forward, structure, arrays, Symbol, NDArray)
        ctx = context_of(arrays)
        try:
            params = {name: param.data(ctx) for name, param in self._reg_params.items()}
        except DeferredInitializationError:
            self.infer_shape(*args, **kwargs)
            for param in self._reg_params.values():
                param._finish_deferred_init()
            params = {name: param.data(ctx) for name, param in self._reg_params.items()}
        return noted(
            self, args, self.hybrid_forward(ndarray, *args, **kwargs, **flavoured_like(params, arrays))
        )

    def _symbolic_forward(self, *args: Any, **kwargs: Any) -> Any:
        arrays: list[Handle] = []
        flatten((args, kwargs), arrays)
        params = flavoured_like({name: as_symbol(param) for name, param in self._reg_params.items()}, arrays)
        with self.name_scope():
            if modes.trace is None:
                return self.hybrid_forward(symbol, *args, **kwargs, **params)
            with modes.trace.taking_arrays(modes.trace.is_step):
                return self.hybrid_forward(symbol, *args, **kwargs, **params)

    def _trace(self, structure: Any, arrays: Sequence[Handle], takes_F: bool) -> tuple[Trace, Traced]:
        trace = Trace(context_of(arrays), takes_arrays=not takes_F)
        trace.blocks.add(self)
        function, kind = (self._symbolic_forward, Symbol) if takes_F else (self._plain_forward, NDArray)
        by_name = lambda: self.collect_params()._params  # noqa: E731
        return trace, run_traced(
            trace, function, structure, arrays, kind, by_name, self._argument_names(structure)
        )

    def infer_shape(self, *args: Any, **kwargs: Any) -> None:
        """Work out the parameters' unknown sizes from inputs. Nothing is computed."""
        arrays: list[Handle] = []
        takes_F = self._takes_F() or self._has_hybrid_forward()
        record_shapes(self._trace(flatten((args, kwargs), arrays), arrays, takes_F)[0])

    def _argument_names(self, structure: Any) -> Sequence[str]:
        """What to call the graph's inputs, if not `data`, or `data0`, `data1`, ..."""
        return ()

    def _optimized(
        self, chain: Chain | None, structure: Any, arrays: Sequence[Handle], ctx: Context
    ) -> tuple[Trace, Traced]:
        """A new trace, with every parameter initialized, after the backends in `chain`."""
        if chain is not None and (known := chain.resume(structure, arrays, ctx)) is not None:
            return known
        trace, traced = self._trace(structure, arrays, self._takes_F())
        finish_deferred(trace, traced)
        traced.inputs(arrays, ctx)  # fails, before anything is cached, if a parameter has no value
        if chain is not None:
            return chain.apply(trace, traced, structure, arrays, ctx)
        owners = {binding.owner for binding in traced.bindings}
        unused = [name for name, param in self.collect_params().items() if param not in owners]
        if (
            unused
            and not trace.guards & {"training", "recording"}
            and not any(b._backend_chain() for b in trace.blocks)
        ):
            message = (
                f"Parameter {printable(', '.join(unused))} is not used by any computation. Is this intended?"
            )
            warnings.warn(message, stacklevel=user_stacklevel())
        return trace, traced

    def _remember(
        self, trace: Trace, traced: Traced, structure: Any, arrays: Sequence[Handle], ctx: Context
    ) -> Any:
        traces = self._cache.traces
        steady = tuple(at for at, binding in enumerate(traced.bindings) if binding.owner is not None)
        function = self.hybrid_forward if self._takes_F() else self.forward
        observer = self._cache.note(trace, traced, function, structure, arrays)
        program, numbers = self._cache.built.build(
            traced.graph,
            (traced.written, steady),
            lambda graph, _: Program(graph, traced.written, parameters=steady).observed(observer),
        )
        return traces.add(structure, arrays, ctx, trace.guards, (traced, program, numbers))

    def _compiled(self, structure: Any, arrays: Sequence[Handle], ctx: Context) -> Any:
        """The trace for these arguments, its program and its runtime numbers."""
        chain = self._backend_chain()
        if chain is not None:
            chain.check_mode()
        if (known := self._cache.traces.find(structure, arrays, ctx)) is not None:
            return known
        with Tracing.lock, held:
            known = self._cache.traces.find(structure, arrays, ctx)  # another thread may have been sooner
            return known or self._remember(
                *self._optimized(chain, structure, arrays, ctx), structure, arrays, ctx
            )

    def _inline(self, chain: Chain, structure: Any, arrays: Sequence[Handle]) -> Any:
        """Put the optimized graph into the trace in progress."""
        outer = modes.trace
        chain.check_mode()
        samples = [sample_like(each) for each in arrays]
        with off_the_record():
            trace, traced = self._optimized(chain, structure, samples, outer.ctx)
        self._cache.watch(trace)
        outer.blocks |= trace.blocks
        outer.guards |= trace.guards
        return inline(traced, arrays)

    def _call_compiled(self, structure: Any, arrays: Sequence[Handle]) -> Any:
        ctx = context_of(arrays)
        check_one_context(arrays, ctx)
        traced, program, numbers = self._compiled(structure, arrays, ctx)
        inputs = traced.inputs(arrays, ctx)
        outputs = invoke(program, inputs, numbers, NDArray, ctx=None if inputs else ctx)
        self._cache.latest = (traced, structure, [spec_of(each) for each in arrays], ctx)
        return unflatten(traced.structure, outputs, tuples_as=list)

    def _model(self) -> Model:
        """What `export` writes."""
        if self._cache.latest is not None and (chain := self._backend_chain()) is not None:
            _, structure, specs, ctx = self._cache.latest  # the backends' parameters may be out of date
            samples = [NDArray._zeros(spec) for spec in specs]
            self._cache.latest = (self._optimized(chain, structure, samples, ctx)[1], structure, specs, ctx)
        if self._cache.latest is None:
            problem = "There is no graph to export yet"
            raise RuntimeError(located(f"{problem}. Call hybridize(), and then call the block on an input."))
        return traced_model(self._cache.latest, self.prefix)

    def export(self, path: Path | None, epoch: int = 0, remove_amp_cast: bool = True) -> tuple[Any, Any]:
        """Write the latest trace as `path-symbol.json` and `path-0000.params`, and return both names.

        MXNet and `SymbolBlock.imports` read them. With `path=None` nothing is written, and the result
        is the Symbol and a dict of the parameters, whose keys start with `arg:` or `aux:`.
        """
        return export(self._model(), path, epoch, remove_amp_cast)

    def lower(self, *args: Any, **kwargs: Any) -> jax.stages.Lowered:
        """The block's graph for these inputs, in the current mode, as JAX lowers it.

        `.as_text()` is the StableHLO, `.cost_analysis()` counts its FLOPs, and `.compile()` gives
        XLA's result. It is the plain graph, without the rewrites that speed up a CPU. Its arguments
        are the inputs and the parameters, in the order of use. The block need not be hybridized.
        """
        arrays: list[Handle] = []
        structure = flatten((args, kwargs), arrays)
        ctx = context_of(arrays)
        _, traced = self._optimized(self._backend_chain(), structure, arrays, ctx)
        specs = tuple(map(spec_of, traced.inputs(arrays, ctx)))
        return Program(traced.graph, traced.written).lower_plain(specs, ctx, modes.training)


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
