"""The one dispatcher. Every array operation, backward step and optimizer update goes through it."""

from collections import Counter
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np

from gluonjax._compiler.hoisting import Hoisted
from gluonjax._compiler.precision import Policy
from gluonjax._compiler.program import Program, operator_program
from gluonjax._compiler.recorded import Backward
from gluonjax._core.context import Context, current_context
from gluonjax._core.dtypes import is_float
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, using_modes
from gluonjax._ops import OPERATORS, Operator
from gluonjax._runtime import rng
from gluonjax._runtime.cell import SYMBOLIC, Cell, Process, host_cell, pending
from gluonjax._runtime.handle import Handle, Leaf, cell_of, is_symbolic, spec_of
from gluonjax._runtime.recovery import mark_lost, were_replaced
from gluonjax._runtime.segments import run_segments
from gluonjax._runtime.shortcuts import note_call, shortcuts, with_steady_numbers
from gluonjax._runtime.steps import Saved, Step, live_source, takes_gradient
from gluonjax._runtime.tracing import add_node, assign_entry

Kind = TypeVar("Kind", bound=Handle)
_NO_ATTRS: Any = MappingProxyType({})


def invoke(
    op: Operator | Program | Backward,
    inputs: Sequence[Handle],
    attrs: Any = _NO_ATTRS,
    kind: type[Kind] = Handle,  # type: ignore[assignment]
    *,
    in_place: bool = False,
    ctx: Context | None = None,
    seed: Any = None,
    **naming: Any,
) -> list[Kind]:
    """Apply an operator: as a graph node when tracing, and otherwise now, on the tape if recording.

    For a program, `attrs` is the list of its runtime numbers. With `in_place` the result is stored
    in the first input. `ctx` places an operator that has no inputs, and `naming` goes to its node.
    """
    trace = modes.trace
    if kind._builds_graphs or (trace is not None and trace.takes_arrays):
        return add_node(op, inputs, attrs, kind, in_place, **naming)
    cells, values, found, any_on_host = [], [], [], False
    for each in inputs:
        cell = each._cell if each._view is None else each._view.read(each)
        cells.append(cell)
        values.append(cell.value)
        found.append(cell.spec)
        any_on_host |= cell.on_host
    specs = tuple(found)
    if SYMBOLIC in specs:
        return add_node(op, inputs, attrs, kind, in_place, **naming)

    key: Any = None
    if cells and type(op) is Operator and not (any_on_host or in_place or modes.recording):
        key = (op, specs, op.reads_mode and modes.training, Policy.everywhere)
        if attrs:
            key += (type(attrs.get("scalar")), *attrs.items())  # 0 must not stand for -0.0
        try:
            shortcut = shortcuts.get(key)
        except TypeError:  # a list among the attributes
            key = shortcut = None
        if shortcut is not None and not Process.is_forked:
            call, extras, spec = shortcut
            try:
                pending[spec.place] = value = call(*values, *extras)[0]
            except (RuntimeError, ValueError):
                if were_replaced(cells, values):
                    return invoke(op, inputs, attrs, kind)
                raise
            return [kind._wrap(Cell(value, spec))]

    program: Program | Backward
    if isinstance(op, Operator):
        # Whether a result is sparse can depend on a number, which then has to be compiled in.
        fixed = callable(op.keeps_zeros) and specs[0].sparse is not None
        program, numbers = operator_program(op, len(cells), attrs, in_place, fixed)
        if not cells and ctx is None:
            ctx = current_context()
    else:
        program, numbers = op, attrs or []
    if type(program) is Program and program.segments:
        return run_segments(invoke, program, inputs, numbers, kind, ctx)
    sources: list[Any] | None = None
    wrt: tuple[int, ...] = ()
    if modes.recording:
        sources = [live_source(each) for each in inputs]
        if not any(sources):
            sources = None
        elif not isinstance(op, Operator) or op.differentiable:
            wrt = tuple(
                [at for at, s in enumerate(sources) if takes_gradient(s) and is_float(specs[at].dtype)]
            )
    executable: Any = program.executable(specs, ctx, modes.training, wrt, numbers)
    if executable.mixes_contexts:
        return _gathered(op, inputs, attrs, kind, in_place, executable)
    if modes.recording:
        for at in executable.tracked:
            check_writable(inputs[at])

    if executable.random and seed is None:
        seed = rng.next_seed(executable.target.ctx)
    if executable.host_node is not None and all([cell.on_host for cell in cells]):
        return _run_on_host(executable, inputs, cells, values, numbers, seed, kind, sources)
    if executable.call is None or Process.is_forked:
        if Process.is_forked and executable.host_node is not None:
            for cell in [cell for cell in cells if not cell.on_host]:
                cell.value, cell.on_host, cell.owned = np.asarray(cell.readable()), True, False
            values = [cell.value for cell in cells]
            return _run_on_host(executable, inputs, cells, values, numbers, seed, kind, sources)
        Process.check_xla()
        with executable.compiling, held:
            if executable.call is None:
                executable.compile(_derived(program, executable.hoisted, cells) if executable.hoisted else ())
    if executable.hoisted:  # what only the derived values need is not uploaded
        arguments = [cells[at].upload() for at in executable.hoisted.still_read]
        arguments += _derived(program, executable.hoisted, cells)
    else:
        arguments = values = [cell.upload() for cell in cells] if any_on_host else values
    extras = executable.extras(numbers, seed)
    if key is not None:
        note_call(key, executable, numbers, extras)
    if not executable.donated:
        try:
            results = executable.call(*arguments, *extras)
        except (RuntimeError, ValueError):
            if type(program) is not Program:  # a backward pass, whose saved values cannot be read anew
                were_replaced((), numbers)
            elif were_replaced(cells, arguments):
                return invoke(op, inputs, attrs, kind, in_place=in_place, ctx=ctx, seed=seed)
            raise
        saved = Saved(executable, cells, values, results, numbers, seed) if wrt else None
        return _deliver(executable, inputs, results, kind, sources, saved)
    if numbers:
        extras = with_steady_numbers(executable, extras)
    _claim(executable.donated, cells, arguments)
    with held:
        held.give_way()
        held.committed = True
        try:
            results = executable.call(*arguments, *extras)
        except BaseException as error:
            mark_lost([cells[at] for at in executable.donated], error)
            raise
        return _deliver(executable, inputs, results, kind, sources, None)


