"""Cells whose values are spread over a mesh."""

from functools import partial
from typing import Any

import jax
from jax.sharding import NamedSharding

from gluonjax._cluster import processes
from gluonjax._cluster.arrays import distributed, from_parts
from gluonjax._core.sparse import RowSparse
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import HOST, MESH
from gluonjax._runtime.cell import Cell
from gluonjax._runtime.planned import Plan, give_plan, is_large, plan_of


def spread_cell(whole: Any, spec: Spec) -> Cell:
    return Cell(whole, spec, MESH)


def take_over(cell: Cell, other: Cell, shared: bool) -> None:
    """`adopt`, which keeps the cell's context. The value is `shared` if other cells take it too."""
    cell.write(other.value, other.spec.on(cell.spec.ctx), other.place, owned=not shared)


def with_every_row(cell: Cell) -> None:
    """Make a row-sparse value store every row, so that its rows can be partitioned."""
    if cell.spec.stype == "row_sparse" and cell.spec.sparse.indices is not None:
        if is_large(cell.spec.shape) and not len(cell.readable().stored()[0]):
            give_plan(cell, Plan(0), "row_sparse")
            return
        whole = RowSparse.whole(cell.download())
        cell.write(whole, Spec.of(whole, cell.spec.ctx), HOST)


def _common_plan(cell: Cell, sharding: NamedSharding) -> Plan | None:
    """The cell's plan with the first process's seed, unless any process has made the values already."""
    plan = plan_of(cell)
    if sharding.is_fully_addressable or cell.place is MESH or not is_large(cell.spec.shape):
        return plan
    notes = (0, 0, 0) if plan is None else (1, *plan.seed)
    rows = processes.meet("put a large array on the mesh", *notes, details=cell.spec.shape)
    return plan._replace(seed=tuple(rows[0, 1:].tolist())) if plan and rows[:, 0].all() else None


def on_mesh(cell: Cell, sharding: NamedSharding) -> Any:
    """The cell's value with this sharding, in which the cell then keeps it."""
    if cell.place is not MESH or any(each.sharding != sharding for each in jax.tree.leaves(cell.value)):
        if (plan := _common_plan(cell, sharding)) is None:
            cell.move(distributed(cell.readable(), sharding), MESH)
        else:
            whole = from_parts(partial(plan.part, cell.spec), cell.spec.shape, cell.spec.dtype, sharding)
            cell.move(RowSparse.whole(whole) if cell.spec.sparse else whole, MESH)
        if not sharding.is_fully_addressable:  # it may now be another process's value
            cell.write(cell.value, cell.spec, MESH, cell.owned)
    return cell.value
