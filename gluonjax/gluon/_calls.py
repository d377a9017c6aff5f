"""What blocks note of their calls, for a display that runs nothing. A compiled call notes nothing here."""

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from gluonjax._core.modes import modes
from gluonjax._graph.ir import Entry, next_serial
from gluonjax._runtime.handle import Handle, is_symbolic, spec_of
from gluonjax._runtime.trace_cache import flatten


class Call(NamedTuple):
    """A block's call in a trace. The nodes that it made have serials from `start` to `end`."""

    block: weakref.ref[Any]
    start: int
    end: int
    outputs: list[Entry]


def _entry(handle: Handle) -> Entry | None:
    """What a handle stands for, if that takes no new node."""
    cell, view = handle._cell, handle._view
    if not is_symbolic(handle) or (view is not None and view._version != cell.version):
        return None
    return (cell if view is None else view._snapshot).value


def run_in_trace(block: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    trace, start = modes.trace, next_serial()
    trace.blocks.add(block)
    output = block._run(args, kwargs)
    arrays: list[Handle] = []
    flatten(output, arrays)
    entries = [entry for each in arrays if (entry := _entry(each)) is not None]
    trace.calls.append(Call(weakref.ref(block), start, next_serial(), entries))
    return output


def noted(block: Any, args: Sequence[Any], output: Any) -> Any:
    """`output`, after noting the specs of an imperative call's first input and first output."""
    first = output[0] if type(output) in (list, tuple) and output else output
    if args and isinstance(args[0], Handle) and isinstance(first, Handle) and not is_symbolic(first):
        block.__dict__["_latest_specs"] = (spec_of(args[0]), spec_of(first))
    return output
