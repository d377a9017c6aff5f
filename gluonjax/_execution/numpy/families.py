"""Sharing one trace of an operator among all the shapes that it meets."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gluonjax._core.cache import BoundedCache, lasting_cache
from gluonjax._execution.numpy.primitives import Form
from gluonjax._execution.numpy.routine import Routine, Use
from gluonjax._execution.numpy.sizes import (
    AnyForm,
    resized,
    restated,
    sizes_in,
    solution,
    stated_sizes,
    symbol,
)
from gluonjax._execution.numpy.tracing import Trace, alone
from gluonjax._graph.inference import static_attrs
from gluonjax._graph.ir import Node
from gluonjax._ops import Operator

COUNTABLE = {2: 256, 4: 1 << 24}
"""By the bytes of a float, the sizes that it may not count. Operators check that, but not for a symbol."""


class _General:
    """The trace for one choice of which sizes are which symbols.

    An operator may compare a size with a number, which JAX decides only for a symbol with a lower bound.
    """

    def __init__(self) -> None:
        self._found: tuple[Sequence[int], Trace] | None = None
        self._failed: set[tuple[int, ...]] = set()

    def serving(self, values: Sequence[int], trace: Callable[[Sequence[int]], Trace]) -> Any:
        """The symbols' least values and the trace, or None. `trace` makes one for given least values."""
        found = self._found
        if found is not None and all(map(int.__ge__, values, found[0])):
            return found
        rounded = [1 << value.bit_length() - 1 for value in values]
        for least in ((2,) * len(values), tuple(map(min, rounded, found[0] if found else rounded))):
            if least not in self._failed:
                try:
                    self._found = found = least, trace(least)
                    return found
                except Exception:  # code fails on symbols in many ways, and a true error comes again
                    self._failed.add(least)
        return None


class _Family:
    """The traces of one use, for inputs that differ only in their sizes."""

    def __init__(self, sizes: Sequence[int], exact: Callable[[], Trace]) -> None:
        self.first, self.first_trace = sizes, exact
        self.varying: frozenset[int] = frozenset()
        """The positions at which another size has come since."""
        self.general: BoundedCache[tuple[int, ...], _General] = BoundedCache(64)


_families: BoundedCache[Any, _Family] = lasting_cache(2048)


def _symbols_below(form: AnyForm) -> int:
    """An operator may count the elements of a flattened array too, so a very large one gets no symbols."""
    if type(form) is Form and form.size >= COUNTABLE[4]:
        return 0
    return COUNTABLE.get(form.dtype.itemsize, COUNTABLE[4])


def traced_routine(op: Operator, node: Node, forms: Sequence[AnyForm], use: Use) -> Routine:
    """The first shape is traced as it is. From the second on, the sizes that have changed are symbols."""
    exact = functools.cache(functools.partial(Trace, op, alone(op, node, forms), forms, use))
    nodes = [node, *(inner for each in node.subgraphs for inner in each.all_nodes())]
    is_ours = not any(each.op and each.op.runs_users_code for each in nodes)
    # An operator that needs its attributes as numbers may still take symbols in its inputs.
    for stated in dict.fromkeys([tuple(op.sizes), ()]) if is_ours else ():
        if shared := _shared(op, node, forms, use, stated, exact):
            return shared
    return exact().routine(solution((), ()), exact)


def _shared(
    op: Operator,
    node: Node,
    forms: Sequence[AnyForm],
    use: Use,
    stated: Sequence[str],
    exact: Callable[[], Trace],
) -> Routine | None:
    """From a trace of the node's family, in which the attributes that are `stated` may vary too."""
    sizes = [size for form in forms for size in sizes_in(form)] + stated_sizes(node, stated)
    operation = (op, static_attrs(restated(node, stated, lambda _: 1))) if stated else use.operation
    key = (use._replace(operation=operation), *[resized(form, lambda _: 1) for form in forms])
    family = _families.get(key) or _families.add(key, _Family(sizes, exact))
    if sizes == family.first:
        return family.first_trace().routine(solution((), ()), family.first_trace)
    family.varying |= {at for at, size in enumerate(sizes) if size != family.first[at]}
    # Sizes 0 and 1 stay as they are, because a symbol is silently taken to differ from them.
    limit = min(map(_symbols_below, forms), default=COUNTABLE[4])
    values = list(dict.fromkeys(sizes[at] for at in sorted(family.varying) if 1 < sizes[at] < limit))

    def trace(pattern: Sequence[int], least: Sequence[int]) -> Trace:
        symbols = iter([symbol(~each, least[~each]) if each < 0 else each for each in pattern])
        inputs = [resized(form, lambda _: next(symbols)) for form in forms]
        return Trace(op, alone(op, restated(node, stated, lambda _: next(symbols)), forms), inputs, use)

    # A size that has never changed becomes a symbol too if the operator needs it to equal one that has.
    for free in (family.varying, range(len(sizes))) if values else ():
        pattern = tuple(~values.index(n) if at in free and n in values else n for at, n in enumerate(sizes))
        general = family.general.get(pattern) or family.general.add(pattern, _General())
        if found := general.serving(values, functools.partial(trace, pattern)):
            return found[1].routine(solution(values, found[0]), exact)
    return None
