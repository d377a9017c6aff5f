"""Giving saved arrays to parameters. Everything is checked before anything is changed."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from gluonjax._core.context import current_context
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import MXNetError
from gluonjax._core.interrupts import held
from gluonjax._core.modes import off_the_record
from gluonjax._ops.rnn import layout_of_size
from gluonjax._runtime.handle import spec_of
from gluonjax.gluon._parameter import Contexts, Parameter, context_list, converted, merge_shapes
from gluonjax.ndarray import NDArray, array


class Mismatch(MXNetError, AssertionError, ValueError):
    """Saved parameters do not fit a model. MXNet raises either of the last two, by how it found out."""


def without_kinds(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """`arrays` without the `arg:` and `aux:` that `export` puts before names."""
    return {re.sub("^(arg|aux):", "", name): value for name, value in arrays.items()}


def unfuse_recurrent_layers(block: Any, arrays: dict[str, Any], source: str, path: str = "") -> None:
    """Put MXNet 2's keys for recurrent layers in the form of MXNet 1's, splitting a flat `rnn_param`."""
    for name, child in block._children.items():
        unfuse_recurrent_layers(child, arrays, source, f"{path}{name}.")
    if not hasattr(block, "_flat_order"):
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


def _grows(param: Parameter, shape: tuple[int, ...]) -> bool:
    return (
        param._loads_multiples
        and len(shape) == 1
        and shape[0] > param.shape[0]
        and not shape[0] % param.shape[0]
    )


def _misfit(param: Parameter, value: NDArray, ctx: Contexts, cast_dtype: bool) -> str | None:
    spec = spec_of(value)
    shape = param.shape if param._data is None else spec_of(param._data[0]).shape
    if merge_shapes(shape, spec.shape) is None and not _grows(param, spec.shape):
        return f"shape incompatible: the model has {shape}, and {spec.shape} was saved"
    if not cast_dtype and spec.dtype != as_dtype(param.dtype):
        dtypes = f"the model has {as_dtype(param.dtype)}, and {spec.dtype} was saved"
        return f"dtype incompatible: {dtypes}. Pass cast_dtype=True to convert"
    contexts = None if ctx is None else context_list(ctx)
    placed = param._data is not None or param._deferred_init
    if contexts is not None and placed and set(contexts) != set(param.list_ctx()):
        return f"it was initialized on {param.list_ctx()}, not on {contexts}. Move it with reset_ctx()"
    return None


def _give(param: Parameter, value: NDArray, ctx: Contexts, keeps_dtype: bool) -> None:
    """No value is copied: the parameter shares it until either is written."""
    if keeps_dtype:
        param.cast(value.dtype)
    if spec_of(value).dtype != as_dtype(param.dtype):
        value = converted(value, param.dtype)
    if _grows(param, value.shape):
        param._shape = value.shape
        if param._data is not None:
            param._set_value(value, param.list_ctx())
    if param._data is not None:
        Parameter.set_data(param, value)
        return
    if param.shape is not None:
        param.shape = value.shape
    default = param.list_ctx() if param._deferred_init else [current_context()]
    param._set_value(value, default if ctx is None else context_list(ctx))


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
    if dtype_source not in ("current", "saved"):
        raise Mismatch(f"dtype_source must be 'current' or 'saved', not {dtype_source!r}.")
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
    values = {}
    with off_the_record():
        for param, name in found.items():
            value = arrays[name]
            if not isinstance(value, NDArray):
                value = array(value, dtype=np.asarray(value).dtype if hasattr(value, "dtype") else None)
                value = (
                    value.as_np_ndarray().reshape(())
                    if param.shape == () == np.shape(arrays[name])
                    else value
                )
            if problem := _misfit(param, value, ctx, cast_dtype):
                raise Mismatch(f"Cannot load Parameter {name!r} from {source}: {problem}.")
            values[param] = value
        with held:
            held.committed = True
            for param, value in values.items():
                _give(param, value, ctx, cast_dtype and dtype_source == "saved")


def saved_values(params: Mapping[str, Parameter]) -> dict[str, NDArray]:
    return {name: param._values()[0] for name, param in params.items()}
