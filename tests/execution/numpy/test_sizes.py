"""New shapes cost no new traces, and a trace with symbols does what an exact one would."""

import re
from functools import partial
from unittest import mock

import jax
import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax._core.settings import Engine
from gluonjax._execution.numpy import families, routines, tracing
from tests.execution.numpy.sizes import ND_ROWS, NP_ROWS, Witness, vary_nd_row, vary_np_row


@pytest.fixture(autouse=True)
def in_numpy(change):
    change(engine=Engine.NUMPY)
    families._families.clear()
    routines._routines.clear()


@pytest.fixture
def witness():
    with Witness().watching() as watching:
        yield watching
    assert watching.differences == []


@pytest.mark.parametrize(("rows", "vary"), [(ND_ROWS, vary_nd_row), (NP_ROWS, vary_np_row)], ids=["nd", "np"])
def test_some_samples_in_other_shapes(witness, rng, rows, vary):
    """`make soak` takes them all."""
    for at in rng.permutation(len(rows))[:20]:
        vary(rows[at], rng)
    assert witness.compared


def floats(*shape):
    array = nd.array(np.random.uniform(0.05, 0.95, shape))
    array.attach_grad()
    return array


def numbers(*shape):
    array = mx.np.array(np.random.uniform(0.05, 0.95, shape))
    array.attach_grad()
    return array


def ids(limit, *shape):
    return nd.array(np.random.randint(0, limit, shape))


def corners(*shape):
    return nd.array(np.sort(np.random.rand(*shape, 2, 2), -2).reshape(*shape, 4))


def regions(count):
    return nd.concat(ids(2, count, 1), corners(count) * 20)


def assigned(array, key, value):
    result = array * 2
    result[key] = value
    return result


NAMES = {"nd": nd, "np": mx.np, "npx": mx.npx, "contrib": nd.contrib, "x": floats, "a": numbers}
NAMES |= {each.__name__: each for each in (ids, corners, regions, assigned)}
FOLLOWING_THE_DATA = """
    nd.ctc_loss(x(n, 2, 5), ids(5, 2, m))
    contrib.AdaptiveAvgPooling2D(x(1, 2, n, m), output_size=3)
    nd.add_n(*[x(3) for _ in range(m)])
    nd.broadcast_to(x(1, m), shape=(n, 0))
    nd.broadcast_axis(x(1, m), axis=0, size=n)
    nd.tile(x(m, 3), reps=(n, 1))
    nd.repeat(x(m, 3), repeats=n, axis=0)
    nd.one_hot(ids(n, m), depth=n)
    nd.pad(x(1, 2, n, m), mode="constant", pad_width=(0, 0, 0, 0, 0, 90 - n, 0, 90 - m))
    nd.pad(x(1, 2, n, m), mode="edge", pad_width=(0, 0, 0, 0, 0, 90 - n, 0, 90 - m))
    [nd.pad(x(1, 2, n, m), mode="reflect", pad_width=(0,) * 4 + (each,) * 4) for each in (2, 3)]
    nd.scatter_nd(x(m, 3), nd.arange(m)[None], shape=(n, 3))
    nd.topk(x(2, n), k=m, ret_typ="both")
    nd.topk(x(n), k=m, ret_typ="mask")
    nd.unravel_index(ids(n, m), shape=(n, m))
    nd.random.uniform(shape=(n, m))
    nd.random.normal(shape=(n, 3))
    nd.random.randint(0, n, shape=m)
    nd.random.gamma(shape=n)
    nd.random.normal(x(3), x(3), shape=n)
    nd.random.multinomial(x(m, n))
    nd.random.multinomial(x(4), shape=n)
    nd.shuffle(x(n, 3))
    assigned(x(n, 3), slice(2, m), x(m - 2, 3))
    assigned(x(n, 3), (slice(2, m), 1), 0)
    assigned(x(n, 3), nd.arange(m), x(m, 3))
    x(n, 3)[ids(n, m)]
    x(n, 3)[ids(n, m), 1:]
    x(n, m)[:, ids(m, 4)]
    contrib.boolean_mask(x(n, 3), nd.arange(n) < m)
    contrib.ROIAlign(x(2, 3, n, n + 2), regions(m), pooled_size=(2, 2), spatial_scale=1)
    nd.ROIPooling(x(2, 3, n, n + 2), regions(m), pooled_size=(2, 2), spatial_scale=1)
    contrib.MultiBoxPrior(x(1, 2, n, m), sizes=(0.5, 0.2), ratios=(1, 2))
    contrib.MultiBoxTarget(corners(1, n), nd.concat(ids(3, 2, m, 1), corners(2, m), dim=2), x(2, 4, n))
    contrib.MultiBoxDetection(x(2, 3, n), x(2, 4 * n), corners(1, n))
    contrib.MultiBoxDetection(x(2, 3, n), x(2, 4 * n), corners(1, n), nms_topk=42)
    contrib.box_nms(nd.concat(ids(2, n, 1), x(n, 1), corners(n)), id_index=0)
    contrib.box_nms(nd.concat(ids(2, 7 * n, 1), x(7 * n, 1), corners(7 * n)), topk=290)
    nd.GridGenerator(x(1, 2, n, m), transform_type="warp")
    nd.GridGenerator(x(2, 6), transform_type="affine", target_shape=(n, m))
    nd.im2col(x(1, 2, n, m), kernel=(3, 2), stride=(2, 1), pad=(1, 0))
    nd.linalg.makediag(x(n), offset=1)
    nd.prod(x(n, m) + 0.5, axis=1)
    np.prod(a(n, m) + 0.5)
    np.unique(np.arange(n) % m, return_index=True, return_inverse=True, return_counts=True)
    np.nonzero(np.arange(n) < m)
    np.bincount(np.arange(n, dtype="int32") % m)
    a(n, 3)[np.arange(n) < m]
    np.broadcast_to(a(m), (n, m))
    np.meshgrid(a(n), a(2))
    [nd.broadcast_mul(x(*shape), x(8, n)) for shape in [(1, n), (8, 1)]]
    np.tile(a(m), (n, 1))
    np.repeat(a(m), n)
    np.pad(a(n), ((0, m),))
    np.roll(a(n), m)
    np.random.uniform(size=(n, m))
    np.random.normal(size=n)
    np.random.randint(0, n, size=m)
    np.random.choice(n, m)
    np.random.choice(n, m, replace=False)
    np.random.permutation(n)
    np.nanmean(a(n, m), axis=0)
    np.take_along_axis(a(n, m), np.zeros((n, 1), dtype="int32"), 1)
""".strip().splitlines()


