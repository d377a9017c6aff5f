"""What `Trainer.compile(mesh=)` returns: one step on many devices, in one process or several."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.sharding import NamedSharding

from gluonjax._cluster import processes
from gluonjax._cluster.arrays import own_rows
from gluonjax._core.dtypes import is_wide
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.spec import Spec
from gluonjax._execution import mesh
from gluonjax._execution.kernel import MeshLayout
from gluonjax._execution.program import Program
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._ops import OPERATORS
from gluonjax._runtime import spread
from gluonjax._runtime.calls import signature_of
from gluonjax._runtime.cell import host_cell
from gluonjax._runtime.dispatch import CallOptions, invoke
from gluonjax._runtime.handle import Handle, cell_of, offset_of, spec_of, storage_of
from gluonjax._runtime.recovery import Undo
from gluonjax._tracing.arguments import flatten, unflatten
from gluonjax.gluon._training.compiled_step import CompiledStep, Run, StepInputs
from gluonjax.gluon._training.partition import Partition
from gluonjax.gluon._training.state import TrainState
from gluonjax.gluon._training.step_programs import StepOptions
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._fused import is_fused

_UNCLIPPED = StepOptions(None, ignore_stale=False, parts=1, returns_norm=False)


@functools.lru_cache(maxsize=32)
def _all_finite(count: int) -> Program:
    inputs, op = [variable("gradient") for _ in range(count)], OPERATORS["multi_all_finite"]
    return Program(Graph([Entry(Node(op, map(Entry, inputs), op.parse({})))], inputs))


class _Batch:
    """A call's arguments, as arrays of the whole job. Those as long as the first are split."""

    def __init__(self, args: Any, kwargs: Any, partition: Partition) -> None:
        if modes.trace is not None:
            raise MXNetError(located("A compiled step cannot be called inside a traced function."))
        given: list[Handle] = []
        structure = flatten((args, kwargs), given)
        self._sharding = partition.batch
        self._is_shared = not self._sharding.is_fully_addressable
        self._own_size = spec_of(given[0]).shape[0] if given and spec_of(given[0]).shape else 0
        self.size = self._own_size
        if self._is_shared:
            self.size = self._size_of_all([spec_of(each) for each in given])
        self.split: set[int] = set()
        """The ids of the arrays that have a row for each sample."""
        arrays = [self._of_all(each) for each in given]
        self.arguments = set(map(id, arrays))
        self.args, self.kwargs = unflatten(structure, arrays)

    def _size_of_all(self, specs: Sequence[Spec]) -> int:
        details = [(spec.shape[1:], spec.dtype) for spec in specs]
        sizes = processes.meet("take a step", self._own_size, details=details)[:, 0].tolist()
        if len(set(sizes)) > 1:
            problem = f"The processes have batches of {sizes} samples, which must be equal"
            raise MXNetError(located(f"{problem}. Discard the last batch, or pad it."))
        devices, axis = self._sharding.mesh, self._sharding.spec[0]
        own = devices.local_mesh.shape[axis]
        if self._own_size % own:
            problem = f"This process's batch of {self._own_size} does not divide over its {own} devices"
            raise MXNetError(located(f"{problem} on the mesh's axis {axis!r}. Use a multiple of {own}."))
        return self._own_size * devices.shape[axis] // own

    def _of_all(self, array: Handle) -> Handle:
        spec = spec_of(array)
        if spec.shape[:1] != (self._own_size,) or (spec.sparse and not self._is_shared):
            return array
        if spec.sparse:
            problem = f"A {spec.stype} batch is not supported on a mesh of several processes"
            raise MXNetError(located(f"{problem}. Pass ids to an Embedding, or a dense array."))
        if self._is_shared:
            shape = (self.size, *spec.shape[1:])
            with jax.enable_x64(is_wide(spec.dtype)):
                whole = jax.make_array_from_process_local_data(
                    self._sharding, cell_of(array).download(), shape
                )
            array = array._wrap(spread.spread_cell(whole, Spec(shape, spec.dtype, spec.ctx)))
        self.split.add(id(array))
        return array

    def own_part(self, output: NDArray) -> NDArray:
        """Of an output that is split, a process gets the rows of its own samples."""
        cell = cell_of(output)
        if not self._is_shared or cell.spec.sparse or cell.value.is_fully_replicated:
            return output
        rows = host_cell(own_rows(cell.value), cell.spec.ctx)
        rows.faults = cell.faults
        return NDArray._wrap(rows)


