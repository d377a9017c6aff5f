"""Executables: a program specialized to its inputs, compiled on first use."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from gluonjax._compiler import archive, cpu
from gluonjax._compiler.hoisting import Hoisted, hoist
from gluonjax._compiler.host import apply_on_host
from gluonjax._compiler.lowering import (
    Environment,
    evaluate,
    numerics,
    specialize,
)
from gluonjax._compiler.passes import resolve_mode, thread_state
from gluonjax._compiler.xla import Compiled, Target
from gluonjax._core.context import Context, platform_of, usable_context
from gluonjax._core.dtypes import FLOAT32, FLOAT64, INT32, INT64
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.progress import compiling
from gluonjax._core.sparse import converted
from gluonjax._core.spec import Spec
from gluonjax._graph.errors import operator_error
from gluonjax._graph.inference import infer, needs_64_bits
from gluonjax._graph.ir import Entry, Graph, Node
from gluonjax._ops import OPERATORS

if TYPE_CHECKING:
    from gluonjax._compiler.program import Program


_TINY = 64
"""For arrays of up to this many elements, an operator's time is all in calling it."""


def _subject(graph: Graph) -> str:
    """What to call a program in an error."""
    operators = {node.op.name for node in graph.nodes if node.op}
    return operators.pop() if len(operators) == 1 else "A compiled graph"


def _is_all_of(graph: Graph, node: Node) -> bool:
    """Whether the graph's inputs and outputs are the node's own, each once and in order."""
    return node.inputs == tuple(map(Entry, graph.inputs)) and graph.outputs == tuple(node.outputs)


def _common_context(graph: Graph, specs: Sequence[Spec], ctx: Context | None) -> Context:
    """Where the program runs. As in MXNet, CPU contexts mix, and the first one is the result's."""
    if not specs:
        return usable_context(ctx)
    contexts = list(dict.fromkeys(spec.ctx for spec in specs))
    if len(contexts) > 1 and any(platform_of(each) != "cpu" for each in contexts):
        found = " and ".join(map(str, contexts))
        problem = f"needs all inputs on one context, but they are on {found}"
        raise MXNetError(located(f"{_subject(graph)} {problem}. Move them with as_in_context()."))
    return contexts[0]


