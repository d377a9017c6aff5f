"""Arithmetic, comparisons and logic of two operands, each in its three forms.

`broadcast_add` broadcasts, `elemwise_add` takes equal shapes, and `_plus_scalar` takes a number.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._ops.attributes import Scalar
from gluonjax._ops.elementwise import POINTWISE
from gluonjax._ops.facts import Attrs, Facts, same_shape, tie_shapes
from gluonjax._ops.table import operator


def _divide(lhs: Array, rhs: Array) -> Array:
    if jnp.issubdtype(lhs.dtype, jnp.integer):
        return lax.div(*jnp.broadcast_arrays(lhs, rhs))  # truncates, as C does
    return lhs / rhs


def _modulo(lhs: Array, rhs: Array) -> Array:
    return jnp.where(rhs == 0, 0, jnp.mod(lhs, jnp.where(rhs == 0, 1, rhs)))


def _power(lhs: Array, rhs: Array) -> Array:
    if not jnp.issubdtype(lhs.dtype, jnp.signedinteger):
        return jnp.power(lhs, rhs)
    # A negative power is a fraction, which truncates to 0 unless the base is 1 or -1.
    return jnp.where((rhs < 0) & (jnp.abs(lhs) != 1), 0, jnp.power(lhs, jnp.abs(rhs)))


def _preferring(takes_right: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    """A choice of one operand. NaN always wins, and at a tie the left one gets the whole gradient."""
    return lambda lhs, rhs: jnp.where(takes_right(lhs, rhs) | jnp.isnan(rhs), rhs, lhs)


class Binary(NamedTuple):
    """A function of two operands, and MXNet's names for its forms."""

    function: Callable[[Array, Array], Array]
    formula: str
    broadcast: Sequence[str]
    elemwise: Sequence[str]
    scalar: Sequence[str]
    reflected: Sequence[str] = ()
    """The form with the number on the left, where the order matters."""
    differentiable: bool = True


def _regular(name: str, function: Any, formula: str, *, smooth: bool) -> Binary:
    title = name.title()
    scalar = f"_{name}_scalar", f"_{title.replace('_', '')}Scalar"
    reflected = (f"_r{name}_scalar", f"_R{title}Scalar") if name in ("mod", "power") else ()
    forms = (f"broadcast_{name}",), (f"_{name}", f"_{title}"), scalar, reflected
    return Binary(function, formula, *forms, differentiable=smooth)


BINARY: dict[str, Binary] = {
    "add": Binary(
        jnp.add,
        "{} + {}",
        ("broadcast_add", "broadcast_plus"),
        ("elemwise_add", "_Plus", "_add", "_plus"),
        ("_plus_scalar", "_PlusScalar"),
    ),
    "subtract": Binary(
        jnp.subtract,
        "{} - {}",
        ("broadcast_sub", "broadcast_minus"),
        ("elemwise_sub", "_Minus", "_sub", "_minus"),
        ("_minus_scalar", "_MinusScalar"),
        ("_rminus_scalar", "_RMinusScalar"),
    ),
    "multiply": Binary(
        jnp.multiply,
        "{} * {}",
        ("broadcast_mul",),
        ("elemwise_mul", "_Mul", "_mul"),
        ("_mul_scalar", "_MulScalar"),
    ),
    "divide": Binary(
        _divide,
        "{} / {}, truncated for integers",
        ("broadcast_div",),
        ("elemwise_div", "_Div", "_div"),
        ("_div_scalar", "_DivScalar"),
        ("_rdiv_scalar", "_RDivScalar"),
    ),
    "modulo": _regular("mod", _modulo, "{} % {}, with the divisor's sign", smooth=True),
    "power": _regular("power", _power, "{} ** {}", smooth=True),
    "hypot": _regular("hypot", jnp.hypot, "sqrt({}**2 + {}**2)", smooth=True),
    "maximum": _regular("maximum", _preferring(jnp.less), "max({}, {})", smooth=True),
    "minimum": _regular("minimum", _preferring(jnp.greater), "min({}, {})", smooth=True),
    **{
        name: _regular(name, function, f"1 where {{}} {sign} {{}}, else 0", smooth=False)
        for name, function, sign in [
            ("equal", jnp.equal, "=="),
            ("not_equal", jnp.not_equal, "!="),
            ("greater", jnp.greater, ">"),
            ("greater_equal", jnp.greater_equal, ">="),
            ("lesser", jnp.less, "<"),
            ("lesser_equal", jnp.less_equal, "<="),
            ("logical_and", jnp.logical_and, "and"),
            ("logical_or", jnp.logical_or, "or"),
            ("logical_xor", jnp.logical_xor, "xor"),
        ]
    },
}


