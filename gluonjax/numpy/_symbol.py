"""The symbol class of `mx.np`, and `sym.np`: the same functions, making symbols where they make arrays."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from gluonjax._core.errors import NotImplementedForSymbol, located
from gluonjax._frontend.indexing import parse_key
from gluonjax._graph.ir import Entry
from gluonjax._graph.naming import scoped_name
from gluonjax._runtime.handle import NUMPY_KINDS
from gluonjax._tracing.trace import entry_of, symbolic
from gluonjax.numpy import _indexing
from gluonjax.numpy._calls import call, creating, only
from gluonjax.numpy._methods import NumPyMethods
from gluonjax.symbol.symbol import Symbol


class _Symbol(NumPyMethods, Symbol):  # type: ignore[misc]
    """A Symbol with NumPy's rules. One of a single output is indexed as the array that it stands for."""

    __slots__ = ()

    def as_nd_ndarray(self) -> Any:
        """The same value, with `sym`'s rules."""
        return self._as_kind(Symbol)

    @property
    def num_outputs(self) -> int:
        """How many outputs the Symbol has."""
        return len(self._entries())

    def _is_a_list(self) -> bool:
        return self._parts is not None or self._is_pieces

    def __len__(self) -> int:
        return self._rows() if self._acts_as_array() and not self._is_a_list() else self.num_outputs

    def __iter__(self) -> Iterator[Any]:
        if self._acts_as_array() and not self._is_a_list():
            return self._by_rows()
        return iter(self._parts or [self._alias(self)])

    def __getitem__(self, key: Any) -> Any:
        if self._parts is not None or isinstance(key, str) or (self._is_pieces and isinstance(key, int)):
            return super().__getitem__(key)
        return _indexing.read(self, key) if self._acts_as_array() else self._sliced(key)

    def _sliced(self, key: Any) -> Any:
        """Outside a trace nothing is known of shapes, and the graph must be in MXNet's operators."""
        pattern = parse_key(key).pattern
        if not all(isinstance(item, int | tuple) for item in pattern):
            raise IndexError(located("Outside a traced block, a Symbol is indexed by integers and slices."))
        if not pattern:
            return self
        bounds = [(item, item + 1 or None, None) if isinstance(item, int) else item for item in pattern]
        begin, end, step = zip(*bounds, strict=True)
        sliced = call("slice", self, begin=begin, end=end, step=step)
        dropped = tuple(axis for axis, item in enumerate(pattern) if isinstance(item, int))
        return sliced.squeeze(dropped) if dropped else sliced

    def __setitem__(self, key: Any, value: Any) -> None:
        if not self._acts_as_array():
            raise NotImplementedForSymbol(located("A Symbol cannot be assigned to."))
        _indexing.write(self, key, value)

    def __repr__(self) -> str:
        return f"<_{super().__repr__()[1:]}"

    def copy(self, order: str = "C") -> Any:
        """An independent value.

        Args:
            order: must be "C" or "K".
        """
        only("copy", order=(order, "C", "K"))
        return call("_np_copy", self)

    def as_in_ctx(self, ctx: Any) -> Any:
        """In a traced block, the value itself: one graph runs on one context.

        Args:
            ctx: must be the context on which the graph runs.
        """
        return self.as_in_context(ctx)

    item = tolist = Symbol.asnumpy


NUMPY_KINDS[True] = _Symbol


def _making_symbols(function: Callable[..., Any]) -> Callable[..., Any]:
    names_its_nodes = "name" in inspect.signature(function).parameters

    @functools.wraps(function)
    def on_symbols(*args: Any, name: str | None = None, **kwargs: Any) -> Any:
        if names_its_nodes and name is not None:
            kwargs["name"], name = name, None
        outer, creating.symbols = creating.symbols, True
        try:
            result = function(*args, **kwargs)
        finally:
            creating.symbols = outer
        if name is None or not isinstance(result, Symbol) or result._parts is not None:
            return result
        node, output = entry_of(result)
        return symbolic(Entry(node.replace(name=scoped_name(name, name)), output), type(result))

    return on_symbols


def symbolic_twin(module: ModuleType) -> Callable[[str], Any]:
    """The `__getattr__` of a module that has all of another, with functions that make symbols."""

    @functools.cache
    def find(name: str) -> Any:
        if name == "_Symbol":
            return _Symbol
        if name.startswith("__") and name != "__all__":
            raise AttributeError(name)
        found = getattr(module, name)
        if isinstance(found, ModuleType):
            twin = ModuleType(f"{found.__name__} on symbols", found.__doc__)
            vars(twin)["__getattr__"] = symbolic_twin(found)
            return twin
        return _making_symbols(found) if inspect.isfunction(found) else found

    return find
