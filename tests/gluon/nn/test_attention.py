import tracemalloc

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, rand


def by_formula(query, key, value, allowed=True, scale=None):
    query, key, value = (np.asarray(each, "float64") for each in (query, key, value))
    key, value = (each.repeat(query.shape[2] // each.shape[2], 2) for each in (key, value))
    scores = np.einsum("bqhd,bkhd->bhqk", query, key) * (scale or query.shape[3] ** -0.5)
    weights = np.exp(scores) * allowed
    return np.einsum("bhqk,bkhd->bqhd", weights / np.maximum(weights.sum(3, keepdims=True), 1e-300), value)


@pytest.mark.each_engine
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("causal", "masked"), [(False, False), (True, False), (True, True)])
def test_attention_follows_its_formula(rng, dtype, causal, masked):
    arrays = [rand(rng, 2, 5, heads, 3, dtype=dtype) for heads in (4, 2, 2)]
    mask = np.arange(5) >= np.array([0, 2])[:, None, None, None]  # the second sequence is padded on the left
    wanted = by_formula(*arrays, (np.tri(5) if causal else 1) * (mask if masked else 1), 0.7)
    found = nd.contrib.attention(*arrays, nd.array(mask) if masked else None, causal, 0.7)
    assert_close(found, wanted, atol=1e-12 if dtype == "float64" else 1e-5, rtol=0)
    others = [each.as_np_ndarray() for each in arrays]
    assert_close(mx.npx.attention(*others, mx.np.array(mask, bool) if masked else None, causal, 0.7), wanted)


def test_attention_has_the_gradient_of_its_formula(rng):
    query, key, value = (rand(rng, 1, 3, 2, 2) for _ in range(3))
    key.attach_grad()
    with autograd.record():
        output = nd.contrib.attention(query, key, value, causal=True)
    output.backward()
    change = rng.normal(size=key.shape) * 1e-6
    up, down = (by_formula(query, key.asnumpy() + sign * change, value, np.tri(3)).sum() for sign in (1, -1))
    assert_close((key.grad.asnumpy() * change).sum() * 1e6, (up - down) / 2e-6)


def test_a_mask_that_is_to_be_added_is_refused():
    x = nd.ones((1, 2, 1, 2))
    with pytest.raises(mx.MXNetError, match="1 where a query may look"):
        nd.contrib.attention(x, x, x, nd.array([0, -np.inf])).wait_to_read()
    with pytest.raises(mx.MXNetError, match="must broadcast"):
        nd.contrib.attention(x, x, x, nd.ones(3))


def layer_of(hybrid, units=8, **options):
    layer = nn.MultiHeadAttention(units, 4, **options)
    layer.initialize(mx.init.Normal(0.5))
    layer.hybridize(hybrid)
    return layer


@pytest.mark.parametrize("hybrid", [False, True])
def test_the_layer_projects_around_attention(rng, hybrid):
    layer, x, memory = layer_of(hybrid, num_kv_heads=2), rand(rng, 2, 3, 8), rand(rng, 2, 5, 6)
    found = layer(x, memory)
    parts = [
        dense(each).asnumpy()
        for dense, each in ((layer.query, x), (layer.key, memory), (layer.value, memory))
    ]
    mixed = by_formula(*(each.reshape(*each.shape[:2], -1, 2) for each in parts))
    assert_close(found, layer.output(nd.array(mixed.reshape(2, 3, 8))))


@pytest.mark.each_engine
@pytest.mark.parametrize("hybrid", [False, True])
def test_a_cache_gives_what_the_whole_sequence_does(rng, hybrid):
    layer, x = layer_of(hybrid, num_kv_heads=2, causal=True), rand(rng, 2, 6, 8)
    mask = nd.array(np.arange(7) >= np.array([0, 2])[:, None, None, None])
    cache = layer.begin_cache(2, 7)
    pieces = [layer(x[:, a:b], mask=mask, cache=cache) for a, b in ((0, 3), (3, 4), (4, 5), (5, 6))]
    assert_close(nd.concat(*pieces, dim=1), layer(x, mask=mask[..., :6]))
    before = [each.asnumpy() for each in cache]
    with pytest.raises(IndexError, match="7 slots, and 9 are needed"):
        layer(x[:, :3], mask=mask, cache=cache).wait_to_read()
    if hybrid:
        assert_close(list(cache), before)


class Writes(gluon.HybridBlock):
    def forward(self, cache, position, value):
        cache[:, position] = value
        return value + 1


@pytest.mark.xla
def test_compiled_code_writes_a_slot_into_the_caches_own_memory():
    layer, block, store = layer_of(True, 64), Writes(), nd.zeros((2, 4096, 8))
    cache = layer.begin_cache(1, 1024)
    block.hybridize()
    places = []
    for at in range(3):
        layer(nd.ones((1, 1, 64)), cache=cache)
        block(store, nd.array([at]), nd.ones((2, 1, 8)))
        places.append([each._cell.value.unsafe_buffer_pointer() for each in (cache.keys, store)])
    assert places[1] == places[2]
    assert store.sum().asscalar() == 48


class WritesAndReads(gluon.HybridBlock):
    def forward(self, cache, position, value):
        cache[:, :, position] = value
        return nd.batch_dot(cache.reshape(4, -1, 8), value.reshape(4, 8, 1))


@pytest.mark.xla
@pytest.mark.default_settings
def test_compiled_code_reads_a_written_cache_without_a_copy(monkeypatch):
    programs, compile_program = [], jax.stages.Lowered.compile

    def recorded(*arguments):
        programs.append(compile_program(*arguments))
        return programs[-1]

    monkeypatch.setattr(jax.stages.Lowered, "compile", recorded)
    block, store = WritesAndReads(), nd.zeros((1, 4, 4096, 8))
    block.hybridize()
    for at in range(2):
        assert block(store, nd.array([at]), nd.ones((1, 4, 1, 8))).asnumpy().sum() == 32 * (at + 1)
    assert max(each.memory_analysis().temp_size_in_bytes for each in programs) < store.size


@pytest.mark.each_engine
@pytest.mark.parametrize("causal", [False, True])
def test_a_cache_without_a_mask_shows_each_query_the_filled_slots(rng, causal):
    layer, x = layer_of(True, num_kv_heads=2, causal=causal), rand(rng, 2, 7, 8)
    cache = layer.begin_cache(2, 7)
    for start, end in ((0, 3), (3, 4), (4, 7)):
        assert_close(layer(x[:, start:end], cache=cache), layer(x[:, :end])[:, start:])


def test_numpy_allocates_no_second_cache():
    block, store = Writes(), nd.zeros((2, 1 << 16, 8))
    block.hybridize()
    block(store, nd.array([0]), nd.ones((2, 1, 8)))
    tracemalloc.start()
    block(store, nd.array([1]), nd.ones((2, 1, 8)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < store.size and store.sum().asscalar() == 32


@pytest.mark.each_engine
def test_a_write_with_a_bad_index_changes_nothing():
    block, store = Writes(), nd.zeros((2, 4096, 8))
    block.hybridize()
    with pytest.raises(IndexError, match="5000"):
        block(store, nd.array([1, 5000]), nd.ones((2, 2, 8))).wait_to_read()
    assert not store.asnumpy().any()


def test_rms_norm_and_tanh_gelu_follow_their_formulas(rng):
    x, norm = rng.normal(size=(2, 3, 5)) * 3, nn.RMSNorm(gamma_initializer=mx.init.Constant(2))
    norm.initialize()
    assert_close(norm(nd.array(x)), 2 * x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-6))
    norm.cast("float16")
    assert_close(norm(nd.full((1, 5), 1000, dtype="float16")), np.full((1, 5), 2))
    wanted = x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2
    assert_close(nn.GELU(approximation="tanh")(nd.array(x)), wanted)


def test_sizes_that_do_not_divide_are_refused():
    with pytest.raises(ValueError, match="must divide"):
        nn.MultiHeadAttention(10, 4)
