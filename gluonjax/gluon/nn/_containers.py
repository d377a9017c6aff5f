"""Blocks that hold other blocks or a function."""

import importlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from gluonjax import ndarray, symbol
from gluonjax.gluon._crossing import on_arrays
from gluonjax.gluon.block import Block, HybridBlock


class _Stack(Block):
    """What the two sequential containers share."""

    _is_container = True

    def add(self, *blocks: Block) -> None:
        """Append blocks."""
        for block in blocks:
            self.register_child(block)

    def _chain(self, x: Any, args: tuple[Any, ...]) -> Any:
        """Each block gets the outputs of the one before as its arguments."""
        for block in self._children.values():
            x, args = block(x, *args), ()
            if isinstance(x, list | tuple):
                x, args = x[0], tuple(x[1:])
        return (x, *args) if args else x

    def __repr__(self) -> str:
        return self._listing(self._children.items())

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Block]:
        return iter(self._children.values())

    def __getitem__(self, key: int | slice) -> Any:
        chosen = list(self._children.values())[key]
        if not isinstance(chosen, list):
            return chosen
        part = type(self)(prefix=self._prefix)
        part.add(*chosen)
        return part


class Sequential(_Stack):
    """Runs blocks one after another."""

    def forward(self, x: Any, *args: Any) -> Any:
        return self._chain(x, args)


class HybridSequential(_Stack, HybridBlock):
    """Runs HybridBlocks one after another, and after `hybridize()` as one graph."""

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        return self._chain(x, args)


def _of_numpy(name: str) -> Any:
    """The function of `mx.np` or `mx.npx` with this name, if any. Each takes Symbols too."""
    modules = (importlib.import_module(f"gluonjax.{each}") for each in ("numpy", "numpy_extension"))
    return next((getattr(module, name) for module in modules if hasattr(module, name)), None)


def _by_name(F: Any, name: str, x: Any) -> Any:
    if getattr(x, "_flavour", None) or not hasattr(F, name):
        return _of_numpy(name) or getattr(F, name)
    return getattr(F, name)


def _function_name(function: Any, *namespaces: Any) -> str:
    if isinstance(function, str):
        if not all(hasattr(each, function) for each in namespaces) and not _of_numpy(function):
            raise AssertionError(f"Function name {function} is not found among the operators.")
        return function
    if not callable(function):
        raise ValueError(f"Expected a function, or the name of an operator, but got {function!r}.")
    return getattr(function, "__name__", type(function).__name__)


class Lambda(Block):
    """A function of NDArrays, or the name of an operator, as a block."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self._func_name, self._func = _function_name(function, ndarray), function

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        function = (
            _by_name(ndarray, self._func, args[0] if args else None)
            if isinstance(self._func, str)
            else self._func
        )
        return function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"


def _arity_without_F(function: Any) -> int | None:
    """How many arrays a function needs, unless its signature shows that it takes `F` first."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return None
    if not parameters or parameters[0].name == "F" or any(p.kind is p.VAR_POSITIONAL for p in parameters):
        return None
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


class HybridLambda(HybridBlock):
    """A function `(F, x, ...)`, Gluon 2's `(x, ...)`, or the name of an operator, as a HybridBlock."""

    _arity: int | None = None

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self._func_name, self._func = _function_name(function, ndarray, symbol), function
        self._arity = _arity_without_F(function)

    def hybrid_forward(self, F: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(self._func, str):
            return _by_name(F, self._func, x)(x, *args, **kwargs)
        if self._arity is not None and self._arity <= 1 + len(args):
            return on_arrays(self._func, (x, *args), kwargs)
        return self._func(F, x, *args, **kwargs)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"
