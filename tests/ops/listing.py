"""Writes the lists at the end of docs/operators.md from the operator table: `python -m tests.ops.listing`."""

from collections import defaultdict

from gluonjax._ops import OPERATORS
from gluonjax._ops.absent import ABSENT
from manual.reference import labels
from tests.ops.rows import MXNET_OPERATORS
from tests.support import ROOT

PAGE = ROOT / "docs" / "operators.md"
MARK = "<!-- The rest is generated: python -m tests.ops.listing -->"
ARRAYS_ONLY = ("_cvcopyMakeBorder", "_cvimdecode", "_cvimread", "_cvimresize", "_imdecode")
"""These read and edit image files, and are no part of graphs."""


def mxnet_operators():
    """The names of each operator of MXNet 1.9.1, under its own."""
    return {names[0]: names for names in map(str.split, MXNET_OPERATORS.read_text().splitlines())}


def _coverage():
    theirs = mxnet_operators()
    lines = [
        "",
        "## Coverage",
        "",
        f"MXNet 1.9.1 has {len(theirs)} operators, not counting backward passes.",
        "",
    ]
    lines += ["| operators | count |", "|---|---|"]
    present = [name for name in theirs if name in OPERATORS]
    for_numpy = sum(name.startswith("_np") for name in present)
    lines += [
        f"| in `nd` and `sym` | {len(present) - for_numpy} |",
        f"| behind `np` and `npx` | {for_numpy} |",
    ]
    lines += [f"| in `nd` only, for image files | {len(ARRAYS_ONLY)} |", f"| absent | {len(ABSENT)} |", ""]
    lines += [
        "Calling an absent one, or loading a graph that has one, is an `MXNetError` with its reason.",
        "",
    ]
    lines += ["| absent | because |", "|---|---|"]
    for reason in dict.fromkeys(ABSENT.values()):
        lines.append(f"| {_code(name for name in ABSENT if ABSENT[name] == reason)} | {reason}. |")
    return lines


def _code(names):
    return ", ".join(f"`{name}`" for name in names)


def current_page():
    hinted = defaultdict(list)
    for op in sorted(set(OPERATORS.values()), key=lambda op: (op.name.lstrip("_").lower(), op.name)):
        for hint in op.hints:
            if hint != "ctx" or op.inputs:  # without inputs, it places the result
                hinted[hint] += list(labels(op))[:1]
    lines = [*_coverage(), "", "## Tuning hints", "", "These attributes are accepted and change nothing.", ""]
    lines += ["| attribute | operators |", "|---|---|"]
    lines += [f"| `{hint}` | {_code(names)} |" for hint, names in sorted(hinted.items()) if names]
    lines += ["| `is_int` | the `_scalar` operators that stand behind Python's own |", ""]
    return "\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *lines])


if __name__ == "__main__":
    PAGE.write_text(current_page())