def _gathered(
    op: Any, inputs: Sequence[Handle], attrs: Any, kind: type[Kind], in_place: bool, executable: Any
) -> list[Kind]:
    """Run on copies of the inputs that are on another CPU context."""
    ctx = executable.target.ctx
    local = [each if spec_of(each).ctx == ctx else copy_to(each, ctx, Handle) for each in inputs]
    outputs = invoke(op, local, attrs, kind, in_place=in_place)
    for at in executable.written:
        if local[at] is not inputs[at]:
            with using_modes(modes.recording and at in executable.tracked, modes.training):
                assign(inputs[at], local[at])
    return outputs


def _claim(positions: Sequence[int], cells: Sequence[Cell], values: list[Any]) -> None:
    """Put values that may be overwritten at these positions."""
    uses = None if len(set(cells)) == len(cells) else Counter(cells)
    for at in positions:
        values[at] = cells[at].surrender(uses is None or uses[cells[at]] == 1)


def _derived(program: Any, hoisted: Hoisted, cells: Sequence[Cell]) -> Sequence[Any]:
    """What the program derives from its parameters alone, computed again only after a write."""
    key = (hoisted.identity, [cells[at].version for at in hoisted.positions])
    known, derived = program.prepared
    if known != key:
        read = [cells[at] for at in hoisted.positions]
        values = [cell.value if hoisted.on_host else cell.upload() for cell in read]
        try:
            with held:
                derived = hoisted(values)
        except (RuntimeError, ValueError):
            if were_replaced(read, values):
                return _derived(program, hoisted, cells)
            raise
    program.prepared = (key, derived)
    return derived


def _run_on_host(
    executable: Any,
    inputs: Sequence[Handle],
    cells: Sequence[Cell],
    values: list[Any],
    numbers: Sequence[Any],
    seed: Any,
    kind: type[Kind],
    sources: list[Any] | None,
) -> list[Kind]:
    _claim(executable.written, cells, values)
    results = executable.run_on_host(values, numbers, seed)
    return _deliver(executable, inputs, results, kind, sources, None, on_host=True)


