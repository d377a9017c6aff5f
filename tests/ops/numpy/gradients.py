"""Expressions whose gradients are checked at awkward points. Those of `rows.py` are at ordinary ones."""

from pathlib import Path

import numpy

from tests.ops.numpy import rows
from tests.ops.numpy.rows import for_each, parse

RECORDING = Path(__file__).with_name("gradients.json.gz")
_rng = numpy.random.RandomState(1)


def _floats(*shape, low=-0.9, high=0.9):
    return numpy.asarray(_rng.uniform(low, high, shape), "float32")


def _exactly(values):
    return numpy.array(values, "float32")


_POINTS = _exactly([0, -0.0, 1, -1, 2, -2, 0.5, -0.5])
_SYMMETRIC = _exactly([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 6]])
INPUTS = rows.INPUTS | {
    "x": _POINTS,
    "far": _exactly([1e-30, -1e-30, 1e-12, 20, -20, 100, -100, 1e12, -1e12, 1e18, -1e18]),
    "huge": _exactly([[3e30, -4e30], [3e-30, 4e-30]]),
    "X": numpy.repeat(_POINTS[:, None], 8, 1),
    "Y": numpy.repeat(_POINTS[None], 8, 0),
    "col": _POINTS[:, None],
    "ties": _exactly([[1, 3, 3, -3], [2, 2, 2, 2], [0, 3, 0, -1], [0, 0, 0, 0], [1, 0, -2, 4]]),
    "zero": numpy.zeros((2, 3), "float32"),
    "sym": _SYMMETRIC,
    "syms": numpy.stack([_SYMMETRIC, _SYMMETRIC[::-1, ::-1] + 1]),
    "low": numpy.tril(_SYMMETRIC),
    "up": numpy.triu(_SYMMETRIC),
    "flat": _exactly([[1, 2], [2, 4]]),
    "eye": numpy.eye(3, dtype="float32"),
    "twice": numpy.diag(_exactly([2, 2, 5])),
    "img": _floats(2, 2, 4, 4),
    "steps": _floats(1, 2, 4, 4, high=2).round(),
    "ker": _floats(2, 2, 2, 2),
    "g": _floats(2, low=0.5, high=1.5),
    "s": _floats(2),
    "w": _floats(12),
    "hwc": _floats(2, 3, 3, low=0, high=1),
    "state": _floats(1, 3, 2),
    "rois": numpy.array([[0, 0, 0, 3, 3], [0, 1, 1, 3, 2]], "int32"),
    "lengths": numpy.array([2, 1, 2], "int32"),
    "pairs": numpy.array([[1, 0, 1], [2, 0, 2]], "int32"),
}

SMOOTH = {name for name, value in INPUTS.items() if value.dtype in ("float32", "float64")}

