"""Totals of a profile's events, laid out as MXNet's are."""

import json
from collections import defaultdict
from collections.abc import Iterable

from gluonjax._core.errors import BadArgument
from gluonjax.profiler._recording import TraceEvent

_FIGURES = ("Count", "Total", "Min", "Max", "Avg")
_HEADER = ("Total Count", "Time (ms)", "Min Time (ms)", "Max Time (ms)", "Avg Time (ms)")
Totals = dict[str, dict[str, dict[str, float]]]


def check_options(format: str, sort_by: str, ascending: bool) -> None:
    choices = {
        "format": (format, ("table", "json")),
        "sort_by": (sort_by, ("total", "avg", "min", "max", "count")),
        "ascending": (ascending, (False, True)),
    }
    for name, (value, allowed) in choices.items():
        if value not in allowed:
            raise BadArgument(f"{name} is one of {', '.join(map(repr, allowed))}, not {value!r}.")


def totals(events: Iterable[TraceEvent], sort_by: str, ascending: bool) -> Totals:
    """By category and name. As in MXNet, a counter's values are divided by 1,000 like microseconds."""
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for event in events:
        if event["ph"] != "i":
            value = event["args"][event["name"]] if event["ph"] == "C" else event["dur"]
            samples[event["cat"], event["name"]].append(value / 1e3)
    rows = {
        key: dict(zip(_FIGURES, (len(all), sum(all), min(all), max(all), sum(all) / len(all)), strict=True))
        for key, all in samples.items()
    }
    found: Totals = {category: {} for category, _ in sorted(rows)}
    for category, name in sorted(rows, key=lambda key: rows[key][sort_by.title()], reverse=not ascending):
        found[category][name] = rows[category, name]
    return found


def as_json(found: Totals) -> str:
    return json.dumps({"Time": found, "Memory": {}, "Unit": {"Time": "ms", "Memory": "kB"}}, indent=4)


def as_table(found: Totals) -> str:
    lines = ["", "Profile Statistics:"]
    for category, entries in found.items():
        rows = [("Name", *_HEADER), ("----", *("-" * len(title) for title in _HEADER))]
        for name, figures in entries.items():
            rows.append((name, str(figures["Count"]), *(f"{figures[key]:.4f}" for key in _FIGURES[1:])))
        width = max(25, *(len(row[0]) for row in rows))
        lines += [category, "=" * 17]
        lines += [row[0].ljust(width) + "".join(f" {cell:>16}" for cell in row[1:]) for row in rows] + [""]
    return "\n".join(lines)
