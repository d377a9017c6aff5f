"""The mode in which a call runs now: read the cells, find the kernel, place the inputs, call, and deliver."""

from collections.abc import Sequence
from operator import attrgetter
from typing import cast

import jax

from gluonjax._core.dtypes import is_float
from gluonjax._core.errors import MXNetError, current_origin, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes, using_modes
from gluonjax._core.process import Process
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import DEVICE, HOST, MESH, Kernel, Seed, Value
from gluonjax._ops import OPERATORS, Operator
from gluonjax._ops.facts import Attrs
from gluonjax._runtime import rng
from gluonjax._runtime.calls import Call, operator_call, program_call
from gluonjax._runtime.cell import Cell, host_cell, pending, replace_values
from gluonjax._runtime.dispatch import (
    Arguments,
    Callee,
    CallOptions,
    Kind,
    assign,
    check_writable,
    copy_to,
    invoke,
    is_trained,
    store,
)
from gluonjax._runtime.faults import Fault, Faults, flag_of, joined, owe, raise_any
from gluonjax._runtime.handle import Handle, active_trace, is_symbolic, leaf_of, spec_of
from gluonjax._runtime.placing import claim, placed
from gluonjax._runtime.recovery import mark_lost, were_replaced
from gluonjax._runtime.segments import run_segments
from gluonjax._runtime.steps import Backward, Saved, Source, Step, live_source, takes_gradient

_NO_NUMBERS: Sequence[float] = ()
_view_of = attrgetter("_view")


class Running:
    """Every operator, block, backward pass, update and mesh step runs through `apply`."""

    def apply(
        self, op: Callee, inputs: Sequence[Handle], attrs: Arguments, kind: type[Kind], options: CallOptions
    ) -> list[Kind]:
        cells, values, specs, faults, on_host = _read(inputs)
        sources, wrt = _histories(op, inputs, specs) if modes.recording else (None, ())
        if wrt and (rows := _as_lookup(op, inputs, attrs, kind, options)) is not None:
            return rows
        if faults:
            faults = _unless_awaited(op, inputs, faults, options)
        if type(op) is Backward:
            program, numbers, kernel = op.saved.program, _NO_NUMBERS, op.saved.kernel.backward(op.heads)
        else:
            find = operator_call if isinstance(op, Operator) else program_call
            program, numbers, tiers = call = find(op, attrs, (specs, wrt, faults != ()), options)  # type: ignore[arg-type]
            if tiers is None:
                return self._in_parts(call, inputs, kind, options)
            kernel = tiers.kernel(program, on_host)
        if kernel.written and modes.recording:
            for at in kernel.tracked:
                check_writable(inputs[at])

        if not _are_in_place(kernel, cells, on_host):
            values.clear()  # a large array is freed while it is uploaded, if nothing refers to it
            values = placed(kernel, cells, options.mesh, wrt or program.parameters)
        if type(op) is Backward:
            values, faults = values + op.saved.residuals, joined(op.saved.faults, faults)
        elif faults and kernel.guarded:
            values.append(flag_of(faults, kernel))
        seed = (rng.next_seed(kernel.ctx) if options.seed is None else options.seed) if kernel.draws else None

        debugs = modes.debugs_nans or jax.debug_nans.value
        if kernel.donated and not debugs:
            with held:
                claim(kernel, cells, values)
                results = overwriting(kernel, numbers, seed, cells, values)
                if kernel.place is DEVICE and not (
                    faults or kernel.compacts or modes.recording or any(map(_view_of, inputs))
                ):
                    return deliver_update(kernel, list(map(cells.__getitem__, kernel.written)), results, kind)
                return _deliver(kernel, inputs, results, kind, sources, None, faults)
        try:
            if debugs:
                from gluonjax._runtime.nans import Evidence, run_checked

                results = run_checked(kernel, values, Evidence(program, inputs, numbers, seed, op))
            else:
                results = kernel.run(values, numbers, seed)
        except (RuntimeError, ValueError):
            # Another thread's step may have taken an input. A backward pass cannot read its own anew.
            if were_replaced(() if type(op) is Backward else cells, values):
                return self.apply(op, inputs, attrs, kind, options._replace(seed=seed))
            raise
        saved = Saved(program, kernel, specs, wrt, cells, values, results, numbers, seed) if wrt else None
        if debugs and saved is not None:
            saved.origin = current_origin()
        return _deliver(kernel, inputs, results, kind, sources, saved, faults)

    def _in_parts(
        self, call: Call, inputs: Sequence[Handle], kind: type[Kind], options: CallOptions
    ) -> list[Kind]:
        """Run a program segment by segment, or on copies of the inputs that are on another CPU context."""
        if call.program.segments:
            return run_segments(call.program, inputs, call.numbers, kind, options.ctx)
        ctx = spec_of(inputs[0]).ctx
        local = [each if spec_of(each).ctx == ctx else copy_to(each, ctx, Handle) for each in inputs]
        before = [(each._cell.version, each._source) for each in local]
        outputs = self.apply(call.program, local, call.numbers, kind, options)
        for given, own, (version, source) in zip(inputs, local, before, strict=True):
            if own is not given and own._cell.version != version:
                with using_modes(modes.recording and own._source is not source, modes.training):
                    assign(given, own)
        return outputs

    def assign(self, target: Handle, value: Handle) -> None:
        if is_symbolic(target) or is_symbolic(value):
            active_trace()  # raises, since the array has outlived its trace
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
            (value,) = self.apply(
                OPERATORS["cast_storage"], [value], {"stype": wanted.stype}, Handle, CallOptions()
            )
        copy = copy_to(value, wanted.ctx, Handle)
        store(target, copy._cell, copy._source)


