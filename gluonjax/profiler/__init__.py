"""Where time goes, by block and operator, and why a block was compiled again."""

from gluonjax._core.public import publish as _publish
from gluonjax._tracing.history import Compilation
from gluonjax.profiler._annotations import Counter, Domain, Event, Frame, Marker, Task, scope
from gluonjax.profiler._compilations import compilations, why_recompiled
from gluonjax.profiler._control import (
    dump,
    dump_profile,
    dumps,
    pause,
    profiler_set_config,
    profiler_set_state,
    resume,
    set_config,
    set_kvstore_handle,
    set_state,
    start,
    stop,
)

__all__ = [
    "Compilation",
    "Counter",
    "Domain",
    "Event",
    "Frame",
    "Marker",
    "Task",
    "compilations",
    "dump",
    "dump_profile",
    "dumps",
    "pause",
    "profiler_set_config",
    "profiler_set_state",
    "resume",
    "scope",
    "set_config",
    "set_kvstore_handle",
    "set_state",
    "start",
    "stop",
    "why_recompiled",
]

_publish(globals())
