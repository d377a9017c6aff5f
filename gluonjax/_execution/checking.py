"""What every engine does first: settle a program's mode and writes, and check it against its inputs."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from gluonjax._compiler.watch import may_check
from gluonjax._core.context import Context, platform_of, usable_context
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.spec import Spec
from gluonjax._execution.kernel import Kernel, Signature
from gluonjax._execution.program import Program
from gluonjax._graph.errors import operator_error
from gluonjax._graph.inference import infer, is_huge, needs_64_bits
from gluonjax._graph.ir import Graph, Node
from gluonjax._graph.passes.mode import resolve_mode
from gluonjax._graph.passes.square_sums import fuse_square_sums
from gluonjax._graph.passes.state import thread_state
from gluonjax._ops import OPERATORS


def mixes_contexts(graph: Graph, specs: Sequence[Spec]) -> bool:
    """As in MXNet, CPU contexts may mix. Others are an error."""
    contexts = list(dict.fromkeys(spec.ctx for spec in specs))
    if len(contexts) > 1 and any(platform_of(each) != "cpu" for each in contexts):
        operators = {node.op.name for node in graph.nodes if node.op}
        subject = operators.pop() if len(operators) == 1 else "A compiled graph"
        problem = f"needs all inputs on one context, but they are on {' and '.join(map(str, contexts))}"
        raise MXNetError(located(f"{subject} {problem}. Move them with as_in_context()."))
    return len(contexts) > 1


class _InMode(NamedTuple):
    """What is true of a program in one mode, whatever its inputs are."""

    graph: Graph
    written: tuple[int, ...]
    operators: list[Node]
    draws: bool


def _in_mode(program: Program, training: bool) -> _InMode:
    if (known := program.memo.get((_InMode, training))) is None:
        graph = fuse_square_sums(resolve_mode(program.graph, training))
        graph, written = thread_state(graph, program.written)
        draws = any(node.op and node.op.random for node in graph.all_nodes())
        known = _InMode(graph, written, [node for node in graph.nodes if node.op], draws)
        program.memo[_InMode, training] = known
    return known


def _width_and_checks(program: Program, graph: Graph, signature: Signature) -> tuple[bool, bool]:
    """Whether the graph needs 64 bits, and whether it may check values. A new shape seldom changes them."""
    specs = signature.specs
    key = (signature.training, *[(spec.dtype, spec.stype, is_huge(spec.shape)) for spec in specs])
    if (known := program.memo.get(key)) is None:
        known = needs_64_bits(graph, specs), may_check(graph, any(spec.sparse for spec in specs))
        program.memo[key] = known
    return known


class Settled:
    """A program's graph in one mode, with each update of a state as one more output."""

    def __init__(self, program: Program, signature: Signature) -> None:
        self.graph, self.written, self._operators, self.draws = _in_mode(program, signature.training)
        self.output_count = len(self.graph.outputs) - len(self.written)
        self.ctx: Context = signature.specs[0].ctx if signature.specs else usable_context(signature.ctx)
        self.wide, self.may_check = _width_and_checks(program, self.graph, signature)
        self.guarded = signature.guarded and bool(self.written)
        is_alone = len(self._operators) == 1 and not self._operators[0].subgraphs
        self.operator = self._operators[0].op if is_alone else None
        """The graph's only operator, if it has no other."""
        self._program, self._specs = program, signature.specs
        self._stored = dict(zip(program.written, self.graph.outputs[self.output_count :], strict=False))

    @functools.cached_property
    def partly_written(self) -> set[int]:
        """The inputs of a block, such as a cache, of which it writes only parts. They are not guarded.

        To keep the old value until every check has passed would cost what the whole array does.
        """
        found = set()
        for at, entry in self._stored.items() if self._program.donate_from else ():
            while entry.node.op is not None and entry.node.op.writes_part:
                entry = entry.node.inputs[0]
            if entry.node is self.graph.inputs[at] and at not in self._program.parameters:
                found.add(at)
        return found

    def compacts(self, results: Sequence[Spec]) -> bool:
        """See `Kernel.compacts`."""
        grows = self.operator is not None and self.operator.grows
        return grows and any(spec.sparse for spec in (*self._specs, *results))

    def _label(self) -> str:
        """What to call the program in a profile, and while it compiles."""
        if self.operator is not None and self._program.shared:
            return self.operator.name
        if modes.block is not None:
            return modes.block.name or type(modes.block).__name__
        if any(node.op is OPERATORS["_vjp"] for node in self._operators):
            return "step"
        return "graph" if self._program.donate_from == math.inf else "update"

    def check_writes(self) -> None:
        if not self._stored:
            return
        facts = infer(self.graph, self._specs)
        for at, entry in self._stored.items():
            new, old = facts[entry], self._specs[at]
            if new.complete and (new.shape != old.shape or (new.dtype or old.dtype) != old.dtype):
                problem = (
                    f"its result, {new.shape} {new.dtype}, cannot be stored in an array of "
                    f"{old.shape} {old.dtype}"
                )
                inputs = [facts[each] for each in entry.node.inputs]
                raise operator_error(entry.node, inputs, ValueError(problem))

    def describe(self, kernel: Kernel) -> None:
        """Give a kernel the facts that do not depend on its engine."""
        kernel.label, kernel.is_operator = self._label(), self._program.shared
        kernel.ctx, kernel.draws, kernel.guarded = self.ctx, self.draws, self.guarded
        kernel.written, kernel.output_count = self.written, self.output_count
        stop = OPERATORS["BlockGrad"]
        kernel.tracked = [at for at, entry in self._stored.items() if entry.node.op is not stop]
