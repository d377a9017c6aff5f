"""Checkpoints of a TrainState, by Orbax. Each process writes and reads the parts that its devices hold.

The arrays go to Orbax. All else is a states file, in which a name stands for each array.
"""

import base64
import copy
import io
import operator
from pathlib import Path
from typing import Any

import numpy as np

from gluonjax._cluster import processes
from gluonjax._core.context import Context
from gluonjax._core.dtypes import as_dtype, is_wide
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import off_the_record
from gluonjax._core.sparse import RowSparse, dense
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import MESH
from gluonjax._formats.files import Unreadable, path_of
from gluonjax._formats.states import read_states
from gluonjax._runtime import rng, spread
from gluonjax._runtime.cell import Cell, host_cell
from gluonjax._runtime.handle import Handle, cell_of, spec_of
from gluonjax.gluon._parameters.parameter import Parameter, merge_shapes
from gluonjax.gluon._training.partition import Partition
from gluonjax.gluon._training.state import TrainState
from gluonjax.gluon._training.trainer_states import new_positions, restore_states, scaling_of
from gluonjax.ndarray import NDArray
from gluonjax.optimizer._groups import Grouped, parts_of
from gluonjax.optimizer._optax import OptaxOptimizer
from gluonjax.optimizer._states import Saved, mapped
from gluonjax.optimizer._updates import Updates

_VERSION = 1
_STATE = "state-"


def _orbax() -> Any:
    try:
        import orbax.checkpoint
    except ImportError as error:
        advice = "pip install 'gluonjax[checkpoints]'"
        raise MXNetError(located(f"Checkpoints need Orbax: {advice}.")) from error
    return orbax.checkpoint


def _manager(directory: Any, **options: Any) -> Any:
    orbax, path = _orbax(), path_of(directory)
    settings = orbax.CheckpointManagerOptions(enable_async_checkpointing=False, **options)
    return orbax.CheckpointManager(Path(path).absolute(), options=settings)


def _context(state: TrainState) -> Context:
    return state.params[0].list_ctx()[0]


def _for_orbax(array: Handle) -> Any:
    cell = cell_of(array)
    if cell.spec.stype == "csr":
        raise MXNetError(located("A csr parameter is not supported in a checkpoint. Use save_parameters()."))
    cell.verify()
    # Orbax works on threads of its own, where JAX would narrow 64-bit values.
    if cell.place is MESH and cell.spec.nbytes and not is_wide(cell.spec.dtype):
        return dense(cell.value)
    return cell.download()


def save(state: TrainState, directory: Any, number: int, keep: int | None) -> None:
    number, params = operator.index(number), state.params
    if number < 0 or (keep is not None and operator.index(keep) < 1):
        raise ValueError(located(f"number must be at least 0 and keep at least 1, not {number} and {keep}."))
    arrays: dict[str, Handle] = {f"weight-{at}": param._mean() for at, param in enumerate(params)}
    owners: dict[str, int | None] = {name: at for at, name in enumerate(arrays)}
    places: dict[Parameter | None, int] = {param: at for at, param in enumerate(params)}
    known = {id(array): places.get(owner) for array, owner in state.states_with_owners()}

    def named(value: Any) -> Any:
        if not isinstance(value, Handle):
            return value
        name = f"{_STATE}{len(arrays)}"
        arrays[name], owners[name] = value, known.get(id(value))
        return name

    by_name, stream = Updates(copy.copy(state.updates.optimizer)), io.BytesIO()
    by_name.states = mapped(state.updates.states, named)
    if isinstance(by_name.optimizer, Grouped):
        by_name.optimizer.optimizers = list(map(copy.copy, by_name.optimizer.optimizers))
    for part in parts_of(by_name.optimizer):
        if isinstance(part, OptaxOptimizer):
            part.state_arrays = mapped(part.state_arrays, named)
    by_name.writer([param.name for param in params], run=scaling_of(state))(stream)
    specs = {name: spec_of(array) for name, array in arrays.items()}
    position = rng.position(_context(state))
    about = {
        "version": _VERSION,
        "arrays": {name: [s.shape, s.dtype.name, s.stype, owners[name]] for name, s in specs.items()},
        "states": base64.b64encode(stream.getvalue()).decode(),
        "random": processes.meet("save a checkpoint", *position, details=number).tolist(),
    }
    args, values = _orbax().args, {name: _for_orbax(array) for name, array in arrays.items()}
    with processes.noticing_losses(), _manager(directory, max_to_keep=keep) as manager:
        if (latest := manager.latest_step()) is not None and latest >= number:
            problem = f"'{directory}' already has checkpoint {latest}, so {number} would not be the newest"
            raise MXNetError(located(f"{problem}. Resume with load_checkpoint(), or use another folder."))
        contents = args.Composite(arrays=args.PyTreeSave(values), about=args.JsonSave(about))
        manager.save(number, args=contents, force=True)


