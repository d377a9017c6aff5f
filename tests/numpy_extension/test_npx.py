"""`npx`: its operators with the arguments of both releases, its samplers and its files."""

import numpy
import pytest

import gluonjax as mx
from gluonjax import gluon, nd, np, npx
from tests.differences import check_gradients
from tests.support import assert_close

X, V = numpy.arange(6, dtype="float32").reshape(2, 3), numpy.array([1, 2], "float32")
NAMES = {"x": X, "v": V, "image": X.reshape(1, 1, 2, 3), "mask": numpy.array([[1, 0, 1], [0, 0, 0]]) > 0}
NAMES |= {"places": numpy.array([[0, 0], [1, 1]], "int32"), "flat": numpy.array([1, 1, 0, 0], "float32")}

# The values of masked softmaxes and of index operators are those that MXNet 2.0 gave.
CALLS = {
    "activation(x - 1)": numpy.maximum(X - 1, 0),
    "activation(x, 'tanh')": numpy.tanh(X),
    "add_n(x, x, x)": 3 * X,
    "batch_dot(a=x[None], b=x[None], transpose_b=True, forward_stype='default')": (X @ X.T)[None],
    "batch_norm(x=x, gamma=v, beta=v, running_mean=v, running_var=v * 0 + 4, eps=0, axis=0)": (X + V[:, None])
    / 2,
    "convolution(image, image, None, (2, 3), stride=None, no_bias=True, layout=None)": [[[[55]]]],
    "digamma(v)": [-numpy.euler_gamma, 1 - numpy.euler_gamma],
    "embedding(v - 1, x)": X,
    "fully_connected(x, x, v, num_hidden=2)": X @ X.T + V,
    "fully_connected(x=x, weight=x)": X @ X.T,
    "index_add(x, places, v)": [[0, 4, 2], [3, 4, 5]],
    "index_update(x, places[1, :1], x[0])": [[0, 1, 2], [0, 1, 2]],
    "log_softmax(x * 0, length=None, temperature=None)": X * 0 - numpy.log(3),
    "masked_log_softmax(x, mask, temperature=2)": [[-1.3132617, -numpy.inf, -0.3132617], [-numpy.inf] * 3],
    "masked_softmax(x, mask, normalize=True)": [[0.11920291, 0, 0.880797], [0, 0, 0]],
    "one_hot(data=v, depth=3)": numpy.eye(3)[1:],
    "pick(x, v + 1, 1, True, 'wrap')": [[2], [3]],
    "pick(x, v + 1, 1, 'wrap', True)": [[2], [3]],
    "pooling(image, (2, 2), 'avg')": [[[[2, 3]]]],
    "pooling(image, (1, 1), (1, 2), (0, 0), 'avg')": [[[[0, 2], [3, 5]]]],
    "rnn(v[:, None, None], flat, v[:1, None, None], None, None, 1, 1, False, 'rnn_relu')": [[[2]], [[4]]],
    "rnn(v[:, None, None], flat, v[:1, None, None], None, None, 'rnn_relu', 1, 1)": [[[2]], [[4]]],
    "reshape(image, (-3, -3, -5))": X.reshape(-1),
    "topk(x, axis=None)": [5],
    "image.flip_left_right(x[:, :, None])": X[:, ::-1, None],
    "foreach(lambda row, total: (total + row, total + row), v, v[0])[0]": [2, 4],
    "while_loop(lambda i: i < 3, lambda i: (i, i + 1), v[0], max_iterations=3)[0]": [1, 2, 0],
    "cond(lambda a: a[0] > 1, lambda a: a, lambda a: -a, [v])": -V,
}


class Calls(gluon.HybridBlock):
    def hybrid_forward(self, F, arrays):
        return {text: eval(f"npx.{text}", {"npx": F.npx, **arrays}) for text in CALLS}


