"""`Custom`: operators that users write in Python.

Their attributes decide what inputs and outputs they have, so each use gets an entry of its own.
Their code takes NDArrays, which call XLA, and from a callback inside a program that can deadlock.
So a program stops before such an operator and goes on after it: see `_runtime/custom.py`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from jax import Array

from gluonjax._core.cache import BoundedCache
from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import MXNetError, located
from gluonjax._ops.attributes import REQUIRED, declare
from gluonjax._ops.facts import Attrs, Fact, Facts
from gluonjax._ops.table import Operator, operator

PROPERTIES: dict[str, Callable[..., Any]] = {}
"""The registered subclasses of CustomOpProp, by `op_type`."""


@operator("Custom")
def custom(*data: Array, op_type: str) -> Array:
    """The operator that `operator.register(op_type)` named. Other keywords go to it as strings.

    Args:
        *arrays: the inputs that the operator's `list_arguments` names, and then its auxiliary states.
        op_type: the name under which its `CustomOpProp` was registered.
    """
    raise ValueError(
        "it runs Python code, so it cannot be part of a single XLA program: a compiled step, a pure "
        "function, exported HLO, or a loop or a branch in a graph. It works in a hybridized block. "
        "For a gradient of your own that can be compiled, use autograd.Function"
    )


class CustomOperator(Operator):
    """`Custom` with particular attributes."""

    def __init__(self, op_type: str, settings: Mapping[str, str]) -> None:
        self.op_type = op_type
        with self.blamed("__init__"):
            self.prop = PROPERTIES[op_type](**settings)
        arguments, states = self.prop.list_arguments(), self.prop.list_auxiliary_states()
        outputs = tuple(self.prop.list_outputs())
        super().__init__(
            "Custom",
            lambda *values, **attrs: custom(op_type=op_type),
            outputs=lambda attrs: outputs,
            state=tuple(states),
            shape=self._shapes,
            dtype=self._dtypes,
        )
        self.argument_count = len(arguments)
        # The user's names need not be identifiers, so no signature could give them.
        attributes = {name: declare(str, REQUIRED) for name in ("op_type", *settings)}
        vars(self).update(variadic=False, inputs=(*arguments, *states), attributes=attributes)

    @contextmanager
    def blamed(self, method: str) -> Iterator[None]:
        """As in MXNet, what the user's code raises arrives as an MXNetError."""
        try:
            yield
        except Exception as error:
            problem = f"Custom operator {self.op_type!r} failed in {method}: {type(error).__name__}: {error}"
            raise MXNetError(problem) from error

    def _answers(
        self, method: str, known: list[Any], inputs: Facts, outputs: Facts
    ) -> list[tuple[Fact, Any]]:
        """Each fact with what the user's rule says about it."""
        with self.blamed(method):
            answer: Sequence[Any] = getattr(self.prop, method)(known)
        groups = inputs[: self.argument_count], outputs, inputs[self.argument_count :]
        answer = [*answer, ()] if len(answer) == 2 else answer
        wanted, found = ([len(each) for each in lists] for lists in (groups, answer))
        if found != wanted:
            raise ValueError(
                f"{method} of {self.op_type!r} must return lists for its arguments, outputs and "
                f"auxiliary states, of lengths {wanted}, but theirs are {found}"
            )
        return [pair for lists in zip(groups, answer, strict=True) for pair in zip(*lists, strict=True)]

    def _shapes(self, attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        arguments = inputs[: self.argument_count]
        known = [[size or 0 for size in fact.shape or ()] for fact in arguments]
        complete = all(fact.complete for fact in arguments)
        try:
            answers = self._answers("infer_shape", known, inputs, outputs)
        except MXNetError:
            if complete:
                raise
            return  # it needs a shape that is not known yet
        for fact, shape in answers:
            # From sizes that stand for unknown ones, a rule can compute any nonsense.
            if len(shape) and (complete or not any(0 in each for each in known)):
                fact.has_shape([int(size) if complete or size > 0 else None for size in shape])

    def _dtypes(self, attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        known = [None if fact.dtype is None else fact.dtype.type for fact in inputs[: self.argument_count]]
        if known and known[0] is None:
            return
        for fact, dtype in self._answers("infer_type", known, inputs, outputs):
            fact.has_dtype(None if dtype is None else as_dtype(dtype))


_entries: BoundedCache[Any, CustomOperator] = BoundedCache(1024)


def custom_operator(attrs: Mapping[str, Any]) -> CustomOperator:
    """The entry for these attributes."""
    settings = {name: str(value) for name, value in attrs.items()}
    op_type = settings.pop("op_type", None)
    if op_type is None:
        raise MXNetError(located("Custom needs op_type, the name that was given to operator.register."))
    if op_type not in PROPERTIES:
        problem = f"Cannot find custom operator {op_type!r}: import the code that registers it first"
        raise MXNetError(located(f"{problem}. Registered are: {', '.join(PROPERTIES) or 'none'}."))
    key = (op_type, PROPERTIES[op_type], *sorted(settings.items()))
    return _entries.get(key) or _entries.add(key, CustomOperator(op_type, settings))
