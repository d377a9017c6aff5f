"""Arithmetic, comparisons and logic of two operands, each in its three forms.

`broadcast_add` broadcasts, `elemwise_add` takes equal shapes, and `_plus_scalar` takes a number.
"""

import operator as python
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from gluonjax._core.public import with_arguments, with_example
from gluonjax._core.sparse import (
    CSR,
    RowSparse,
    Sparse,
    dense,
)
from gluonjax._ops.attributes import Scalar
from gluonjax._ops.casting import widened
from gluonjax._ops.elementwise import POINTWISE
from gluonjax._ops.facts import Attrs, Facts, same_shape, tie_shapes
from gluonjax._ops.formulas import hypot
from gluonjax._ops.table import Precision, operator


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
    """A choice of one operand. At a tie the left one gets the whole gradient. NaN wins, and gets none."""

    def choose(lhs: Array, rhs: Array) -> Array:
        chosen = jnp.where(takes_right(lhs, rhs) | jnp.isnan(rhs), rhs, lhs)
        return jnp.where(jnp.isnan(chosen), lax.stop_gradient(chosen), chosen)

    return choose


def _sparse_sum(*terms: Any) -> Any:
    """Sparse if all terms are sparse in one way. Otherwise they are added into a dense array."""
    if all(isinstance(term, RowSparse) for term in terms):
        return RowSparse.total(terms)
    if all(isinstance(term, CSR) for term in terms):
        parts = zip(*((term.rows, term.columns, term.values) for term in terms), strict=True)
        rows, columns, values = map(jnp.concatenate, parts)
        return CSR.from_entries(rows, columns, values, terms[0].shape)
    return sum(map(dense, terms[1:]), dense(terms[0]))


def _sparse_add(lhs: Any, rhs: Any, **attrs: Any) -> Any:
    return _sparse_sum(lhs, rhs) if lhs.shape == rhs.shape else dense(lhs) + dense(rhs)


def _sparse_subtract(lhs: Any, rhs: Any, **attrs: Any) -> Any:
    return _sparse_add(lhs, rhs.with_values(-rhs.values) if isinstance(rhs, Sparse) else -rhs)


def _at_entries_of(sparse: Sparse, other: Any) -> Array | None:
    """The values of `other` where `sparse` stores something, if they can be had cheaply."""
    if isinstance(sparse, RowSparse):
        if other.shape != sparse.shape or isinstance(other, CSR):
            return None
        return (
            other.rows_at(sparse.ids)
            if isinstance(other, RowSparse)
            else other.at[sparse.ids].get(mode="clip")
        )
    if not isinstance(sparse, CSR) or isinstance(other, RowSparse):
        return None
    if isinstance(other, CSR):
        return _matching_entries(sparse, other) if other.shape == sparse.shape else None
    if jnp.broadcast_shapes(sparse.shape, other.shape) != sparse.shape:
        return None
    return jnp.atleast_2d(other).at[sparse.rows, sparse.columns].get(mode="clip")


def _matching_entries(at: CSR, of: CSR) -> Array:
    """Sorted together, an entry of `at` comes just after the entry of `of` in the same place."""
    rows, columns = jnp.append(of.rows, at.rows), jnp.append(of.columns, at.columns)
    rows, columns, order = lax.sort((rows, columns, jnp.arange(rows.size)), num_keys=2)
    same = (rows[1:] == rows[:-1]) & (columns[1:] == columns[:-1])
    before = jnp.where(same, of.values.at[order[:-1]].get(mode="fill", fill_value=0), 0)
    return jnp.zeros(rows.size, of.dtype).at[order[1:]].set(before)[of.capacity :]


def _sparse_scale(lhs: Any, rhs: Any) -> Any:
    factors = _at_entries_of(lhs, rhs) if isinstance(lhs, Sparse) else None
    return NotImplemented if factors is None else lhs.masked(lhs.values * factors)


def _sparse_multiply(lhs: Any, rhs: Any, **attrs: Any) -> Any:
    return _sparse_scale(lhs, rhs) if isinstance(lhs, Sparse) else _sparse_scale(rhs, lhs)


