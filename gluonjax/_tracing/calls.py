"""What blocks note of their calls, for a display that runs nothing. A compiled call notes nothing here."""

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from gluonjax._core.modes import modes
from gluonjax._graph.ir import Entry, next_serial
from gluonjax._runtime.handle import Handle, cell_of, is_symbolic, spec_of
from gluonjax._tracing.arguments import flatten


class BlockCall(NamedTuple):
    """A block's call in a trace. The nodes that it made have serials from `start` to `end`."""

    block: weakref.ref[Any]
    start: int
    end: int
    outputs: list[Entry]


def _entry(handle: Handle) -> Entry | None:
    """What a handle stands for, if that takes no new node."""
    if not is_symbolic(handle) or (handle._view is not None and handle._view.version != handle._cell.version):
        return None
    return cell_of(handle).value


def run_in_trace(block: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    trace, start = modes.trace, next_serial()
    trace.blocks.add(block)
    output = block._run(args, kwargs)
    arrays: list[Handle] = []
    flatten(output, arrays)
    entries = [entry for each in arrays if (entry := _entry(each)) is not None]
    trace.calls.append(BlockCall(weakref.ref(block), start, next_serial(), entries))
    return output


def noted(block: Any, args: Sequence[Any], output: Any) -> Any:
    """`output`, after noting the specs of an imperative call's first input and first output."""
    first = output[0] if type(output) in (list, tuple) and output else output
    if args and isinstance(args[0], Handle) and isinstance(first, Handle) and not is_symbolic(first):
        block.__dict__["_latest_specs"] = (spec_of(args[0]), spec_of(first))
    return output
