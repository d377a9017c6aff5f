"""What the dispatcher remembers of a call, so that the next one like it costs less."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonjax._compiler.executable import Executable
from gluonjax._compiler.program import keys_are_exact
from gluonjax._core.cache import BoundedCache
from gluonjax._core.spec import Spec
from gluonjax._runtime.cell import host_cell


class Shortcut(NamedTuple):
    call: Callable[..., Any]
    extras: Sequence[Any]
    """The runtime numbers, on the device: uploading them would take as long as the call."""
    result: Spec


_STEADY_CALLS = 3
shortcuts: BoundedCache[Any, Shortcut | None] = BoundedCache(4096)


def note_call(key: Any, executable: Executable, numbers: Sequence[Any], extras: Sequence[np.ndarray]) -> None:
    """Make a shortcut when a call comes for the second time, since many numbers never do."""
    if key not in shortcuts:
        shortcuts.add(key, None)
        return
    plain = not (executable.random or executable.written or executable.has_sparse)
    if plain and executable.call is not None and len(executable.results) == 1 and keys_are_exact(numbers):
        uploaded = [host_cell(each, executable.target.ctx).upload() for each in extras]
        shortcuts[key] = Shortcut(executable.call, uploaded, executable.results[0])


def with_steady_numbers(executable: Executable, extras: list[Any]) -> list[Any]:
    """`extras`, with numbers that keep coming, as a constant learning rate does, already on the device."""
    key, (known, count, uploaded) = extras[0].tobytes() + extras[1].tobytes(), executable.latest_numbers
    if key != known:
        count, uploaded = 0, ()
    elif count == _STEADY_CALLS:
        uploaded = [host_cell(each, executable.target.ctx).upload() for each in extras[:2]]
    executable.latest_numbers = key, count + 1, uploaded
    return [*uploaded, *extras[len(uploaded) :]]
