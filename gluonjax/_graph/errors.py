"""Turning an operator's failure into an error that a Gluon user can act on."""

from collections.abc import Sequence

from gluonjax._core.errors import BadIndex, BadShape, MXNetError, current_origin, located
from gluonjax._graph.ir import REQUIRES, Node
from gluonjax._ops.facts import Conflict, Fact, show_shape

OPERATOR_FAILURES = (ValueError, TypeError, IndexError, ZeroDivisionError, NotImplementedError)
"""What a rule or JAX raises when the inputs or attributes do not suit an operator."""


def operator_error(node: Node, inputs: Sequence[Fact], cause: Exception) -> MXNetError:
    """Names the operator, its inputs, the block and the user's line."""
    named = list(zip(node.input_names, inputs, strict=True))
    problem = str(cause).strip().rstrip(".")
    if isinstance(cause, Conflict):
        culprit = next((name for name, fact in named if fact is cause.fact), "the output")
        problem = f"{culprit} {problem}"
    lines = [f"{node.op.name if node.op else node.name}: {problem}."]
    if requirement := node.annotations.get(REQUIRES):
        lines = [f"This graph holds only if {requirement}. Export the block again for these inputs."]
    if named:
        shown = (f"{n} {show_shape(f.shape)} {f.dtype or ''}".rstrip() for n, f in named[:8])
        lines.append(f"  inputs: {', '.join(shown)}{', ...' if len(named) > 8 else ''}")
    now = current_origin()
    message = located("\n".join(lines), node.origin or now)
    if node.origin is not None and node.origin[1:4] != now[1:4]:
        message += f"\n  called at {now.place()}"
    if isinstance(cause, IndexError):
        return BadIndex(message)
    return BadShape(message) if isinstance(cause, BadShape) else MXNetError(message)
