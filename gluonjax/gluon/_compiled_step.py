"""What `Trainer.compile` returns: forward pass, backward pass and update as one call."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax

from gluonjax._compiler.passes import resolve_mode, thread_state
from gluonjax._compiler.program import Observer, Program
from gluonjax._core.cache import BoundedCache
from gluonjax._core.context import Context, platform_of
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, using_modes
from gluonjax._core.text import printable
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops import OPERATORS
from gluonjax._ops.attributes import Slot
from gluonjax._ops.differentiation import Head
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.handle import Handle, Leaf, spec_of
from gluonjax._runtime.recovery import Undo
from gluonjax._runtime.trace_cache import flatten, unflatten
from gluonjax._runtime.tracing import Trace, Tracing
from gluonjax.gluon import _checkpoints
from gluonjax.gluon._parameter import Parameter
from gluonjax.gluon._partition import Partition
from gluonjax.gluon._tracing import Cache, Traced, check_one_context, context_of, finish_deferred, run_traced
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._fused import Recipe, is_fused

if TYPE_CHECKING:
    from gluonjax.gluon.trainer import Trainer

_SPLIT_FROM = 1 << 18
"""From this many bytes of weights on, a CPU step is two programs: in one, XLA copies weights."""


def stale_gradient(param: Parameter, where: str, method: str) -> UserWarning:
    return UserWarning(
        located(
            f"Gradient of Parameter `{printable(param.name)}` {where}has not been updated by backward since "
            f"the last step: the loss does not depend on it. If that is intended, call {method} "
            "with ignore_stale_grad=True."
        )
    )


class _Layout(NamedTuple):
    """Which of a graph's inputs are trained."""

    indices: tuple[int, ...]
    """The parameters' positions in the trainer."""
    positions: tuple[tuple[int, ...], ...]
    """For each, the inputs that are its value. There are two if `fn` also closes over that."""
    grad_stypes: tuple[str, ...]
    scales_loss: bool
    """If so, the scale is one more runtime number."""


class _Programs:
    """The programs that are made from one traced graph."""

    def __init__(
        self, graph: Graph, slots: int, written: Sequence[int], max_norm: Any, observer: Observer
    ) -> None:
        self._graph, self._written = thread_state(resolve_mode(graph, training=True), written)
        self._slots, self._max_norm = slots, max_norm
        self._observer = observer
        self._count = len(self._graph.outputs) - len(self._written)
        self._known: BoundedCache[Any, Program] = BoundedCache(16)

    def _differentiated(self, layout: _Layout) -> tuple[list[Entry], list[Entry]]:
        """The trained parameters' gradients, and the graph's own outputs."""
        inputs = self._graph.inputs
        twins = {inputs[at]: Entry(inputs[first]) for first, *rest in layout.positions for at in rest}
        graph = Graph(self._graph.substitute(twins), inputs)
        wrt = tuple(positions[0] for positions in layout.positions)
        scale = Slot(self._slots)
        heads = [Entry(Node(OPERATORS["_full"], [], {"shape": (1,), "value": scale}))] * layout.scales_loss
        attrs = {
            "wrt": wrt,
            "heads": (Head.GIVEN if heads else Head.ONES,),
            "primal_outputs": len(graph.outputs),
        }
        results = Node(OPERATORS["_vjp"], [*map(Entry, inputs), *heads], attrs, subgraphs=[graph]).outputs
        pairs = zip(results, layout.grad_stypes, strict=False)
        gradients = [Entry(Node(OPERATORS["_conform"], [each], {"stype": stype})) for each, stype in pairs]
        if layout.scales_loss:
            gradients = [
                Entry(Node(OPERATORS["_div_scalar"], [each], {"scalar": scale})) for each in gradients
            ]
        if self._max_norm is not None:
            attrs = {"count": len(wrt), "max_norm": self._max_norm}
            gradients = Node(OPERATORS["_clip_by_global_norm"], gradients, attrs).outputs[1:]
        return gradients, results[len(wrt) :]

    def _keep(self, key: Any, program: Program, layout: _Layout, recipe: Recipe | None = None) -> Program:
        details = {"which parameters are trained": layout.indices, "loss scaling": layout.scales_loss}
        return self._known.add(
            key, program.observed(self._observer, **details, **{"the update rule": recipe})
        )

    def gradients(self, layout: _Layout) -> Program:
        """Gives the outputs of `fn`, then the gradients."""
        if layout not in self._known:
            gradients, results = self._differentiated(layout)
            outputs = [*results[: self._count], *gradients, *results[self._count :]]
            self._keep(layout, Program(Graph(outputs, self._graph.inputs), self._written), layout)
        return self._known[layout]

    def whole_step(self, layout: _Layout, recipe: Recipe) -> Program:
        """Takes the optimizer's states after the inputs, and gives the outputs of `fn`."""
        if (known := self._known.get((layout, recipe))) is not None:
            return known
        gradients, results = self._differentiated(layout)
        inputs, trained = self._graph.inputs, [positions[0] for positions in layout.positions]
        writes = dict(zip(self._written, results[self._count :], strict=True))
        # If `fn` has written to a weight, the update comes after that.
        weights = [writes.get(at, Entry(inputs[at])) for at in trained]
        states, updated = recipe.build(weights, gradients, [0] * (self._slots + layout.scales_loss))
        writes |= zip([*trained, *range(len(inputs), len(inputs) + len(states))], updated, strict=True)
        graph = Graph([*results[: self._count], *writes.values()], [*inputs, *states])
        return self._keep((layout, recipe), Program(graph, list(writes), donate_from=0), layout, recipe)