def _read(inputs: Sequence[Handle]) -> tuple[list[Cell], list[Value], tuple[Spec, ...], Faults, list[bool]]:
    """The inputs' cells, values, specs and faults, and for each whether it is on the host."""
    cells, values, specs, on_host = [], [], [], []
    faults: Faults = ()
    for each in inputs:
        cell = each._cell if each._view is None else each._view.read(each)
        cells.append(cell)
        place, value = cell.place, cell.value  # together, since another thread may be uploading the value
        on_host.append(place is HOST)
        values.append(value)
        specs.append(cell.spec)
        if cell.faults:
            faults = joined(faults, cell.faults)
    return cells, values, tuple(specs), faults, on_host


def _are_in_place(kernel: Kernel, cells: Sequence[Cell], on_host: Sequence[bool]) -> bool:
    if kernel.place is HOST:
        return all(on_host)
    if kernel.place is not DEVICE or kernel.derived is not None or Process.is_forked or any(on_host):
        return False
    return all([cell.place is DEVICE for cell in cells])


def _histories(
    op: Callee, inputs: Sequence[Handle], specs: Sequence[Spec]
) -> tuple[list[Source] | None, tuple[int, ...]]:
    """Where the inputs come from, if the tape follows any, and which of them take a gradient."""
    sources = [live_source(each) for each in inputs]
    if not any(sources):
        return None, ()
    if isinstance(op, Operator) and not op.differentiable:
        return sources, ()
    return sources, tuple(
        [at for at, s in enumerate(sources) if takes_gradient(s) and is_float(specs[at].dtype)]
    )


def _as_lookup(
    op: Callee, inputs: Sequence[Handle], attrs: Arguments, kind: type[Kind], options: CallOptions
) -> list[Kind] | None:
    """If the call reads rows of a table whose gradient is row-sparse, its result by a lookup."""
    if type(op) is not Operator or op.row_mode is None or options.in_place or len(inputs) != 2:
        return None
    table, ids = inputs
    if (leaf := leaf_of(table)) is None or leaf.grad is None or spec_of(leaf.grad).stype != "row_sparse":
        return None
    shape = spec_of(table).shape
    if (mode := op.row_mode(op.with_defaults(op.parse(cast(Attrs, attrs))), shape)) is None:
        return None
    (checked,) = invoke(OPERATORS["_row_ids"], [ids], {"rows": shape[0], "mode": mode}, Handle)
    return invoke(OPERATORS["_rows"], [checked, table], {}, kind)


def _unless_awaited(op: Callee, inputs: Sequence[Handle], faults: Faults, options: CallOptions) -> Faults:
    """An update that is written by hand cannot be guarded, and nor can a mesh step. They wait to know."""
    by_hand = options.in_place and ((isinstance(op, Operator) and op.state) or is_trained(inputs[0]))
    if by_hand or options.mesh is not None:
        raise_any(faults)
        return ()
    return faults


