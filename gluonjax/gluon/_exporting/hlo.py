"""A block with its weights, as a StableHLO module."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np

from gluonjax._core.nest import Nest
from gluonjax._core.spec import abstract
from gluonjax._formats.files import Path, Writer, path_of, write_files
from gluonjax._formats.safetensors_files import write_safetensors
from gluonjax._tracing.arguments import unflatten
from gluonjax.gluon._exporting.embedding import ModuleFiles, stand_ins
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
    hidden: dict[bytes, np.ndarray] = {}

    def model_with_weights(*inputs: Any) -> Any:
        return model(stand_ins(weights, hidden), *inputs)

    function, inputs = (
        (model, [abstract(weights), *inputs]) if external_weights else (model_with_weights, inputs)
    )
    with jax.enable_x64(prediction.is_wide), _without_source_paths(), prediction.blaming_open_sizes():
        exported = jax.export.export(jax.jit(function, keep_unused=True), platforms=targets)(*inputs)
    files = ModuleFiles(exported, hidden)
    writers: dict[str, Writer] = {
        f"{prefix}.mlir": files.write_text,
        f"{prefix}.jaxexport": files.write_for_jax,
    }
    if external_weights:
        writers[f"{prefix}.safetensors"] = lambda stream: write_safetensors(stream, weights)
    write_files(writers)
    return tuple(writers)
