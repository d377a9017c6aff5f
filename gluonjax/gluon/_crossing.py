"""Passing values between traced code that is written for Symbols and code that is written for arrays."""

from collections.abc import Sequence
from typing import Any

from gluonjax._core.modes import modes
from gluonjax._runtime.flavours import flavour_of
from gluonjax._runtime.handle import Handle, in_flavour, is_symbolic
from gluonjax._runtime.trace_cache import flatten, unflatten
from gluonjax._runtime.tracing import stand_in
from gluonjax.gluon._parameter import Parameter
from gluonjax.ndarray import NDArray
from gluonjax.symbol import Symbol


def flavoured_like(params: dict[str, Any], arrays: Sequence[Handle]) -> dict[str, Any]:
    """Beside arrays of `mx.np`, the parameters are such arrays too."""
    if not params or (flavour := flavour_of(arrays)) is None:
        return params
    return {name: in_flavour(value, flavour) for name, value in params.items()}


def as_symbol(param: Parameter) -> Symbol:
    trace = modes.trace
    if trace is not None and trace.is_step and type(param).data is not Parameter.data:
        # What a subclass does to the value must be in the graph, to be differentiated with it.
        with trace.taking_arrays(True):
            return param._flavoured(Symbol._alias(stand_in(param.data(trace.ctx))))
    return param.var()


def on_arrays(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call code that is written for arrays, on arguments that may be a trace's Symbols."""
    arrays: list[Handle] = []
    structure = None if modes.trace is None else flatten((args, kwargs), arrays)
    if not any(isinstance(each, Symbol) for each in arrays):
        return function(*args, **kwargs)
    with modes.trace.taking_arrays(True):
        return call_as(function, structure, arrays, NDArray, Symbol)


def call_as(
    function: Any, structure: Any, arrays: Sequence[Handle], inside: type[Handle], outside: type[Handle]
) -> Any:
    """Call traced code that expects one kind of handle, from traced code that has the other."""

    def convert(handle: Any, kind: type[Handle]) -> Any:
        parts = getattr(handle, "_parts", None)
        if parts is not None:
            return [in_flavour(convert(part, kind), handle._flavour) for part in parts]
        return kind._alias(handle if is_symbolic(handle) else stand_in(handle))

    args, kwargs = unflatten(structure, [convert(each, inside) for each in arrays])
    outputs: list[Handle] = []
    nesting = flatten(function(*args, **kwargs), outputs)
    return unflatten(nesting, [convert(each, outside) for each in outputs])
