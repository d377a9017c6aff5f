"""Linux limits a process's memory maps. Compiled code takes a few for each loop, and XLA crashes without."""

from pathlib import Path


def are_left(count: int) -> bool:
    """Whether this many more maps can be made."""
    try:
        limit = int(Path("/proc/sys/vm/max_map_count").read_text())
        return Path("/proc/self/maps").read_bytes().count(b"\n") + count <= limit
    except OSError:  # other systems have no such limit
        return True
