"""The long tail of NumPy, for which MXNet has no operators.

These run in NumPy, as in MXNet. Where a graph or a gradient is wanted, one operator runs their twin
in `jax.numpy` instead.
"""

import contextlib
import functools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gluonjax._core.dtypes import is_float
from gluonjax._core.errors import MXNetError, located
from gluonjax._core.modes import modes
from gluonjax._frontend.functions import named
from gluonjax._graph.errors import OPERATOR_FAILURES
from gluonjax._runtime.dispatch import is_traced
from gluonjax._runtime.handle import Handle, spec_of, to_numpy
from gluonjax._runtime.steps import live_source
from gluonjax._runtime.trace_cache import flatten, unflatten
from gluonjax.numpy._calls import as_arrays, call, into, new_array, only, supported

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
_TWIN_OPTIONS: dict[str, dict[str, Any]] = {"choose": {"mode": "clip"}}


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
class _Call:
    """A function with all its arguments but the arrays. It is the attribute of `_jax_numpy`."""

    path: tuple[str, ...]
    structure: Any

    def on(self, module: Any, arrays: Sequence[Any], **options: Any) -> Any:
        args, kwargs = unflatten(self.structure, arrays)
        return functools.reduce(getattr, self.path, module)(*args, **(options | kwargs))

    def twin(self, *arrays: Any) -> Any:
        return self.on(jnp, arrays, **_TWIN_OPTIONS.get(self.path[-1], {}))

    def __call__(self, *arrays: Any) -> list[Any]:
        return jax.tree.leaves(self.twin(*arrays))

    def __str__(self) -> str:
        return ".".join(self.path)


@functools.lru_cache(maxsize=512)
def _results(function: _Call, inputs: tuple[jax.ShapeDtypeStruct, ...]) -> tuple[Any, tuple[Any, ...]]:
    """How the results nest, and the shape and the dtype of each. The dtypes are NumPy's, not JAX's."""
    with jax.enable_x64(True):
        found, tree = jax.tree.flatten(jax.eval_shape(function.twin, *inputs))
    dtypes = [supported(np.zeros((), each.dtype)).dtype for each in found]
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        samples = [np.full(each.shape, is_float(each.dtype), each.dtype) for each in inputs]
        with contextlib.suppress(*OPERATOR_FAILURES):  # the samples do not suit it, but real values may
            dtypes = [supported(each).dtype for each in jax.tree.leaves(function.on(np, samples))]
    return tree, tuple(zip((each.shape for each in found), dtypes, strict=True))


def _in_a_graph(path: tuple[str, ...], args: Any, kwargs: Any, beside: Handle) -> Any:
    arrays: list[Any] = []
    arguments = jax.tree.map(
        lambda x: as_arrays(beside, x)[1] if isinstance(x, np.ndarray) else x, (args, kwargs)
    )
    function = _Call(path, flatten(arguments, arrays))
    try:
        tree, results = _results(function, tuple(jax.ShapeDtypeStruct(a.shape, a.dtype) for a in arrays))
    except OPERATOR_FAILURES as error:
        reason = str(error).strip().splitlines()[0]
        raise MXNetError(located(f"{function} cannot be traced or differentiated here: {reason}")) from error
    outputs = call("_jax_numpy", *arrays, function=function, results=results)
    return jax.tree.unflatten(tree, outputs if len(results) != 1 else [outputs])


def general(*path: str, has_twin: bool = True) -> Function:
    """NumPy's function at `path`, on our arrays."""
    original = functools.reduce(getattr, path, np)

    def function(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        arrays = [each for each in jax.tree.leaves((args, kwargs)) if isinstance(each, Handle)]
        if not has_twin:
            result = without_gradient(original, args, kwargs)  # type: ignore[arg-type]
        elif arrays and (is_traced(*arrays) or is_differentiated(arrays)):
            result = _in_a_graph(path, args, kwargs, arrays[0])
        else:
            result = on_host(original, args, kwargs, out is not None or path[-1] in _ALWAYS_ARRAYS)  # type: ignore[arg-type]
        return into(out, result)

    return named(function, path[-1], f"NumPy's `{path[-1]}`, with its arguments.")


_any_histogram = general("histogram")


def histogram(
    a: Any, bins: Any = 10, range: Any = None, normed: Any = None, weights: Any = None, density: Any = None
) -> Any:
    """The counts of values in equal bins, or in bins with the given edges, and those edges."""
    only("histogram", normed=(normed, None, False))
    if isinstance(a, Handle) and is_traced(a) and weights is None and not density:  # MXNet has an operator
        if isinstance(bins, Handle):
            return tuple(call("_histogram", a, bins))
        if isinstance(bins, int) and range is not None:
            return tuple(call("_histogram", a, bin_cnt=bins, range=range))
    return _any_histogram(a, bins, range, weights=weights, density=density)


GENERAL = {"histogram": histogram} | {name: general(name) for name in _WITH_A_TWIN}
GENERAL |= {name: general(name, has_twin=False) for name in _ON_THE_HOST_ONLY}
