"""A traced block as MXNet's symbol and parameters."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import off_the_record
from gluonjax._core.nest import Nest
from gluonjax._core.settings import current_settings
from gluonjax._core.spec import Spec
from gluonjax._formats.files import Path
from gluonjax._formats.portable import portable, remove_amp_casts
from gluonjax._graph.inference import infer
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._graph.partition import inlined
from gluonjax._graph.passes.precision import with_policy
from gluonjax._graph.passes.prints import without_prints
from gluonjax._runtime.flavours import for_mode
from gluonjax._runtime.handle import spec_of
from gluonjax._tracing.function import LatestCall
from gluonjax._tracing.traced import Traced
from gluonjax.gluon._exporting.nesting import with_nesting
from gluonjax.ndarray import NDArray
from gluonjax.symbol import Symbol
from gluonjax.symbol._checkpoints import write_checkpoint

_FROZEN = {"__lr_mult__": "0.0", "__wd_mult__": "0.0"}


class Model(NamedTuple):
    """A graph in MXNet's operators, and the value of each variable that is no argument."""

    graph: Graph
    values: dict[str, NDArray]
    input_paths: list[str]
    structure: Nest


def _depends_on_ranks(traced: Traced) -> bool:
    patterns = (node.attrs.get("pattern", ()) for node in traced.graph.all_nodes() if node.op)
    return "rank" in traced.guards or any(item is Ellipsis for pattern in patterns for item in pattern)


def traced_model(call: LatestCall, prefix: str, opened: Collection[tuple[int, int]] | None) -> Model:
    """If the code read a shape, `opened` has the axes whose sizes the trace does not depend on."""
    traced, nest, specs, ctx = call
    if traced.written:
        name = traced.graph.inputs[traced.written[0]].name
        problem = f"Cannot export a block that writes to its input {name!r} in place"
        raise MXNetError(located(f"{problem}: MXNet's graphs cannot. Write `x = x + y` for `x += y`."))
    variables: dict[Node, Entry] = {}
    owners: dict[Any, Node] = {}
    values: dict[str, Any] = {}
    inputs: list[Spec] = []
    for node, (_, source, owner, _) in zip(traced.graph.inputs, traced.bindings, strict=True):
        if isinstance(source, int):
            inputs.append(specs[source])
            continue
        with off_the_record():
            value = source(ctx) if owner is None else owner._mean()
        spec = spec_of(value)
        if owner is None:  # an array from a closure
            declared = variable(prefix + node.name, spec.shape, spec.dtype, _FROZEN)
        else:  # its shape may have been settled, or its multipliers changed, since the trace
            declared = owners.setdefault(owner, owner._node())
        variables[node], values[declared.name] = (
            Entry(declared),
            for_mode(NDArray._alias(value).detach(), value),
        )
        inputs.append(spec)
    arguments = [at for at, binding in enumerate(traced.bindings) if isinstance(binding.source, int)]
    graph = Graph(
        portable(
            with_policy(inlined(without_prints(traced.graph)), inputs, current_settings().mixed_precision),
            inputs,
            arguments,
        ).substitute(variables)
    )
    if graph.outputs and (opened is not None or _depends_on_ranks(traced)):
        from gluonjax.gluon._exporting.shapes import argument_variables, with_checks

        dtype = infer(traced.graph, inputs)[traced.graph.outputs[-1]].dtype
        given = list(zip(argument_variables(traced, len(specs)), specs, strict=True))
        graph = with_checks(graph, given, opened, dtype)
    if repeated := [name for name, count in Counter(n.name for n in graph.variables).items() if count > 1]:
        raise MXNetError(located(f"Cannot export two variables named {repeated[0]!r}. Rename one."))
    return Model(graph, values, nest.paths(), traced.structure)


def export(model: Model, path: Path | None, epoch: int, remove_amp_cast: bool) -> tuple[Any, Any]:
    graph, values, input_paths, structure = model
    graph = with_nesting(remove_amp_casts(graph) if remove_amp_cast else graph, input_paths, structure)
    symbol = for_mode(Symbol._from_entries(graph.outputs))
    kinds = {node.name: "aux" if node in graph.auxiliary else "arg" for node in graph.variables}
    with off_the_record():
        params = {f"{kinds[name]}:{name}": value.copy() for name, value in values.items() if name in kinds}
    return (symbol, params) if path is None else write_checkpoint(path, epoch, symbol, params, False)