def overwriting(
    kernel: Kernel, numbers: Sequence[float], seed: Seed | None, cells: Sequence[Cell], values: list[Value]
) -> Sequence[Value]:
    """Call a kernel that takes its inputs' memory. From here to the end of `held`, Ctrl-C has to wait."""
    held.give_way()
    held.committed = True
    try:
        return kernel.run(values, numbers, seed)
    except BaseException as error:
        mark_lost([cells[at] for at in kernel.donated], error)
        raise


def _deliver(
    kernel: Kernel,
    inputs: Sequence[Handle],
    results: Sequence[Value],
    kind: type[Kind],
    sources: list[Source] | None,
    saved: Saved | None,
    faults: Faults,
) -> list[Kind]:
    """Wrap the outputs, record the step, and store what the program wrote."""
    specs, place = kernel.results, kernel.place
    if specs and place is not HOST:
        pending[specs[0].place] = results[0]
    if len(results) == 1 and sources is None and not (kernel.written or kernel.compacts):  # most calls
        return [kind._wrap(Cell(results[0], specs[0], place, True, faults))]
    cells = [Cell(value, spec, place) for value, spec in zip(results, specs, strict=False)]
    if faults or kernel.checks:
        faults = _pass_on(kernel, inputs, cells, results[-1], faults)
    if kernel.compacts:
        cells = [host_cell(c.readable().compact(), c.spec.ctx) if c.spec.sparse else c for c in cells]
    step = None if sources is None else Step(sources, specs, saved)
    if saved is not None:
        saved.faults = faults
        saved.leases += [cell.lease() for cell in cells]
    if kernel.written:
        try:
            _write_back(kernel, inputs, cells, step)
        except (KeyboardInterrupt, SystemExit):  # doing it again is harmless, and cheaper than `held`
            _write_back(kernel, inputs, cells, step)
            raise
    if step is None:
        return [kind._wrap(cell) for cell in cells[: kernel.output_count]]
    return [kind._wrap(cells[output], (step, output)) for output in range(kernel.output_count)]


def deliver_update(
    kernel: Kernel, targets: Sequence[Cell], results: Sequence[Value], kind: type[Kind]
) -> list[Kind]:
    """The same, under `held`, for a call on sound inputs that has overwritten these cells, which are many."""
    count, specs, faults = kernel.output_count, kernel.results, _own_faults(kernel, results[-1])
    pending[specs[0].place] = results[0]
    owe(faults)
    try:
        replace_values(targets, results[count:], specs[count:])
    except (KeyboardInterrupt, SystemExit):  # one that insists is not held
        replace_values(targets, results[count:], specs[count:])
        raise
    return [kind._wrap(Cell(results[at], specs[at], DEVICE, True, faults)) for at in range(count)]


def _own_faults(kernel: Kernel, last: Value) -> Faults:
    report = kernel.report(last) if kernel.checks else None
    return () if report is None else (Fault(*report, None if kernel.place is MESH else kernel.ctx),)


def _pass_on(
    kernel: Kernel, inputs: Sequence[Handle], cells: Sequence[Cell], last: Value, earlier: Faults
) -> Faults:
    """Give the results their faults. What is written under a guard is as sound as it was."""
    own = _own_faults(kernel, last)
    faults = joined(earlier, own)
    for cell in cells[: kernel.output_count]:
        cell.faults = faults
    for cell, at in zip(cells[kernel.output_count :], kernel.written, strict=True):
        cell.faults = inputs[at]._cell.faults if kernel.guarded else earlier
        if cell.spec.sparse and cell.place is HOST:  # what NumPy has left as it was has its old capacity
            cell.spec = Spec.of(cell.value, cell.spec.ctx)
    if kernel.written:
        owe(faults if kernel.guarded else own)
    return faults


def _write_back(kernel: Kernel, inputs: Sequence[Handle], cells: Sequence[Cell], step: Step | None) -> None:
    recording = modes.recording
    for output, at in enumerate(kernel.written, kernel.output_count):
        target = inputs[at]
        if target._view is None and not recording:
            target._cell.adopt(cells[output])
        else:
            tracked = at in kernel.tracked
            store(target, cells[output], (step, output) if step and tracked else None, tracked=tracked)


Handle._mode = RUNNING = Running()
