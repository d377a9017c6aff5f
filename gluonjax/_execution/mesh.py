"""The engine for a mesh. It compiles the plain graph, and XLA's partitioner adds the collectives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec

from gluonjax._cluster import processes
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.interrupts import held
from gluonjax._core.progress import compiling
from gluonjax._core.sparse import Sparse
from gluonjax._execution.kernel import MESH, Kernel, MeshLayout, Seed, Signature, Value
from gluonjax._execution.program import Program
from gluonjax._execution.xla.engine import CompiledKernel
from gluonjax._execution.xla.translation import Translation
from gluonjax._graph.ir import Graph, Node


def _one_call(graph: Graph) -> Graph:
    """On a mesh, a SyncBatchNorm's one call has the whole batch."""

    def rule(node: Node, original: Node) -> Node:
        if node.subgraphs:
            return node.replace(subgraphs=list(map(_one_call, node.subgraphs)))
        if node.op is not None and node.op.name == "_contrib_SyncBatchNorm":
            return node.replace(given={**node.given, "ndev": 1})
        return node

    return graph.rewrite(rule)


def divides(size: int, batch: NamedSharding) -> bool:
    return size % batch.mesh.shape[batch.spec[0]] == 0


def _translated(program: Program, signature: Signature) -> tuple[Translation, MeshLayout]:
    if program.segments or (layout := signature.mesh) is None:
        problem = "A step on a mesh cannot have a Custom operator, or one whose shape depends on data"
        raise MXNetError(located(f"{problem}. Use built-in operators, and a mask or `where`."))
    translation = Translation(replace(program, graph=_one_call(program.graph)), signature, plain=True)
    translation.target.platform = layout.batch.mesh.devices.flat[0].platform
    return translation, layout


def _lowered(translation: Translation, layout: MeshLayout) -> jax.stages.Lowered:
    function, shapes = translation.function(), translation.arguments
    everywhere = NamedSharding(layout.batch.mesh, PartitionSpec())
    inputs = [*layout.shardings, *[everywhere] * (len(shapes) - len(layout.shardings))]

    def step(*values: Any) -> Any:
        # Inside a program, XLA pads what does not divide.
        split = jax.lax.with_sharding_constraint
        return function(
            *(split(v, layout.batch) if at in layout.uneven else v for at, v in enumerate(values))
        )

    def by_row(output: Any) -> bool:
        is_batch = not isinstance(output, Sparse) and output.shape[:1] == (layout.batch_size,)
        return is_batch and divides(layout.batch_size, layout.batch)

    with translation.target.numerics():
        results = jax.eval_shape(step, *shapes)[: translation.output_count]
        outputs = [
            layout.batch if at < layout.returned and by_row(r) else everywhere for at, r in enumerate(results)
        ]
        outputs += [inputs[at] for at in translation.written] + [everywhere] * bool(
            translation.findings.checks
        )
        jitted = jax.jit(step, in_shardings=inputs, out_shardings=outputs, donate_argnums=translation.donated)
        lowered = jitted.lower(*shapes)
    translation.findings.warn()
    return lowered


class MeshKernel(CompiledKernel):
    place = MESH

    def __init__(self, translation: Translation, layout: MeshLayout) -> None:
        translation.describe(self)
        self._on_cpus = translation.target.platform == "cpu"
        self._has_peers = not layout.batch.is_fully_addressable
        with compiling(self.label):
            lowered = _lowered(translation, layout)
            self.take(translation, lowered, None)
            self.compile(translation.target, lowered)

    def run(self, values: Sequence[Value], numbers: Sequence[float], seed: Seed | None) -> Sequence[Value]:
        if seed is not None and self._has_peers:
            seed = processes.meet("draw random numbers", *seed.tolist())[0]
        held.committed = True
        with processes.noticing_losses():
            results = super().run(values, numbers, seed)
            # The devices of a CPU share its threads, and steps that queue up could wait for each other.
            return jax.block_until_ready(results) if self._on_cpus else results


def prepare(program: Program, signature: Signature) -> Kernel:
    translation, layout = _translated(program, signature)
    if not layout.batch.is_fully_addressable and layout.arguments.intersection(translation.written):
        problem = "Writing to the batch is not supported on a mesh of several processes"
        raise MXNetError(located(f"{problem}. Write `x = x + y` for `x += y`."))
    return MeshKernel(translation, layout)


def lower(program: Program, signature: Signature) -> jax.stages.Lowered:
    return _lowered(*_translated(program, signature))
