"""Matrix products whose gradients have their operands in the order that XLA runs fastest."""

import jax
from jax import Array, lax


def outer_sum(a: Array, b: Array) -> Array:
    """`a.T @ b` over all leading axes. It is fastest with the narrower operand on the left."""
    a, b = a.reshape(-1, a.shape[-1]), b.reshape(-1, b.shape[-1])
    if a.shape[1] > b.shape[1] and a.shape[0] >= 4 * b.shape[1]:
        return lax.optimization_barrier(outer_sum(b, a)).T  # or XLA would swap them back
    return lax.dot_general(a, b, (((0,), (0,)), ((), ())))


def _contract(x: Array, w: Array, axis: int) -> Array:
    rows = lax.dot_general(x.reshape(-1, x.shape[-1]), w, (((1,), (axis,)), ((), ())))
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