def _sparse_divide(lhs: Any, rhs: Any) -> Any:
    divisors = _at_entries_of(lhs, rhs) if isinstance(lhs, CSR) and not isinstance(rhs, Sparse) else None
    return NotImplemented if divisors is None else lhs.masked(_divide(lhs.values, divisors))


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
    precision: Precision = Precision.FULL
    """That of the two forms that take two arrays."""
    broadcast_traits: Mapping[str, Any] = {}
    elemwise_traits: Mapping[str, Any] = {}
    scalar_traits: Mapping[str, Any] = {}
    """The fields of `Operator` that only one form has."""


def _regular(name: str, function: Any, formula: str, **fields: Any) -> Binary:
    title = name.title()
    scalar = f"_{name}_scalar", f"_{title.replace('_', '')}Scalar"
    reflected = (f"_r{name}_scalar", f"_R{title}Scalar") if name in ("mod", "power") else ()
    forms = (f"broadcast_{name}",), (f"_{name}", f"_{title}"), scalar, reflected
    return Binary(function, formula, *forms, **fields)


def _test(
    name: str, function: Any, sign: str, on_numbers: Callable[[Any, Any], bool] | None = None
) -> Binary:
    """A comparison with a number keeps zeros if `on_numbers` says that it is false of 0."""
    traits = {"keeps_zeros": lambda attrs: not on_numbers(0, attrs["scalar"])} if on_numbers else {}
    formula = f"1 where {{}} {sign} {{}}, else 0"
    return _regular(name, function, formula, differentiable=False, scalar_traits=traits)