class Executable:
    """Runs a program on inputs of given specs. Making one checks them, and compiles nothing.

    The results are the program's outputs, then the new values of the inputs in `written`.
    """

    def __init__(
        self,
        program: Program,
        specs: tuple[Spec, ...],
        ctx: Context | None,
        training: bool,
        wrt: tuple[int, ...],
        number_count: int,
        plain: bool = False,
    ) -> None:
        self.specs, self.wrt, self._is_shared = specs, wrt, program._shared
        graph = resolve_mode(program.graph, training)
        self.graph, self.written = thread_state(graph, program.written)
        self.output_count = len(self.graph.outputs) - len(self.written)
        stored = zip(program.written, self.graph.outputs[self.output_count :], strict=False)
        self.tracked = {at for at, entry in stored if entry.node.op is not OPERATORS["BlockGrad"]}
        """The written inputs through whose new values gradients flow."""
        nodes = list(self.graph.all_nodes())
        wide = needs_64_bits(self.graph, specs)
        self.target = Target(_common_context(graph, specs, ctx), wide, plain)
        self.mixes_contexts = any(spec.ctx != self.target.ctx for spec in specs)
        self.random = any(node.op and node.op.random for node in nodes)
        self._number_count = number_count
        self._number_dtypes = (FLOAT64, INT64) if wide else (FLOAT32, INT32)
        self._needs_integers = False
        self._zeros = np.zeros(number_count, self._number_dtypes[1])

        # While gradients are being taken, the parameters change between calls.
        steady = [] if wrt else sorted(set(program.parameters).difference(self.written))
        only_predicts = bool(steady) and self.target.tuned and not self.written
        self._chunks = cpu.chunks_for(self.graph, specs, set(steady)) if only_predicts else None
        inputs = specs if self._chunks is None else self._chunks.specs(self.graph, specs)
        self._specialized = specialize(self.graph, inputs, self.target.tuned, steady, for_gradient=bool(wrt))
        self._check_writes(program)
        self.hoisted: Hoisted | None = None
        if steady and self.target.tuned and program.donate_from == math.inf:
            self._specialized, self.hoisted = hoist(self._specialized, steady, specs, self.target)
        self.donated = [at for at in self.written if not wrt and specs[at].nbytes > program.donate_from]
        operators = [node for node in self.graph.nodes if node.op]
        self._is_one_operator = len(operators) == 1 and not operators[0].subgraphs
        on_host = self._is_one_operator and not wrt and operators[0].op and operators[0].op.host
        if operators and operators[0].op and operators[0].op.host_overwrites and not self.written:
            on_host = False
        on_host = on_host and not program.parameters and _is_all_of(self.graph, operators[0])
        self.host_node = operators[0] if on_host else None
        self.has_sparse = any(spec.sparse for spec in specs)
        if self.has_sparse:
            self.host_node = None
        self.compacts = False
        """Whether sparse results are cut down to their size, at the price of waiting for them."""
        self.latest_numbers: tuple[bytes, int, Sequence[Any]] = (b"", 0, ())
        """The dispatcher's note of them, how often they have come in a row, and their copy on the device."""
        self.name: str | None = None
        """What the archive calls it, if it is kept there."""
        self.recalls = False
        """Whether that has its StableHLO, and not only XLA's options for it."""
        self.compiling = threading.RLock()
        """Of threads that make the first call together, one compiles."""
        self.call: Compiled | None = None
        self.results: list[Spec] = []

    def _check_writes(self, program: Program) -> None:
        if not program.written:
            return
        facts = infer(self.graph, self.specs)
        for at, entry in zip(program.written, self.graph.outputs[self.output_count :], strict=False):
            new, old = facts[entry], self.specs[at]
            if new.complete and (new.shape != old.shape or (new.dtype or old.dtype) != old.dtype):
                problem = (
                    f"its result, {new.shape} {new.dtype}, cannot be stored in an array of "
                    f"{old.shape} {old.dtype}"
                )
                inputs = [facts[each] for each in entry.node.inputs]
                raise operator_error(entry.node, inputs, ValueError(problem))

    def extras(self, numbers: Sequence[Any], seed: Any) -> list[Any]:
        """The arguments that follow the inputs: the runtime numbers, and the random seed."""
        extras = []
        if self._number_count:
            reals, integers = self._number_dtypes
            extras.append(np.array(numbers, reals))
            if self._needs_integers:
                whole = [int(number) if math.isfinite(number) else 0 for number in numbers]
                extras.append(np.array(whole, INT64).astype(integers))
            else:
                extras.append(self._zeros)
        if self.random:
            extras.append(seed)
        return extras

    def _split(self, arguments: Sequence[Any]) -> tuple[Sequence[Any], Environment]:
        count = len(self._specialized.inputs)
        env = Environment(self.target.tuned)
        if self._number_count:
            env.reals, env.integers = arguments[count], _Watched(self, arguments[count + 1])
        if self.random:
            env.key = jax.random.wrap_key_data(arguments[-1], impl="threefry2x32")
        return arguments[:count], env

    def _trace(self, *arguments: Any) -> list[Any]:
        values, env = self._split(arguments)
        if self._chunks is not None:
            return self._chunks.run(partial(evaluate, self._specialized, env=env), self._specialized, values)
        kept: list[Any] = []
        env.kept = kept if env.tuned else None
        return [*self._conformed(evaluate(self._specialized, values, env)), *kept]

    def _conformed(self, results: list[Any]) -> list[Any]:
        """An array that is written to keeps its storage type."""
        stored = zip(results[self.output_count :], self.written, strict=True)
        return results[: self.output_count] + [converted(new, self.specs[at].stype) for new, at in stored]

    def _notes(self) -> dict[str, Any]:
        """What tracing has found out, which a program from the archive needs too."""
        return {"_needs_integers": self._needs_integers}

    def _arguments(self, derived: Sequence[Any]) -> list[Any]:
        extras = self.extras([0] * self._number_count, np.zeros(2, "uint32"))
        read = self.hoisted.still_read if self.hoisted else range(len(self.specs))
        return [*(self.specs[at].abstract() for at in read), *derived, *extras]

    def lower(self, derived: Sequence[Any] = (), name: str | None = None) -> jax.stages.Lowered:
        """`derived` are the hoisted values, if any. With a `name`, the archive is used."""
        arguments = self._arguments(derived)

        def program(*values: Any) -> list[Any]:
            return self._trace(*values)

        with numerics(self.target.wide, self.target.platform):
            function, notes = archive.recalled(name, program, arguments, self._notes)
        vars(self).update(notes or {})
        return self.target.lower(function, arguments, self.donated)

    def _label(self) -> str:
        """What to call the program in a profile, and while it compiles."""
        names = {node.op.name for node in self.graph.nodes if node.op}
        if self._is_one_operator and self._is_shared:
            return names.pop()
        if modes.block is not None:
            return modes.block.name or type(modes.block).__name__
        return "step" if "_vjp" in names else "update" if self.donated else "graph"

    def compile(self, derived: Sequence[Any] = ()) -> Compiled:
        self.target.label, self.target.is_operator = self._label(), self._is_shared
        with compiling(self.target.label):
            return self._compile(derived)

    def _compile(self, derived: Sequence[Any]) -> Compiled:
        if self.target.tuned and not self._is_one_operator:
            writes = [self.specs[at].stype for at in self.written]
            details = (
                self.target.wide,
                self.wrt,
                writes,
                self.donated,
                self._number_count,
                self._chunks and self._chunks.size,
            )
            self.name = archive.name_of(self._specialized, self._arguments(derived), *details)
            self.recalls = self.name is not None and archive.is_slow_to_trace(self._specialized)
        lowered = self.lower(derived, self.name if self.recalls else None)
        results = lowered.out_info[: len(self.graph.outputs)]
        self.results = [Spec.of(result, self.target.ctx) for result in results]
        self.has_sparse |= any(spec.sparse for spec in self.results)
        self.compacts = (
            self.has_sparse and self._is_one_operator and any(n.op and n.op.grows for n in self.graph.nodes)
        )
        sizes = (math.prod(spec.shape) for spec in (*self.specs, *self.results))
        self.tiny = self._is_one_operator and max(sizes, default=0) <= _TINY
        self.call = self.target.compile(lowered, self.tiny, self.name)
        return self.call

    def run_on_host(self, values: Sequence[Any], numbers: Sequence[Any], seed: Any) -> list[Any]:
        """Run the program's one operator with NumPy. It may write to a written input."""
        node = self.host_node
        if node is None or node.op is None:
            raise TypeError("this program does not run on the host")
        results = apply_on_host(node.op, node, values, numbers, seed, [spec.dtype for spec in self.results])
        others = values[1:] if self.written else values
        for position, result in enumerate(results):
            shares = result.base is not None or any(result is value for value in others)
            results[position] = np.array(result, order="C", copy=shares or None)
        self.results = self.results or [Spec.of(result, self.target.ctx) for result in results]
        return results


class _Watched:
    """Notes whether lowering reads the numbers as integers: most calls need not convert them."""

    def __init__(self, executable: Executable, integers: Any) -> None:
        self._executable, self._integers = executable, integers

    def __getitem__(self, position: int) -> Any:
        self._executable._needs_integers = True
        return self._integers[position]
