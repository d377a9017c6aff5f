"""Numbers, dtypes, and the functions that are about them and not about arrays."""

from typing import Any

import numpy as np

from gluonjax._core.public import with_arguments
from gluonjax._frontend.functions import named
from gluonjax._runtime.handle import Handle

_AS_IN_NUMPY = (
    "bool_ dtype e float16 float32 float64 inf int8 int32 int64 nan newaxis pi set_printoptions uint8"
)
_ABOUT_DTYPES = {
    "can_cast": (
        "Whether NumPy's rules allow a conversion from one dtype to another.",
        'the two dtypes, and then `casting`: "no", "equiv", "safe", "same_kind" or "unsafe".',
    ),
    "finfo": ("The limits of a float dtype, such as `eps`, `min` and `max`.", "the one dtype."),
    "iinfo": ("The limits of an integer dtype: `min`, `max` and `bits`.", "the one dtype."),
    "promote_types": ("The smallest dtype that holds the values of both, in NumPy.", "the two dtypes."),
    "result_type": ("The dtype that NumPy's promotion gives.", "any number of dtypes and numbers."),
}
"""The summary of each, and what it takes."""


def _on_dtypes(name: str) -> Any:
    def function(*args: Any, **kwargs: Any) -> Any:
        return getattr(np, name)(*(a.dtype if isinstance(a, Handle) else a for a in args), **kwargs)  # type: ignore[attr-defined]

    summary, taken = _ABOUT_DTYPES[name]
    entry = f"*args, **kwargs: {taken}\nAn array that is given by position stands for its dtype."
    return named(function, name, with_arguments(summary, entry))


def min_scalar_type(a: Any) -> np.dtype:
    """The smallest dtype that holds a number, or the dtype of an array that has axes.

    Args:
        a: a number or an array.
    """
    return np.min_scalar_type(np.asarray(a) if isinstance(a, Handle) else a)


CONSTANTS: dict[str, Any] = {name: getattr(np, name) for name in _AS_IN_NUMPY.split()}
CONSTANTS |= {"NAN": np.nan, "NaN": np.nan, "NINF": -np.inf, "PINF": np.inf, "NZERO": -0.0, "PZERO": 0.0}
CONSTANTS |= {name: _on_dtypes(name) for name in _ABOUT_DTYPES}
CONSTANTS |= {"bool": bool, "min_scalar_type": min_scalar_type}
