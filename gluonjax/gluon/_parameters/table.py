"""How parameters look in a notebook."""

from collections.abc import Iterable, Sequence

from gluonjax._core.dtypes import as_dtype
from gluonjax._display.operators import SHORT_TABLE
from gluonjax._display.tables import Table, panel, show_count, total
from gluonjax._ops.facts import Fact, product, show_shape
from gluonjax.gluon._parameters.parameter import Parameter


def fact_of(param: Parameter) -> Fact:
    shape = None if param._shape is None else tuple(size if size > 0 else None for size in param._shape)
    return Fact(shape, as_dtype(param.dtype))


def size_of(params: Iterable[Parameter]) -> int | None:
    shapes = [fact_of(param).shape for param in params]
    return total([None if shape is None else product(shape) for shape in shapes])


def parameter_note(params: set[Parameter]) -> str:
    trained = size_of(param for param in params if param.grad_req != "null")
    note = f"Parameters: {show_count(size_of(params))}, of which {show_count(trained)} are trained"
    waiting = sum(param._data is None for param in params)
    return note + f". Arrays that have no value yet: {waiting:,}" * bool(waiting)


def parameters_html(title: str, params: Sequence[Parameter]) -> str:
    def row(param: Parameter) -> tuple[str, ...]:
        fact, waits = fact_of(param), "deferred" if param._deferred_init else "not initialized"
        place = waits if param._data is None else ", ".join(map(str, param._ctx_list))
        dtype = f"{fact.dtype} {param._stype}".removesuffix(" default")
        gradient = f"{param.grad_req} {param._grad_stype}".removesuffix(" default")
        return param.name, show_shape(fact.shape), dtype, gradient, place, show_count(size_of([param]))

    table = Table(("Name", "Shape", "Type", "Gradient", "Context", "Size"), list(map(row, params)), 5)
    whole = table if len(params) > SHORT_TABLE else None
    return panel(title, [parameter_note(set(params))], [table.shortened(SHORT_TABLE).html()], whole)
