"""Compiling a program for a mesh. It is the plain graph, and XLA's partitioner adds the collectives."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec

from gluonjax._compiler.executable import Executable
from gluonjax._compiler.lowering import numerics
from gluonjax._compiler.program import Program
from gluonjax._compiler.xla import Target
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.sparse import Sparse
from gluonjax._core.spec import Spec, abstract
from gluonjax._graph.ir import Graph, Node


def _one_call(graph: Graph) -> Graph:
    """On a mesh, a SyncBatchNorm's one call has the whole batch."""

    def rule(node: Node) -> Node:
        if node.subgraphs:
            return node.replace(subgraphs=list(map(_one_call, node.subgraphs)))
        if node.op is not None and node.op.name == "_contrib_SyncBatchNorm":
            return node.replace(given={**node.given, "ndev": 1})
        return node

    return graph.rewrite(rule)


def divides(size: int, batch: NamedSharding) -> bool:
    return size % batch.mesh.shape[batch.spec[0]] == 0


class _MeshTarget(Target):
    def __init__(self, executable: "MeshExecutable") -> None:
        super().__init__(executable.target.ctx, executable.target.wide, plain=True)
        self._executable = executable
        self.platform = executable.batch.mesh.devices.flat[0].platform

    def lower(
        self, function: Callable[..., Any], arguments: Sequence[Any], donated: Sequence[int] = ()
    ) -> jax.stages.Lowered:
        own, shapes = self._executable, abstract(list(arguments))
        everywhere = NamedSharding(own.batch.mesh, PartitionSpec())
        inputs = [*own.shardings, *[everywhere] * (len(shapes) - len(own.shardings))]

        def step(*values: Any) -> Any:
            # Inside a program, XLA pads what does not divide.
            split = jax.lax.with_sharding_constraint
            return function(*(split(v, own.batch) if at in own.uneven else v for at, v in enumerate(values)))

        def by_row(output: Any) -> bool:
            is_batch = not isinstance(output, Sparse) and output.shape[:1] == (own.batch_size,)
            return is_batch and divides(own.batch_size, own.batch)

        with numerics(self.wide, self.platform):
            results = jax.eval_shape(step, *shapes)
            outputs = [
                own.batch if at < own.returned and by_row(each) else everywhere
                for at, each in enumerate(results[: own.output_count])
            ]
            outputs += [inputs[at] for at in own.written]
            jitted = jax.jit(step, in_shardings=inputs, out_shardings=outputs, donate_argnums=tuple(donated))
            return jitted.lower(*shapes)


class MeshExecutable(Executable):
    """Runs a program on inputs with these `shardings`. An input that is written keeps its own.

    Of the first `returned` outputs, those as long as the batch are split as it is. The inputs at
    `uneven` are parts of the batch that arrive replicated, because its length does not divide.
    """

    def __init__(
        self,
        program: Program,
        specs: tuple[Spec, ...],
        number_count: int,
        shardings: Sequence[NamedSharding],
        batch: NamedSharding,
        batch_size: int,
        uneven: Sequence[int],
        returned: int,
    ) -> None:
        if program.segments:
            problem = "A step on a mesh cannot have a Custom operator, or one whose shape depends on data"
            raise MXNetError(located(f"{problem}. Use built-in operators, and a mask or `where`."))
        program = Program(_one_call(program.graph), program.written, donate_from=program.donate_from)
        super().__init__(program, specs, None, True, (), number_count, plain=True)
        self.shardings, self.batch, self.batch_size = shardings, batch, batch_size
        self.uneven, self.returned = uneven, returned
        self.target = _MeshTarget(self)