def differentiated(text, **names):
    with autograd.record():
        results = eval(text, NAMES | names)
    results = list(results) if isinstance(results, list | tuple) else [results]
    if re.search(r"\b[xa]\(", text):
        autograd.backward(results)
    return [each.asnumpy() for each in results]


@pytest.mark.parametrize("text", [each.strip() for each in FOLLOWING_THE_DATA])
def test_new_sizes_are_not_traced(text):
    differentiated(text, n=37, m=9)
    with Witness().watching() as witness:
        for n, m in [(46, 12), (41, 10)]:
            differentiated(text, n=n, m=m)
    assert witness.differences == []
    with (
        mock.patch.object(
            tracing.Trace, "__init__", autospec=True, side_effect=tracing.Trace.__init__
        ) as traces,
        mock.patch.object(jax, "eval_shape", wraps=jax.eval_shape) as inferences,
    ):
        for n, m in [(39, 14), (52, 11)]:
            differentiated(text, n=n, m=m)
    assert [each.args[1].name for each in traces.call_args_list] == []
    assert not inferences.called


@pytest.mark.parametrize(
    "text",
    [
        "nd.dot(csr(n, m), x(m, 3))",
        "nd.dot(csr(n, m), x(n, 3), transpose_a=True)",
        "[csr(n, m) + csr(n, m), csr(n, m) * nd.ones((n, m)), nd.broadcast_mul(csr(n, m), nd.ones((1, m)))]",
        "[rows(n, m) + rows(n, m), rows(n, m) * nd.ones((n, m)), nd.sparse.retain(rows(n, m), nd.arange(2))]",
        "[csr(n, m).sum(axis=0), csr(n, m).mean(axis=1), nd.take(csr(n, m), ids(n, m))]",
        "nd.Embedding(ids(50, n, m), x(50, 3), input_dim=50, output_dim=3, sparse_grad=True)",
    ],
)
def test_sparse_arrays_in_other_shapes(witness, text):
    def sparse(stype, *shape):
        return nd.array(np.random.rand(*shape) * (np.random.rand(*shape) < 0.2)).tostype(stype)

    makers = {"csr": partial(sparse, "csr"), "rows": partial(sparse, "row_sparse")}
    for n, m in [(9, 6), (20, 6), (6, 6), (2, 6), (14, 11), (3, 3), (11, 2)]:
        differentiated(text, n=n, m=m, **makers)
    assert witness.compared


