"""Matrix products whose gradients have their operands in the order that XLA runs fastest."""

import jax
from jax import Array, lax

from gluonjax._ops.storing import stored


def _rows(x: Array) -> Array:
    """A loop with a reshape fused into it divides to find each element, and is several times slower."""
    return x if x.ndim == 2 else stored(x).reshape(-1, x.shape[-1])


def outer_sum(a: Array, b: Array) -> Array:
    """`a.T @ b` over all leading axes. It is fastest with the narrower operand on the left."""
    a, b = _rows(a), _rows(b)
    if a.shape[1] > b.shape[1] and a.shape[0] >= 4 * b.shape[1]:
        return stored(outer_sum(b, a)).T  # or XLA would swap them back
    if 2 * a.shape[1] <= a.shape[0] <= 2048 and a.shape[1] <= min(128, b.shape[1] // 4):
        return stored(a.T) @ b  # a small copy, with which YNNPACK takes the product and not Eigen
    return lax.dot_general(a, b, (((0,), (0,)), ((), ())))


def _contract(x: Array, w: Array, axis: int) -> Array:
    rows = lax.dot_general(_rows(x), w, (((1,), (axis,)), ((), ())))
    return rows.reshape(*x.shape[:-1], w.shape[1 - axis])


@jax.custom_vjp
def times_transposed(x: Array, w: Array) -> Array:
    """`x @ w.T`, without the copy that `w.T` can be."""
    return _contract(x, w, 1)


@jax.custom_vjp
def times(x: Array, w: Array) -> Array:
    """`x @ w`."""
    return _contract(x, w, 0)


times_transposed.defvjp(
    lambda x, w: (_contract(x, w, 1), (x, w)),
    lambda saved, dy: (_contract(dy, saved[1], 0), outer_sum(dy, saved[0])),
)
times.defvjp(
    lambda x, w: (_contract(x, w, 0), (x, w)),
    lambda saved, dy: (_contract(dy, saved[1], 1), outer_sum(saved[0], dy)),
)
