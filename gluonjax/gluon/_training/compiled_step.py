"""What `Trainer.compile` returns: forward pass, backward pass and update as one call."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import jax

from gluonjax._core.cache import BoundedCache
from gluonjax._core.context import Context, platform_of
from gluonjax._core.errors import BadShape, MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, using_modes
from gluonjax._core.nest import Nest
from gluonjax._core.settings import Engine
from gluonjax._core.spec import Spec
from gluonjax._core.text import printable
from gluonjax._core.tracebacks import keep_users_frames
from gluonjax._execution.program import Observer, Program
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import Graph
from gluonjax._ops import OPERATORS
from gluonjax._runtime import planned
from gluonjax._runtime.calls import signature_of
from gluonjax._runtime.cell import recycle
from gluonjax._runtime.dispatch import fault_carriers, invoke
from gluonjax._runtime.flavours import for_mode
from gluonjax._runtime.handle import Handle, cell_of, leaf_of, spec_of
from gluonjax._runtime.recovery import Undo
from gluonjax._runtime.repeating import Repeat
from gluonjax._runtime.tape import store_gradient
from gluonjax._tracing.arguments import check_one_context, context_of, flatten
from gluonjax._tracing.function import TracedFunction
from gluonjax._tracing.trace import Trace
from gluonjax._tracing.traced import Traced, run_traced
from gluonjax.gluon._parameters.parameter import Parameter
from gluonjax.gluon._training.accumulation import (
    Extent,
    Sized,
    cut_batch,
    extents_of,
    has_ragged_bags,
    put_together,
    sized,
)
from gluonjax.gluon._training.state import TrainState
from gluonjax.gluon._training.step_programs import Layout, StepOptions, StepPrograms, SumPrograms
from gluonjax.gluon._training.warm_step import StepInputs, WarmStep
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._exchange import has_foreign_arrays, with_own_arrays
from gluonjax.optimizer._fused import is_fused
from gluonjax.optimizer._plans import Plan

if TYPE_CHECKING:
    from gluonjax.gluon._training.partition import Partition

_SPLIT_FROM = 1 << 18
"""From this many bytes of weights on, a CPU step is two programs: in one, XLA copies weights."""
_WARM_SHAPES = 64


def stale_gradient(param: Parameter, where: str, method: str) -> UserWarning:
    return UserWarning(
        located(
            f"Gradient of Parameter `{printable(param.name)}` {where}has not been updated by backward since "
            f"the last step: the loss does not depend on it. If that is intended, call {method} "
            "with ignore_stale_grad=True."
        )
    )


def _needs_batch_size(size: int) -> BadShape:
    problem = f"The loss has one element and the batch has {size}, so the step needs batch_size="
    advice = f"Pass batch_size=1 if the loss is a mean, and batch_size={size} if it is a sum"
    return BadShape(located(f"{problem} to know what to divide the gradients by. {advice}."))


Run = Callable[[StepInputs, Program, Sequence[Handle], Sequence[Any]], list[NDArray]]
"""Calls one of a step's programs, on its inputs and its numbers."""


def _run_here(
    call: StepInputs, program: Program, inputs: Sequence[Handle], numbers: Sequence[Any]
) -> list[NDArray]:
    return invoke(program, inputs, numbers, NDArray)


