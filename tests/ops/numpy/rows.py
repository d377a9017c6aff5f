"""Expressions that `mx.np` and NumPy must agree on. Real MXNet runs them too: see interchange/.

A row is an expression, then after `=>` NumPy's spelling if that differs. What NumPy gives as float64
is expected as float32, unless the row uses `d` or names that dtype.
"""

import ast
import re
from typing import NamedTuple

import numpy

_rng = numpy.random.RandomState(0)


def _floats(*shape, low=-0.9, high=0.9):
    return numpy.asarray(_rng.uniform(low, high, shape), "float32")


INPUTS = {
    "a": _floats(2, 3),
    "b": _floats(2, 3),
    "p": _floats(2, 3, low=1.1, high=2.4),
    "v": _floats(3),
    "c": _floats(3, 2),
    "t": _floats(2, 3, 2),
    "q": _floats(3, 3) + numpy.diag([2, 4, 7]).astype("float32"),
    "z": _floats(),
    "e": _floats(0, 3),
    "n": numpy.array([[numpy.nan, numpy.inf, 1], [-numpy.inf, 0, -2]], "float32"),
    "d": _floats(2, 3).astype("float64"),
    "h": numpy.array([[0.5, -1, 2], [4, 0.25, 3]], "float16"),
    "i": numpy.array([[5, -4, 0], [12, 7, -15]], "int32"),
    "j": numpy.array([[2, 3, 1], [4, 2, 6]], "int32"),
    "k": numpy.array([2, 0, 2], "int32"),
    "u": numpy.array([[200, 100, 0], [3, 7, 255]], "uint8"),
    "m": numpy.array([[True, False, True], [False, False, True]]),
}
SMOOTH = "abpvctqzd"
"""The inputs for which gradients are checked."""


class Row(NamedTuple):
    text: str
    reference: str

    def values(self, among=INPUTS):
        used = {node.id for node in ast.walk(ast.parse(self.text)) if isinstance(node, ast.Name)}
        return {name: value for name, value in among.items() if name in used}

    def inputs(self):
        return list(self.values())

    def __str__(self):
        return self.text


def listed(result):
    return list(result) if isinstance(result, list | tuple) else [result]


def assigned(array, key, value):
    result = array.copy()
    result[key] = value
    return result


def evaluate(text, np, arrays, **names):
    return listed(eval(text, {"np": np, "assigned": assigned, "at": numpy.s_, **arrays, **names}))


def head_for(result):
    """A head gradient whose elements all differ."""
    return numpy.cos(numpy.arange(result.size) + 1.0).reshape(result.shape)


def _signed(vectors, axis):
    largest = numpy.take_along_axis(vectors, abs(vectors).argmax(axis, keepdims=True), axis)
    return numpy.sign(largest)


def _svd(matrix):
    left, values, right = numpy.linalg.svd(matrix, full_matrices=False)
    return left * _signed(right, 1).T, values, right * _signed(right, 1)


def _eigh(matrix, triangle="L"):
    values, vectors = numpy.linalg.eigh(matrix, triangle)
    return values, vectors * _signed(vectors, 0)


def expected(row, arrays):
    with numpy.errstate(all="ignore"):
        results = evaluate(row.reference, numpy, arrays, svd=_svd, eigh=_eigh)
    # A newer NumPy's eigenvalues are complex even where all are real.
    return [numpy.real_if_close(numpy.asarray(each)) for each in results]


def expected_dtype(row, result):
    stays_wide = "d" in row.inputs() or "float64" in row.text
    return numpy.dtype("float32") if result.dtype == "float64" and not stays_wide else result.dtype


def for_each(template, names):
    return ";".join(template.format(name) for name in names.split())


def parse(*texts):
    lines = [line.strip() for text in texts for line in re.split("[;\n]", text) if line.strip()]
    return [Row(line.partition(" => ")[0], line.rpartition(" => ")[2]) for line in lines]


