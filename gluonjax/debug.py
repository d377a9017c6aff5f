"""Looking into blocks and steps, whether or not they are compiled."""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.nest import Nest
from gluonjax._ops import OPERATORS
from gluonjax._runtime.dispatch import invoke, is_traced
from gluonjax._runtime.handle import Handle, to_numpy
from gluonjax._tracing.arguments import flatten, unflatten
from gluonjax._tracing.trace import entry_of

__all__ = ["nans", "print"]


class _Shown:
    """An array's values. A format such as `.3f` applies to each element, and one element is a number."""

    def __init__(self, values: Any) -> None:
        self._values = np.asarray(values)

    def __format__(self, spec: str) -> str:
        values = self._values
        if values.size == 1:
            return format(values.item(), spec) if spec else str(values.reshape(-1)[0])
        each = {"all": lambda element: format(element.item(), spec)} if spec else None
        return np.array2string(values, formatter=each)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return format(self)


@dataclass(frozen=True)
class _Message:
    template: str
    arguments: Nest

    def text(self, values: Any) -> str:
        args, kwargs = unflatten(self.arguments, map(_Shown, values))
        try:
            return self.template.format(*args, **kwargs)
        except (IndexError, KeyError, ValueError) as error:
            raise ValueError(located(f"debug.print cannot fill {self.template!r}: {error!r}.")) from None

    def __call__(self, *values: Any) -> None:
        builtins.print(self.text(values))


def print(template: str, /, *args: Any, **kwargs: Any) -> None:
    """Print `template.format(*args, **kwargs)` with the arrays' values, on every call of the code around it.

    Python's own `print` runs only while a block or a step is traced, when arrays have no values.
    Exports leave the print out.

    Args:
        template: text with a `{}` for each value, as for `str.format`. Do not use an f-string.
        args, kwargs: arrays, or anything else to show.

    >>> from gluonjax import debug, nd
    >>> debug.print("loss {:.2f} at step {step}", nd.array([0.25]), step=3)
    loss 0.25 at step 3
    """
    if not isinstance(template, str):
        raise TypeError(located('debug.print takes a template first, as in debug.print("x is {}", x).'))
    arrays: list[Handle] = []
    message = _Message(template, flatten((args, kwargs), arrays))
    if not is_traced(*arrays):
        message(*map(to_numpy, arrays))
        return
    if (trace := modes.trace) is None:
        raise MXNetError(located("debug.print shows a Symbol's value only inside a hybridized block."))
    message.text([np.zeros((), trace.facts[entry_of(each)].dtype or "float32") for each in arrays])
    inputs = arrays or invoke(OPERATORS["_zeros"], [], {"shape": (1,)})
    trace.prints.append(entry_of(invoke(OPERATORS["_print"], inputs, {"show": message})[0]))


@contextmanager
def nans() -> Iterator[None]:
    """Within the `with` block, a call that gives NaN raises FloatingPointError, and changes nothing.

    The error names the operator, its block and its line, for gradients too. Each call waits for its
    results, so this is slow. It holds for the present thread.

    >>> from gluonjax import debug, nd
    >>> with debug.nans():
    ...     nd.log(nd.array([-1]))  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    FloatingPointError: log gave NaN...
    """
    before, modes.debugs_nans = modes.debugs_nans, True
    try:
        yield
    finally:
        modes.debugs_nans = before
