"""Folding a graph's nodes into few enough boxes to read."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gluonjax._core.text import common_prefix
from gluonjax._graph.ir import Node

MOST_BOXES = 28


class Box(NamedTuple):
    """Nodes that are drawn as one."""

    name: str
    kind: str
    nodes: Sequence[Node]


def box_of(nodes: Sequence[Node]) -> Box:
    """Named by what the nodes' names share, or else after the last."""
    kinds = Counter(node.op.name if node.op else "input" for node in nodes)
    if len(nodes) == 1:
        return Box(nodes[0].name, next(iter(kinds)), nodes)
    shared = common_prefix([node.name for node in nodes]).rpartition("_")[0]
    kind = ", ".join(kinds) if len(nodes) <= 3 else f"{len(nodes):,} operators"
    return Box(f"{shared}_*" if shared else f"up to {nodes[-1].name}", kind, nodes)


def at_most(boxes: Sequence[Box], limit: int = MOST_BOXES) -> list[Box]:
    """The boxes at both ends, and between them one for the rest."""
    if len(boxes) <= limit:
        return list(boxes)
    half = (limit - 1) // 2
    return [*boxes[:half], box_of([node for box in boxes[half:-half] for node in box.nodes]), *boxes[-half:]]


def _necks(operators: Sequence[Node], inputs: Sequence[Node]) -> list[int]:
    """The positions before which the graph narrows to the value of one node."""
    last_use = {entry.node: at for at, node in enumerate(operators) for entry in node.inputs}
    necks, reach = [], last_use.get(inputs[0], 0) if inputs else 0
    for at, node in enumerate(operators):
        if reach <= at:
            necks.append(at + 1)
        reach = max(reach, last_use.get(node, at))
    return necks


def by_structure(nodes: Sequence[Node], inputs: Sequence[Node]) -> list[Box]:
    """A box for each node or, if those are too many, for each run of branches that part and join again."""
    operators = [node for node in nodes if node.op]
    room = MOST_BOXES - min(len(inputs), MOST_BOXES // 2)
    runs = [[node] for node in operators]
    if len(runs) > room:
        runs = [operators[a:b] for a, b in pairwise(sorted({0, *_necks(operators, inputs), len(operators)}))]
        if len(runs) < 4:  # long skips, as in a U-Net, leave no necks
            size = -(-len(operators) // room)
            runs = [operators[at : at + size] for at in range(0, len(operators), size)]
    if len(runs) > room:  # an activation or a normalization goes with what it follows
        joined = runs[:1]
        for run in runs[1:]:
            op = run[0].op
            if len(run) == 1 and op and (op.elementwise or op.name.endswith(("Norm", "ReLU", "Dropout"))):
                joined[-1] += run
            else:
                joined.append(run)
        runs = joined
    return at_most([*(box_of([node]) for node in inputs), *map(box_of, runs)])