_UNARY = """
    abs arccos arccosh arcsin arcsinh arctan arctanh cbrt cos cosh degrees exp expm1 log log10 log1p log2
    negative radians reciprocal sign sin sinh sqrt square tan tanh ceil floor rint trunc fix around nan_to_num
"""
RECORDED = {
    "unary": parse(
        for_each("np.{}(np.concatenate([x, far]))", _UNARY),
        for_each("npx.{}(np.concatenate([x, far]))", "relu sigmoid erf erfinv"),
        """npx.gamma(p); npx.gammaln(p); np.nan_to_num(n); np.clip(x, -1, 0.5); x.clip(0, None); x.clip(1, 1)
        np.clip(n, -1, 1); np.tanh(n); npx.sigmoid(n); x.copy(); a.astype('float64')
        npx.smooth_l1(np.concatenate([x, far]), scalar=1); npx.smooth_l1(n, scalar=1)""",
    ),
    "binary": parse(
        for_each("np.{}(X, Y)", "add subtract multiply true_divide arctan2 copysign ldexp maximum minimum"),
        for_each("np.{0}(a, v); np.{0}(p, z)", "true_divide mod power arctan2 copysign ldexp hypot"),
        for_each("np.{0}(col, x); np.{0}(x, 0); np.{0}(1, x); np.{0}(n, a); np.{0}(a, n)", "maximum minimum"),
        for_each("x ** {}", "0 0.5 1 2 3 -1"),
        """np.mod(X, Y + 4 * (Y == 0)); np.power(X[2:], Y[2:]); np.hypot(X[2:], Y[2:])
        np.hypot(huge, huge * 2)
        x % 2; 2 % x[2:]; 2 ** x; (-1) ** x; 1 / x; x / 0; np.arctan2(x, 0); np.hypot(x, 2); np.ldexp(2, x)
        a * i; i - a; j / p; p ** j; a * d; a * m""",
    ),
    "reduction": parse(
        for_each("np.{0}(ties); ties.{0}(1)", "sum mean max min cumsum"),
        """np.prod(p, 0); np.sort(ties); np.sort(ties, 0); n.max(1); n.min(1); a.sum(dtype='float64')
        np.average(ties, 1); np.average(a, 1, p); np.average(a, 0, g); np.trace(t, -1, 1, 2)""",
        for_each("np.linalg.norm(ties[::2], {}, 1)", "None 0 1 3"),
        for_each("np.linalg.norm(a, {}, 1)", "0.5 -1 -2"),
        for_each("np.linalg.norm(t, {}, (2, 0))", "None 'fro' 'nuc' 1 -1"),
        "np.linalg.norm(huge, axis=1); np.linalg.norm(huge, 3, 1); np.linalg.norm(eye, 'nuc', (0, 1))",
    ),
    "linalg": parse(
        for_each("np.linalg.cholesky({})", "sym syms low eye"),
        for_each("np.linalg.{0}(syms); np.linalg.{0}(low); np.linalg.{0}(up)", "inv det slogdet svd"),
        """np.linalg.svd(twice)[1][0]; np.linalg.svd(flat)[1]; np.linalg.svd(t.swapaxes(1, 2))
        np.linalg.slogdet(flat)[1]
        np.linalg.solve(low, c); np.linalg.solve(syms, t); np.linalg.tensorinv(q, 1)
        np.linalg.tensorsolve(q, v, (0,)); np.einsum('ii->i', q); np.einsum('ij,ij,j', a, a, v)
        np.matmul(t, a); np.matmul(v, t); a.dot(c); np.polyval(v, x)""",
    ),
    "indexing": parse(
        """a[[1, 1, 1]]; a[[1, 1], [2, 2]]; a[::-1, ::2]; a[m]; np.take(v, k); a.take(k, 1)
        np.take(a, i, 1, mode='clip'); np.take(a, i, 0, mode='wrap'); np.where(a, a, b); np.where(m, v, z)
        np.where(m, n, a); np.repeat(a, 2); np.tile(z, 2); np.flipud(a); np.ravel(a); np.stack([a, a])
        np.full((2, 3), z); np.full_like(a, 2) * a; np.zeros_like(a) + a; np.ones_like(a) * a
        np.split(a, 3, 1)[1]; np.pad(a, ((1, 1), (1, 0)), 'constant')""",
    ),
    "extension": parse(
        for_each("npx.activation(x, act_type='{}')", "relu sigmoid tanh softrelu softsign"),
        for_each("npx.leaky_relu(x, act_type='{}')", "leaky elu gelu"),
        for_each("npx.pooling(steps, kernel=(2, 2), pool_type='{}', p_value=2)", "max avg sum lp"),
        for_each("npx.{0}(ties); npx.{0}(a, axis=0, temperature=2)", "softmax log_softmax"),
        """npx.softmax(c, lengths, use_length=True); npx.leaky_relu(steps, g, act_type='prelu')
        npx.batch_dot(t, t, transpose_b=True); npx.batch_flatten(t); npx.cast(a, dtype='float64')
        npx.batch_norm(img, g, s, np.zeros(2), np.ones(2), fix_gamma=False); npx.layer_norm(c, g, s)
        npx.convolution(img, ker, s, kernel=(2, 2), num_filter=2); npx.dropout(a, p=0)
        npx.deconvolution(img, ker, kernel=(2, 2), num_filter=2, no_bias=True)
        npx.embedding(k, c, input_dim=3, output_dim=2); npx.gather_nd(a, pairs); npx.pick(q, k)
        npx.fully_connected(a, b, s, num_hidden=2, no_bias=False); npx.reshape(t, (-5, -1))
        npx.reshape_like(a, c); npx.slice(a, begin=(0, 2), end=(2, 0), step=(1, -1))
        npx.sequence_mask(t, lengths, use_sequence_length=True, value=3); npx.topk(ties, k=2, ret_typ='value')
        npx.roi_pooling(steps, rois.astype('float32'), pooled_size=(2, 2), spatial_scale=1)
        npx.rnn(t, w, state, state_size=2, num_layers=1, mode='rnn_tanh')
        npx.image.normalize(hwc.transpose(2, 0, 1), (0.1, 0.2, 0.3), (1, 2, 3))
        npx.image.crop(hwc, 1, 0, 2, 2); npx.image.adjust_lighting(hwc, alpha=(0.1, 0.2, 0.3))""",
    ),
}
"""These must have MXNet's gradients."""

