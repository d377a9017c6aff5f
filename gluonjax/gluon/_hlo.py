"""A block with its weights, as a StableHLO module."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from gluonjax._compiler.structure import numbers_in, structure_of
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import off_the_record
from gluonjax._core.sparse import dense
from gluonjax._core.spec import Spec
from gluonjax._formats.files import Path, path_of, write_files
from gluonjax._ops.facts import axis_of, replaced
from gluonjax._runtime.handle import Handle, spec_of, to_numpy
from gluonjax._runtime.trace_cache import flatten, unflatten
from gluonjax.gluon._functional import PureTrace, placeholder, trace_block

if TYPE_CHECKING:
    from gluonjax.gluon._block import Block

PLATFORMS = ("cpu", "cuda", "rocm", "tpu")
BatchAxes = bool | int | Sequence[int | None]


def _batch_axes(dynamic_batch: BatchAxes, specs: Sequence[Spec]) -> list[int | None]:
    if isinstance(dynamic_batch, bool):
        return [0 if dynamic_batch else None] * len(specs)
    axes = list(dynamic_batch) if isinstance(dynamic_batch, Sequence) else [dynamic_batch] * len(specs)
    if len(axes) != len(specs):
        raise ValueError(f"dynamic_batch lists {len(axes)} axes, but there are {len(specs)} inputs.")
    return [None if a is None else axis_of(a, len(s.shape)) for a, s in zip(axes, specs, strict=True)]


def _shapes(specs: Sequence[Spec], axes: Sequence[int | None], batch: Any) -> list[tuple[Any, ...]]:
    return [s.shape if a is None else replaced(s.shape, a, batch) for s, a in zip(specs, axes, strict=True)]


def _constants(pure: PureTrace) -> list[Any]:
    """For each input of the graph, its value, or its position among the arguments."""
    sources = [binding.source for binding in pure.traced.bindings]
    with off_the_record():
        return [s if isinstance(s, int) else to_numpy(s(pure.trace.ctx)) for s in sources]


def _same(first: PureTrace, second: PureTrace) -> bool:
    def summary(pure: PureTrace) -> Any:
        graph = pure.traced.graph
        return structure_of(graph), list(map(numbers_in, graph.all_nodes())), pure.traced.structure

    return summary(first) == summary(second) and all(
        np.array_equal(a, b, equal_nan=True)
        for a, b in zip(_constants(first), _constants(second), strict=True)
    )


def _check_any_batch(
    block: Block, pure: PureTrace, structure: Any, specs: Sequence[Spec], axes: Sequence[int | None]
) -> None:
    """Code that has read a shape may have built it into the graph, or branched on it."""
    sizes = {spec.shape[axis] for spec, axis in zip(specs, axes, strict=True) if axis is not None}
    if len(sizes) > 1:
        raise ValueError(
            f"The inputs have the batch sizes {sorted(sizes)}. Give dynamic_batch a list with each "
            "input's batch axis, or None for an input that has none."
        )
    if not sizes or "shape" not in pure.trace.guards:
        return
    (size,) = sizes
    for other in (1 if size > 1 else 2, 2 * size + 1):
        shapes = zip(_shapes(specs, axes, other), specs, strict=True)
        arrays = [placeholder(shape, spec.dtype, spec.ctx) for shape, spec in shapes]
        if not _same(pure, trace_block(block, structure, arrays, training=False)):
            raise MXNetError(
                located(
                    f"Cannot export with a dynamic batch: the block reads a shape, and its graph for a "
                    f"batch of {other} differs from that for {size}. Use reshape's codes 0 and -1, "
                    "or the *_like operators, in place of the batch size."
                )
            )


def _platforms(platforms: str | Sequence[str] | None) -> list[str]:
    if platforms is None:
        return [jax.export.default_export_platform()]
    names = [platforms] if isinstance(platforms, str) else list(dict.fromkeys(platforms))
    if not names or not set(names).issubset(PLATFORMS):
        raise ValueError(f"platforms must be among {', '.join(PLATFORMS)}, but is {platforms!r}.")
    return names


def _plain(tree: Any) -> Any:
    """`tree` with tuples for named ones, whose classes a consumer would not have."""
    if isinstance(tree, dict):
        return {key: _plain(value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return (list if isinstance(tree, list) else tuple)(map(_plain, tree))
    return tree


def export_hlo(
    block: Block,
    path: Path,
    arguments: tuple[Any, ...],
    dynamic_batch: BatchAxes,
    platforms: str | Sequence[str] | None,
) -> tuple[str, str]:
    prefix, targets = path_of(path), _platforms(platforms)
    arrays: list[Handle] = []
    structure = flatten(arguments, arrays)
    if not arrays:
        raise ValueError(located("export_hlo needs sample inputs, as NDArrays: export_hlo(path, x)."))
    specs = [spec_of(each) for each in arrays]
    axes = _batch_axes(dynamic_batch, specs)
    pure = trace_block(block, structure, arrays, training=False)
    _check_any_batch(block, pure, structure, specs, axes)
    constants, function = _constants(pure), pure.function
    if kept := [at for at in function.written if not isinstance(constants[at], int)]:
        name = pure.traced.graph.inputs[kept[0]].name
        problem = f"Cannot export a block that writes to {name!r} when it predicts"
        raise MXNetError(located(f"{problem}. gluonjax.functional(net) returns such state."))

    def model(*inputs: Any) -> Any:
        key = function.random_node and jax.random.wrap_key_data(inputs[-1], impl="threefry2x32")
        values = [inputs[each] if isinstance(each, int) else each for each in constants]
        outputs, _ = function(values, key, "cpu" if targets == ["cpu"] else "accelerator")
        return _plain(unflatten(pure.traced.structure, map(dense, outputs)))

    shapes = zip(_shapes(specs, axes, jax.export.symbolic_shape("b")[0]), specs, strict=True)
    inputs = [jax.ShapeDtypeStruct(shape, spec.dtype) for shape, spec in shapes]
    if function.random_node is not None:
        inputs.append(jax.ShapeDtypeStruct((2,), "uint32"))
    with jax.enable_x64(function.is_wide([*specs, *(c for c in constants if not isinstance(c, int))])):
        try:
            exported = jax.export.export(jax.jit(model, keep_unused=True), platforms=targets)(*inputs)
        except (MXNetError, jax.errors.InconclusiveDimensionOperation) as error:
            if all(axis is None for axis in axes):
                raise
            raise MXNetError(f"Cannot export with a dynamic batch, b. {error}") from error
    text, serialized = f"{prefix}.mlir", f"{prefix}.jaxexport"
    write_files(
        {
            text: lambda stream: stream.write(exported.mlir_module().encode()),
            serialized: lambda stream: stream.write(exported.serialize()),
        }
    )
    return text, serialized
