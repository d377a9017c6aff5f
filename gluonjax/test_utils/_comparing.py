"""Comparing arrays. Each function takes NDArrays, NumPy arrays and numbers."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonjax.metric._base import on_host

__all__ = [
    "almost_equal",
    "almost_equal_ignore_nan",
    "assert_allclose",
    "assert_almost_equal",
    "assert_almost_equal_ignore_nan",
    "assert_almost_equal_with_err",
    "assert_exception",
    "checkShapes",
    "compare_ndarray_tuple",
    "default_atols",
    "default_numeric_eps",
    "default_rtols",
    "effective_dtype",
    "find_max_violation",
    "get_atol",
    "get_etol",
    "get_rtol",
    "get_tolerance",
    "get_tols",
    "locationError",
    "same",
    "same_array",
]
_EXACT = ("bool", "int8", "uint8", "int32", "uint32", "int64", "uint64")


def _by_dtype(half: float, single: float, double: float, exact: Sequence[str] = _EXACT) -> dict[Any, float]:
    table = {"float16": half, "float32": single, "float64": double, **dict.fromkeys(exact, 0)}
    return {np.dtype(name): value for name, value in table.items()}


def default_rtols() -> dict[Any, float]:
    """The relative tolerance for each dtype, as a dict."""
    return _by_dtype(1e-2, 1e-4, 1e-5)


def default_atols() -> dict[Any, float]:
    """The absolute tolerance for each dtype, as a dict."""
    return _by_dtype(1e-1, 1e-3, 1e-20)


def default_numeric_eps() -> dict[Any, float]:
    """The step of finite differences, for each dtype."""
    return _by_dtype(2**-6, 2**-9, 2**-14, ())


def effective_dtype(dat: Any) -> np.dtype:
    """The dtype whose precision to expect of the array `dat`: its own, or float16 for bfloat16."""
    dtype = np.dtype(dat.dtype) if hasattr(dat, "dtype") else np.asarray(dat).dtype
    return np.dtype("float16") if dtype.name == "bfloat16" else dtype


def get_tolerance(dat: Any, tol: Any, default_tol: dict[Any, float]) -> Any:
    """`tol` if it is a number. Otherwise its entry for the dtype of `dat`, or else that of `default_tol`."""
    if isinstance(tol, numbers.Number):
        return tol
    given = {np.dtype(dtype): value for dtype, value in (tol or {}).items()}
    return {**default_tol, **given}.get(effective_dtype(dat), 0)


def get_tols(x: Any, y: Any, rtol: Any, atol: Any) -> tuple[float, float]:
    """The relative and the absolute tolerance for the less precise of the arrays `x` and `y`.

    `rtol` and `atol` are each a number, a dict by dtype, or None for the defaults.
    """
    rtol = max(get_tolerance(each, rtol, default_rtols()) for each in (x, y))
    return rtol, max(get_tolerance(each, atol, default_atols()) for each in (x, y))


def get_atol(atol: float | None = None, dtype: Any = np.float64) -> float:
    """`atol`, or if it is None the default absolute tolerance for `dtype`."""
    return default_atols()[np.dtype(dtype)] if atol is None else atol


def get_rtol(rtol: float | None = None, dtype: Any = np.float64) -> float:
    """`rtol`, or if it is None the default relative tolerance for `dtype`."""
    return default_rtols()[np.dtype(dtype)] if rtol is None else rtol


def get_etol(etol: float | None = None) -> float:
    """`etol`, the share of values that may differ, or 0 if it is None."""
    return etol or 0


def same(a: Any, b: Any) -> bool:
    """Whether `a` and `b` have the same shape and exactly the same values."""
    return np.array_equal(on_host(a), on_host(b))


def same_array(array1: Any, array2: Any) -> bool:
    """Whether a write to the NDArray `array1` shows in `array2`."""
    before = array1.copy()
    try:
        for filling in (0, 1):
            array1[:] = filling
            if not same(array1, array2):
                return False
        return True
    finally:
        array1[:] = before


def checkShapes(a: Any, b: Any) -> None:
    """Check that the arrays `a` and `b` have the same shape."""
    if a.shape != b.shape:
        raise AssertionError(f"The shapes differ: {a.shape} and {b.shape}.")


def _prepared(
    a: Any, b: Any, rtol: Any, atol: Any, use_broadcast: bool = True
) -> tuple[Any, Any, float, float]:
    a, b = on_host(a), on_host(b)
    if not use_broadcast:
        checkShapes(a, b)
    wide = [each.astype(np.result_type(each.dtype, "float64")) for each in np.broadcast_arrays(a, b)]
    return wide[0], wide[1], *get_tols(a, b, rtol, atol)


def almost_equal(
    a: Any, b: Any, rtol: Any = None, atol: Any = None, equal_nan: bool = False, use_broadcast: bool = True
) -> bool:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere.

    Args:
        a, b: NDArrays, NumPy arrays or numbers.
        rtol, atol: each is a number or a dict by dtype. By default they follow from the less precise dtype.
        equal_nan: whether a NaN equals a NaN.
        use_broadcast: if false, different shapes raise an AssertionError.
    """
    return np.allclose(*_prepared(a, b, rtol, atol, use_broadcast), equal_nan)