def test_calls_in_the_style_of_either_release():
    net = Calls()
    net.hybridize()
    for text, result in net({name: np.array(value) for name, value in NAMES.items()}).items():
        assert type(result) is np.ndarray, text
        assert_close(result, CALLS[text])


def test_an_absent_operator_is_named():
    with pytest.raises(AttributeError, match=r"intgemm_take_weight is not supported"):
        _ = npx.intgemm_take_weight


def test_gradients_of_the_operators_of_release_2(rng):
    class Both(gluon.HybridBlock):
        def forward(self, x, v):
            mask, places = np.array(NAMES["mask"]), np.array(NAMES["places"])
            logs = np.where(mask, npx.masked_log_softmax(x, mask), 0)
            written = npx.index_update(x, places[:, :1], v[:1])
            return npx.masked_softmax(x, mask, 0, 2), logs, npx.index_add(x, places, npx.digamma(v)), written

    net = Both()
    net.hybridize()
    check_gradients(net, *(np.array(rng.normal(size=shape)) for shape in ((2, 3), 2)))


def test_eager_calls_take_out_and_refuse_what_does_not_fit():
    x = np.array([-1, 2])
    assert npx.relu(x, out=x) is x and x.tolist() == [0, 2]
    with pytest.raises(mx.MXNetError, match="mask must broadcast"):
        npx.masked_softmax(x, np.ones((2, 2)))
    with pytest.raises(mx.MXNetError, match="no attribute 'axes'"):
        npx.softmax(x, axes=0)
    with pytest.raises(ValueError, match="too small"):
        npx.constraint_check(x, "too small")


def test_samplers():
    npx.random.seed(1, device="all")
    first = npx.random.bernoulli(0.25, size=4000, dtype="int32")
    npx.seed(1)
    assert npx.random.bernoulli(0.25, size=4000, dtype="int32").tolist() == first.tolist()
    assert first.dtype == "int32" and abs(first.asnumpy().mean() - 0.25) < 0.03
    assert npx.random.bernoulli(logit=np.array([-50, 50])).tolist() == [0, 1]
    uniform = npx.random.uniform_n(np.array([0, 2]), 4, batch_shape=4000, device=npx.cpu())
    assert_close(uniform.asnumpy().mean(0), [2, 3], atol=0.1)
    assert_close(npx.random.normal_n(1, 3, (4000,)).asnumpy().std(), 3, atol=0.15)
    for wrong in ({}, {"prob": 1.5}, {"prob": 1, "logit": 1}):
        with pytest.raises(ValueError, match="bernoulli"):
            npx.random.bernoulli(**wrong)


def test_files_go_to_and_from_numpy(tmp_path):
    path, scalar = tmp_path / "arrays", np.array(2, dtype="int64")
    npx.savez(path, np.array(X), allow_pickle=scalar)
    with numpy.load(path) as theirs:
        assert {k: v.tolist() for k, v in theirs.items()} == {"arr_0": X.tolist(), "allow_pickle": 2}
    assert repr(npx.load(path)["allow_pickle"]) == repr(scalar)
    with pytest.raises(TypeError, match="'rows' is none"):
        npx.savez(path, rows=nd.sparse.zeros("csr", (1, 1)))
    assert len(npx.load(path)) == 2
    numpy.save(tmp_path / "one.npy", X)
    assert repr(npx.load(tmp_path / "one.npy")) == repr(np.array(X))
    npx.save(path, scalar)
    assert repr(npx.load(path)) == repr([scalar])
    assert repr(npx.from_numpy(numpy.array(2))) == repr(npx.from_dlpack(numpy.array(2))) == repr(scalar)


def test_a_graph_built_by_hand_gets_its_variables():
    output = mx.sym.npx.fully_connected(mx.sym.var("data"), num_hidden=2, name="fc")
    assert output.sum().infer_shape(data=(4, 3))[:2] == ([(4, 3), (2, 3), (2,)], [()])
    assert output.list_arguments() == ["data", "fc_weight", "fc_bias"]
