"""A user's JAX function as an operator."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from gluonjax._core.cache import BoundedCache
from gluonjax._core.dtypes import as_dtype, is_wide
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._ops.attributes import Opaque
from gluonjax._ops.facts import Attrs, Facts
from gluonjax._ops.table import Operator
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.handle import Handle, in_flavour, is_symbolic, spec_of
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._exchange import has_foreign_arrays, with_own_arrays
from gluonjax.symbol import Symbol


class _Layout(NamedTuple):
    """All about a call but its arrays."""

    tree: Any
    constants: tuple[Any, ...]
    """For each leaf of the arguments, its type and its value, or None for an array."""
    keeps_scalars: bool


class JaxOperator:
    """What `jax_op` returns."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._known: BoundedCache[Any, Any] = BoundedCache(256)

        def lowered(*arrays: Any, layout: Opaque, count: int) -> list[Any]:
            results = jax.tree.leaves(self._apply(layout, arrays))
            # Another operator of the graph may have turned on 64 bits, which changes JAX's defaults.
            pairs = zip(results, jax.tree.leaves(self._results(layout, arrays)), strict=True)
            return [jnp.asarray(result, wanted.dtype) for result, wanted in pairs]

        self._op = Operator(
            f"jax_op({getattr(function, '__name__', type(function).__name__)})",
            lowered,
            outputs=lambda attrs: attrs["count"],
            shape=self._infer,
            dtype=self._infer,
            runs_users_code=True,
            in_mxnet=False,
        )

    def __reduce__(self) -> Any:
        name = getattr(self._function, "__qualname__", "")
        if (
            getattr(sys.modules.get(self.__module__), name, None) is self
        ):  # as a decorator, it has taken the name
            return name
        return jax_op, (self._function,)

    def _apply(self, layout: _Layout, arrays: Sequence[Any]) -> Any:
        remaining = iter(arrays)
        args, kwargs = layout.tree.unflatten(next(remaining) if c is None else c[1] for c in layout.constants)
        result = self._function(*args, **kwargs)
        return jax.tree.map(jnp.asarray if layout.keeps_scalars else jnp.atleast_1d, result)

    def _results(self, layout: _Layout, arrays: Sequence[Any]) -> Any:
        """The shapes and dtypes of the results, nested as they are."""
        shapes = tuple(jax.ShapeDtypeStruct(tuple(each.shape), each.dtype) for each in arrays)
        if (known := self._known.get((layout, shapes))) is None:
            with jax.enable_x64(any(is_wide(each.dtype) for each in shapes)):
                known = jax.eval_shape(lambda *values: self._apply(layout, values), *shapes)
            for leaf in jax.tree.leaves(known):
                as_dtype(leaf.dtype)
            self._known.add((layout, shapes), known)
        return known

    def _infer(self, attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
        if all(fact.complete and fact.dtype is not None for fact in inputs):
            results = jax.tree.leaves(self._results(attrs["layout"], inputs))
            if len(results) != len(outputs):
                raise ValueError(f"it gave {len(outputs)} arrays for other shapes, and now {len(results)}")
            for fact, result in zip(outputs, results, strict=True):
                fact.has_shape(result.shape)
                fact.has_dtype(result.dtype)

    def _described(self, array: Handle) -> Any:
        if not is_symbolic(array):
            return spec_of(array)
        fact = None if modes.trace is None else modes.trace.fact(array)
        if fact is None or not fact.complete or fact.dtype is None:
            problem = f"{self._op.name} needs the shape and the dtype of each input"
            raise MXNetError(located(f"{problem}. Call it on arrays or in a block, and defer no parameter."))
        return fact

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        leaves, tree = jax.tree.flatten((args, kwargs))
        leaves = with_own_arrays(leaves) if has_foreign_arrays(leaves) else leaves
        arrays = [each for each in leaves if isinstance(each, Handle)]
        if not arrays:
            raise TypeError(located(f"{self._op.name} takes at least one array."))
        flavour = next((each._flavour for each in arrays if each._flavour), None)
        # The text tells -0.0 from 0.0.
        constants = (
            None if isinstance(c, Handle) else (type(c), c, type(c) is float and str(c)) for c in leaves
        )
        layout = _Layout(tree, tuple(constants), flavour is not None)
        try:
            hash(layout)
        except TypeError as error:
            problem = f"An argument of {self._op.name} is an array, or a constant that can be hashed"
            raise TypeError(located(f"{problem}, but one has an {error}.")) from None
        results: Any = jax.tree.structure(self._results(layout, list(map(self._described, arrays))))
        if not results.num_leaves:
            raise TypeError(located(f"{self._op.name} must return at least one array."))
        kind: Any = Symbol if any(each._builds_graphs for each in arrays) else NDArray
        outputs = invoke(self._op, arrays, {"layout": layout, "count": results.num_leaves}, kind)
        return jax.tree.unflatten(results, [in_flavour(each, flavour) for each in outputs])


def jax_op(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Make a JAX function an operator, which takes and gives our arrays.

    It can be recorded, hybridized, used in a compiled step or on a mesh, and exported as StableHLO.

    Args:
        fn: a pure function that `jax.jit` could compile. Its arguments and results may be pytrees. A leaf
            that is no array is a constant, for each value of which `fn` is traced again.

    Returns:
        A function with the same arguments. Where `fn` gives a scalar, an array of `nd` has shape (1,).

    >>> import jax
    >>> from gluonjax import nd
    >>> swish = jax_op(lambda x, w: jax.nn.swish(x) @ w)
    >>> swish(nd.zeros((2, 3)), nd.ones((3, 4))).shape
    (2, 4)
    """
    if not callable(fn):
        raise TypeError(located(f"jax_op takes a function, not a {type(fn).__name__}."))
    return JaxOperator(fn)
