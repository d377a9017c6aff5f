"""Functions of one or two operands, applied to each element."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from gluonjax._core.dtypes import FLOAT32, is_float
from gluonjax._core.public import with_arguments
from gluonjax._ops import elementwise as legacy
from gluonjax._ops.attributes import Operand, Scalar
from gluonjax._ops.binary import BINARY, assume_no_broadcast, broadcast_shape
from gluonjax._ops.elementwise import POINTWISE
from gluonjax._ops.facts import same_shape
from gluonjax._ops.numpy.rules import (
    BOOL,
    GIVES_BOOL,
    always,
    counting,
    floating,
    from_inputs,
    promote,
    promoted,
)
from gluonjax._ops.table import OPERATORS, Precision, operator

_AS_IN_ND = """
    arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees exp expm1 fix floor log log10
    log1p log2 negative radians reciprocal rint sign sin sinh sqrt square tan tanh trunc
""".split()  # noqa: SIM905
_PREDICATES = ("isfinite", "isinf", "isnan", "isneginf", "isposinf", "logical_not")
UNARY = (*_AS_IN_ND, *_PREDICATES, "absolute", "bitwise_not")
"""Each is the operator `_npi_<name>`."""


def _declare_unary(
    names: list[str], function: Callable[[Array], Array], summary: str = "", **traits: Any
) -> None:
    def unary(x: Array) -> Array:
        return function(x)

    if summary:
        unary.__doc__ = with_arguments(summary, "x: an array of any shape, which the result has too.")
    operator(names[0], *names[1:], **POINTWISE, **traits)(unary)


def _of_numbers(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    def checked(x: Array) -> Array:
        if x.dtype == BOOL:
            raise TypeError("it takes numbers, not bools. Convert with astype()")
        return function(x)

    return checked


for _name in _AS_IN_ND:
    _twin, _precision = OPERATORS[_name], Precision.OF_INPUTS if _name == "tanh" else Precision.FULL
    _declare_unary(
        [f"_npi_{_name}"],
        _of_numbers(_twin.function),
        differentiable=_twin.differentiable,
        precision=_precision,
    )
for _name in _PREDICATES:
    _declare_unary([f"_npi_{_name}"], getattr(jnp, _name), **GIVES_BOOL)
_declare_unary(["_npi_absolute", "_npi_abs"], legacy.absolute)
_declare_unary(["_npi_bitwise_not"], jnp.invert, differentiable=False)
_declare_unary(
    ["_npx_relu"], legacy.relu, "max(x, 0). Its gradient at 0 is 0.", precision=Precision.OF_INPUTS
)
_declare_unary(["_npx_sigmoid"], legacy.sigmoid, "1 / (1 + exp(-x)).", precision=Precision.OF_INPUTS)
_declare_unary(["_np_copy", "_npi_copy"], lambda x: x, host=True, precision=Precision.OF_INPUTS)


@operator("_npi_around", differentiable=False, **POINTWISE)
def around(x: Array, *, decimals: int = 0) -> Array:
    """Round to a number of decimals, and halves to even."""
    if is_float(x.dtype) or decimals >= 0:
        return jnp.round(x, decimals) if x.dtype != BOOL else x
    unit = 10**-decimals
    whole, rest = jnp.divmod(x, unit)
    return unit * (whole + ((2 * rest > unit) | ((2 * rest == unit) & (whole % 2 == 1))))


@operator("_npi_nan_to_num", **POINTWISE)
def nan_to_num(
    data: Array,
    *,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    """Finite numbers in place of NaN and infinities. The front end sees to `copy`."""
    return jnp.nan_to_num(data, nan=nan, posinf=posinf, neginf=neginf)


class Binary(NamedTuple):
    """A function of two operands: `_npi_<name>`, `_npi_<name>_scalar` and, unless it has a mirror,
    `_npi_r<name>_scalar` for a number on the left."""

    function: Callable[[Array, Array], Array]
    mirror: str | None = None
    """The function that gives the same with the operands exchanged."""
    dtype: Callable[..., Any] | None = promote
    """What the operands are converted to, and so the result's dtype. None for a predicate."""
    differentiable: bool = True
    precision: Precision = Precision.FULL
    scalar_precision: Precision = Precision.FULL


