"""A listing as a straight Python function, so that a call pays for no interpreting.

The text is written once. It takes the function of each line as an argument, and those are planned for each
set of sizes. It holds only names that are made here: constants are arguments too.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from gluonjax._execution.numpy.listing import Line, Listing, Unsupported, Var, read
from gluonjax._execution.numpy.loops import LOOPS, Body, bodies_in
from gluonjax._execution.numpy.primitives import PRIMITIVES, Equation, Form
from gluonjax._execution.numpy.primitives.table import Primitive
from gluonjax._execution.numpy.sizes import Sizes, forms_by_sizes, formula, is_symbolic
from gluonjax._execution.numpy.work import Work, total

_SMALL_CONSTANT = 256
_WORTH_REUSING = 4096
"""From this many elements on, a result goes into the memory of an operand that is no longer needed."""
_FUSED = 0.15
"""The share of a compiled loop that an elementwise primitive stands for."""


def _size_as_value(equation: Equation) -> Callable[[], Any]:
    value = np.array(equation.params["dim"]).astype(equation.outputs[0].dtype)[()]
    return lambda: value


_OWN = {"dim_as_value": Primitive(_size_as_value, 0)} | dict.fromkeys(LOOPS, Primitive(lambda _: None))


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value


def _on_a_copy(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda first, *rest: function(np.array(first, order="C"), *rest)


def _into(function: np.ufunc, at: int) -> Callable[..., Any]:
    return lambda *operands: function(*operands, out=operands[at])


class _Planner:
    """Gives the function of one line. `spare` is the position of an operand that it may overwrite."""

    def __init__(self, line: Line, numbered: dict[Form, int]) -> None:
        """`numbered` collects the distinct forms of the listing."""
        rule = PRIMITIVES.get(line.primitive) or _OWN.get(line.primitive)
        if rule is None:
            raise Unsupported(line.primitive)
        self.line, self.rule = line, rule
        self.spare: int | None = None
        self._inputs, self._outputs = (
            [numbered.setdefault(var.form, len(numbered)) for var in each]
            for each in (line.inputs, line.outputs)
        )
        self._bodies = [Code(read(each)[0]) for each in bodies_in(line.params)] * (line.primitive in LOOPS)
        self._open = {name: formula(value) for name, value in line.params.items() if is_symbolic(value)}
        shapes = [var.form.shape for var in (*line.inputs, *line.outputs)]
        self._varies = bool(self._open or self._bodies) or is_symbolic(shapes)
        self._function: Callable[..., Any] | None = None

    def _equation(self, forms: Sequence[Form], sizes: Sizes) -> Equation:
        params = self.line.params
        if self._open:
            params = {**params, **{name: solve(sizes) for name, solve in self._open.items()}}
        return Equation([forms[at] for at in self._inputs], [forms[at] for at in self._outputs], params)

    def plan(self, forms: Sequence[Form], counts: Sequence[int], sizes: Sizes) -> tuple[Any, Work]:
        """`counts` has the size of each of the forms."""
        rule, function = self.rule, self._function
        if self._bodies:
            bodies = [each.planned(sizes) for each in self._bodies]
            return LOOPS[self.line.primitive](self._equation(forms, sizes), *bodies)
        if function is None or (self._varies and not rule.any_shape):
            function = self._function = rule.plan(self._equation(forms, sizes))
            if function is None:
                raise Unsupported(self.line.primitive)
        if callable(rule.cost):
            work = rule.cost(self._equation(forms, sizes))
        else:
            work = Work(1, rule.cost * max([counts[at] for at in self._inputs + self._outputs]), 0, _FUSED)
        if self.spare is None and rule.overwrites:
            return _on_a_copy(function), work._replace(elements=work.elements + counts[self._inputs[0]])
        if (
            self.spare is not None
            and type(function) is np.ufunc
            and counts[self._outputs[0]] >= _WORTH_REUSING
        ):
            return _into(function, self.spare), work
        return function, work


class Code:
    """`donated` are inputs that it may overwrite, provided that they are writable and in C's order."""

    def __init__(self, listing: Listing, donated: Collection[Var] = ()) -> None:
        self._listing = listing
        numbered: dict[Form, int] = {}
        self._planners = [_Planner(line, numbered) for line in listing.lines]
        self._forms = forms_by_sizes(list(numbered))
        self._constant = self._constant_values()
        self.overwritten: set[Var] = set()
        """Those of the donated inputs that it does overwrite."""
        self._last_use = {var: at for at, line in enumerate(listing.lines) for var in line.inputs}
        self._last_use.update(dict.fromkeys(listing.outputs, len(listing.lines)))
        alone = self._find_spares(donated)
        self.fresh = [
            var in alone and bool(var.form.shape) and listing.outputs.count(var) == 1
            for var in listing.outputs
        ]
        """For each output, whether it is surely an array that shares no memory with anything else."""
        self._literals = [var for var in self._last_use if var.constant is not None]
        self._link = _defined(self._text())

    def _constant_values(self) -> set[Var]:
        """Those that are computed once for each set of sizes. None of them takes much memory."""
        found: set[Var] = set()
        for line in self._listing.lines:
            if all(var in found or var.constant is not None for var in line.inputs):
                sizes = [var.form.size for var in line.outputs]
                is_small = all(type(size) is int and size <= _SMALL_CONSTANT for size in sizes)
                found.update(line.outputs if is_small or line.primitive == "broadcast_in_dim" else ())
        return found

    def _find_spares(self, donated: Collection[Var]) -> set[Var]:
        """Tell each line which operand it may overwrite. Gives the values of which no view was made."""
        alone = set(donated)
        for at, planner in enumerate(self._planners):
            line, rule = planner.line, planner.rule
            for position, var in enumerate(line.inputs[: 1 if rule.overwrites else None]):
                is_last = self._last_use[var] == at and line.inputs.count(var) == 1
                fits = var.form == line.outputs[0].form and (rule.overwrites or var not in donated)
                if var in alone and is_last and fits and var.form.shape and (rule.fresh or rule.overwrites):
                    planner.spare = position
                    self.overwritten.update([var] if var in donated else ())
            if not (rule.fresh or rule.overwrites):
                alone.difference_update(line.inputs)
            elif line.outputs[0] not in self._constant:
                alone.update(line.outputs)
        return alone

    def _text(self) -> str:
        listing, names = self._listing, dict[Var, str]()

        def listed(variables: Sequence[Var]) -> str:
            return "".join([names.setdefault(var, f"v{len(names)}") + ", " for var in variables])

        functions = "".join(f"f{at}, " for at in range(len(listing.lines)))
        once = [f"def link({listed(self._literals)}{functions}):"]
        each_call = [f" def run({listed(listing.inputs)}):"]
        for at, line in enumerate(listing.lines):
            call, targets = f"f{at}({listed(line.inputs)})", listed(line.outputs)
            if line.outputs[0] in self._constant:
                once.append(f" {targets}= map(frozen, {call if line.gives_list else f'[{call}]'})")
                continue
            each_call.append(f"  {targets if line.gives_list else targets[:-2]} = {call}")
            done = [var for var in dict.fromkeys(line.inputs) if self._last_use[var] == at and var.form.shape]
            if done := [var for var in done if var.constant is None and var not in self._constant]:
                each_call.append(f"  del {listed(done)}")
        return "\n".join([*once, *each_call, f"  return [{listed(listing.outputs)}]", " return run"])

    def planned(self, sizes: Sizes) -> Body:
        """The function for these sizes, which gives a list."""
        forms = self._forms(sizes)
        counts = [form.size for form in forms]
        plans = [planner.plan(forms, counts, sizes) for planner in self._planners]
        lines = zip(self._listing.lines, plans, strict=True)
        work = total(work for line, (_, work) in lines if line.outputs[0] not in self._constant)
        with np.errstate(all="ignore"):
            function = self._link(*[var.constant for var in self._literals], *[each for each, _ in plans])
        return Body(self._listing, function, work)


@functools.lru_cache(maxsize=1024)
def _defined(text: str) -> Callable[..., Any]:
    """Traces of one operator for different shapes mostly have the same text."""
    names: dict[str, Any] = {"frozen": _frozen}
    exec(compile(text, "<gluonjax's NumPy engine>", "exec"), names)
    return names["link"]