class MeshStep(CompiledStep):
    """Call it on a batch to take one training step, which all devices of the mesh share."""

    _partition: Partition

    def __init__(
        self,
        state: TrainState,
        fn: Callable[..., Any],
        options: StepOptions,
        partition: Partition,
    ) -> None:
        super().__init__(state, fn, options)
        self._partition = partition
        found = len({device.process_index for device in partition.mesh.devices.flat})
        if found < processes.count() and (found > 1 or state.workers is not None):
            problem = f"The mesh has devices of {found} of the job's {processes.count()} processes"
            raise MXNetError(located(f"{problem}. Make it from jax.devices(), which lists those of all."))

    def _runs_as_one_program(self, call: StepInputs) -> bool:
        if self._can_be_one_program(call):
            return True
        if self._partition.has_rules:
            raise MXNetError(
                located(
                    "Partition rules are not supported with loss scaling, with grad_req='add', or with an "
                    "optimizer whose update is Python code: each needs whole gradients on one device. Use "
                    "bfloat16, grad_req='write', and a built-in optimizer or an optax transformation."
                )
            )
        return False

    def _apply(self, call: StepInputs, gradients: Sequence[NDArray], run: Run, undo: Undo) -> None:
        """With loss scaling the host reads one flag, and the update stays on the mesh."""
        scaler, optimizer = self._state.scaler, self._state.updates.optimizer
        if scaler is None or call.layout.adds_to_buffers or not is_fused(optimizer):
            super()._apply(call, gradients, run, undo)
            return
        update = self._of_terms(call, [[each] for each in gradients], [], _UNCLIPPED)
        if not scaler.skips(not run(update, _all_finite(len(gradients)), gradients, ())[0].asscalar()):
            run(update, *self._whole_step(update, self._plan(update, optimizer, undo)))

    def _layout_of(self, call: StepInputs, batch: _Batch, inputs: Sequence[Handle]) -> MeshLayout:
        partition, partitioned = self._partition, self._partition.by_cell()
        if partition.has_rules:
            partitioned |= {id(storage_of(total)): partition.of(param) for param, total in self._sums.items()}
        even = mesh.divides(batch.size, partition.batch)
        shardings: list[NamedSharding] = []
        uneven = []
        for at, array in enumerate(inputs):
            sharding = partitioned.get(id(storage_of(array))) if offset_of(array) is None else None
            if sharding is not None:
                spread.with_every_row(cell_of(array))
            elif id(array) in batch.split and even:
                sharding = partition.batch
            elif id(array) in batch.split:
                uneven.append(at)
            shardings.append(sharding or partition.everywhere)
        returned = call.programs.count
        arguments = frozenset(at for at, array in enumerate(inputs) if id(array) in batch.arguments)
        return MeshLayout(tuple(shardings), partition.batch, batch.size, tuple(uneven), returned, arguments)

    def _size_of_all(self, size: int) -> int:
        devices = self._partition.mesh
        return size * devices.shape[devices.axis_names[0]] // devices.local_mesh.shape[devices.axis_names[0]]

    def _ready(self, args: Any, kwargs: Any, batch_size: Any) -> tuple[StepInputs, Run]:
        batch = _Batch(args, kwargs, self._partition)

        def run(call: StepInputs, program: Program, inputs: Sequence[Handle], numbers: Sequence[Any]) -> Any:
            layout = self._layout_of(call, batch, inputs)
            # A call reads all its values first, which would make the whole of a table that has none yet.
            for at, sharding in enumerate(layout.shardings if self._partition.has_rules else ()):
                if at not in layout.arguments and not sharding.is_fully_replicated:
                    spread.on_mesh(cell_of(inputs[at]), sharding)
            options = CallOptions(mesh=layout)
            return list(map(batch.own_part, invoke(program, inputs, numbers, NDArray, options=options)))

        return self._prepare(batch.args, batch.kwargs, batch_size), run

    def lower(self, *args: Any, batch_size: float | None = None, **kwargs: Any) -> jax.stages.Lowered:
        """The whole step as one program. Once compiled, its figures are those of one device."""
        batch = _Batch(*self._to_lower(args, kwargs), self._partition)
        call, program, inputs, numbers = self._rehearsed(batch.args, batch.kwargs, batch_size)
        layout = self._layout_of(call, batch, inputs)
        return mesh.lower(program, signature_of(inputs, True, len(numbers))._replace(mesh=layout))