def _violations(a: Any, b: Any, rtol: float, atol: float) -> Any:
    """Each difference as a multiple of what is allowed."""
    with np.errstate(invalid="ignore"):
        return np.abs(a - b) / (atol + rtol * np.abs(b) + 1e-20)


def find_max_violation(a: Any, b: Any, rtol: Any = None, atol: Any = None) -> tuple[Any, float]:
    """The index of the worst difference, and that difference as a multiple of what is allowed.

    Args:
        a, b, rtol, atol: as for `almost_equal`.
    """
    excess = _violations(*_prepared(a, b, rtol, atol))
    return np.unravel_index(np.argmax(excess), excess.shape), float(excess.max())


def locationError(a: Any, b: Any, index: Any, names: Sequence[str], maxError: bool = False) -> str:
    """A line about the values of `a` and `b` at `index`, which calls the two by `names`.

    With `maxError` it says that this is the largest error.
    """
    place = f"{'Largest error' if maxError else 'Error'} at {tuple(map(int, index))}"
    return f"{place}: {names[0]}={a[index]:.8g}, {names[1]}={b[index]:.8g}"


def _check_close(prepared: Any, share: float, names: Sequence[str], equal_nan: bool, shown: int) -> None:
    a, b, rtol, atol = prepared
    wrong = ~np.isclose(a, b, rtol, atol, equal_nan)
    if wrong.sum() <= share * wrong.size:
        return
    places = np.flatnonzero(wrong)
    excess = np.nan_to_num(np.ravel(_violations(*prepared))[places], nan=np.inf)
    worst = places[np.argsort(-excess, kind="stable")[: max(shown, 1)]]
    lines = [locationError(a, b, np.unravel_index(at, a.shape), names, at == worst[0]) for at in worst]
    problem = f"{names[0]} and {names[1]} differ in {len(places)} of {wrong.size} values"
    raise AssertionError("\n  ".join([f"{problem}, with rtol={rtol:g} and atol={atol:g}.", *lines]))


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: Any = None,
    atol: Any = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: Sequence[int] = (10, 10),
) -> None:
    """Raise an AssertionError unless two arrays are `almost_equal`.

    Args:
        a, b, rtol, atol, equal_nan, use_broadcast: as for `almost_equal`.
        names: what the error calls the two arrays.
        mismatches: the error shows the worst `mismatches[0]` places.
    """
    _check_close(_prepared(a, b, rtol, atol, use_broadcast), 0, names, equal_nan, mismatches[0])


def assert_allclose(a: Any, b: Any, rtol: float = 1e-7, atol: float = 0, equal_nan: bool = True) -> None:
    """`assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)`, with NumPy's defaults."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def assert_almost_equal_with_err(
    a: Any,
    b: Any,
    rtol: Any = None,
    atol: Any = None,
    etol: float | None = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    mismatches: Sequence[int] = (10, 10),
) -> None:
    """As `assert_almost_equal`, but a share `etol` of the values may differ.

    Args:
        a, b, rtol, atol, names, equal_nan, mismatches: as for `assert_almost_equal`.
    """
    _check_close(_prepared(a, b, rtol, atol), get_etol(etol), names, equal_nan, mismatches[0])


def _without_nans(a: Any, b: Any) -> tuple[Any, Any]:
    a, b = on_host(a), on_host(b)
    missing = np.isnan(a) | np.isnan(b)
    return np.where(missing, 0, a), np.where(missing, 0, b)


def almost_equal_ignore_nan(a: Any, b: Any, rtol: Any = None, atol: Any = None) -> bool:
    """`almost_equal(a, b, rtol, atol)`, only where neither array is NaN."""
    return almost_equal(*_without_nans(a, b), rtol, atol)


def assert_almost_equal_ignore_nan(
    a: Any, b: Any, rtol: Any = None, atol: Any = None, names: Sequence[str] = ("a", "b")
) -> None:
    """`assert_almost_equal(a, b, rtol, atol, names)`, only where neither array is NaN."""
    assert_almost_equal(*_without_nans(a, b), rtol, atol, names)


def compare_ndarray_tuple(t1: Any, t2: Any, rtol: Any = None, atol: Any = None) -> None:
    """Check the nested tuples of arrays `t1` and `t2` against each other. None matches anything.

    Args:
        rtol, atol: as for `almost_equal`.
    """
    if t1 is None or t2 is None:
        return
    if not isinstance(t1, tuple | list):
        assert_almost_equal(t1, t2, rtol, atol)
        return
    for pair in zip(t1, t2, strict=False):
        compare_ndarray_tuple(*pair, rtol, atol)


def assert_exception(f: Callable[..., Any], exception_type: Any, *args: Any, **kwargs: Any) -> None:
    """Check that `f(*args, **kwargs)` raises an `exception_type`."""
    try:
        f(*args, **kwargs)
    except exception_type:
        return
    raise AssertionError(f"{getattr(f, '__name__', f)} did not raise {exception_type}.")