def _check_weight(param: Parameter, shape: tuple[int, ...], dtype: str, stype: str) -> None:
    param.list_ctx()  # fails if it was never initialized
    own = as_dtype(param.dtype).name
    if merge_shapes(param._shape, shape) is None or (own, param._stype) != (dtype, stype):
        problem = f"{param.name!r} is {stype} {dtype} {shape}, and not {param._stype} {own} {param.shape}"
        raise Unreadable(f"it is of another model: {problem}")


def _cell(value: Any, stype: str, ctx: Context) -> Cell:
    on_host = isinstance(value, np.ndarray | np.generic)
    value = np.array(value) if on_host else value
    value = RowSparse.whole(value) if stype == "row_sparse" else value
    return host_cell(value, ctx) if on_host else spread.spread_cell(value, Spec.of(value, ctx))


def _restore(state: TrainState, partition: Partition | None, manager: Any, number: int) -> None:
    orbax, params = _orbax(), state.params
    about = manager.restore(number, args=orbax.args.Composite(about=orbax.args.JsonRestore()))["about"]
    if about["version"] != _VERSION:
        versions = f"version {about['version']!r:.20}, and this gluonjax reads {_VERSION}"
        raise Unreadable(f"its format has {versions}. Upgrade gluonjax")
    states, optimizer, names, run = read_states(io.BytesIO(base64.b64decode(about["states"])))
    moved = new_positions(names, state)
    owners = {at: params[moved.get(at, at)] for at in range(len(params))}
    shapes = {}
    for at, param in owners.items():
        shape, dtype, stype, _ = about["arrays"][f"weight-{at}"]
        shapes[param] = tuple(shape)
        _check_weight(param, shapes[param], dtype, stype)

    def request(shape: list[int], dtype: str, stype: str, owner: int | None) -> Any:
        if partition is None or is_wide(as_dtype(dtype)):
            return orbax.RestoreArgs(restore_type=np.ndarray)
        param = None if owner is None else owners[owner]
        if param is not None:
            param.shape = shapes[param]
        return orbax.ArrayRestoreArgs(sharding=partition.following(param, tuple(shape)))

    requests = {name: request(*entry) for name, entry in about["arrays"].items()}
    wanted = orbax.args.Composite(arrays=orbax.args.PyTreeRestore(restore_args=requests))
    values, ctx = manager.restore(number, args=wanted)["arrays"], _context(state)
    cells = {name: _cell(values[name], entry[2], ctx) for name, entry in about["arrays"].items()}

    def filled(value: Any) -> Any:
        return NDArray._wrap(cells[value]) if isinstance(value, str) and value in cells else value

    for at, param in owners.items():
        if param._data is None:
            param.shape = shapes[param]
            param._set_value(NDArray._wrap(cells[f"weight-{at}"]), param.list_ctx())
    for part in optimizer.fields.get("optimizers", [optimizer]):
        if "state_arrays" in part.fields:
            part.fields["state_arrays"] = mapped(part.fields["state_arrays"], filled)
    restore_states(state, Saved(mapped(states, filled), optimizer, names, run))
    for at, param in owners.items():
        for array in param._values():
            spread.take_over(cell_of(array), cells[f"weight-{at}"], shared=len(param._ctx_list) > 1)
    if processes.rank() < len(about["random"]):
        rng.move_to(ctx, *about["random"][processes.rank()])


def load(state: TrainState, partition: Partition | None, directory: Any, number: int | None) -> int | None:
    folder = Path(path_of(directory))
    if folder.exists() and not folder.is_dir():
        raise MXNetError(located(f"Checkpoints are kept in a folder, and '{directory}' is a file."))
    processes.meet("load a checkpoint", details=number)
    with processes.noticing_losses(), off_the_record(), _manager(folder, create=False) as manager:
        found = sorted(manager.all_steps()) if folder.exists() else []
        if number is not None and number not in found:
            raise MXNetError(located(f"'{directory}' has no checkpoint {number}. It has {found}."))
        if not found:
            return None
        number = found[-1] if number is None else number
        try:
            _restore(state, partition, manager, number)
        except MXNetError:
            raise
        except Exception as error:  # Orbax and TensorStore report damage by many types, this one included
            reason = str(error) if isinstance(error, Unreadable) else f"it is damaged ({error!r:.200})"
            raise MXNetError(
                located(f"Cannot load checkpoint {number} in '{directory}': {reason}.")
            ) from error
    return number
