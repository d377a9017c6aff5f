"""MXNet's names, as `tests/alias/record_names.py` recorded them, and what stands for each here."""

import functools
import gzip
import json
from importlib import resources

Entry = str | list[str] | None
"""For an imported name its home, as `module` or `module:name`; for a class its own members; or None."""


@functools.lru_cache(2)
def recorded(release: int) -> dict[str, dict[str, Entry]]:
    """The names of each module of MXNet 1.9.1 or 2.0."""
    packed = resources.files(__package__).joinpath(f"mxnet{release}-names.json.gz").read_bytes()
    return json.loads(gzip.decompress(packed))


def home_of(module: str, name: str, release: int) -> str | None:
    """Where one of MXNet's modules imports a name from. Programs take it from there too."""
    entry = recorded(release).get(module, {}).get(name)
    return entry if isinstance(entry, str) and entry != f"{module}.{name}" else None
