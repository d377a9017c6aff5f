"""Blocks that hold other blocks or a function."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import jax

from gluonjax import ndarray, symbol
from gluonjax._core.modes import modes
from gluonjax._tracing.gradients import recomputed
from gluonjax.gluon._blocks.crossing import on_arrays
from gluonjax.gluon.block import Block, HybridBlock
from gluonjax.gluon.nn._attention import KeyValueCache


class _Stack(Block):
    """What the two sequential containers share."""

    _is_container = True

    def add(self, *blocks: Block) -> None:
        """Append `blocks`, which then run in the order in which they were added."""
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

    def __iter__(self) -> Iterator[Any]:
        return iter(self._children.values())

    def __getitem__(self, key: int | slice) -> Any:
        chosen = list(self._children.values())[key]
        if not isinstance(chosen, list):
            return chosen
        part = type(self)(prefix=self._prefix)
        part.add(*chosen)
        return part


class Sequential(_Stack):
    """Runs blocks one after another. Each gets the outputs of the one before as its arguments.

    Fill it with `add`. `net[i]` is a block, a slice is a new container of the same blocks, and `len(net)`
    counts them.

    Args:
        prefix, params: as for Block.

    >>> from gluonjax import gluon, nd
    >>> net = gluon.nn.Sequential()
    >>> net.add(gluon.nn.Dense(8, "relu"), gluon.nn.Dense(2))
    >>> net.initialize()
    >>> net(nd.ones((5, 3))).shape, len(net)
    ((5, 2), 2)
    """

    def forward(self, x: Any, *args: Any) -> Any:
        return self._chain(x, args)


class HybridSequential(_Stack, HybridBlock):
    """Runs HybridBlocks one after another, and after `hybridize()` as one graph.

    It is filled, indexed and called as Sequential is.

    Args:
        prefix, params: as for Block.

    >>> from gluonjax import gluon, nd
    >>> net = gluon.nn.HybridSequential()
    >>> net.add(gluon.nn.Dense(8, "relu"), gluon.nn.Dense(2))
    >>> net.initialize()
    >>> net.hybridize()
    >>> net(nd.ones((5, 3))).shape
    (5, 2)
    """

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        return self._chain(x, args)


def _of_numpy(name: str) -> Any:
    """The function of `mx.np` or `mx.npx` with this name, if any. Each takes Symbols too."""
    from gluonjax import numpy, numpy_extension  # `import gluonjax` does not load them

    return getattr(numpy, name, None) or getattr(numpy_extension, name, None)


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
    """A function of NDArrays, or the name of an operator, as a block.

    Args:
        function: a function that gets the arguments of each call, or the name of one in `nd`, such as "tanh".
        prefix: as for Block.
    """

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
    """A function `(F, x, ...)`, Gluon 2's `(x, ...)`, or the name of an operator, as a HybridBlock.

    Args:
        function: a function that gets `F`, which is `nd` or `sym`, and then the arguments of each call. One
            whose signature has no room for `F` gets the arguments alone. A name, such as "tanh", must be in
            both `nd` and `sym`, or in `np` or `npx`.
        prefix: as for Block.
    """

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


class Concurrent(Sequential):
    """Gives one input to each of its blocks, and joins their outputs along `axis`.

    Args:
        axis: the axis along which the outputs are joined. They must agree in all other axes.
        prefix, params: as for Block.
    """

    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix=prefix, params=params)
        self.axis = axis

    def forward(self, x: Any) -> Any:
        return ndarray.concat(*[block(x) for block in self], dim=self.axis)


class HybridConcurrent(HybridSequential):
    """`Concurrent` for HybridBlocks.

    Args:
        axis: the axis along which the outputs are joined. They must agree in all other axes.
        prefix, params: as for Block.
    """

    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix=prefix, params=params)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.concat(*[block(x) for block in self], dim=self.axis)


class Identity(HybridBlock):
    """Returns its input. As a branch of `HybridConcurrent` it is a skip connection.

    Args:
        prefix, params: as for Block.
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class Remat(HybridBlock):
    """Runs `block`, and computes its activations again in the backward pass instead of keeping them.

    That costs one more forward pass of the block, and changes no result. The block is traced as if it were
    hybridized. Its parameters keep their attribute paths, so the same files load with and without Remat.
    A call that is given a `KeyValueCache` recomputes nothing.

    Args:
        block: any block that can be traced. It is called with the same arguments.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import gluon, nd
    >>> net = gluon.nn.Remat(gluon.nn.Dense(4, "tanh"))
    >>> net.initialize()
    >>> net(nd.ones((2, 3))).shape
    (2, 4)
    """

    _is_see_through = True

    def __init__(self, block: Block, **kwargs: Any) -> None:
        if not isinstance(block, Block):
            raise TypeError(f"Remat takes a Block, not a {type(block).__name__}.")
        super().__init__(**kwargs)
        self.block, self._active = block, True

    register_child = Block.register_child

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        given = jax.tree.leaves((args, kwargs), lambda each: isinstance(each, KeyValueCache))
        # A second pass would write to a cache again.
        if modes.trace is None or any(isinstance(each, KeyValueCache) for each in given):
            return self.block(*args, **kwargs)
        return recomputed(lambda: self.block(*args, **kwargs))