def in_a_loop(step):
    """A hybridized loop, whose body is traced as a whole and so passes no rule with its true sizes."""

    class Loop(gluon.HybridBlock):
        def hybrid_forward(self, F, rows):
            return F.contrib.foreach(lambda row, states: (step(F, row), states), rows, [])[0]

    loop = Loop()
    loop.hybridize()
    return loop


@pytest.mark.parametrize(
    "step",
    [
        lambda F, x: F.Convolution(x, F.ones((1, 1, 4)), kernel=(4,), num_filter=1, no_bias=True),
        lambda F, x: F.slice_axis(x, axis=2, begin=1, end=4),
        lambda F, x: F.slice_axis(x, axis=2, begin=1, end=-2),
        lambda F, x: F.diag(x, k=3, axis1=1, axis2=2),
        lambda F, x: F.topk(x, k=4),
    ],
)
def test_a_size_that_is_too_small_is_refused_in_a_loop(witness, step):
    loop = in_a_loop(step)
    for size in (9, 12, 10):
        loop(floats(2, 1, 1, size)).wait_to_read()
    assert witness.compared["_foreach"]
    with pytest.raises(mx.MXNetError):
        loop(floats(2, 1, 1, 3)).wait_to_read()


def test_a_size_that_comes_out_as_1_is_squeezed(witness):
    loop = in_a_loop(lambda F, x: F.squeeze(F.slice(x, begin=(0, 2), end=(None, None))))
    assert [loop(floats(4, 2, size)).shape for size in (9, 12, 3)] == [(4, 2, 7), (4, 2, 10), (4, 2)]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("nd.topk(x(n), k=m)", "only"),
        ("nd.ctc_loss(x(n, 2, 5), ids(5, 2, m))", "exceed"),
        ("nd.ctc_loss(x(n, 2, 5).astype('float16'), ids(5, 2, m))", "exceed"),
        ("np.random.choice(n, m, replace=False)", "without replacement"),
        ("nd.diag(x(n, n + 1), k=8)", "outside"),
        ("contrib.MultiBoxDetection(x(2, 3, n), x(2, 4 * max(n, m)), corners(1, n))", "shape"),
    ],
)
def test_sizes_are_compared_after_they_became_symbols(witness, text, problem):
    for n, m in [(37, 9), (46, 12)]:
        differentiated(text, n=n, m=m)
    with pytest.raises(mx.MXNetError, match=problem):
        differentiated(text, n=7, m=11)


def test_a_shuffle_takes_as_many_rounds_as_in_jax(witness):
    for size in (5, 2, 1625, 1626, 5000):
        nd.shuffle(nd.arange(size)).wait_to_read()
    assert witness.compared["_shuffle"] == 4


def test_a_product_has_exact_slopes_at_zeros(witness):
    for size in (5, 6, 7):
        rows = nd.full((3, size), 2)
        rows[1, 2] = rows[2, :2] = 0
        rows.attach_grad()
        with autograd.record():
            products = rows.prod(axis=1)
        products.backward()
        assert rows.grad.sum(axis=1).asnumpy().tolist() == [size * 2 ** (size - 1), 2 ** (size - 1), 0]
    assert witness.compared["prod"] == 2


@pytest.mark.parametrize(
    "text",
    [
        "assigned(x(6, 4), slice(1, 4), x(3, 4))",
        "assigned(x(6, 4), (slice(5, 0, -2), slice(1, 3)), x(3, 1))",
        "assigned(x(6, 4), (None, ..., 2), x(1))",
        "assigned(x(6, 4), (1, 2), x(1, 1))",
        "assigned(x(6, 4), (slice(2, 5), slice(0, 3)), x(3))",
        "assigned(x(6, 4), (slice(2, 2), 1), x(1))",
        "assigned(x(6, 4), (slice(None), 3), 7)",
        "assigned(a(5), 2, a())",
    ],
)
def test_an_assignment_has_the_gradients_that_xla_gives(change, text):
    def gradients(engine):
        change(engine=engine)
        np.random.seed(0)
        made = []
        makers = {name: lambda *s, f=NAMES[name]: made.append(f(*s)) or made[-1] for name in "xa"}
        with autograd.record():
            result = eval(text, NAMES | makers)
        head = (nd if type(result) is nd.NDArray else mx.np).arange(result.size, dtype=result.dtype)
        result.backward(head.reshape(result.shape))
        return [each.asnumpy() for each in (result, *(each.grad for each in made))]

    np.testing.assert_equal(gradients(Engine.NUMPY), gradients(Engine.XLA))
