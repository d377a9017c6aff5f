"""Bringing a call's inputs to where its kernel wants them, and claiming those that it overwrites."""

from collections import Counter
from collections.abc import Sequence

import jax

from gluonjax._core.interrupts import held
from gluonjax._core.process import Process
from gluonjax._execution.kernel import HOST, MESH, Derived, Kernel, MeshLayout, Value
from gluonjax._runtime.cell import Cell, copied
from gluonjax._runtime.recovery import were_replaced
from gluonjax._runtime.spread import on_mesh


def placed(
    kernel: Kernel, cells: Sequence[Cell], mesh: MeshLayout | None, weights: Sequence[int]
) -> list[Value]:
    """`weights` are the inputs that later calls will want in the same place."""
    if kernel.place is HOST:
        return _on_host(cells)
    Process.check_xla()
    if mesh is not None:
        own = [cell.share() if at in mesh.arguments else cell for at, cell in enumerate(cells)]
        return list(map(on_mesh, own, mesh.shardings))
    # What only the derived values need is not uploaded.
    read = range(len(cells)) if (derived := kernel.derived) is None else derived.still_read
    staying = {*weights, *kernel.written}
    values = [cells[at].upload() if at in staying else cells[at].for_one_call() for at in read]
    return values if derived is None else [*values, *_derived(derived, cells)]


def _on_host(cells: Sequence[Cell]) -> list[Value]:
    before = [cell.value for cell in cells]
    try:
        return [cell.on_host() for cell in cells]
    except RuntimeError:  # another thread's step may have taken an input
        if were_replaced(cells, before):
            return _on_host(cells)
        raise


def _derived(derived: Derived, cells: Sequence[Cell]) -> Sequence[Value]:
    """They are computed again only after a write."""
    read = [cells[at] for at in derived.positions]
    versions = [cell.version for cell in read]
    if (known := derived.known(versions)) is not None:
        return known
    values = [cell.value if cell.place is derived.place is HOST else cell.upload() for cell in read]
    try:
        with held:
            return derived.derive(values, versions)
    except (RuntimeError, ValueError):
        if were_replaced(read, values):
            return _derived(derived, cells)
        raise


def claim(kernel: Kernel, cells: Sequence[Cell], values: list[Value]) -> None:
    """Put a copy in place of each donated value that anything else could notice being overwritten."""
    uses = None if len(set(cells)) == len(cells) else Counter(cells)
    may_raise = jax.debug_infs.value  # JAX then raises after it has taken the memory
    for at in kernel.donated:
        cell = cells[at]
        is_seen = cell.value is not values[at] or not cell.is_free() or (uses is not None and uses[cell] > 1)
        if is_seen or may_raise:
            values[at] = copied(values[at], cell.spec, kernel.place is MESH)
