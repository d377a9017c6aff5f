"""What `Trainer.compile(mesh=)` returns: one step on many devices, in one process or several."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jax.sharding import NamedSharding

from gluonjax._compiler.mesh import MeshExecutable, divides
from gluonjax._compiler.precision import Policy
from gluonjax._compiler.program import Program
from gluonjax._core.cache import BoundedCache
from gluonjax._core.dtypes import is_wide
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.modes import modes
from gluonjax._core.spec import Spec
from gluonjax._runtime import processes, rng, spread
from gluonjax._runtime.cell import Process, host_cell, pending
from gluonjax._runtime.dispatch import store
from gluonjax._runtime.handle import Handle, cell_of, spec_of
from gluonjax._runtime.recovery import mark_lost
from gluonjax._runtime.trace_cache import flatten, unflatten
from gluonjax.gluon._compiled_step import CompiledStep, _Call
from gluonjax.gluon._partition import Partition
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._fused import is_fused

if TYPE_CHECKING:
    from gluonjax.gluon.trainer import Trainer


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
        mesh, axis = self._sharding.mesh, self._sharding.spec[0]
        own = mesh.local_mesh.shape[axis]
        if self._own_size % own:
            problem = f"This process's batch of {self._own_size} does not divide over its {own} devices"
            raise MXNetError(located(f"{problem} on the mesh's axis {axis!r}. Use a multiple of {own}."))
        return self._own_size * mesh.shape[axis] // own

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

    def result(self, whole: Any, spec: Spec) -> NDArray:
        """Of an output that is split, a process gets the rows of its own samples."""
        if self._is_shared and not spec.sparse and not whole.is_fully_replicated:
            return NDArray._wrap(host_cell(spread.own_rows(whole), spec.ctx))
        return NDArray._wrap(spread.spread_cell(whole, spec))


class MeshStep(CompiledStep):
    """Call it on a batch to take one training step, which all devices of the mesh share."""

    _partition: Partition

    def __init__(
        self,
        trainer: Trainer,
        fn: Callable[..., Any],
        max_norm: float | None,
        ignore_stale: bool,
        partition: Partition,
    ) -> None:
        super().__init__(trainer, fn, max_norm, ignore_stale)
        self._partition = partition
        self._executables: BoundedCache[Any, MeshExecutable] = BoundedCache(64)
        found = len({device.process_index for device in partition.mesh.devices.flat})
        if found < processes.count() and (found > 1 or trainer._workers is not None):
            problem = f"The mesh has devices of {found} of the job's {processes.count()} processes"
            raise MXNetError(located(f"{problem}. Make it from jax.devices(), which lists those of all."))

    def _runs_as_one_program(self, weights: Sequence[Handle]) -> bool:
        if is_fused(self._trainer.optimizer) and self._trainer._amp_loss_scaler is None:
            return True
        if self._partition.has_rules:
            raise MXNetError(
                located(
                    "Partition rules are not supported with loss scaling, or with an optimizer whose "
                    "update is Python code: either needs whole gradients on one device. Use bfloat16, and a "
                    "built-in optimizer or an optax transformation."
                )
            )
        return False

    def _executable(
        self, call: _Call, batch: _Batch, program: Program, inputs: Sequence[Handle], numbers: Sequence[Any]
    ) -> MeshExecutable:
        partition, partitioned = self._partition, self._partition.by_cell(self._trainer)
        even = divides(batch.size, partition.batch)
        shardings: list[NamedSharding] = []
        uneven = []
        for at, array in enumerate(inputs):
            sharding = partitioned.get(id(array._cell)) if array._view is None else None
            if sharding is not None:
                spread.with_every_row(array._cell)
            elif id(array) in batch.split and even:
                sharding = partition.batch
            elif id(array) in batch.split:
                uneven.append(at)
            shardings.append(sharding or partition.everywhere)
        specs = tuple(map(spec_of, inputs))
        key = (program, specs, tuple(shardings), batch.size, tuple(uneven), Policy.everywhere)
        if key not in self._executables:
            returned = len(call.traced.graph.outputs) - len(call.traced.written)
            layout = (shardings, partition.batch, batch.size, uneven, returned)
            program.report(specs, True, ())
            return self._executables.add(key, MeshExecutable(program, specs, len(numbers), *layout))
        return self._executables[key]

    def _seed(self, executable: MeshExecutable) -> np.ndarray | None:
        if not executable.random:
            return None
        seed = rng.next_seed(executable.target.ctx)
        if executable.batch.is_fully_addressable:
            return seed
        return processes.meet("draw random numbers", *seed.tolist())[0]

    def _run(
        self, call: _Call, batch: _Batch, program: Program, inputs: Sequence[Handle], numbers: Sequence[Any]
    ) -> list[NDArray]:
        Process.check_xla()
        executable = self._executable(call, batch, program, inputs, numbers)
        shared = not executable.batch.is_fully_addressable
        if shared and any(id(inputs[at]) in batch.split for at in executable.written):
            problem = "Writing to the batch is not supported on a mesh of several processes"
            raise MXNetError(located(f"{problem}. Write `x = x + y` for `x += y`."))
        function = executable.call or executable.compile()
        # An argument is used once, so only what stays for the next step keeps its place on the mesh.
        cells = [cell_of(a).share() if id(a) in batch.arguments else cell_of(a) for a in inputs]
        values = list(map(spread.on_mesh, cells, executable.shardings))
        uses = Counter(cells)
        for at in executable.donated:
            values[at] = spread.surrendered(cells[at], values[at], uses[cells[at]] == 1)
        extras = executable.extras(numbers, self._seed(executable))
        held.give_way()
        held.committed = True
        with processes.noticing_losses():
            try:
                results = function(*values, *extras)
            except BaseException as error:
                mark_lost([cells[at] for at in executable.donated], error)
                raise
            for output, at in enumerate(executable.written, executable.output_count):
                if inputs[at]._view is None:
                    spread.overwrite(inputs[at]._cell, results[output])
                else:
                    store(inputs[at], spread.spread_cell(results[output], executable.results[output]))
            pending[executable.results[0].place] = results[0]
            # The devices of a CPU share its threads, and steps that queue up could wait for each other.
            if executable.target.platform == "cpu":
                jax.block_until_ready(results)
        return list(map(batch.result, results[: executable.output_count], executable.results))

    def __call__(self, *args: Any, batch_size: float | None = None, **kwargs: Any) -> Any:
        batch = _Batch(args, kwargs, self._partition)
        call = self._prepare(batch.args, batch.kwargs, batch_size)
        return self._take(call, partial(self._run, call, batch))

    def lower(self, *args: Any, batch_size: float | None = None, **kwargs: Any) -> jax.stages.Lowered:
        """The whole step as one program. Once compiled, its figures are those of one device."""
        batch = _Batch(args, kwargs, self._partition)
        call, program, inputs, numbers = self._rehearsed(batch.args, batch.kwargs, batch_size)
        return self._executable(call, batch, program, inputs, numbers).lower()
