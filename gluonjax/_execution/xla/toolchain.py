"""Whether this machine can build the lowerings in C. Asking loads nothing of XLA's engine."""

import functools
import os
import shlex
import shutil
import sys


class Library:
    was_needed = False
    """Whether this process has paid for building it, or would have without a cache."""


@functools.cache
def c_compiler() -> tuple[str, ...]:
    """Its command, or nothing on a machine that has none or that the lowerings are not written for."""
    command = tuple(shlex.split(os.environ.get("CC", ""))) or ("cc",)
    is_suitable = sys.platform == "linux" and os.uname().machine == "x86_64"
    return command if is_suitable and shutil.which(command[0]) else ()
