"""A block with its weights, as a StableHLO module."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

import jax
from jax.extend.mlir import ir
from jax.interpreters import mlir

from gluonjax._core.nest import Nest
from gluonjax._core.spec import abstract
from gluonjax._formats.files import Path, Writer, path_of, write_files
from gluonjax._formats.safetensors_files import write_safetensors
from gluonjax._tracing.arguments import unflatten
from gluonjax.gluon._exporting.prediction import Prediction

PLATFORMS = ("cpu", "cuda", "rocm", "tpu")


@contextmanager
def _without_source_paths() -> Iterator[None]:
    """JAX notes the call stack of each operation, and offers only a global setting against that."""
    names = {"jax_traceback_in_locations_limit": 0, "jax_include_full_tracebacks_in_locations": True}
    before = {name: getattr(jax.config, name) for name in names}
    try:
        for name, value in names.items():
            jax.config.update(name, value)
        yield
    finally:
        for name, value in before.items():
            jax.config.update(name, value)


def _platforms(platforms: str | Sequence[str] | None) -> list[str]:
    if platforms is None:
        return [jax.export.default_export_platform()]
    names = [platforms] if isinstance(platforms, str) else list(dict.fromkeys(platforms))
    if not names or not set(names).issubset(PLATFORMS):
        raise ValueError(f"platforms must be among {', '.join(PLATFORMS)}, but is {platforms!r}.")
    return names


def _plain(nest: Nest) -> Nest:
    """The nest in plain lists, tuples and dicts, since a consumer would not have other classes."""
    if nest.is_leaf:
        return nest
    children = tuple(map(_plain, nest.children))
    if nest.keys is None:
        return Nest(list if issubclass(nest.kind or list, list) else tuple, children=children)
    return Nest(dict, tuple(str(key) if isinstance(key, str) else key for key in nest.keys), children)


def _write_text(exported: jax.export.Exported, stream: BinaryIO) -> None:
    """The text goes straight to the file, since it is twice as large as the weights in it."""

    def drop_if_assertion(operation: Any) -> Any:
        # Only JAX knows this call, and the text is for other compilers.
        is_call = operation.name == "stablehlo.custom_call"
        if is_call and operation.attributes["call_target_name"].value == "shape_assertion":
            operation.erase()
        return ir.WalkResult.ADVANCE

    with mlir.make_ir_context():
        module = exported.mlir_module(serialized=False)
        module.operation.walk(drop_if_assertion)
        module.operation.print(file=stream, binary=True, enable_debug_info=True)


def export_hlo(
    path: Path, prediction: Prediction, platforms: str | Sequence[str] | None, external_weights: bool
) -> tuple[str, ...]:
    prefix, targets = path_of(path), _platforms(platforms)
    draws, weights = prediction.function.random_node is not None, prediction.weights

    platform = "cpu" if targets == ["cpu"] else "tpu" if "tpu" in targets else "accelerator"

    def model(own: Any, *inputs: Any) -> Any:
        key = jax.random.wrap_key_data(inputs[-1], impl="threefry2x32") if draws else None
        outputs = iter(prediction(own, *inputs, key=key, platform=platform))
        result = unflatten(_plain(prediction.structure), outputs)
        return (result, *outputs) if prediction.written else result

    inputs: list[Any] = [*prediction.inputs, *[jax.ShapeDtypeStruct((2,), "uint32")] * draws]
    function, inputs = (
        (model, [abstract(weights), *inputs]) if external_weights else (partial(model, weights), inputs)
    )
    with jax.enable_x64(prediction.is_wide), _without_source_paths(), prediction.blaming_open_sizes():
        exported = jax.export.export(jax.jit(function, keep_unused=True), platforms=targets)(*inputs)
    writers: dict[str, Writer] = {
        f"{prefix}.mlir": partial(_write_text, exported),
        f"{prefix}.jaxexport": lambda stream: stream.write(exported.serialize()),
    }
    if external_weights:
        writers[f"{prefix}.safetensors"] = lambda stream: write_safetensors(stream, weights)
    write_files(writers)
    return tuple(writers)
