"""Reading the collectives of a compiled program."""

import math
import re

_COLLECTIVE = r"= (.*?) (all-gather|all-reduce|all-to-all|reduce-scatter|collective-\w+)(?:-start)?\("


def collectives(compiled):
    """The kind and the bytes of each array that a collective gives one device."""
    return [
        (kind, max(int(bits or 8), 8) // 8 * math.prod(map(int, re.findall(r"\d+", sizes))))
        for results, kind in re.findall(_COLLECTIVE, compiled.as_text())
        for bits, sizes in re.findall(r"[a-z]+(\d*)\[([\d,]*)\]", results)
    ]
