"""Writes the lists at the end of docs/operators.md from the operator table: `python -m tests.ops.listing`."""

import inspect
from collections import defaultdict

from gluonjax._ops import OPERATORS
from gluonjax._ops.absent import ABSENT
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


def _labels(op):
    """The names by which a user calls an operator."""
    for name in (op.name, *op.aliases):
        if name.startswith(("_contrib_", "_image_", "_linalg_")):
            yield name[1:].replace("_", ".", 1)
        elif name.startswith("_random_") and name.endswith("_like"):
            yield name.replace("_random_", "random.")
        elif not name.startswith("_"):
            yield name


def _code(names):
    return ", ".join(f"`{name}`" for name in names)


def current_page():
    families, internal, hinted = defaultdict(list), [], defaultdict(list)
    for op in sorted(set(OPERATORS.values()), key=lambda op: (op.name.lstrip("_").lower(), op.name)):
        labels = list(_labels(op))
        if not labels:
            internal += [] if op.name.startswith(("_np", "_jax_numpy")) else [op.name]
            continue
        summary = " ".join(inspect.getdoc(op.function).split("\n\n")[0].split())
        summary = summary.replace("|", r"\|")
        family = op.function.__module__.split(".")[2]
        families[family].append(f"| {_code(labels)} | {summary} |")
        for hint in op.hints:
            if hint != "ctx" or op.inputs:  # without inputs, it places the result
                hinted[hint].append(labels[0])
    lines = [*_coverage(), "", "## Tuning hints", "", "These attributes are accepted and change nothing.", ""]
    lines += ["| attribute | operators |", "|---|---|"]
    lines += [f"| `{hint}` | {_code(names)} |" for hint, names in sorted(hinted.items())]
    for family, rows in sorted(families.items()):
        lines += ["", f"## {family.capitalize()}", "", "| operator | result |", "|---|---|", *rows]
    lines += ["", "## Internal", "", "These stand behind Python's operators, indexing and saved graphs."]
    lines += ["The `_scalar` ones accept `is_int` as a hint.", "", f"{_code(internal)}.", ""]
    return "\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *lines])


if __name__ == "__main__":
    PAGE.write_text(current_page())