GROUPS = {
    "unary": parse(
        for_each(
            "np.{}(a)", "abs arccos arcsin arcsinh arctan arctanh cbrt cos cosh degrees exp expm1 log1p"
        ),
        for_each("np.{}(a)", "negative radians sign sin sinh square tan tanh copy"),
        for_each("np.{}(p)", "arccosh log log10 log2 reciprocal sqrt ceil floor rint trunc"),
        for_each("np.{}(n)", "isfinite isinf isnan isneginf isposinf logical_not nan_to_num"),
        """np.fix(p) => np.trunc(p); np.around(p, 1); np.around(i * 5, -1); ~i; ~m; -a; np.exp(z)
        np.nan_to_num(n, nan=1, posinf=2, neginf=3); np.clip(a, -0.2, 0.3); np.clip(a, b, None)
        np.sqrt(j) => np.sqrt(j).astype('int32')
        op('_npx_relu', a) => np.maximum(a, 0); op('_npx_sigmoid', a) => 1 / (1 + np.exp(-a))""",
    ),
    "arithmetic": parse(
        """a + v; a - v; a * z; a / p; a % p; p ** a; a // p; e + v; a + 2; 2 - a; a - 2; a * 2.5; a / 4
        2 / p
        p % 0.7; 5 % p; p ** 2.5; 2 ** a; p // 0.7; 5 // p; np.arctan2(a, b); np.arctan2(a, 2)
        np.arctan2(2, a)
        np.copysign(a, b); np.copysign(a, -1); np.copysign(2, a); np.hypot(a, v); np.hypot(a, 2)
        np.ldexp(a, b) => a * 2**b; np.ldexp(a, 2); np.ldexp(3, a) => 3 * 2**a""",
        for_each("np.{0}(a, v); np.{0}(a, 0.1)", "maximum minimum fmax fmin logaddexp"),
        "np.fmax(n, 0.5); np.fmod(p, a); np.fmod(p, 0.7); np.fmod(5, p)",
    ),
    "logic": parse(
        for_each("a {0} v; i {0} 5", "== != > >= < <="),
        for_each("i {0} j; i {0} 6", "& | ^"),
        for_each("j {0} j; j {0} 2; 64 {0} j", "<< >>"),
        for_each("np.{0}(i, j); np.{0}(i, 6)", "lcm gcd logical_and logical_or logical_xor"),
        """0 < a; m & (a > 0); np.where(m, a, v); np.where(m, a, 2); np.where(i, 2, a)
        np.where(m, 1, 0) => np.where(m, 1.0, 0.0)""",
    ),
    "promotion": parse(
        """i / j; i / 2.5; i * a; m * a; m * i; m + m; m + 1; a + d; h * a; u + i; u + u; i % j; i // j; i < a
        i * h => (i * h).astype('float16'); i * 2.5 => i * 2; np.maximum(i, a); np.where(m, i, a)
        np.concatenate([i, a]); np.dot(i, c); a.astype('float64'); a.astype(bool); (p * 3).astype('int32')""",
    ),
    "reduction": parse(
        """a.sum(); t.sum((0, -1), keepdims=True); a.sum(()); np.sum(a, 1, initial=2); e.sum(0); z.sum()
        m.sum()
        i.sum(dtype='float32'); u.sum() => u.sum(dtype='uint8'); a.prod(1); a.mean(0); i.mean(); m.mean()
        a.max(); a.min(1, keepdims=True); a.std(); t.var(1, ddof=1); i.std(0); m.all(0); i.any(); a.argmax()
        a.argmin(1); a.cumsum(); t.cumsum(1); m.cumsum(1); np.trace(t, 1); np.average(a, 0)
        np.average(a, 1, p[0], True); np.average(a, weights=p); np.percentile(a, 30)
        np.quantile(t, abs(v), (0, 2), keepdims=True)""",
        for_each(
            "np.percentile(a, 70, 1, interpolation='{0}') => np.percentile(a, 70, 1, method='{0}')",
            "lower higher midpoint nearest",
        ),
    ),
    "layout": parse(
        """a.reshape(3, -1); z.reshape(1, 1); v[:1].reshape(()); e.reshape(3, 0); t.flatten(); a.T
        t.transpose(1, 2, 0)
        t[:1, :1, :1].squeeze(); np.expand_dims(z, 0); np.expand_dims(v, (0, -1)); t.swapaxes(0, 1)
        np.moveaxis(t, 0, -1); np.rollaxis(t, 2, 1); np.broadcast_to(v, (2, 3)); np.tile(v, (2, 2))
        a.repeat(2, 1)
        np.repeat(v, [2, 0, 1]); np.flip(a); np.fliplr(a); np.roll(a, 2); np.roll(a, (1, -1), (0, 1))
        np.rot90(a)
        np.diag(v, 1); np.diag(q, -1); np.diagflat(a); np.diagonal(t, 0, 0, 2); np.tril(t); np.triu(q, 1)
        np.tril(v)
        np.resize(a, (2, 4)); np.atleast_1d(z); np.atleast_2d(v, z); np.atleast_3d(a)
        op('_npx_reshape', t, newshape=(-5, -6, 1, -1)) => t.reshape(6, 1, 2)
        op('_npx_reshape', t[:, :1], newshape=(-2, -3, -4)) => t[:, 0]
        op('_npx_reshape', t, newshape=(-1, -2), reverse=True) => t.reshape(6, 2)
        op('_npi_repeats', v, repeats=(2, 0, 1)) => v.repeat([2, 0, 1])
        op('_npi_rollaxis', t, axis=2) => np.rollaxis(t, 2)
        op('_npi_broadcast_to', v, shape=(2, -2)) => np.stack([v, v])
        op('_npi_share_memory', a, b) => False""",
    ),
    "joining": parse(
        """np.concatenate([a, e, b]); np.concatenate([a, b], -1); np.append(a, v); np.stack([a, b], -1)
        np.vstack([a, v]); np.hstack([v, v]); np.dstack([a, b]); np.column_stack([c, v]); np.split(a, 3, 1)
        np.split(v, [1, 2]); np.split(v, [-1, 5]); np.array_split(v, 2); np.hsplit(a, [1]); np.vsplit(a, 2)
        np.dsplit(t, 2); np.meshgrid(v, a[0, :2]); np.meshgrid(v, v, indexing='ij', sparse=True)
        np.broadcast_arrays(a, v); np.pad(a, ((1, 0), (0, 2)), constant_values=3); np.pad(v, 2, 'reflect')""",
        for_each("np.pad(t, ((0, 0), (1, 2), (1, 0)), '{}')", "edge symmetric maximum minimum"),
        """np.diff(a, 2); np.diff(a, axis=0, prepend=1); np.ediff1d(a, v, 1.5); np.ediff1d(a, 2.5, v)
        np.delete(a, 1); np.delete(a, at[::2], 1); np.delete(a, [-1, 2, 0], 1); np.insert(a, 1, 2.5)
        np.insert(a, -1, v, 0); np.insert(a, at[1:3], z, 1); np.insert(v, k, a[0])""",
    ),
    "creation": parse(
        """np.zeros((2, 0)); np.ones(()); np.zeros(2, 'int64'); np.full((2,), 1.5); np.full(2, True)
        np.full((2, 3), v)
        np.zeros_like(a); np.ones_like(m); np.full_like(i, 2.5, 'float32'); np.arange(3) => np.arange(3.0)
        np.arange(5, 1, -1.5); np.arange(0) => np.arange(0.0); np.linspace(0, 1, 4, False)
        np.logspace(0, 2, 3)
        np.eye(2, 3, 1); np.identity(2); np.tri(2, 3); np.indices((2, 3)) => np.indices((2, 3), 'int32')
        np.hanning(4); np.hamming(4); np.blackman(5); np.diag_indices_from(q)""",
    ),
    "indexing": parse(
        """a[1]; a[1, -1]; a[:, 1:]; t[..., ::-1]; a[None, :, 0]; a[2:]; z[()]; z[None]; a[:, k]
        t[[1, 0], :, [0, 1]]
        a[k[0] - 1]; a[:, [True, False, True]]; a[True]; np.take(a, k); np.take(a, i, 1, mode='wrap')
        np.take(a, i, 0, mode='clip'); np.sort(a); np.sort(a, None); np.argsort(a, 0)
        np.unravel_index(j, (4, 2)) => [x.astype('int32') for x in np.unravel_index(j, (4, 2))]
        assigned(a, at[0, 1], z); assigned(a, at[:, ::2], 2); assigned(a, at[[1, 0], [0, 2]], v[:2])
        assigned(z, (), 3); assigned(a, ..., v); assigned(a, m, 7); assigned(a, m, v); assigned(t, m, c)
        assigned(a, at[:, m[0]], c[:2]); assigned(t, m, v[:2])""",
    ),
    "selection": parse(
        """a[m]; t[m[:, 0]]; a[1, m[0]]; np.nonzero(i)
        np.unique(j, True, True, True) => np.unique(j.ravel(), True, True, True)
        np.unique(i > 0, axis=1); np.bincount(k, minlength=4) => np.bincount(k, minlength=4).astype('int32')
        np.bincount(k, v); np.delete(a, k, 1); op('_npx_constraint_check', j > 0) => True""",
    ),
    "products": parse(
        """np.dot(v, v); np.dot(a, c); np.dot(a, t); np.dot(z, a); a @ v; a @ t; np.tensordot(a, t, 2)
        np.tensordot(t, c, ([1, 0], [0, 1])); np.inner(a, b); np.outer(a, v); np.vdot(a, b)
        np.einsum('ij,jk->ki', a, c); np.einsum('ii', q); np.polyval(v, a)""",
    ),
    "linalg": parse(
        for_each(
            "np.linalg.norm({})", "t v,3 a,None,1,True a,0,0 v,np.inf a,'fro' a,'nuc' a,1 a,-np.inf a,2"
        ),
        """np.linalg.norm(t, -2, (2, 1), True); np.linalg.cholesky(q @ q.T); np.linalg.svd(a) => svd(a)
        np.linalg.eigvalsh(q, 'U'); np.linalg.eigh(q) => eigh(q)
        np.linalg.solve(q, v); np.linalg.solve(q, c); np.linalg.pinv(a); np.linalg.pinv(c, abs(z) / 100)
        np.linalg.tensorinv(q.reshape(3, 1, 3)); np.linalg.tensorsolve(q.reshape(3, 3, 1), v)
        np.linalg.inv(q); np.linalg.det(q); np.linalg.slogdet(q)
        abs(np.linalg.eig(np.tril(j[:, 1:]))[1])
        np.sort(np.linalg.eigvals(q)) => np.sort(np.linalg.eigvals(q).real)""",
    ),
    "general": parse(
        """np.cov(d); np.take_along_axis(a, k[None], 1); np.nanmax(n, 0); np.kron(v, c)
        np.interp(d, np.arange(3) - 1, v); np.median(a, 1); np.cross(a, v); np.cumprod(a, 1); np.modf(p)
        np.searchsorted(np.sort(v), a); np.isclose(a, b, atol=0.5); np.linalg.matrix_power(q, 2)
        np.linalg.multi_dot([a, q, c]); np.compress([True, False, True], a, 1)""",
    ),
}
ROWS = [row for group in GROUPS.values() for row in group]