BINARY: dict[str, Binary] = {
    "add": Binary(
        jnp.add,
        "{} + {}",
        ("broadcast_add", "broadcast_plus"),
        ("elemwise_add", "_Plus", "_add", "_plus"),
        ("_plus_scalar", "_PlusScalar"),
        precision=Precision.OF_INPUTS,
        broadcast_traits={"sparse": _sparse_add, "grows": True},
        elemwise_traits={"sparse": _sparse_add, "grows": True},
    ),
    "subtract": Binary(
        jnp.subtract,
        "{} - {}",
        ("broadcast_sub", "broadcast_minus"),
        ("elemwise_sub", "_Minus", "_sub", "_minus"),
        ("_minus_scalar", "_MinusScalar"),
        ("_rminus_scalar", "_RMinusScalar"),
        precision=Precision.OF_INPUTS,
        broadcast_traits={"sparse": _sparse_subtract, "grows": True},
        elemwise_traits={"sparse": _sparse_subtract, "grows": True},
    ),
    "multiply": Binary(
        jnp.multiply,
        "{} * {}",
        ("broadcast_mul",),
        ("elemwise_mul", "_Mul", "_mul"),
        ("_mul_scalar", "_MulScalar"),
        precision=Precision.OF_INPUTS,
        broadcast_traits={"sparse": _sparse_scale},
        elemwise_traits={"sparse": _sparse_multiply},
        scalar_traits={"keeps_zeros": True, "precision": Precision.OF_INPUTS},
    ),
    "divide": Binary(
        _divide,
        "{} / {}, truncated for integers",
        ("broadcast_div",),
        ("elemwise_div", "_Div", "_div"),
        ("_div_scalar", "_DivScalar"),
        ("_rdiv_scalar", "_RDivScalar"),
        broadcast_traits={"sparse": _sparse_divide},
        scalar_traits={"keeps_zeros": True},
    ),
    "modulo": _regular("mod", _modulo, "{} % {}, with the divisor's sign"),
    "power": _regular("power", _power, "{} ** {}"),
    "hypot": _regular("hypot", hypot, "sqrt({}**2 + {}**2)"),
    "maximum": _regular("maximum", _preferring(jnp.less), "max({}, {})", precision=Precision.OF_INPUTS),
    "minimum": _regular("minimum", _preferring(jnp.greater), "min({}, {})", precision=Precision.OF_INPUTS),
    "equal": _test("equal", jnp.equal, "==", python.eq),
    "not_equal": _test("not_equal", jnp.not_equal, "!=", python.ne),
    "greater": _test("greater", jnp.greater, ">", python.gt),
    "greater_equal": _test("greater_equal", jnp.greater_equal, ">=", python.ge),
    "lesser": _test("lesser", jnp.less, "<", python.lt),
    "lesser_equal": _test("lesser_equal", jnp.less_equal, "<=", python.le),
    "logical_and": _test("logical_and", jnp.logical_and, "and"),
    "logical_or": _test("logical_or", jnp.logical_or, "or"),
    "logical_xor": _test("logical_xor", jnp.logical_xor, "xor"),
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


_BROADCASTING = (
    "lhs, rhs: arrays of one dtype, which the result has too. Their shapes are matched from the last\n"
    "axis, and a size of 1 or a missing axis is stretched to the other's size."
)
_EQUAL_SHAPES = "lhs, rhs: arrays of one shape and dtype, which the result has too."
_EXAMPLES = {
    "broadcast_add": "nd.broadcast_add(nd.array([[10], [20]]), nd.array([1, 2])).asnumpy().tolist()\n"
    "[[11.0, 12.0], [21.0, 22.0]]",
    "broadcast_mul": "nd.broadcast_mul(nd.array([[10], [20]]), nd.array([1, 2])).asnumpy().tolist()\n"
    "[[10.0, 20.0], [20.0, 40.0]]",
}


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

    formula = entry.formula.format("lhs", "rhs")
    text = with_arguments(f"{formula}, with broadcasting.", _BROADCASTING)
    broadcasting.__doc__ = with_example(text, "nd", _EXAMPLES.get(entry.broadcast[0]))
    elemwise.__doc__ = with_arguments(f"{formula}, for equal shapes.", _EQUAL_SHAPES)
    with_scalar.__doc__ = f"{entry.formula.format('data', 'scalar')}."
    reflected.__doc__ = f"{entry.formula.format('scalar', 'data')}."
    traits: dict[str, Any] = {"differentiable": entry.differentiable, "elementwise": True}
    of_arrays: dict[str, Any] = {**traits, "precision": entry.precision}
    equal_shapes: dict[str, Any] = {"shape": _elemwise_shape, "guess": assume_no_broadcast}
    operator(*entry.broadcast, shape=broadcast_shape, **of_arrays, **entry.broadcast_traits)(broadcasting)
    operator(*entry.elemwise, **equal_shapes, **of_arrays, **entry.elemwise_traits)(elemwise)
    operator(*entry.scalar, shape=same_shape, hints=["is_int"], **traits, **entry.scalar_traits)(with_scalar)
    if entry.reflected:
        operator(*entry.reflected, shape=same_shape, hints=["is_int"], **traits)(reflected)


for _entry in BINARY.values():
    _declare(_entry)


@operator(
    "add_n", "ElementWiseSum", sparse=_sparse_sum, grows=True, precision=Precision.OF_INPUTS, **POINTWISE
)
def add_n(*args: Array) -> Array:
    """The sum of arrays of one shape.

    Args:
        *arrays: the terms, given one by one.
    """
    return reduce(jnp.add, map(widened, args))


def _where_shape(attrs: Attrs, inputs: Facts, outputs: Facts) -> None:
    condition, x, y = inputs
    tie_shapes([x, y, outputs[0]])
    if condition.shape is None or len(condition.shape) > 1:
        tie_shapes([x, y, outputs[0], condition])
    elif x.shape is not None:
        condition.has_shape(x.shape[:1])


@operator("where", shape=_where_shape, any_dtype=["condition"])
def where(condition: Array, x: Array, y: Array) -> Array:
    """`x` where the condition is not 0, else `y`. A vector of conditions chooses whole rows.

    Args:
        condition: an array of the shape of `x`, or a vector with an element for each of its rows.
        x, y: the values to choose from, of one shape and dtype. They do not broadcast.

    >>> from gluonjax import nd
    >>> nd.where(nd.array([1, 0]), nd.array([1, 2]), nd.array([8, 9])).asnumpy().tolist()
    [1.0, 9.0]
    """
    chosen = jnp.expand_dims(condition != 0, range(condition.ndim, x.ndim))
    return jnp.where(chosen, x, y)