class _Call(NamedTuple):
    traced: Traced
    programs: _Programs
    numbers: list[Any]
    inputs: list[Handle]
    layout: _Layout
    weights: list[Any]


class CompiledStep:
    """Call it on a batch to take one training step."""

    _partition: Partition | None = None
    _latest_layout: tuple[Any, Any] = (None, None)

    def __init__(
        self, trainer: Trainer, fn: Callable[..., Any], max_norm: float | None, ignore_stale: bool
    ) -> None:
        if not callable(fn):
            raise TypeError(f"compile takes a function that computes the loss, not {fn!r}.")
        if max_norm is not None and not max_norm > 0:
            raise ValueError(f"clip_global_norm must be positive, but is {max_norm}.")
        self._trainer, self._fn = trainer, fn
        self._max_norm, self._ignore_stale = max_norm, ignore_stale
        self._cache: Cache[_Programs] = Cache()

    def _loss_first(self, *args: Any, **kwargs: Any) -> Any:
        result = self._fn(*args, **kwargs)
        loss = result[0] if isinstance(result, tuple | list) and result else result
        if not isinstance(loss, Handle):
            problem = "A compiled function must return the loss, or (loss, extras)"
            raise TypeError(located(f"{problem}, but it returned a {type(loss).__name__}."))
        return result

    def _trace(self, structure: Any, arrays: Sequence[Handle], ctx: Context) -> Any:
        trace = Trace(ctx, takes_arrays=True, is_step=True)
        trace.training = trace.recording = True
        with Tracing.lock, held, using_modes(recording=True, training=True):
            traced = run_traced(trace, self._loss_first, structure, arrays, NDArray)
            finish_deferred(trace, traced)
        traced.inputs(arrays, ctx)  # fails, before anything is cached, if a parameter has no value
        observer = self._cache.note(trace, traced, self._fn, structure, arrays)
        programs, numbers = self._cache.built.build(
            traced.graph,
            traced.written,
            lambda graph, slots: _Programs(graph, slots, traced.written, self._max_norm, observer),
        )
        return self._cache.traces.add(structure, arrays, ctx, trace.guards, (traced, programs, numbers))

    def _prepare(self, args: Any, kwargs: Any, batch_size: Any) -> _Call:
        if modes.trace is not None:
            raise MXNetError(located("A compiled step cannot be called inside a traced function."))
        arrays: list[Handle] = []
        structure = flatten((args, kwargs), arrays)
        trainer = self._trainer
        ctx = context_of(arrays) if arrays else trainer._params[0].list_ctx()[0]
        check_one_context(arrays, ctx)
        traced, programs, numbers = self._cache.traces.find(structure, arrays, ctx) or self._trace(
            structure, arrays, ctx
        )
        if batch_size is None and not arrays:
            raise ValueError(located("A step that is given no array needs batch_size=."))
        trainer._set_batch_size(spec_of(arrays[0]).shape[0] if batch_size is None else batch_size)
        inputs = traced.inputs(arrays, ctx)
        if trainer._amp_loss_scaler is not None:
            numbers = [*numbers, trainer._amp_loss_scaler.loss_scale]
        return _Call(traced, programs, numbers, inputs, *self._layout(inputs))

    def _layout(self, inputs: Sequence[Handle]) -> tuple[_Layout, list[Any]]:
        """The layout and the weights. A parameter that gets new arrays gets a new leaf."""
        trainer, (known, found) = self._trainer, self._latest_layout
        leaves = [each._source if type(each._source) is Leaf else None for each in inputs]
        params = [(param._grad_req, param._data and param._data[0]._source) for param in trainer._params]
        key = (leaves, params, trainer._amp_loss_scaler)
        if key != known:
            found = self._new_layout(inputs)
            self._latest_layout = key, found
        return found

    def _new_layout(self, inputs: Sequence[Handle]) -> tuple[_Layout, list[Any]]:
        places: dict[int, tuple[int, ...]] = {}
        for at, array in enumerate(inputs):
            places[id(array._source)] = (*places.get(id(array._source), ()), at)
        indices, positions, weights = [], [], []
        for index in self._trainer._trainable():
            param = self._trainer._params[index]
            if len(param._ctx_list) > 1:
                problem = f"A compiled step runs on one context, but '{param.name}' is on"
                raise MXNetError(located(f"{problem} {param._ctx_list}."))
            found = param._data and places.get(id(param._data[0]._source))
            if found and param._data:
                indices.append(index)
                positions.append(found)
                weights.append(param._data[0])
            elif not self._ignore_stale:
                raise stale_gradient(param, "", "compile")
        if not indices:
            raise MXNetError(located("The loss depends on none of this trainer's parameters."))
        stypes = tuple([self._trainer._params[index]._grad_stype for index in indices])
        return _Layout(
            tuple(indices), tuple(positions), stypes, self._trainer._amp_loss_scaler is not None
        ), weights

    def _whole_step(self, call: _Call, optimizer: Any, undo: Undo) -> tuple[Program, list[Handle], list[Any]]:
        trainer, indices = self._trainer, call.layout.indices
        states = [trainer._state_of(*each) for each in zip(indices, call.weights, strict=True)]
        plan = optimizer._next_plan(undo, indices, call.weights, call.layout.grad_stypes, states)
        program = call.programs.whole_step(call.layout, plan.recipe)
        return program, [*call.inputs, *plan.states], call.numbers + plan.numbers

    def _runs_as_one_program(self, weights: Sequence[Handle]) -> bool:
        # With loss scaling, the host looks at the gradients before it lets the update run.
        if not is_fused(self._trainer.optimizer) or self._trainer._amp_loss_scaler is not None:
            return False
        specs = [weight._cell.spec for weight in weights]
        return platform_of(specs[0].ctx) != "cpu" or sum([s.nbytes for s in specs]) < _SPLIT_FROM

    def __call__(self, *args: Any, batch_size: float | None = None, **kwargs: Any) -> Any:
        call = self._prepare(args, kwargs, batch_size)
        return self._take(call, lambda program, inputs, numbers: invoke(program, inputs, numbers, NDArray))

    def _take(self, call: _Call, run: Callable[..., list[NDArray]]) -> Any:
        """All of a step, or none of it. `run` takes a program, its inputs and its numbers."""
        trainer = self._trainer
        with held, Undo() as undo, using_modes(recording=False, training=True):
            if self._runs_as_one_program(call.weights):
                outputs = run(*self._whole_step(call, trainer._optimizer, undo))
            else:
                program = call.programs.gradients(call.layout)
                undo.keep_values([call.inputs[at] for at in program.written])
                undo.keep_progress(trainer._amp_loss_scaler)
                outputs = run(program, call.inputs, call.numbers)
                trainer._apply(call.layout.indices, call.weights, outputs[len(outputs) - len(call.weights) :])
        return unflatten(call.traced.structure, outputs)

    def save_checkpoint(self, directory: Any, number: int, keep: int | None = None) -> None:
        """Write the trainer's parameters, its optimizer and the random state, as checkpoint `number`.

        It appears whole or not at all. Afterwards only the newest `keep` remain, or by default all.
        """
        _checkpoints.save(self._trainer, directory, number, keep)

    def load_checkpoint(self, directory: Any, number: int | None = None) -> int | None:
        """Resume from a checkpoint, by default the newest, and give its number: None if there is none."""
        return _checkpoints.load(self._trainer, self._partition, directory, number)

    def _rehearsed(self, args: Any, kwargs: Any, size: Any) -> tuple[_Call, Program, list[Handle], list[Any]]:
        optimizer = self._trainer.optimizer
        if not is_fused(optimizer):
            name = type(optimizer).__name__
            raise MXNetError(located(f"{name}.update is Python code, so the step is not one program."))
        call = self._prepare(args, kwargs, size)
        scratch = copy.deepcopy(optimizer)  # so that the real one counts no update
        scratch.param_dict = optimizer.param_dict
        return call, *self._whole_step(call, scratch, Undo())

    def lower(self, *args: Any, batch_size: float | None = None, **kwargs: Any) -> jax.stages.Lowered:
        """The whole step as one program, on the lowerings that it runs with. No step is taken."""
        _, program, inputs, numbers = self._rehearsed(args, kwargs, batch_size)
        return program.executable(tuple(map(spec_of, inputs)), None, True, (), numbers).lower()