def _or_zero(function: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    """An integer division by zero gives 0, as in NumPy."""

    def guarded(lhs: Array, rhs: Array) -> Array:
        return function(lhs, rhs) if is_float(lhs.dtype) else jnp.where(rhs == 0, 0, function(lhs, rhs))

    return guarded


def _floor_divide(lhs: Array, rhs: Array) -> Array:
    whole = jnp.floor_divide(lhs, rhs)
    return jnp.copysign(whole, lhs / rhs) if is_float(lhs.dtype) else whole  # JAX mistakes the sign of a zero


def _copysign(lhs: Array, rhs: Array) -> Array:
    """As in MXNet, -0 counts as positive, and the gradient at 0 is that to the right of it."""
    return jnp.where((lhs < 0) == (rhs < 0), 1, -1) * lhs


def _predicate(function: Any, mirror: str) -> Binary:
    return Binary(function, mirror, None, differentiable=False)


def _on_integers(name: str) -> Binary:
    return Binary(getattr(jnp, name), name, differentiable=False)


BINARIES: dict[str, Binary] = {
    "add": Binary(jnp.add, "add", precision=Precision.OF_INPUTS),
    "subtract": Binary(jnp.subtract, precision=Precision.OF_INPUTS),
    "multiply": Binary(
        jnp.multiply, "multiply", precision=Precision.OF_INPUTS, scalar_precision=Precision.OF_INPUTS
    ),
    "true_divide": Binary(jnp.true_divide, dtype=floating),
    "mod": Binary(BINARY["modulo"].function),
    "power": Binary(BINARY["power"].function),
    "arctan2": Binary(jnp.arctan2, dtype=floating),
    "copysign": Binary(_copysign),
    "ldexp": Binary(lambda a, b: a * jnp.power(2.0, b), dtype=floating),
    "equal": _predicate(jnp.equal, "equal"),
    "not_equal": _predicate(jnp.not_equal, "not_equal"),
    "greater": _predicate(jnp.greater, "less"),
    "greater_equal": _predicate(jnp.greater_equal, "less_equal"),
    "less": _predicate(jnp.less, "greater"),
    "less_equal": _predicate(jnp.less_equal, "greater_equal"),
    **{name: _on_integers(name) for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "lcm")},
    # The rest came with MXNet 2.
    "gcd": _on_integers("gcd"),
    **{name: _predicate(getattr(jnp, name), name) for name in ("logical_and", "logical_or", "logical_xor")},
    "floor_divide": Binary(_or_zero(_floor_divide), differentiable=False),
    "fmod": Binary(_or_zero(jnp.fmod)),
    "fmax": Binary(lambda a, b: jnp.where((a >= b) | jnp.isnan(b), a, b), "fmax"),
    "fmin": Binary(lambda a, b: jnp.where((a <= b) | jnp.isnan(b), a, b), "fmin"),
    "logaddexp": Binary(jnp.logaddexp, "logaddexp", floating),
    "bitwise_left_shift": Binary(jnp.left_shift, differentiable=False),
    "bitwise_right_shift": Binary(jnp.right_shift, differentiable=False),
}


def _declare_arrays(name: str, entry: Binary) -> None:
    def arrays(lhs: Array, rhs: Array) -> Array:
        return entry.function(*promoted(lhs, rhs, by=entry.dtype or promote))

    operator(
        f"_npi_{name}",
        shape=broadcast_shape,
        guess=assume_no_broadcast,
        dtype=from_inputs(entry.dtype) if entry.dtype else always(BOOL),
        differentiable=entry.differentiable,
        elementwise=True,
        precision=entry.precision,
    )(arrays)


def _declare_scalars(name: str, entry: Binary) -> None:
    """The number takes the array's dtype, as in MXNet 1.9. Arithmetic on bools counts, in int64."""
    counts = entry.dtype is promote and not name.startswith("bitwise")
    rule = from_inputs(counting if counts else entry.dtype) if entry.dtype else always(BOOL)
    traits: dict[str, Any] = {"dtype": rule, "differentiable": entry.differentiable, "widens": counts}

    def compared(data: Array, *, scalar: Scalar = 1.0) -> Array:
        return entry.function(data, scalar)

    def on_the_right(data: Array, *, scalar: Operand = 1.0) -> Array:
        return entry.function(data.astype(scalar.dtype), scalar)

    def on_the_left(data: Array, *, scalar: Operand = 1.0) -> Array:
        return entry.function(scalar, data.astype(scalar.dtype))

    traits |= {
        "shape": same_shape,
        "elementwise": True,
        "hints": ["is_int"],
        "precision": entry.scalar_precision,
    }
    operator(f"_npi_{name}_scalar", **traits)(on_the_right if entry.dtype else compared)
    if entry.mirror is None:
        operator(f"_npi_r{name}_scalar", **traits)(on_the_left)


for _name, _entry in BINARIES.items():
    _declare_arrays(_name, _entry)
    _declare_scalars(_name, _entry)
_declare_arrays("hypot", Binary(BINARY["hypot"].function))

_CHOOSES: dict[str, Any] = {"shape": broadcast_shape, "elementwise": True}


@operator("_npi_where", dtype=from_inputs(promote, slice(1, None)), **_CHOOSES)
def where(condition: Array, x: Array, y: Array) -> Array:
    """`x` where the condition is not 0, else `y`, all broadcast together."""
    x, y = promoted(x, y)
    return jnp.where(condition != 0, x, y)


@operator("_npi_where_lscalar", dtype=from_inputs(promote, slice(1, None)), **_CHOOSES)
def where_lscalar(condition: Array, x: Array, *, scalar: Operand = 0.0) -> Array:
    """The number where the condition is not 0, else the array."""
    return jnp.where(condition != 0, scalar, x)


@operator("_npi_where_rscalar", dtype=from_inputs(promote, slice(1, None)), **_CHOOSES)
def where_rscalar(condition: Array, y: Array, *, scalar: Operand = 0.0) -> Array:
    """The array where the condition is not 0, else the number."""
    return jnp.where(condition != 0, y, scalar)


@operator("_npi_where_scalar2", dtype=always(FLOAT32), differentiable=False, **_CHOOSES)
def where_scalar2(condition: Array, *, x: Operand = 0.0, y: Operand = 0.0) -> Array:
    """One number where the condition is not 0, else another."""
    return jnp.where(condition != 0, x, y)
