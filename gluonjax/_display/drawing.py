"""Boxes in a column as SVG. Edges that pass other boxes run beside it, so no layout program is needed."""

from collections.abc import Sequence

from gluonjax._display.folding import Box
from gluonjax._display.tables import markup
from gluonjax._graph.inference import Inference
from gluonjax._graph.ir import Entry

_WIDTH, _HEIGHT, _STEP, _LANE = 260, 32, 44, 9
_COLOURS = {"input": "#2a9d8f", "Conv": "#e76f51", "Dense": "#e76f51", "FullyConnected": "#e76f51"}
_COLOURS |= {"Norm": "#9b72cf", "Activation": "#e0b020", "ReLU": "#e0b020", "Pool": "#3a86c8"}


def _edges(boxes: Sequence[Box]) -> tuple[set[tuple[int, int]], dict[int, Entry]]:
    """Which box reads which, and the value that each gives."""
    home = {node: at for at, box in enumerate(boxes) for node in box.nodes}
    edges, gives = set(), {at: Entry(box.nodes[-1]) for at, box in enumerate(boxes)}
    for node, target in home.items():
        for entry in node.inputs:
            if (source := home.get(entry.node, target)) < target:
                edges.add((source, target))
                gives[source] = entry
    return edges, gives


def _box(box: Box, top: int, shape: Sequence[int | None] | None) -> str:
    colour = next((colour for word, colour in _COLOURS.items() if word in box.kind), "#8a94a0")
    sizes = (
        "" if shape is None else "\N{MULTIPLICATION SIGN}".join(str("?" if n is None else n) for n in shape)
    )
    return (
        f'<g transform="translate(1 {top})"><rect width="{_WIDTH}" height="{_HEIGHT}" rx="6" fill="{colour}" '
        f'fill-opacity=".2" stroke="{colour}"/>'
        f'<text x="9" y="14" font-weight="600">{markup(box.kind, max(34 - len(sizes), 16))}</text>'
        f'<text x="{_WIDTH - 9}" y="14" text-anchor="end">{markup(sizes, 22)}</text>'
        f'<text x="9" y="27" font-size="10" opacity=".75">{markup(box.name, 42)}</text></g>'
    )


def draw(boxes: Sequence[Box], facts: Inference) -> str:
    """Each box must come after those that it reads."""
    edges, gives = _edges(boxes)
    paths, lanes = [], list[set[int]]()
    for source, target in sorted(edges, key=lambda edge: (edge[1] - edge[0], edge)):
        start, end = 1 + source * _STEP, 1 + target * _STEP
        if target == source + 1:
            paths.append(f"M{_WIDTH // 2} {start + _HEIGHT}V{end}m-3 -5l3 5l3 -5")
            continue
        span = set(range(source, target))
        lane = next((at for at, taken in enumerate(lanes) if not taken & span), len(lanes))
        lanes += [set()] * (lane == len(lanes))
        lanes[lane] |= span
        out = 8 + lane * _LANE
        paths.append(f"M{_WIDTH + 1} {start + 22}h{out}q6 0 6 6V{end + 4}q0 6 -6 6h-{out}m5 -3l-5 3l5 3")
    width, height = _WIDTH + 10 + _LANE * len(lanes), len(boxes) * _STEP - (_STEP - _HEIGHT) + 2
    shapes = "".join(_box(box, 1 + at * _STEP, facts[gives[at]].shape) for at, box in enumerate(boxes))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} '
        f'{height}" fill="currentColor" font-size="11" role="img" aria-label="The graph">'
        f'<path d="{"".join(paths)}" fill="none" stroke="currentColor" opacity=".6"/>{shapes}</svg>'
    )