DIFFERENCED = {
    "wrong in MXNet": parse(
        """np.prod(ties); ties.prod(1); np.hypot(zero, zero[0]); np.hypot(zero, 0); 0 ** p
        np.linalg.norm(zero); np.linalg.norm(zero, 3, 1); np.mod(x, 0) => 0 * x; np.arctan2(2, x)
        np.where(m, a, 0); np.where(m, 0, v); np.rot90(t, 3, (2, 1)); np.einsum('ij,ij->i', a, v[None])
        np.linalg.norm(t, 2, (2, 0)); np.linalg.norm(t, np.inf, (2, 0)); np.average(a, None, p, True)
        npx.leaky_relu(-p, act_type='selu') => 1.7580993408 * np.expm1(-p)
        npx.image.flip_left_right(hwc) => hwc[:, ::-1]; npx.image.flip_top_bottom(hwc) => hwc[::-1]""",
    ),
    "none in MXNet": parse(
        """ties.std(1); np.var(ties, 0); np.unique(a); np.linalg.det(flat); np.linalg.solve(low, v)
        np.linalg.eigh(sym, 'U') => eigh(sym, 'U'); np.linalg.eigh(eye * 2 + twice)[0][2]
        np.linalg.eigh(twice)[0].sum(); np.linalg.svd(c) => svd(c); np.linalg.pinv(low)
        np.linalg.svd(eye)[0] @ np.linalg.svd(eye)[2]; np.linalg.norm(twice, 2)
        np.sort(np.linalg.eig(q)[0]); np.sum(np.linalg.eig(q)[1] ** 4, 1); np.linalg.eigvals(twice).sum()
        npx.image.to_tensor(hwc) => hwc.transpose(2, 0, 1) / 255
        npx.image.resize(img[0].T[:, :, :1], (2, 2)) => img[0, 0].T.reshape(2, 2, 2, 2, 1).mean((1, 3))
        npx.index_add(v, k[None], a[0]) => v + np.bincount(k, a[0])
        npx.index_update(v, k[None, :2], g) => assigned(v, k[:2], g)""",
    ),
    "left to NumPy by MXNet": parse(
        for_each(
            "np.{}(np.where(m, np.nan, a), 1)",
            "nancumprod nancumsum nanmax nanmean nanmedian nanmin nanprod nanstd nansum nanvar",
        ),
        for_each("np.{}(v, g)", "convolve correlate polyadd polymul polysub"),
        for_each("np.{}(v)", "poly polyint vander i0 real positive unwrap"),
        for_each(
            "np.linalg.{}(q)", "cond diagonal matrix_norm matrix_transpose qr svdvals trace vector_norm"
        ),
        """np.nanpercentile(a, 30); np.nanquantile(a, 0.3, 1); np.choose(k, q); np.corrcoef(a)
        np.divmod(p, b); np.float_power(p, a); np.frexp(p); np.heaviside(i, a); np.partition(v, 1)
        np.polyfit(v, a[0], 1); np.ptp(a, 1); np.select([m], [a])
        np.trapezoid(a, v); np.msort(a) => np.sort(a, 0); np.cumprod(ties, 1)
        np.extract(m, a); np.linalg.cross(a, b); np.linalg.vecdot(a, b); np.linalg.lstsq(c, v)[0]
        np.linalg.vector_norm(zero, axis=1); np.linalg.matrix_norm(zero); np.linalg.outer(v, g)
        np.histogram2d(k, k, 2, weights=v)[0]; np.histogramdd(k[:, None], 2, weights=v)[0]
        np.histogram_bin_edges(v, 2); np.array(a); np.asarray(a); np.histogram(k, 2, weights=v)[0]""",
    ),
}
"""These must have the gradients that finite differences of NumPy's results give."""

SAMPLED = {
    "normal": 2,
    "lognormal": 2,
    "gumbel": 2,
    "logistic": 2,
    "exponential": 1,
    "rayleigh": 1,
    "weibull": 1,
    "pareto": 1,
}
"""The samplers that have a gradient in MXNet, and how many parameters they take."""
PARAMETERS = _exactly([[1.5, 2, 0.75], [3, 4, 2.5]])


def sampled(mx, sampler, count):
    """Two draws for each value of the parameters, and the gradient for each parameter."""
    parameters = [mx.np.array(each) for each in PARAMETERS[:count]]
    for each in parameters:
        each.attach_grad()
    with mx.autograd.record():
        sample = sampler(*parameters, (2, 3))
    sample.backward(mx.np.array(rows.head_for(sample), "float32"))
    return sample.asnumpy(), [each.grad.asnumpy() for each in parameters]
