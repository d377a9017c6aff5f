"""Passing values between traced code that is written for Symbols and code that is written for arrays."""

from collections.abc import Sequence
from typing import Any

from gluonjax._core.modes import modes
from gluonjax._runtime.flavours import flavour_of
from gluonjax._runtime.handle import Handle, in_flavour, is_symbolic
from gluonjax._tracing.arguments import flatten, unflatten
from gluonjax._tracing.containers import follow, put
from gluonjax._tracing.effects import Contents, containers_in
from gluonjax._tracing.trace import stand_in
from gluonjax.gluon._parameters.parameter import Parameter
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
        return param._flavoured(Symbol._alias(stand_in(param.data(trace.ctx))))
    return param.var()


def on_arrays(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call code that is written for arrays, on arguments that may be a trace's Symbols."""
    if modes.trace is not None:
        arrays: list[Handle] = []
        flatten((args, kwargs), arrays)
        if any(isinstance(each, Symbol) for each in arrays):
            with modes.trace.using_symbols(False):
                return call_as(function, (args, kwargs), NDArray, Symbol)
    return function(*args, **kwargs)


def call_as(function: Any, arguments: Any, inside: type[Handle], outside: type[Handle]) -> Any:
    """Call traced code that expects one kind of handle, from traced code that has the other."""

    def convert(handle: Any, kind: type[Handle]) -> Any:
        parts = getattr(handle, "_parts", None)
        if parts is not None:
            return [in_flavour(convert(part, kind), handle._flavour) for part in parts]
        return kind._alias(handle if is_symbolic(handle) else stand_in(handle))

    def converted(value: Any, kind: type[Handle]) -> Any:
        arrays: list[Handle] = []
        nest = flatten(value, arrays)
        return unflatten(nest, [convert(each, kind) for each in arrays])

    args, kwargs = copies = converted(arguments, inside)
    contents = Contents(None, list(containers_in(copies)))
    result = converted(function(*args, **kwargs), outside)
    for _, change in contents.changes():  # the function has written to copies of the caller's containers
        put(follow(arguments, change.path[:-1]), change.path[-1], converted(change.new, outside))
    return result
