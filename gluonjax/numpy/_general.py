"""The long tail of NumPy, for which MXNet has no operators.

These run in NumPy, as in MXNet. For a graph, a gradient or an accelerator, one operator runs their twin
in `jax.numpy` instead.
"""

import contextlib
import functools
import inspect
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gluonjax._core.cache import BoundedCache
from gluonjax._core.context import is_accelerator
from gluonjax._core.dtypes import is_float
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._core.nest import Nest
from gluonjax._core.public import with_arguments
from gluonjax._frontend.functions import named
from gluonjax._graph.errors import OPERATOR_FAILURES
from gluonjax._ops.gathering import in_range
from gluonjax._ops.reduction import safe_root
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle, spec_of, to_numpy
from gluonjax._runtime.steps import live_source
from gluonjax._tracing.arguments import flatten, unflatten
from gluonjax.numpy import _described, _described_linalg
from gluonjax.numpy._calls import as_arrays, call, dtype_of, into, new_array, only, supported

Function = Callable[..., Any]

_WITH_A_TWIN = """
    allclose argpartition array_equal array_equiv choose corrcoef correlate count_nonzero cov digitize divmod
    float_power frexp heaviside histogram2d histogram_bin_edges histogramdd i0 interp isclose isin
    lexsort modf nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian nanmin nanpercentile
    nanprod nanquantile nanstd nansum nanvar packbits partition poly polyadd polyfit polyint polymul polysub
    ptp real searchsorted select signbit spacing take_along_axis trapezoid tril_indices_from triu_indices_from
    unpackbits unwrap vander convolve cross cumprod kron median
""".split()  # noqa: SIM905
_ON_THE_HOST_ONLY = """
    apply_along_axis apply_over_axes intersect1d ix_ piecewise polydiv roots setdiff1d setxor1d tril_indices
    triu_indices trim_zeros union1d unique_all unique_counts unique_inverse unique_values
""".split()  # noqa: SIM905
"""Their shapes depend on data, or they call the user's code."""
_ALWAYS_ARRAYS = ("cross", "median", "nanstd", "nanvar", "vecdot", "matrix_norm", "vector_norm")
"""MXNet 2 computes these itself, and so gives an array where NumPy gives a scalar."""
_ON_THE_DEVICE = """
    convolve correlate count_nonzero cross cumprod divmod float_power frexp heaviside isclose isin kron median
    modf nancumprod nancumsum nanmax nanmean nanmedian nanmin nanprod nanstd nansum nanvar ptp real
    searchsorted signbit take_along_axis vecdot matrix_norm vector_norm
""".split()  # noqa: SIM905
"""Their twins treat every value as NumPy does, so an accelerator's arrays need not come to the host."""
_SUMMING = ("nancumsum", "nanmean", "nanstd", "nansum", "nanvar")


def _modf(x: Any) -> tuple[Any, Any]:
    """JAX's gives NaN as the fraction of an infinity."""
    whole = jnp.trunc(x)
    return jnp.where(jnp.isinf(x), 0, x - whole), whole


def _choose(a: Any, choices: Any, mode: str = "raise") -> Any:
    if mode == "raise":
        a, mode = in_range(jnp.asarray(a), len(choices), 0, from_end=False), "clip"
    return jnp.choose(a, choices, mode=mode)


def _take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    size = arr.size if axis is None else arr.shape[axis]
    return jnp.take_along_axis(arr, in_range(indices, size, axis or 0), axis)


def _flat_at_zero(norm: Function) -> Function:
    """A norm whose gradient is 0 where it is 0, like that of `linalg.norm`. JAX's is NaN."""

    def guarded(x: Any, *args: Any, **kwargs: Any) -> Any:
        is_zero = norm(x, *args, **kwargs | {"keepdims": True}) == 0
        return norm(jnp.where(is_zero, jax.lax.stop_gradient(x), x), *args, **kwargs)

    return guarded


_OWN_TWINS: dict[str, Function] = {
    "choose": _choose,
    "take_along_axis": _take_along_axis,
    "modf": _modf,
    "nanstd": lambda *args, **kwargs: safe_root(jnp.nanvar(*args, **kwargs)),
    "matrix_norm": _flat_at_zero(jnp.linalg.matrix_norm),
    "vector_norm": _flat_at_zero(jnp.linalg.vector_norm),
}