class CompiledStep:
    """What `Trainer.compile` returns. Call it on a batch to take one training step.

    A program has no need to call the constructor.

    Args:
        state: the trainer's parameters and optimizer.
        fn, options: the function that computes the loss, and the other arguments of `Trainer.compile`.
    """

    _lifts_numbers = True
    _partition: Partition | None = None
    _latest_layout: tuple[Any, Any] = (None, None)

    def __init__(self, state: TrainState, fn: Callable[..., Any], options: StepOptions) -> None:
        if not callable(fn):
            raise TypeError(f"compile takes a function that computes the loss, not {fn!r}.")
        if options.max_norm is not None and not options.max_norm > 0:
            raise ValueError(f"clip_global_norm must be positive, but is {options.max_norm}.")
        if not isinstance(options.parts, Integral) or isinstance(options.parts, bool) or options.parts < 1:
            raise ValueError(f"accumulate is a number of parts, from 1 on, and cannot be {options.parts!r}.")
        self._state: TrainState = state
        self._fn: Callable[..., Any] = fn
        self._options: StepOptions = options
        self._cache: TracedFunction[StepPrograms] = TracedFunction()
        self._known: BoundedCache[Any, Any] = BoundedCache(256)
        """What has been found out about graphs for their arguments' shapes, and the programs for sums."""
        self._sums: dict[Parameter, NDArray] = {}
        """For a step that accumulates, the buffer of each dense gradient."""
        self._warm: BoundedCache[Any, WarmStep] = BoundedCache(_WARM_SHAPES)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_warm": BoundedCache(_WARM_SHAPES)}  # machine code cannot be copied

    def _loss_first(self, *args: Any, **kwargs: Any) -> Any:
        result = self._fn(*args, **kwargs)
        loss = result[0] if isinstance(result, tuple | list) and result else result
        if not isinstance(loss, Handle):
            problem = "A compiled function must return the loss, or (loss, extras)"
            raise TypeError(located(f"{problem}, but it returned a {type(loss).__name__}."))
        return result

    def _users_code(self) -> Callable[..., Any]:
        return self._fn

    def _new_trace(self, nest: Nest, arrays: Sequence[Handle], ctx: Context) -> Traced:
        trace = Trace(ctx, is_step=True)
        trace.training = trace.recording = True
        with using_modes(recording=True, training=True):
            traced = run_traced(trace, self._fn, self._loss_first, nest, arrays, NDArray)
        traced.inputs(arrays, ctx)  # fails, before anything is cached, if a parameter has no value
        return traced

    def _build_from_trace(self, traced: Traced, graph: Graph, slots: int, observer: Observer) -> StepPrograms:
        return StepPrograms(traced.reading_rows(graph), slots, traced.written, self._options, observer)

    def _prepare(self, args: Any, kwargs: Any, batch_size: Any) -> StepInputs:
        if modes.trace is not None:
            raise MXNetError(located("A compiled step cannot be called inside a traced function."))
        arrays: list[Handle] = []
        structure = flatten((args, kwargs), arrays)
        state = self._state
        ctx = context_of(arrays) if arrays else state.params[0].list_ctx()[0]
        check_one_context(arrays, ctx)
        traced, programs, numbers = self._cache.lookup(self, structure, arrays, ctx)
        inputs = traced.inputs(arrays, ctx)
        if batch_size is None:
            batch_size = self._batch_size(traced, arrays, inputs)
        state.set_batch_size(batch_size)
        if state.scaler is not None:
            numbers = [*numbers, state.scaler.loss_scale]
        return StepInputs(traced, programs, numbers, inputs, *self._layout(inputs))

    def _batch_size(self, traced: Traced, arrays: Sequence[Handle], inputs: Sequence[Handle]) -> int:
        """The length of the first array, unless the loss may have been divided by it already."""
        shapes = tuple([spec_of(each).shape for each in arrays])
        if not shapes or not shapes[0]:
            raise BadShape(located("A step that is given no array, or a scalar first, needs batch_size=."))
        size, graph = shapes[0][0], traced.graph
        if size > 1 and not self._known.get((graph, shapes)):
            loss = infer(graph, list(map(spec_of, inputs)))[graph.outputs[0]].shape
            if loss is not None and all(each == 1 for each in loss):
                raise _needs_batch_size(size)
            if has_ragged_bags(traced) and (loss or ())[:1] != (size,):
                problem = (
                    f"The first array has {size} ids of ragged bags, and so does not give the batch's size"
                )
                raise BadShape(located(f"{problem}. Pass batch_size=, or the offsets or the labels first."))
            self._known.add((graph, shapes), True)
        return size

    def _layout(self, inputs: Sequence[Handle]) -> tuple[Layout, list[Any], bool]:
        """The last three fields of `StepInputs`. A parameter that gets new arrays gets a new leaf."""
        state, (known, found) = self._state, self._latest_layout
        leaves = list(map(leaf_of, inputs))
        params = [(param._grad_req, param._data and leaf_of(param._data[0])) for param in state.params]
        key = (leaves, params, state.scaler)
        if key != known:
            found = self._new_layout(inputs)
            self._latest_layout = key, found
        return found

    def _new_layout(self, inputs: Sequence[Handle]) -> tuple[Layout, list[Any], bool]:
        places: dict[int, tuple[int, ...]] = {}
        for at, array in enumerate(inputs):
            places[id(leaf_of(array))] = (*places.get(id(leaf_of(array)), ()), at)
        indices, positions, weights = [], [], []
        for index in self._state.trainable():
            param = self._state.params[index]
            if len(param._ctx_list) > 1:
                problem = f"A compiled step runs on one context, but '{param.name}' is on"
                raise MXNetError(located(f"{problem} {param._ctx_list}."))
            found = param._data and places.get(id(leaf_of(param._data[0])))
            if found and param._data:
                indices.append(index)
                positions.append(found)
                weights.append(param._data[0])
            elif not self._options.ignore_stale:
                raise stale_gradient(param, "", "compile")
        if not indices:
            raise MXNetError(located("The loss depends on none of this trainer's parameters."))
        stypes = tuple([self._state.params[index]._grad_stype for index in indices])
        adds = any(self._state.params[index]._grad_req == "add" for index in indices)
        layout = Layout(tuple(indices), tuple(positions), stypes, self._state.scaler is not None, adds)
        specs = list(map(spec_of, weights))
        is_small = platform_of(specs[0].ctx) != "cpu" or sum(spec.nbytes for spec in specs) < _SPLIT_FROM
        return layout, weights, is_small

    def _plan(self, call: StepInputs, optimizer: Any, undo: Undo) -> Plan:
        indices = call.layout.indices
        states = self._state.updates.states_of(indices, call.weights)
        return optimizer._next_plan(undo, indices, call.weights, call.layout.grad_stypes, states)

    def _whole_step(self, call: StepInputs, plan: Plan) -> tuple[Program, list[Handle], list[Any]]:
        program = call.programs.whole_step(call.layout, plan.recipe)
        return program, [*call.inputs, *plan.states], [*call.numbers, *plan.numbers]

    def _runs_as_one_program(self, call: StepInputs) -> bool:
        return call.is_small and self._can_be_one_program(call)

    def _can_be_one_program(self, call: StepInputs) -> bool:
        # With loss scaling, the host looks at the gradients before it lets the update run.
        state = self._state
        return state.scaler is None and not call.layout.adds_to_buffers and is_fused(state.updates.optimizer)

    def __call__(self, *args: Any, batch_size: float | None = None, **kwargs: Any) -> Any:
        """Take one step, and return what the function does.

        Args:
            *args, **kwargs: the arguments of the function. Arrays of NumPy and JAX are converted.
            batch_size: what the gradients are divided by. By default it is the length of the first array.
        """
        try:
            arguments = self._own(args, kwargs)
            if batch_size is None and self._options.buckets and self._options.buckets._pads_rows_of(args):
                problem = "The buckets pad the first axis, whose length is then not the batch's size"
                raise BadShape(located(f"{problem}. Pass batch_size=, with the number of real samples."))
            if self._options.parts > 1:
                result, norm = self._take_in_parts(arguments, batch_size)
            else:
                result, norm = self._take_whole(arguments, batch_size)
        except Exception as error:
            keep_users_frames(error)
            raise
        return (result, for_mode(norm[0], self._state.params[0])) if self._options.returns_norm else result

    def _own(self, args: Any, kwargs: Any) -> tuple[Any, Any]:
        """The arguments, padded to their bucket, and with our arrays in place of NumPy's and JAX's."""
        if self._options.buckets is not None:
            args = self._options.buckets(args)
        if not has_foreign_arrays((args, kwargs) if kwargs else args):
            return args, kwargs
        first = self._state.params[0]
        return with_own_arrays((args, kwargs), first.list_ctx()[0], first)

    def _ready(self, args: Any, kwargs: Any, batch_size: Any) -> tuple[StepInputs, Run]:
        return self._prepare(args, kwargs, batch_size), _run_here

    def _take_whole(self, arguments: Any, batch_size: Any) -> tuple[Any, list[NDArray]]:
        """All of a step, or none of it. Gives the result of `fn`, and the norm if that is wanted."""
        arrays: list[Handle] = []
        key = (flatten(arguments, arrays), batch_size is None, modes.training, *map(spec_of, arrays))
        if (warm := self._warm_for(key)) is not None:
            fresh = warm.call.traced.other_inputs(arrays, warm.ctx)
            if warm.repeat is not None and warm.repeat.takes(fresh):
                self._state.set_batch_size(spec_of(arrays[0]).shape[0] if batch_size is None else batch_size)
                return self._take_again(warm, warm.repeat, fresh, arrays, arguments)
        call, run = self._ready(arguments[0], arguments[1], batch_size)
        is_new = warm is None and run is _run_here and not modes.recording
        with held, Undo() as undo, using_modes(recording=False, training=True):
            modes.engine = Engine.XLA
            outputs = self._update(call, run, undo, key if is_new else None)
            result = call.traced.result(outputs, arguments, spec_of(call.weights[0]).ctx)
            return result, outputs[call.programs.count :]

    def _warm_for(self, key: Any) -> WarmStep | None:
        try:
            warm = self._warm.get(key)
        except TypeError:  # looking up the trace will say what is wrong with the arguments
            return None
        if warm is None or modes.recording or modes.trace is not None:
            return None
        if self._cache.still_holds(warm.call.traced) and warm.holds(self._state):
            return warm
        self._warm.clear()  # the others would keep the old weights or states alive
        return None

    def _take_again(
        self,
        warm: WarmStep,
        repeat: Repeat[NDArray],
        fresh: list[Handle],
        arrays: list[Handle],
        arguments: Any,
    ) -> tuple[Any, list[NDArray]]:
        call, layout = warm.call, warm.call.layout
        optimizer: Any = self._state.updates.optimizer
        with held, Undo() as undo:
            plan = optimizer._next_plan(undo, layout.indices, call.weights, layout.grad_stypes, warm.states)
            if (numbers := warm.numbers_for(plan)) is None:
                self._warm.clear()
            if numbers is None or (outputs := repeat.call(fresh, numbers)) is None:
                call = call._replace(inputs=call.traced.inputs(arrays, warm.ctx))
                with using_modes(recording=False, training=True):
                    modes.engine = Engine.XLA
                    outputs = _run_here(call, *self._whole_step(call, plan))
            return call.traced.result(outputs, arguments, warm.ctx), outputs[call.programs.count :]

    def _update(self, call: StepInputs, run: Run, undo: Undo, key: Any = None) -> list[NDArray]:
        """With a `key`, it keeps what a like call can use again."""
        state = self._state
        if self._runs_as_one_program(call):
            plan = self._plan(call, state.updates.optimizer, undo)
            program, inputs, numbers = self._whole_step(call, plan)
            outputs = run(call, program, inputs, numbers)
            if key is not None:
                self._warm.add(key, WarmStep(state, call, plan, program))
        else:
            program = call.programs.gradients(call.layout)
            undo.keep_values([call.inputs[at] for at in program.written])
            undo.keep_progress(state.scaler)
            outputs = run(call, program, call.inputs, call.numbers)
            outputs, gradients = outputs[: -len(call.weights)], outputs[-len(call.weights) :]
            if call.layout.adds_to_buffers:
                gradients, norm = self._through_buffers(call, gradients, undo)
                outputs += norm
            self._apply(call, gradients, run, undo)
            # An update in Python may have kept the arrays, and buffers belong to their parameters.
            if is_fused(state.updates.optimizer) and not call.layout.adds_to_buffers:
                for cell in map(cell_of, gradients):
                    recycle(cell.spare(), cell.spec.ctx)
        held.committed = True
        return outputs

    def _apply(self, call: StepInputs, gradients: Sequence[NDArray], run: Run, undo: Undo) -> None:
        self._state.apply(call.layout.indices, call.weights, gradients)

    def _through_buffers(
        self, call: StepInputs, gradients: Sequence[NDArray], undo: Undo
    ) -> tuple[list[NDArray], list[NDArray]]:
        """The gradients after those with `grad_req="add"` have joined their buffers, and their norm."""
        totals, buffers, scaler = list(gradients), {}, self._state.scaler
        for at, leaf in enumerate(map(leaf_of, call.weights)):
            if leaf is not None and leaf.req == "add":
                buffers[at] = totals[at] = buffer = self._state.params[call.layout.indices[at]].grad()
                undo.keep_values([buffer])
                if scaler is not None and scaler.in_gradients != 1:
                    buffer /= scaler.in_gradients
                store_gradient(leaf, gradients[at], retain=True)
                leaf.fresh = False
        if scaler is not None:
            scaler.in_gradients = 1.0
        if (attrs := self._options.clipping) is None:
            return totals, []
        norm, *clipped = invoke(
            OPERATORS["_clip_by_global_norm"], totals, {"count": len(totals), **attrs}, NDArray
        )
        if self._options.max_norm is None:
            return totals, [norm]
        for at, buffer in buffers.items():
            clipped[at].copyto(buffer)
        return clipped, [norm]

    def _take_in_parts(self, arguments: Any, batch_size: Any) -> tuple[Any, list[NDArray]]:
        parts = cut_batch(arguments, self._options.parts)
        total = sum(length for _, length in parts)
        results, losses, sparse = list[Any](), [], []
        shares, extents = [length / total for _, length in parts], list[Extent]()
        with held, Undo() as undo, using_modes(recording=False, training=True):
            modes.engine = Engine.XLA
            for at, (part, length) in enumerate(parts):
                call, run = self._ready(part[0], part[1], 1)
                extents = extents or self._extents(call, length, batch_size, total, arguments)
                program, inputs = self._one_part(call)
                undo.keep_values(
                    [inputs[at] for at in program.written if at < len(call.inputs) and not results]
                )
                weight = shares[at] if extents[0] in (Extent.MEAN, Extent.FIXED) else 1.0
                outputs = run(call, program, inputs, [*call.numbers, weight, float(at > 0)])
                results.append(call.traced.result(outputs, part, spec_of(call.weights[0]).ctx))
                losses.append(outputs[0])
                sparse.append(outputs[call.programs.count :])
            self._state.set_batch_size(self._size_of_all(total) if batch_size is None else batch_size)
            norm = self._update(self._of_sums(call, sparse, losses), run, undo)
            modes.engine = None
            return put_together(results, extents, shares), norm

    def _size_of_all(self, size: int) -> int:
        """The size of the whole job's batch, of which this process has `size` samples."""
        return size

    def _uncut(self, traced: Traced, arguments: Any) -> Sized | None:
        """The graph for the whole batch, which is never run. There is none if only a part's size fits."""
        arrays: list[Handle] = []
        structure, ctx = flatten(arguments, arrays), context_of(arrays)
        try:
            if "shape" in traced.guards:
                traced = self._cache.lookup(self, structure, arrays, ctx).traced
            return sized(traced, traced.inputs(arrays, ctx))
        except (AssertionError, MXNetError, ValueError):
            return None

    def _extents(
        self, call: StepInputs, length: int, batch_size: Any, total: int, arguments: Any
    ) -> list[Extent]:
        inputs, own = call.inputs, self._size_of_all(length)
        key = (call.traced.graph, total, *map(spec_of, inputs))
        if not (extents := self._known.get(key)):
            other = self._uncut(call.traced, arguments) if total != own else None
            extents = self._known.add(key, extents_of(call.traced, inputs, own, other))
        if batch_size is None and total > 1 and extents[0] is not Extent.ROWS:
            raise _needs_batch_size(self._size_of_all(total))
        return extents

    def _one_part(self, call: StepInputs) -> tuple[Program, list[Handle]]:
        """The program for a part of the batch, and its inputs."""
        sums = []
        for index, weight, stype in zip(
            call.layout.indices, call.weights, call.layout.grad_stypes, strict=True
        ):
            if stype == "default":
                param, spec = self._state.params[index], spec_of(weight)
                if param not in self._sums or spec_of(self._sums[param]) is not Spec(
                    spec.shape, spec.dtype, spec.ctx
                ):
                    self._sums[param] = planned.full(spec, 0, NDArray)
                sums.append(self._sums[param])
        return call.programs.one_part(call.layout), [*call.inputs, *sums]

    def _of_sums(
        self, call: StepInputs, sparse: Sequence[Sequence[Handle]], losses: Sequence[Handle]
    ) -> StepInputs:
        """The update by the gradients of all parts. After a fault in any, it changes nothing."""
        layout, rows = call.layout, zip(*sparse, strict=True)
        terms = [
            [self._sums[self._state.params[index]]] if stype == "default" else next(rows)
            for index, stype in zip(layout.indices, layout.grad_stypes, strict=True)
        ]
        return self._of_terms(call, terms, fault_carriers(losses), self._options)

    def _of_terms(
        self, call: StepInputs, terms: Sequence[Sequence[Handle]], extra: list[Handle], options: StepOptions
    ) -> StepInputs:
        key, layout = (tuple(map(len, terms)), len(extra), options), call.layout
        programs = self._known.get(key) or self._known.add(key, SumPrograms(*key))
        inputs = [*call.weights, *(each for own in terms for each in own), *extra]
        layout = layout._replace(positions=tuple((at,) for at in range(len(terms))), scales_loss=False)
        return call._replace(programs=programs, numbers=[], inputs=inputs, layout=layout, is_small=True)

    def save_checkpoint(self, directory: Any, number: int, keep: int | None = None) -> None:
        """Write the trainer's parameters, its optimizer and the random state, as checkpoint `number`.

        It appears whole or not at all. Afterwards only the newest `keep` remain, or by default all.

        Args:
            directory: the folder that holds the checkpoints.
        """
        from gluonjax.gluon._training import checkpoints

        checkpoints.save(self._state, directory, number, keep)

    def load_checkpoint(self, directory: Any, number: int | None = None) -> int | None:
        """Resume from the checkpoint `number` in the folder `directory`, by default the newest.

        Returns:
            Its number, or None if there is no checkpoint.
        """
        from gluonjax.gluon._training import checkpoints

        return checkpoints.load(self._state, self._partition, directory, number)

    def _to_lower(self, args: Any, kwargs: Any) -> tuple[Any, Any]:
        arguments = self._own(args, kwargs)
        return arguments if self._options.parts == 1 else cut_batch(arguments, self._options.parts)[-1][0]

    def _rehearsed(
        self, args: Any, kwargs: Any, size: Any
    ) -> tuple[StepInputs, Program, list[Handle], list[Any]]:
        optimizer = self._state.updates.optimizer
        if not is_fused(optimizer):
            name = type(optimizer).__name__
            raise MXNetError(located(f"{name}.update is Python code, so the step is not one program."))
        if self._options.parts > 1:
            call = self._prepare(args, kwargs, 1)
            return call, *self._one_part(call), [*call.numbers, 1.0, 0.0]
        call = self._prepare(args, kwargs, size)
        if call.layout.adds_to_buffers:
            raise MXNetError(
                located('With grad_req="add" the step is not one program. Lower it with "write".')
            )
        scratch = copy.deepcopy(optimizer)  # so that the real one counts no update
        scratch.param_dict = optimizer.param_dict
        return call, *self._whole_step(call, self._plan(call, scratch, Undo()))

    def lower(self, *args: Any, batch_size: float | None = None, **kwargs: Any) -> jax.stages.Lowered:
        """The whole step as one program, on the lowerings that it runs with. No step is taken.

        For a step that accumulates, it is the program of one part.

        Args:
            *args, batch_size, **kwargs: as for a call of the step.
        """
        from gluonjax._execution.xla.engine import lower

        _, program, inputs, numbers = self._rehearsed(*self._to_lower(args, kwargs), batch_size)
        return lower(program, signature_of(inputs, True, len(numbers)))