def _deliver(
    executable: Any,
    inputs: Sequence[Handle],
    results: Sequence[Any],
    kind: type[Kind],
    sources: list[Any] | None,
    saved: Saved | None,
    on_host: bool = False,
) -> list[Kind]:
    """Wrap the outputs, record the step, and store what the program wrote."""
    specs, count = executable.results, executable.output_count
    cells = [Cell(value, spec, on_host) for value, spec in zip(results, specs, strict=False)]
    if cells and not on_host:
        pending[specs[0].place] = results[0]
    if executable.compacts:
        cells = [host_cell(c.value.compact(), c.spec.ctx) if c.spec.sparse else c for c in cells]
    step = None if sources is None else Step(sources, specs, saved)
    if saved is not None:
        saved.leases += [cell.lease() for cell in cells]
    if executable.written:
        try:
            _write_back(executable, inputs, cells, step)
        except KeyboardInterrupt:  # doing it again is harmless, and unlike `held` costs other calls nothing
            _write_back(executable, inputs, cells, step)
            raise
    if step is None:
        return [kind._wrap(cell) for cell in cells[:count]]
    return [kind._wrap(cells[output], (step, output)) for output in range(count)]


def _write_back(executable: Any, inputs: Sequence[Handle], cells: Sequence[Cell], step: Step | None) -> None:
    recording = modes.recording
    for output, at in enumerate(executable.written, executable.output_count):
        target = inputs[at]
        if target._view is None and not recording:
            target._cell.adopt(cells[output])
        else:
            tracked = at in executable.tracked
            store(target, cells[output], (step, output) if step and tracked else None, tracked=tracked)


def check_writable(target: Handle) -> None:
    """Refuse to overwrite, while recording, an array whose own gradient is wanted."""
    for handle in (target, None if target._view is None else target._view.base):
        source = None if handle is None else handle._source
        if type(source) is Leaf and source.req != "null":
            raise MXNetError(
                located(
                    "In-place operations (+=, x[:] =, out=) on a parameter, or on an array with an "
                    "attached gradient, are not supported when recording with autograd. Write "
                    "`x = x + y`, or make the change under autograd.pause()."
                )
            )


def store(target: Handle, cell: Cell, source: Any = None, *, tracked: bool = True) -> None:
    """Give `target` the value of a cell that nothing else uses, and while recording its history."""
    if target._view is None:
        target._cell.adopt(cell)
    else:
        target._view.write(target, cell, source, tracked)
    if tracked and modes.recording and type(target._source) is not Leaf:
        target._source = source


def is_traced(*handles: Handle) -> bool:
    """Whether an operation on `handles` would become a graph node."""
    trace = modes.trace
    return (trace is not None and trace.takes_arrays) or any(map(is_symbolic, handles))


def copy_to(handle: Handle, ctx: Context | None, kind: type[Kind]) -> Kind:
    """An independent array with the same value, on `ctx`. Gradients flow back through it."""
    if is_traced(handle):
        return invoke(OPERATORS["_copy"], [handle], kind=kind)[0]
    cell = cell_of(handle)
    copy, home = cell.share(ctx), cell.spec.ctx
    source = live_source(handle) if modes.recording else None
    if source is None:
        return kind._wrap(copy)

    def send_back(gradients: Sequence[Any]) -> list[Handle]:
        return [copy_to(gradients[0], home, Handle)]

    return kind._wrap(copy, (Step([source], [copy.spec], send_back), 0))


def assign(target: Handle, value: Handle) -> None:
    """`target[:] = value`, for a value of the same shape and dtype."""
    if is_traced(target, value):
        assign_entry(target, value)
        return
    wanted, given = spec_of(target), spec_of(value)
    if (wanted.shape, wanted.dtype) != (given.shape, given.dtype):
        raise MXNetError(
            located(
                f"A result of shape {given.shape} and dtype {given.dtype} cannot be stored in an "
                f"array of shape {wanted.shape} and dtype {wanted.dtype}."
            )
        )
    if modes.recording:
        check_writable(target)
    if given.stype != wanted.stype:
        (value,) = invoke(OPERATORS["cast_storage"], [value], {"stype": wanted.stype}, Handle)
    copy = copy_to(value, wanted.ctx, Handle)
    store(target, copy._cell, copy._source)