def _read_only(value: Any) -> Any:
    """So that a function which writes in place, as `numpy.put` does, fails and is not lost on a copy."""
    if not isinstance(value, Handle):
        return value
    values = to_numpy(value)
    values.flags.writeable = False
    return values


def on_host(function: Function, args: Sequence[Any], kwargs: dict[str, Any], scalars: bool = False) -> Any:
    """Call a function of NumPy arrays. Its arrays, and with `scalars` its numbers, come back as ours."""
    contexts = [spec_of(each).ctx for each in jax.tree.leaves((args, kwargs)) if isinstance(each, Handle)]
    args, kwargs = jax.tree.map(_read_only, (args, kwargs))
    kinds = (np.ndarray, np.generic) if scalars else np.ndarray

    def convert(result: Any) -> Any:
        is_ours = isinstance(result, kinds) and result.dtype.kind in "biuf"
        return new_array(supported(result), next(iter(contexts), None)) if is_ours else result

    return jax.tree.map(convert, function(*args, **kwargs))


def is_differentiated(arrays: Sequence[Handle]) -> bool:
    return modes.recording and any(live_source(each) is not None for each in arrays)


class NoGradient(MXNetError, ValueError):
    """MXNet raises ValueError."""


def without_gradient(function: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """`on_host`, unless that would silently cut a recorded computation."""
    result = on_host(function, args, kwargs)
    given, made = ([a for a in jax.tree.leaves(t) if isinstance(a, Handle)] for t in ((args, kwargs), result))
    if is_differentiated(given) and any(is_float(spec_of(each).dtype) for each in made):
        problem = f"{function.__name__} runs in NumPy, and has no gradient"
        raise NoGradient(located(f"{problem}. Call it on x.detach(), or outside autograd.record()."))
    return result


@dataclass(frozen=True)
class _Applied:
    """A function with all its arguments but the arrays. It is the attribute of `_jax_numpy`."""

    path: tuple[str, ...]
    structure: Nest

    def on(self, module: Any, arrays: Sequence[Any], own: Function | None = None) -> Any:
        args, kwargs = unflatten(self.structure, arrays)
        return (own or functools.reduce(getattr, self.path, module))(*args, **kwargs)

    @property
    def checks(self) -> bool:
        return self.path[-1] in ("choose", "take_along_axis")

    def twin(self, *arrays: Any) -> Any:
        return self.on(jnp, arrays, _OWN_TWINS.get(self.path[-1]))

    def __call__(self, *arrays: Any) -> list[Any]:
        return jax.tree.leaves(self.twin(*arrays))

    def __str__(self) -> str:
        return ".".join(self.path)


_shaped_as_in_numpy: BoundedCache[Any, Any] = BoundedCache(512)
"""How the results nest, for calls whose shapes NumPy has foretold once. Other sizes then need no trace."""


@functools.lru_cache(maxsize=512)
def _results(function: _Applied, inputs: tuple[jax.ShapeDtypeStruct, ...]) -> tuple[Any, tuple[Any, ...]]:
    """How the results nest, and the shape and the dtype of each. The dtypes are NumPy's, not JAX's."""
    shown = None
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        samples = [np.full(each.shape, is_float(each.dtype), each.dtype) for each in inputs]
        with contextlib.suppress(*OPERATOR_FAILURES):  # the samples do not suit it, but real values may
            shown = [supported(each) for each in jax.tree.leaves(function.on(np, samples))]
    kind = function, *((each.dtype, *(min(size, 2) for size in each.shape)) for each in inputs)
    if shown is not None and (tree := _shaped_as_in_numpy.get(kind)) is not None:
        return tree, tuple((each.shape, each.dtype) for each in shown)
    with jax.enable_x64(True):
        found, tree = jax.tree.flatten(jax.eval_shape(function.twin, *inputs))
    shapes = [each.shape for each in found]
    if shown is None:
        shown = [supported(np.zeros((), each.dtype)) for each in found]
    elif shapes == [each.shape for each in shown]:
        _shaped_as_in_numpy.add(kind, tree)
    return tree, tuple(zip(shapes, (each.dtype for each in shown), strict=True))


def _in_a_graph(path: tuple[str, ...], args: Any, kwargs: Any, beside: Handle) -> Any:
    arrays: list[Any] = []
    arguments = jax.tree.map(
        lambda x: as_arrays(beside, x)[1] if isinstance(x, np.ndarray) else x, (args, kwargs)
    )
    function = _Applied(path, flatten(arguments, arrays))
    try:
        tree, results = _results(function, tuple(jax.ShapeDtypeStruct(a.shape, a.dtype) for a in arrays))
    except OPERATOR_FAILURES as error:
        reason = str(error).strip().splitlines()[0]
        raise MXNetError(located(f"{function} cannot be traced or differentiated here: {reason}")) from error
    outputs = call("_jax_numpy", *arrays, function=function, results=results)
    return jax.tree.unflatten(tree, outputs if len(results) != 1 else [outputs])


def _scalar_if_0d(array: Handle) -> Any:
    return array if spec_of(array).shape else to_numpy(array)[()]


_OUT = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
_OTHERS = inspect.Parameter("kwargs", inspect.Parameter.VAR_KEYWORD)


def _as_described(function: Function, path: tuple[str, ...], has_twin: bool) -> Function:
    """Give a function the signature and the docstring that are written down for its path."""
    model = getattr(_described_linalg if path[0] == "linalg" else _described, path[-1], None)
    if model is None:  # a public function wraps this one
        return named(function, path[-1], None)
    parameters = [*inspect.signature(model).parameters.values(), _OUT, _OTHERS]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    text = with_arguments(
        inspect.getdoc(model),
        "out: an array to write the result into, if there is one result.",
        f"**kwargs: any other keywords of `numpy.{'.'.join(path)}`.",
    )
    limit = "" if has_twin else "\n\nIt runs in NumPy, so it has no gradient and cannot be traced."
    return named(function, path[-1], text + limit)


def general(*path: str, has_twin: bool = True) -> Function:
    """NumPy's function at `path`, on our arrays."""
    original = functools.reduce(getattr, path, np)

    def function(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        arrays = [each for each in jax.tree.leaves((args, kwargs)) if isinstance(each, Handle)]
        no_scalars = out is not None or path[-1] in _ALWAYS_ARRAYS
        if not has_twin:
            result = without_gradient(original, args, kwargs)  # type: ignore[arg-type]
        elif arrays and (is_traced(*arrays) or is_differentiated(arrays)):
            result = _in_a_graph(path, args, kwargs, arrays[0])
        elif arrays and path[-1] in _ON_THE_DEVICE and is_accelerator(spec_of(arrays[0]).ctx):
            result = _in_a_graph(path, args, kwargs, arrays[0])
            result = result if no_scalars else jax.tree.map(_scalar_if_0d, result)
        else:
            result = on_host(original, args, kwargs, no_scalars)  # type: ignore[arg-type]
        return into(out, result)

    return _as_described(function, path, has_twin)


def _summing_widely(function: Function) -> Function:
    """NumPy sums float16 in float16, which stalls at 2,048 ones."""

    @functools.wraps(function)
    def widened(a: Any, *args: Any, **kwargs: Any) -> Any:
        names_dtype = len(args) > 1 or kwargs.get("dtype") is not None
        if names_dtype or not isinstance(a, Handle) or dtype_of(a) != "float16":
            return function(a, *args, **kwargs)
        out = kwargs.pop("out", None)
        return into(out, function(call("Cast", a, dtype="float32"), *args, **kwargs).astype("float16"))

    return widened


_any_histogram = general("histogram")


def histogram(
    a: Any, bins: Any = 10, range: Any = None, normed: Any = None, weights: Any = None, density: Any = None
) -> Any:
    """The counts of values in equal bins, or in bins with the given edges, and those edges.

    Args:
        a: the values, in an array of any shape.
        bins: the number of equal bins, or a vector of rising edges. The last bin includes its upper edge.
        range: with a number of bins, the lowest and the highest edge. By default those of the data.
        normed: must be None or false. Use `density`.
        weights: what each value counts for, in the shape of `a`. By default 1.
        density: whether the counts are scaled so that they integrate to 1.
    """
    only("histogram", normed=(normed, None, False))
    if isinstance(a, Handle) and is_traced(a) and weights is None and not density:  # MXNet has an operator
        if isinstance(bins, Handle):
            return tuple(call("_histogram", a, bins))
        if isinstance(bins, int) and range is not None:
            return tuple(call("_histogram", a, bin_cnt=bins, range=range))
    return _any_histogram(a, bins, range, weights=weights, density=density)


GENERAL = {"histogram": histogram} | {name: general(name) for name in _WITH_A_TWIN}
GENERAL |= {name: general(name, has_twin=False) for name in _ON_THE_HOST_ONLY}
GENERAL |= {name: _summing_widely(GENERAL[name]) for name in _SUMMING}
