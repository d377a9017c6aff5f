"""Comparing each route with gluonjax's eager one, and counting what was really compared."""

import tempfile
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

import numpy as np

import gluonjax as mx
from tests.programs import running
from tests.programs.generator import generate
from tests.programs.program import describe, features, may_skip_parameters
from tests.programs.shrinking import shrink

TOLERANCE = 2e-5
"""Of an array's largest element, or of 1 if that is more."""
ROUNDINGS = 3
"""An ill-conditioned program may be off by this many times what one rounding of its inputs does."""
NUDGES = 3


class Route(NamedTuple):
    name: str
    run: Callable
    """Takes a program and a prefix for files, and gives what it saw."""
    refusal: Callable = lambda program: None
    """Words of the error with which the route must refuse a program, if it must."""
    hides: Callable = lambda program, key: False
    """Whether the route cannot show this, or differs in it by design."""
    is_asked: Callable = lambda program: True
    excuses: tuple = ()
    """Words of the errors with which it may refuse any program."""
    reference: Callable | None = None
    """Gives the eager answers, if the route changes the program or its inputs."""
    changed: Callable = lambda program: program
    """The program that it really runs, for a report."""


def graph_refusal(program):
    return "cannot write in place to an array from outside" if "outer write" in features(program) else None


def export_refusal(program):
    if graph_refusal(program):
        return graph_refusal(program)
    if "write to an input" in features(program):
        return "writes to its input"
    return "assigns through an index array" if "index array write" in features(program) else None


def hidden_in_a_step(program, key):
    """A compiled step leaves the gradient buffers alone: the weights show what the gradients were."""
    return key[1] in ("gradient", "storage", "rows") or (
        key[1] in ("output", "input") and "step" not in key[0]
    )


def hidden_in_a_file(program, key):
    """An imported table has a dense gradient, as in MXNet, so a lazy optimizer moves all its rows."""
    name, options = running.optimizer_of(program)
    is_lazy = name == "adam" or ("momentum" in options and options.get("lazy_update", True))
    has_table = any(member.startswith("embed") for member in program.members)
    if key[1] in ("storage", "rows"):
        return str(key[2]).startswith("embed")
    return has_table and is_lazy and not key[0].startswith(("at first", "step 0"))


def _exported_and_imported(program, prefix):
    running.export(mx, program, prefix)
    return running.imported(mx, program, prefix)


ROUTES = [
    Route("hybridized", lambda program, _: running.hybridized(mx, program), graph_refusal),
    Route("compiled", lambda program, _: running.compiled(mx, program), graph_refusal, hidden_in_a_step),
    Route("imported", _exported_and_imported, export_refusal, hidden_in_a_file),
]


class Disagreement(NamedTuple):
    kind: str
    """What must stay the same while the program shrinks."""
    detail: str


def _error(found, wanted):
    return abs(found - wanted).max(initial=0) / abs(wanted).max(initial=1)


def _differs(found, wanted, tolerance=TOLERANCE):
    if isinstance(wanted, str):
        return found != wanted
    if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
        return True
    if not np.isfinite(wanted).all():  # an infinity would make any error small enough
        return True
    return not _error(found, wanted) <= tolerance


def _sensitivity(route, program, reference):
    """How far the eager answers move when each input and weight goes to a neighbouring float."""
    exact, chance, moves = running.numbers, np.random.RandomState(0), [0]

    def nudged(*arguments):
        values = exact(*arguments)
        return np.nextafter(values, chance.choice([-1, 1], values.shape).astype(values.dtype))

    for _ in range(NUDGES):
        with mock.patch.object(running, "numbers", nudged):
            seen = route.reference(program) if route.reference else running.eager(mx, program)
        numeric = (key for key in reference if key[1] not in ("storage", "rows"))
        moves += [_error(seen[key], reference[key]) for key in numeric]
    return max(moves)


def _compare(route, program, reference, counts):
    refusal, tolerance = route.refusal(program), TOLERANCE
    reference = reference if route.reference is None else route.reference(program)
    try:
        with tempfile.TemporaryDirectory() as folder:
            seen = route.run(program, f"{folder}/net")
    except Exception as error:
        if any(words in str(error) for words in ([refusal] if refusal else route.excuses)):
            counts[route.name, "refused"] += 1
            return None
        return Disagreement(type(error).__name__, str(error)[:1500])
    if refusal:
        return Disagreement("no refusal", f"expected an error with {refusal!r}")
    for key, wanted in reference.items():
        if route.hides(program, key):
            continue
        if key not in seen and key[1] == "resized":  # a file may refuse a shape
            counts[route.name, "refused shapes"] += key[2] == 0
            continue
        counts[route.name, "other shapes"] += key[1:] == ("resized", 0)
        if key not in seen:
            # A file lacks the inputs and parameters that no output depends on.
            if key[1] != "output" and (may_skip_parameters(program) or key[2] in program.inputs):
                continue
            return Disagreement("missing", str(key))
        is_first_miss = tolerance == TOLERANCE and _differs(seen[key], wanted, tolerance)
        # A program that magnifies one rounding beyond the tolerance has no answer that is so exact.
        if is_first_miss and (moved := _sensitivity(route, program, reference)) > TOLERANCE:
            tolerance = ROUNDINGS * moved
            counts[route.name, "ill-conditioned"] += 1
        if _differs(seen[key], wanted, tolerance):
            return Disagreement(key[1], f"{key} is\n{seen[key]}\nand eagerly\n{wanted}")
        counts[route.name, "arrays"] += 1
        counts[route.name, "gradients"] += key[1] == "gradient" and key[2] != "gain" and bool(np.any(wanted))
    counts[route.name, "ran"] += 1
    counts[route.name, "trained"] += any(key[1] == "weight" for key in seen)
    return None


def _shrunk(route, program, kind):
    def disagreement(candidate):
        if not route.is_asked(candidate):
            return None
        try:
            reference = running.eager(mx, candidate)
        except NameError:  # a variable was moved out of its scope
            return None
        return _compare(route, candidate, reference, Counter())

    program = shrink(program, lambda candidate: getattr(disagreement(candidate), "kind", None) == kind)
    return program, disagreement(program)


def check(seeds, routes=ROUTES, shrinks=3, report=print):
    """Gives the counts, and a text for each disagreement. The first `shrinks` of those are made small."""
    counts, failures = Counter(), []
    for seed in seeds:
        program = generate(seed)
        counts.update(("feature", name) for name in features(program))
        try:
            reference = running.eager(mx, program)
        except Exception as error:
            failures.append(f"eager raised {error!r}\n{describe(program)}")
            report(failures[-1])
            continue
        counts.update([("eager", "ran"), ("eager", "trained")])
        for route in routes:
            if route.is_asked(program) and (found := _compare(route, program, reference, counts)):
                small, found = (
                    _shrunk(route, program, found.kind) if len(failures) < shrinks else (program, found)
                )
                text = describe(route.changed(small))
                failures.append(f"{route.name} disagrees: {found.kind}\n{text}\n{found.detail}\n")
                report(failures[-1])
    return counts, failures


def summary(counts):
    columns = ("ran", "trained", "refused", "arrays", "gradients", "other shapes", "refused shapes")
    columns += ("ill-conditioned",)
    routes = dict.fromkeys(name for name, _ in counts if name != "feature")
    lines = [f"{name}: " + ", ".join(f"{counts[name, each]} {each}" for each in columns) for name in routes]
    used = sorted((name, count) for (kind, name), count in counts.items() if kind == "feature")
    return "\n".join([*lines, "programs with " + ", ".join(f"{name} {count}" for name, count in used)])
