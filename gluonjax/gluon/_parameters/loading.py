"""Giving saved arrays to parameters. Everything is checked before anything is changed."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax._core.interrupts import held
from gluonjax._core.modes import off_the_record
from gluonjax._formats.files import Path, path_of
from gluonjax._formats.safetensors_files import is_safetensors
from gluonjax._ops.rnn import layout_of_size
from gluonjax.gluon._parameters.parameter import (
    Contexts,
    Mismatch,
    Parameter,
    takes_saved_dtype,
)
from gluonjax.ndarray import NDArray


def without_kinds(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """`arrays` without the `arg:` and `aux:` that `export` puts before names."""
    return {re.sub("^(arg|aux):", "", name): value for name, value in arrays.items()}


def unfuse_recurrent_layers(block: Any, arrays: dict[str, Any], source: str, path: str = "") -> None:
    """Put MXNet 2's keys for recurrent layers in the form of MXNet 1's, splitting a flat `rnn_param`."""
    for name, child in block._children.items():
        unfuse_recurrent_layers(child, arrays, source, f"{path}{name}.")
    if not getattr(block, "_flat_order", None):
        return
    keys = {param: key for key, param in block._collect_params_with_prefix(path[:-1]).items()}
    names = {name: keys[block._reg_params[name]] for name in block._flat_order}
    arrays.update({key: arrays.pop(path + name) for name, key in names.items() if path + name in arrays})
    if path + "rnn_param" not in arrays:
        return
    flat = np.asarray(arrays.pop(path + "rnn_param")).reshape(-1)
    if (layout := layout_of_size(block._attributes(), flat.size)) is None:
        problem = f"shape incompatible: {flat.size} values fit this layer for no size of input"
        raise Mismatch(f"Cannot load Parameter '{path}rnn_param' from {source}: {problem}.")
    for key, (_, _, shape) in zip(names.values(), layout, strict=True):
        arrays[key], flat = flat[: math.prod(shape)].reshape(shape), flat[math.prod(shape) :]


def _some(names: Collection[str]) -> str:
    listed = ", ".join(map(repr, list(names)[:5]))
    return f"{listed} and {len(names) - 5} more" if len(names) > 5 else listed or "nothing"


def load_into(
    namings: Sequence[Mapping[str, Parameter]],
    arrays: Mapping[str, Any],
    source: str,
    ctx: Contexts = None,
    allow_missing: bool = False,
    ignore_extra: bool = False,
    cast_dtype: bool = False,
    dtype_source: str = "current",
) -> None:
    """Load by whichever naming of the parameters fits best. One of a shared one's names is enough."""
    keeps_dtype = takes_saved_dtype(cast_dtype, dtype_source)
    arrays = without_kinds(arrays)
    params = max(namings, key=lambda naming: sum(name in naming for name in arrays))
    found = {params[name]: name for name in arrays if name in params}
    missing = [name for name, param in params.items() if param not in found]
    if missing and not allow_missing:
        raise Mismatch(
            f"Parameter {_some(missing)} is missing in {source}, which has {_some(arrays)}. "
            "Pass allow_missing=True to leave such parameters as they are."
        )
    if (extra := [name for name in arrays if name not in params]) and not ignore_extra:
        raise Mismatch(
            f"Parameter {_some(extra)} from {source} is not present in the model, which has "
            f"{_some(params)}. Pass ignore_extra=True to skip such parameters."
        )
    with off_the_record():
        values = {p: p._check_saved(arrays[name], name, source, ctx, cast_dtype) for p, name in found.items()}
        with held:
            held.committed = True
            for param, value in values.items():
                param._take_saved(value, ctx, keeps_dtype)


def saved_values(params: Mapping[str, Parameter], filename: Path = "") -> dict[str, NDArray]:
    """A shared parameter gives one array for all its names. safetensors takes a sparse one as dense."""
    values = {param: param._mean() for param in params.values()}
    if is_safetensors(path_of(filename)):
        values = {
            p: each if each.stype == "default" else each.tostype("default") for p, each in values.items()
        }
    return {name: values[param] for name, param in params.items()}
