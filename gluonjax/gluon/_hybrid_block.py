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
from gluonjax._core.modes import modes
from gluonjax._formats.files import Path
from gluonjax._runtime.dispatch import invoke, is_traced
from gluonjax._runtime.handle import Handle, is_symbolic, spec_of
from gluonjax._runtime.trace_cache import flatten, unflatten
from gluonjax._runtime.tracing import Trace, stand_in
from gluonjax.gluon._block import Block
from gluonjax.gluon._export import Model, export, traced_model
from gluonjax.gluon._parameter import DeferredInitializationError, Parameter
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

_TUNING_HINTS = frozenset(
    {"static_alloc", "static_shape", "inline_limit", "forward_bulk_size", "backward_bulk_size"}
)


class HybridBlock(Block):
    """A block that runs imperatively, or after `hybridize()` as one compiled graph.

    Define `hybrid_forward(self, F, x, ...)`, where `F` is `nd` or `sym`. Parameters that are
    attributes of the block arrive as keyword arguments.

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
        self._cache: Cache[Program] = Cache()

    def register_child(self, block: Block, name: str | None = None) -> None:
        if not isinstance(block, HybridBlock):
            raise ValueError(
                f"Children of HybridBlock must also be HybridBlock, but {type(block).__name__} is "
                "not. In place of Sequential, use HybridSequential."
            )
        super().register_child(block, name)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """From the next call on, trace the block once and run the compiled graph.

        `static_alloc`, `static_shape`, `inline_limit` and the bulk sizes tuned MXNet's engine.
        They are accepted, and change nothing.
        """
        if unknown := [key for key in kwargs if key not in _TUNING_HINTS and kwargs[key] is not None]:
            raise MXNetError(located(f"hybridize: the option {unknown[0]!r} is not supported."))
        self._active = bool(active)
        self._clear_cached_op()
        super().hybridize(active, **kwargs)

    def hybrid_forward(self, F: Any, *args: Any, **kwargs: Any) -> Any:
        """The computation. Define it in a subclass."""
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward.")

    def _takes_F(self) -> bool:
        """Whether the block is written with `hybrid_forward`, and not with `forward` alone."""
        kind = type(self)
        return kind.forward is HybridBlock.forward or kind.hybrid_forward is not HybridBlock.hybrid_forward

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._takes_F():
            return self.forward(*args, **kwargs)
        arrays: list[Handle] = []
        structure = flatten((args, kwargs), arrays)
        if self._active and modes.trace is None and not is_traced(*arrays):
            return self._call_compiled(structure, arrays)
        if modes.trace is None or not any(isinstance(each, Symbol) for each in arrays):
            return self._plain_forward(*args, **kwargs)
        with modes.trace.taking_arrays(True):
            return _converted(self._plain_forward, structure, arrays, NDArray, Symbol)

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
        return self.forward(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Run `hybrid_forward`: on NDArrays, on Symbols, or as the compiled graph."""
        arrays: list[Handle] = []
        structure = flatten((args, kwargs), arrays)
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
            return _converted(self._symbolic_forward, structure, arrays, Symbol, NDArray)
        ctx = context_of(arrays)
        try:
            params = {name: param.data(ctx) for name, param in self._reg_params.items()}
        except DeferredInitializationError:
            self.infer_shape(*args, **kwargs)
            for param in self._reg_params.values():
                param._finish_deferred_init()
            params = {name: param.data(ctx) for name, param in self._reg_params.items()}
        return self.hybrid_forward(ndarray, *args, **kwargs, **params)

    def _symbolic_forward(self, *args: Any, **kwargs: Any) -> Any:
        params = {name: _as_symbol(param) for name, param in self._reg_params.items()}
        with self.name_scope():
            if modes.trace is None:
                return self.hybrid_forward(symbol, *args, **kwargs, **params)
            with modes.trace.taking_arrays(modes.trace.is_step):
                return self.hybrid_forward(symbol, *args, **kwargs, **params)

    def _trace(self, structure: Any, arrays: Sequence[Handle]) -> tuple[Trace, Traced]:
        takes_F = self._takes_F()
        trace = Trace(context_of(arrays), takes_arrays=not takes_F)
        trace.blocks.add(self)
        function, kind = (self._symbolic_forward, Symbol) if takes_F else (self._plain_forward, NDArray)
        by_name = lambda: self.collect_params()._params  # noqa: E731
        return trace, run_traced(trace, function, structure, arrays, kind, by_name)

    def infer_shape(self, *args: Any, **kwargs: Any) -> None:
        """Work out the parameters' unknown sizes from inputs. Nothing is computed."""
        arrays: list[Handle] = []
        record_shapes(self._trace(flatten((args, kwargs), arrays), arrays)[0])

    def _compiled(self, structure: Any, arrays: Sequence[Handle], ctx: Context) -> Any:
        """The trace for these arguments, its program and its runtime numbers."""
        known = self._cache.traces.find(structure, arrays, ctx)
        if known is not None:
            return known
        trace, traced = self._trace(structure, arrays)
        finish_deferred(trace, traced)
        traced.inputs(arrays, ctx)  # fails, before anything is cached, if a parameter has no value
        owners = {binding.owner for binding in traced.bindings}
        unused = [name for name, param in self.collect_params().items() if param not in owners]
        if unused and not trace.guards & {"training", "recording"}:
            message = f"Parameter {', '.join(unused)} is not used by any computation. Is this intended?"
            warnings.warn(message, stacklevel=user_stacklevel())
        steady = tuple(at for at, binding in enumerate(traced.bindings) if binding.owner is not None)
        program, numbers = self._cache.built.build(
            traced.graph,
            (traced.written, steady),
            lambda graph, _: Program(graph, traced.written, parameters=steady),
        )
        self._cache.watch(trace)
        return self._cache.traces.add(structure, arrays, ctx, trace.guards, (traced, program, numbers))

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
        trace, traced = self._trace(structure, arrays)
        finish_deferred(trace, traced)
        specs = tuple(map(spec_of, traced.inputs(arrays, ctx)))
        return Program(traced.graph, traced.written).lower_plain(specs, ctx, modes.training)


def _as_symbol(param: Parameter) -> Symbol:
    trace = modes.trace
    if trace is not None and trace.is_step and type(param).data is not Parameter.data:
        # What a subclass does to the value must be in the graph, to be differentiated with it.
        with trace.taking_arrays(True):
            return Symbol._alias(stand_in(param.data(trace.ctx)))
    return param.var()


def _converted(
    function: Any, structure: Any, arrays: Sequence[Handle], inside: type[Handle], outside: type[Handle]
) -> Any:
    """Call traced code that expects one kind of handle, from traced code that has the other."""

    def convert(handle: Any, kind: type[Handle]) -> Any:
        parts = getattr(handle, "_parts", None)
        if parts is not None:
            return [convert(part, kind) for part in parts]
        return kind._alias(handle if is_symbolic(handle) else stand_in(handle))

    args, kwargs = unflatten(structure, [convert(each, inside) for each in arrays])
    outputs: list[Handle] = []
    nesting = flatten(function(*args, **kwargs), outputs)
    return unflatten(nesting, [convert(each, outside) for each in outputs])


def _refuse_foreign_arrays(args: Sequence[Any]) -> None:
    if args and hasattr(args[0], "__array__") and getattr(args[0], "shape", ()):
        problem = f"A HybridBlock takes NDArrays or Symbols, not a {type(args[0]).__name__}"
        raise ValueError(located(f"{problem}. Convert it with nd.array()."))
