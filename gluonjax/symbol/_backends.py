"""The registry of backends, and running one on a graph with its result checked."""

import importlib.metadata
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gluonjax._core.context import Context, usable_context
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import BadShape, MXNetError, located
from gluonjax._core.modes import off_the_record
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import AUXILIARY, Entry, Graph, Node, variable
from gluonjax._graph.naming import NameManager
from gluonjax._ops.facts import Fact
from gluonjax._runtime.handle import version_of
from gluonjax.ndarray import NDArray
from gluonjax.symbol._inference import partial_shape
from gluonjax.symbol.symbol import Symbol

ENTRY_POINTS = "gluonjax.backends"
ROLE = "__role__"
"""While a backend runs, marks a block's variables that are an "input" or a "constant"."""
Arrays = dict[str, NDArray]


class Backend(NamedTuple):
    name: str
    function: Callable[..., Symbol]
    inference_only: bool = False


REGISTERED: dict[str, Backend] = {}


def backend_names() -> list[str]:
    return sorted({*REGISTERED, *importlib.metadata.entry_points(group=ENTRY_POINTS).names})


def lookup_backend(name: str) -> Backend:
    if name not in REGISTERED:
        for entry in importlib.metadata.entry_points(group=ENTRY_POINTS, name=name):
            function = entry.load()  # which may register it, with its traits
            REGISTERED.setdefault(name, Backend(name, function))
    if name not in REGISTERED:
        raise BadShape(located(f"There is no backend {name!r}. There are: {', '.join(backend_names())}."))
    return REGISTERED[name]


def value_fact(node: Node, arrays: Mapping[str, NDArray]) -> Fact:
    array = arrays.get(node.name)
    if array is None:
        return Fact(node.attrs["shape"], node.attrs["dtype"])
    return Fact(array.shape, as_dtype(array.dtype))


class _PassNames(NameManager):
    """Keeps the automatic names of one backend apart from those of the backends before it."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self._prefix = f"pass{number}_" if number else ""

    def get(self, name: str | None, hint: str) -> str:
        return super().get(name, self._prefix + hint)


def run_backend(
    backend: Backend, graph: Graph, args: Arrays, aux: Arrays, options: Mapping[str, Any], number: int = 0
) -> tuple[Graph, Arrays, Arrays]:
    """The new graph, and the arrays of its variables. One that the backend left alone is the same object.

    The backend works on copies, so that a failure changes nothing. `number` is its place in a chain.
    """
    who, given = f"Backend {backend.name!r}", {**args, **aux}
    with off_the_record():
        copies = {name: array.detach().copy() for name, array in given.items()}
        versions = {name: version_of(array) for name, array in copies.items()}
        new_args, new_aux = ({name: copies[name] for name in each} for each in (args, aux))
        try:
            with _PassNames(number):
                result = backend.function(Symbol._from_entries(graph.outputs), new_args, new_aux, **options)
        except Exception as error:
            raise MXNetError(located(f"{who} failed. {type(error).__name__}: {error}")) from error
    if not isinstance(result, Symbol):
        raise MXNetError(located(f"{who} must return a Symbol, but returned a {type(result).__name__}."))
    if len(result._entries()) != len(graph.outputs):
        counts = f"{len(result._entries())} output(s), in place of {len(graph.outputs)}"
        raise MXNetError(located(f"{who} returned a graph with {counts}."))

    arrays, old = {**new_args, **new_aux}, {node.name: node for node in graph.variables}
    new = _with_one_variable_per_name(result._graph(), old, new_aux.keys() - aux.keys())
    for name in (node.name for node in new.variables):
        if name not in arrays and (name not in old or name in given):
            problem = f"param {name} was added to the graph but the tensor was not added to args/aux"
            raise MXNetError(located(f"{who}: {problem}."))
        if not isinstance(arrays.get(name), NDArray | None):
            raise MXNetError(located(f"{who} gave {name} a {type(arrays[name]).__name__}, not an NDArray."))
    try:
        infer(new, [value_fact(node, arrays) for node in new.inputs])
    except MXNetError as error:
        raise MXNetError(f"{who} returned an invalid graph. {error}") from error

    def of(nodes: Any) -> Arrays:
        found = {node.name: arrays[node.name] for node in nodes if node.name in arrays}
        return {n: given[n] if version_of(a) == versions.get(n) else a for n, a in found.items()}

    return (
        new,
        of(n for n in new.variables if n not in new.auxiliary),
        of(n for n in new.variables if n in new.auxiliary),
    )


def _with_one_variable_per_name(graph: Graph, old: Mapping[str, Node], new_states: Any) -> Graph:
    chosen = dict(old)
    for node in graph.variables:
        marks = {**node.annotations, AUXILIARY: "1"} if node.name in new_states else node.annotations
        chosen.setdefault(node.name, node.replace(annotations=marks))
    return Graph(graph.substitute({node: Entry(chosen[node.name]) for node in graph.variables}))


def _by_name(arrays: Any, names: list[str], what: str) -> Arrays:
    if isinstance(arrays, list | tuple):
        if len(arrays) != len(names):
            raise ValueError(f"{what} has {len(arrays)} arrays, but the graph has {len(names)}: {names}.")
        return dict(zip(names, arrays, strict=True))
    return {name: arrays[name] for name in names if name in (arrays or {})}


def optimize(
    symbol: Symbol,
    name: str | None,
    args: Any,
    aux: Any,
    ctx: Context | None,
    shapes: Mapping[str, Any] | None,
    dtypes: Mapping[str, Any] | None,
    options: Mapping[str, Any],
) -> Symbol:
    if name is None:
        raise ValueError('Must specify "backend" to optimize_for')
    backend, graph, declared = lookup_backend(name), symbol._graph(), {}
    for node in graph.variables:
        shape, dtype = (shapes or {}).get(node.name), (dtypes or {}).get(node.name)
        if shape is not None or dtype is not None:
            shape = node.attrs["shape"] if shape is None else partial_shape(shape)
            dtype = node.attrs["dtype"] if dtype is None else as_dtype(dtype)
            declared[node] = Entry(variable(node.name, shape, dtype, node.annotations))
    own = (
        _by_name(args, symbol.list_arguments(), "args"),
        _by_name(aux, symbol.list_auxiliary_states(), "aux"),
    )
    with usable_context(ctx):
        result, *found = run_backend(backend, Graph(graph.substitute(declared)), *own, options)
    for theirs, before, after in zip((args, aux), own, found, strict=True):
        if isinstance(theirs, dict):
            for removed in before.keys() - after.keys():
                del theirs[removed]
            theirs.update(after)
        elif added := after.keys() - before.keys():
            raise MXNetError(
                located(f"Backend {name!r} adds {sorted(added)}: pass args and aux as dicts to get them.")
            )
    return Symbol._from_entries(result.outputs)