def broadcast_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """The output has the shape that the inputs broadcast to. Nothing follows backwards."""
    shapes = [fact.shape for fact in inputs if fact.shape is not None]
    if len(shapes) < len(inputs):
        return
    result = []
    for sizes in zip_longest(*map(reversed, shapes), fillvalue=1):
        large = [size for size in sizes if size is not None and size != 1]
        if any(size != large[0] for size in large):
            raise ValueError("the shapes cannot be broadcast together")
        result.append(large[0] if large else None if None in sizes else 1)
    outputs[0].has_shape(result[::-1])


def _elemwise_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    (broadcast_shape if attrs["broadcast"] else same_shape)(attrs, inputs, outputs)


def assume_no_broadcast(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    """What an operand leaves open is what its partner has, as when MXNet traces `a + b`."""
    for fact in inputs:
        for other in (*outputs, *inputs):  # a partner of size 1 says less than the output
            if fact.shape is None:
                fact.shape = other.shape
            elif other.shape is not None and len(other.shape) == len(fact.shape):
                pairs = zip(fact.shape, other.shape, strict=True)
                fact.shape = tuple(b if a is None else a for a, b in pairs)


def _declare(entry: Binary) -> None:
    def broadcasting(lhs: Array, rhs: Array) -> Array:
        return entry.function(lhs, rhs)

    # A traced `a + b` sets `broadcast`, to mean what it means for arrays.
    def elemwise(lhs: Array, rhs: Array, *, broadcast: bool = False) -> Array:
        return entry.function(lhs, rhs)

    def with_scalar(data: Array, *, scalar: Scalar = 1.0) -> Array:
        return entry.function(data, scalar)

    def reflected(data: Array, *, scalar: Scalar = 1.0) -> Array:
        return entry.function(scalar, data)

    broadcasting.__doc__ = f"{entry.formula.format('lhs', 'rhs')}, with broadcasting."
    elemwise.__doc__ = f"{entry.formula.format('lhs', 'rhs')}, for equal shapes."
    with_scalar.__doc__ = f"{entry.formula.format('data', 'scalar')}."
    reflected.__doc__ = f"{entry.formula.format('scalar', 'data')}."
    traits: dict[str, Any] = {"differentiable": entry.differentiable, "elementwise": True}
    operator(*entry.broadcast, shape=broadcast_shape, **traits)(broadcasting)
    operator(*entry.elemwise, shape=_elemwise_shape, guess=assume_no_broadcast, **traits)(elemwise)
    operator(*entry.scalar, shape=same_shape, hints=["is_int"], **traits)(with_scalar)
    if entry.reflected:
        operator(*entry.reflected, shape=same_shape, hints=["is_int"], **traits)(reflected)


for _entry in BINARY.values():
    _declare(_entry)


@operator("add_n", "ElementWiseSum", **POINTWISE)
def add_n(*args: Array) -> Array:
    """The sum of arrays of one shape."""
    return reduce(jnp.add, args)


def _where_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    condition, x, y = inputs
    tie_shapes([x, y, outputs[0]])
    if condition.shape is None or len(condition.shape) > 1:
        tie_shapes([x, y, outputs[0], condition])
    elif x.shape is not None:
        condition.has_shape(x.shape[:1])


@operator("where", shape=_where_shape, any_dtype=["condition"])
def where(condition: Array, x: Array, y: Array) -> Array:
    """`x` where the condition is not 0, else `y`. A vector of conditions chooses whole rows."""
    chosen = jnp.expand_dims(condition != 0, range(condition.ndim, x.ndim))
    return jnp.where(chosen, x, y)
