import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import interop
from tests.support import assert_close

IDS = np.array([[4, 1], [4, -1], [0, 9]], "int32")
LOSSES = {
    "index": (lambda t: jnp.sin(t[IDS % 6]).sum(), True),
    "twice": (lambda t: (t[IDS[:2, 0]] * t[IDS[:2, 1]]).sum(), True),
    "take, clipped": (lambda t: jnp.sin(jnp.take(t, IDS, axis=0, mode="clip")).sum(), True),
    "take, filled": (lambda t: jnp.sin(jnp.take(t, IDS, axis=0, fill_value=0)).sum(), True),
    "nested jit": (jax.jit(lambda t: jax.nn.relu(jax.jit(lambda u: u[IDS % 6])(t)).sum()), True),
    "tied": (lambda t: (t[IDS % 6] @ t.T).sum(), False),
    "columns": (lambda t: t[:, IDS % 2].sum(), False),
    "in a loop": (lambda t: jax.lax.map(lambda ids: t[ids].sum(), IDS % 6).sum(), False),
}


@pytest.mark.parametrize("name", LOSSES)
def test_gradients_equal_jaxs_own(name, rng):
    of_table, sparse = LOSSES[name]
    params = {"table": jnp.asarray(rng.randn(6, 2), "float32"), "gain": jnp.float32(2)}

    def loss(params, shift):
        return of_table(params["table"]) * params["gain"] + shift, {"gain": params["gain"]}

    (value, aux), grads = jax.jit(interop.value_and_sparse_grad(loss, has_aux=True))(params, 1.0)
    (wanted, _), expected = jax.jit(jax.value_and_grad(loss, has_aux=True))(params, 1.0)
    assert isinstance(grads["table"], interop.RowSparse) == sparse
    table = grads["table"].todense() if sparse else grads["table"]
    assert_close([value, aux["gain"], table, grads["gain"]], [wanted, 2, expected["table"], expected["gain"]])


def test_a_jitted_step_follows_the_formula_and_allocates_nothing_like_the_table():
    adagrad = interop.adagrad(lambda count: 0.5 / (count + 1), eps=0)

    def step(params, state, ids):
        _, grads = interop.value_and_sparse_grad(lambda p: p["table"][ids].sum() + p["bias"] * 3)(params)
        updates, state = adagrad.update(grads, state, params)
        return interop.apply_updates(params, updates), state

    params = {"table": jnp.ones((100_000, 4)), "bias": jnp.float32(0)}
    state = adagrad.init(params)
    compiled = jax.jit(step, donate_argnums=(0, 1)).lower(params, state, jnp.array([0, 0])).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 10_000
    for ids in ([1, 1], [1, 2]):
        params, state = compiled(params, state, jnp.array(ids))
    assert_close(params["table"][:3, 0], [1, 0.5 - 0.25 / 5**0.5, 0.75])
    assert_close(params["bias"], -0.5 - 0.25 / 2**0.5)


def test_decay_with_a_sparse_gradient_breaks_the_same_rule():
    adagrad, table = interop.adagrad(wd=0.1), jnp.ones((3, 1))
    _, grad = interop.value_and_sparse_grad(lambda t: t[jnp.array([1])].sum())(table)
    with pytest.raises(mx.MXNetError, match="wd must be 0"):
        adagrad.update(grad, adagrad.init(table), table)
